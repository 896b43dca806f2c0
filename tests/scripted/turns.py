"""What a script can tell the provider to do. `after` is always the share of the reply sent first."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from runs.providers.pricing import Usage


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict | str = field(default_factory=dict)  # A str is sent as it is.
    id: str | None = None  # Unique unless given.


class Gate:
    """Holds calls in mid-flight until it is opened. Any thread may use it."""

    def __init__(self, after=0.0):
        self.after = after
        self.arrivals = 0
        self._arrived = threading.Condition()
        self._opened = concurrent.futures.Future()

    def wait(self, calls=1, timeout=30):
        """Block until this many calls have reached the gate."""
        with self._arrived:
            if not self._arrived.wait_for(lambda: self.arrivals >= calls, timeout):
                raise TimeoutError(f"{self.arrivals} of {calls} calls reached the gate")

    async def reached(self, calls=1, timeout=30):
        await asyncio.to_thread(self.wait, calls, timeout)

    def open(self):
        if not self._opened.done():
            self._opened.set_result(None)

    async def hold(self):
        with self._arrived:
            self.arrivals += 1
            self._arrived.notify_all()
        await asyncio.shield(asyncio.wrap_future(self._opened))


@dataclass(frozen=True)
class Refuse:
    """An HTTP error status, with the provider's own kind of body. Nothing is billed.

    `why` is a key of errors.WORDING, such as "quota", and then gives the status too.
    """

    status: int = 0
    why: str = ""
    message: str = ""
    retry_after: float | str | None = None
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Drop:
    """The connection breaks."""

    after: float = 1.0


@dataclass(frozen=True)
class EndEarly:
    """The response ends cleanly, but without the events that finish a reply."""

    after: float = 1.0


@dataclass(frozen=True)
class Hang:
    """Nothing more is sent, until the client goes away."""

    after: float = 0.0


@dataclass(frozen=True)
class ErrorEvent:
    """The stream reports an error and ends."""

    after: float = 1.0
    why: str = "overloaded"


@dataclass(frozen=True)
class NoUsage:
    """A whole reply with no token counts."""


@dataclass(frozen=True)
class Turn:
    text: str = ""
    calls: Sequence[Call] = ()
    thinking: str = ""
    usage: Usage | None = None  # By default a token is four bytes, and Anthropic's cache applies.
    reasoning_tokens: int = 0  # The part of the output tokens that is reported as reasoning.
    cost: float | None = None  # US dollars, as OpenRouter states them.
    chunks: int = 1  # Pieces that the text, the thinking and each call's arguments are sent in.
    seconds: float = 0.0  # Spread over the pieces.
    gate: Gate | None = None
    fault: Refuse | Drop | EndEarly | Hang | ErrorEvent | NoUsage | None = None
    filtered: bool = False  # Ends as the provider's content filter or a refusal would.
    finish: str = ""  # The reason for ending, in the provider's own word.
    edit: Callable[[dict], None] | None = None  # Changes each event in place, to mimic a server's quirks.
