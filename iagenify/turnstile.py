"""Lets a burst of requests in a few at a time, in order.

Django gives each request a thread, and a hundred threads that share one interpreter all finish late.
A request that is slow, such as an upload, gives up its place and goes on, so it holds nobody up.
"""

import asyncio
from typing import Any

PLACES = 2
TURN_SECONDS = 0.1


class Turnstile:
    def __init__(self, application: Any) -> None:
        self._application = application
        self._places = asyncio.Semaphore(PLACES)

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        await self._places.acquire()
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        turn.add_done_callback(lambda _: self._places.release())
        timer = asyncio.get_running_loop().call_later(TURN_SECONDS, turn.cancel)
        try:
            await self._application(scope, receive, send)
        finally:
            timer.cancel()
            turn.cancel()
