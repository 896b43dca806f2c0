"""One connection to an MCP server. It lives in a task of its own, so its failure cannot cancel a run."""

import asyncio
import logging
import os
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from runs import tls
from runs.tools.mcp.config import Server

_KEEPER = str(Path(__file__).with_name("keeper.py"))
_GOODBYE_SECONDS = 3

logger = logging.getLogger(__name__)


class Unreachable(Exception):
    """No call was sent."""


class Connection:
    def __init__(self, server: Server) -> None:
        """Starts connecting."""
        self.usable = True
        self.http_status: int | None = None  # Of the latest refusal.
        self._server = server
        self._client: Client | None = None
        self._users = 0
        self._settled = asyncio.Event()
        self._lifetime = anyio.CancelScope()
        self._ended = asyncio.Event()
        self.task = asyncio.create_task(self._live())

    @asynccontextmanager
    async def borrow(self) -> AsyncIterator[Client]:
        self._users += 1
        try:
            await self._settled.wait()
            if self._client is None:
                raise Unreachable
            yield self._client
        finally:
            self._users -= 1
            if not self.usable:
                self.retire()

    def retire(self) -> None:
        """Take no more calls, and close once those in flight, which may be paid for, have ended."""
        self.usable = False
        if not self._users:
            self.close()

    def close(self) -> None:
        self.usable = False
        self._ended.set()
        grace = _GOODBYE_SECONDS if self._client else 0
        self._lifetime.deadline = min(self._lifetime.deadline, anyio.current_time() + grace)

    async def _live(self) -> None:
        try:
            with self._lifetime:
                # A result that breaks its own schema was still paid for.
                async with Client(self._transport(), cache=None, validate_tool_results=False) as client:
                    self._client = client
                    self._settled.set()
                    await self._ended.wait()
        except Exception as error:
            # Only its type: the text may hold a URL with a key in it.
            logger.warning("The MCP server %s failed: %s", self._server.name, type(error).__name__)
        finally:
            self.usable, self._client = False, None
            self._settled.set()

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        server = self._server
        async with AsyncExitStack() as stack:
            if server.url:
                http = httpx2.AsyncClient(
                    headers=server.headers,
                    verify=tls.CONTEXT,
                    timeout=httpx2.Timeout(None, connect=8),
                    event_hooks={"response": [self._note_status]},
                )
                await stack.enter_async_context(http)
                opener = streamable_http_client(server.url, http_client=http, keep_open_on_network_error=True)
            else:
                # The SDK passes on only a few harmless variables, such as PATH and HOME, besides `env`.
                opener = stdio_client(
                    StdioServerParameters(
                        command=sys.executable,
                        args=["-I", "-S", _KEEPER, str(os.getpid()), server.command, *server.args],
                        env=dict(server.env),
                        cwd=server.cwd or None,
                        encoding_error_handler="replace",
                    ),
                    errlog=sys.__stderr__ or sys.stderr,  # Celery's stand-in has no descriptor to inherit.
                )
            incoming, outgoing = await stack.enter_async_context(opener)
            relayed, received = anyio.create_memory_object_stream[Any]()

            async def relay() -> None:
                """Notices a server that dies while idle, so that no later call is in doubt."""
                with relayed, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                    async for message in incoming:
                        await relayed.send(message)
                self.retire()

            stack.callback(asyncio.create_task(relay()).cancel)
            yield stack.enter_context(received), outgoing

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.is_error and response.request.method == "POST":
            self.http_status = response.status_code
