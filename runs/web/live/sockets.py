"""Sockets that keep a page equal to a fresh load, for its owner only, and only while they are signed in.

The broker only says when to look. Each socket also looks by itself now and then, so a lost message
costs a moment and nothing else.
"""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from types import SimpleNamespace
from typing import Any, TypeVar
from urllib.parse import urlsplit

from channels.consumer import get_handler_name
from channels.exceptions import StopConsumer
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib import auth
from django.db import connection
from django.http import QueryDict
from django.utils.html import format_html

from runs.accounts import user_group
from runs.connections import hand_back
from runs.models import User
from runs.web.live.feeds import Feed, Gone, ListFeed, RunFeed
from runs.web.middleware import socket_locale

logger = logging.getLogger(__name__)

T = TypeVar("T")

LOOK_SECONDS = 2.5
SESSION_SECONDS = 30
GONE, TRY_AGAIN = 4404, 4012  # Close codes, which static/js/live.js acts on.

# One thread each: more would only take turns, and meters never queue behind the slower drawing.
_urgent = ThreadPoolExecutor(1, "live-urgent")
_slower = ThreadPoolExecutor(1, "live-slower")


class _Socket(AsyncWebsocketConsumer):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.groups: list[str] = []
        self._tasks: list[asyncio.Task[None]] = []
        self._changed, self._behind = asyncio.Event(), asyncio.Event()
        self._session_checked = time.monotonic()
        self._locale = socket_locale({})

    def open_feed(self, user: User, query: QueryDict) -> Feed:
        raise NotImplementedError

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        # The handshake is answered before anything that can queue, since daphne gives it five seconds.
        # And a refused one looks to a browser like a server that is down, so it would try for ever.
        opening = [await receive()]
        welcome = _from_our_page(dict(scope["headers"]))
        await send({"type": "websocket.accept" if welcome else "websocket.close"})

        async def from_the_start() -> Any:
            return opening.pop() if opening else await receive()

        try:
            if welcome:
                await super().__call__(scope, from_the_start, send)
        finally:
            for task in self._tasks:
                task.cancel()
            for group in self.groups:
                with suppress(Exception):  # The broker may be what went wrong.
                    await self.channel_layer.group_discard(group, self.channel_name)

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels would visit a thread for each message, to tidy connections that no handler here uses.
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        user = self.scope["user"] = await self._read(_urgent, self._signed_in_user)
        if user is None:
            await self.close(GONE)
            return
        self._locale = socket_locale(self.scope)
        self._feed = self.open_feed(user, QueryDict(self.scope["query_string"]))
        self.groups = [self._feed.group, user_group(user.pk)]
        for group in self.groups:
            await self.channel_layer.group_add(group, self.channel_name)
        self._tasks = [asyncio.create_task(self._guarded(work)) for work in (self._watch, self._catch_up)]

    async def websocket_disconnect(self, message: dict[str, Any]) -> None:
        raise StopConsumer

    async def run_changed(self, event: dict[str, Any]) -> None:
        self._changed.set()

    async def run_draft(self, event: dict[str, Any]) -> None:
        if self._feed.admitted:
            text = event["text"]
            await self._push(format_html('<p id="draft-{}">{}</p>', event["step"], text))

    async def session_ended(self, event: dict[str, Any]) -> None:
        self._session_checked = -math.inf
        self._changed.set()

    async def _watch(self) -> None:
        while True:
            self._changed.clear()
            if time.monotonic() - self._session_checked > SESSION_SECONDS:
                self._session_checked = time.monotonic()
                if await self._read(_urgent, self._signed_in_user) != self.scope["user"]:
                    raise Gone
            await self._push(await self._read(_urgent, self._feed.urgent))
            if self._feed.behind:
                self._behind.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_SECONDS):
                    await self._changed.wait()

    async def _catch_up(self) -> None:
        while await self._behind.wait():
            self._behind.clear()
            began = time.monotonic()
            await self._push(await self._read(_slower, self._feed.rest))
            # The longer that took, the busier the server is, and the more changes go into the next one.
            await asyncio.sleep(min(2, 20 * (time.monotonic() - began)))

    async def _guarded(self, work: Callable[[], Coroutine[None, None, None]]) -> None:
        try:
            await work()
        except Gone:
            self._feed.admitted = False
            await self.close(GONE)
        except Exception:
            logger.exception("A live update failed")
            await self.close(TRY_AGAIN)

    async def _push(self, html: str) -> None:
        if html:
            await self.send(f'<div hx-swap-oob="patch:#live">{html}</div>')

    async def _read(self, thread: ThreadPoolExecutor, read: Callable[[], T]) -> T:
        def localized() -> T:
            try:
                with self._locale.active():
                    return read()
            except Exception:
                connection.close()  # It may be broken, and the thread keeps it otherwise.
                raise
            finally:
                hand_back()

        return await asyncio.get_running_loop().run_in_executor(thread, localized)

    def _signed_in_user(self) -> User | None:
        key = self.scope["cookies"].get(settings.SESSION_COOKIE_NAME)
        session = import_module(settings.SESSION_ENGINE).SessionStore(key)
        user = auth.get_user(SimpleNamespace(session=session))  # type: ignore[arg-type]
        return user if isinstance(user, User) else None


class RunSocket(_Socket):
    def open_feed(self, user: User, query: QueryDict) -> Feed:
        run_id = int(self.scope["url_route"]["kwargs"]["pk"])
        return RunFeed(user, run_id, max(1, _number(query, "first")), _number(query, "version"))


class ListSocket(_Socket):
    def open_feed(self, user: User, query: QueryDict) -> Feed:
        self._list = ListFeed(user, query)
        return self._list

    async def runs_changed(self, event: dict[str, Any]) -> None:
        self._list.wake()
        self._changed.set()


def _number(query: QueryDict, name: str) -> int:
    text = query.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else -1


def _from_our_page(headers: dict[bytes, bytes]) -> bool:
    """Ports count: cookies are shared between them, so another local site could otherwise listen in."""
    origin, host = (headers.get(name, b"").decode("latin-1") for name in (b"origin", b"host"))
    if origin == settings.PUBLIC_URL:
        return True
    with suppress(ValueError):
        page = urlsplit(origin)
        return page.netloc == host and page.hostname in [name.strip("[]") for name in settings.ALLOWED_HOSTS]
    return False
