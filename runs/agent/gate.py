"""Where a run's operations queue for the budget, and where they are halted or cut off."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress

from runs.agent.journal import Ticket
from runs.agent.limits import Halt

_GRAVEST_FIRST = ("lost", "user", "failed", "parked", "budget", "steps", "loop")


class CutOff(Exception):
    """An operation was ended in flight."""


def gravest(halts: Iterable[Halt]) -> Halt:
    return min(halts, key=lambda halt: (_GRAVEST_FIRST.index(halt.reason), halt.shortfall))


class Gate:
    def __init__(self) -> None:
        self.halt: Halt | None = None
        self._turn = asyncio.Lock()
        self._changed = asyncio.Event()
        self._cut = False
        self._in_flight: dict[asyncio.Timeout, bool] = {}  # Whether each may finish after a plain halt.

    def close(self, halt: Halt, *, now: bool = False) -> None:
        """Start nothing more. With `now`, also cut off what is in flight."""
        self.halt = gravest([self.halt or halt, halt])
        self._changed.set()
        self._cut |= now
        for timeout, patient in self._in_flight.items():
            if timeout.when() is None and self._cuts(patient):
                timeout.reschedule(0)

    def check(self) -> None:
        if self.halt:
            raise self.halt

    async def enter(self, attempt: Callable[[], Awaitable[Ticket | None]]) -> Ticket:
        """Try for a hold, first come first served, and again each time another one ends."""
        async with self._turn:
            while True:
                self.check()
                self._changed.clear()
                if ticket := await attempt():
                    return ticket
                await self._changed.wait()

    def leave(self) -> None:
        self._changed.set()

    async def pause(self, seconds: float) -> None:
        with suppress(CutOff):
            async with self.in_flight(patient=False):
                await asyncio.sleep(seconds)
        self.check()

    @asynccontextmanager
    async def in_flight(self, patient: bool = True) -> AsyncIterator[None]:
        """Raises CutOff if the run is cut off meanwhile or, unless `patient`, halted at all."""
        timeout = asyncio.timeout(0 if self._cuts(patient) else None)
        try:
            async with timeout:
                self._in_flight[timeout] = patient
                try:
                    yield
                finally:
                    del self._in_flight[timeout]
        except TimeoutError:
            if timeout.expired():
                raise CutOff from None
            raise

    def _cuts(self, patient: bool) -> bool:
        return self._cut if patient else self.halt is not None
