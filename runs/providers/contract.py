"""What the agent loop asks of a model, and everything that can come back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import orjson

from runs.notices import Notice, Problem
from runs.providers.pricing import Prices, Usage

DEFAULT_OUTPUT_CAP = 16_000


@dataclass(frozen=True)
class ModelSpec:
    name: str
    provider: str
    model: str
    prices: Prices
    context_tokens: int
    max_output_tokens: int = DEFAULT_OUTPUT_CAP
    base_url: str = ""
    api_key: str = field(default="", repr=False)
    reasoning_effort: str = ""
    reasons: bool = False

    @property
    def useful_reply(self) -> int:
        """The smallest output cap that is worth paying for the input."""
        return min(self.max_output_tokens, 4096 if self.reasons else 1024)


@dataclass(frozen=True)
class ToolDefinition:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # As the model wrote them, so perhaps not valid JSON.

    def parsed(self) -> dict[str, Any] | None:
        """None unless the arguments are one JSON object, shallow enough to be written out again."""
        try:
            parsed = orjson.loads(self.arguments or "{}")
            orjson.dumps(parsed)
        except (ValueError, TypeError):
            return None
        return parsed if isinstance(parsed, dict) else None


# Messages compare by identity. The loop passes the same objects at every step, so an adapter can
# convert each of them once.


@dataclass(frozen=True, eq=False)
class UserText:
    text: str


@dataclass(frozen=True, eq=False)
class Note:
    """A remark from the runner, in the middle of the conversation."""

    text: str


@dataclass(frozen=True, eq=False)
class Reply:
    text: str
    calls: tuple[ToolCall, ...] = ()
    # JSON for whatever else the provider wants back, such as thinking and signatures. It never
    # repeats the text or the arguments, and the reply can be sent without it.
    native: Any = None


@dataclass(frozen=True, eq=False)
class ToolOutput:
    call: ToolCall
    text: str
    failed: bool = False


Message = UserText | Note | Reply | ToolOutput


@dataclass(frozen=True)
class Prompt:
    system: str
    tools: Sequence[ToolDefinition]
    messages: Sequence[Message]
    output_cap: int
    forbid_tools: bool = False
    cache_key: str = ""  # The same for all of one agent's calls.


@dataclass
class Receipt:
    """What has arrived so far. The caller owns it, so it outlives a failure or a cancellation."""

    on_text: Callable[[], None] = lambda: None
    started: bool = False  # Some part of a reply came.
    text: str = ""
    output_bytes: int = 0  # Text, thinking and tool arguments.
    usage: Usage | None = None  # The latest counts reported.
    usage_is_final: bool = False
    cost: int | None = None  # Micro-credits, where the provider states what it billed.


@dataclass(frozen=True)
class Completion:
    """A reply that the provider ended itself. One cut by the output cap has no calls."""

    reply: Reply
    ending: Literal["whole", "cut_in_text", "cut_in_call"] = "whole"


class ProviderError(Problem):
    """A call that gave no usable reply. The receipt still says what arrived."""

    def __init__(
        self,
        notice: Notice,
        *,
        refused: bool,
        remedy: Literal["retry", "shorten", "none"],
        retry_after: float | None = None,
    ) -> None:
        super().__init__(notice)
        self.refused = refused  # The request was turned down, so nothing was billed.
        self.remedy = remedy  # "shorten": the prompt does not fit the context window.
        self.retry_after = retry_after


class Model(Protocol):
    @property
    def spec(self) -> ModelSpec: ...

    @property
    def binds_thinking(self) -> bool:
        """Whether earlier thinking is rejected once anything before it changes."""

    async def complete(self, prompt: Prompt, receipt: Receipt) -> Completion:
        """Ask for one reply, once. Raises only ProviderError, and can be cancelled."""
