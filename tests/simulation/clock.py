"""An event loop that jumps to its next timer instead of waiting for it."""

import asyncio
import selectors
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

START = datetime(2030, 1, 31, 23, 59, 50, tzinfo=UTC)  # So that charges fall in two months.


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.seconds = 0.0
        super().__init__(_Jump(self))

    def time(self):
        return self.seconds

    def calendar(self):
        """Stands in for the `datetime` class."""
        loop = self

        class Calendar(datetime):
            @classmethod
            def now(cls, tz=None):
                return START + timedelta(seconds=loop.seconds)

        return Calendar


class _Jump(selectors.SelectSelector):
    def __init__(self, loop):
        super().__init__()
        self.loop = loop

    def select(self, timeout=None):
        assert timeout is not None, "Everything is waiting, and no timer is set."
        self.loop.seconds += timeout
        return []


@contextmanager
def off_the_loop():
    """Django refuses queries on a running loop, and would give each task a connection of its own."""
    loop = asyncio.get_running_loop()
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(loop)
