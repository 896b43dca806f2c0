"""Daphne, changed so that a large request stays on disk and reaches Django in pieces.

Left alone, Twisted parses each upload for nothing, at a dozen times its size in memory and with every
other request waiting, and daphne then copies it into memory once more.
"""

import asyncio
import functools
import io
from typing import IO, Any

from daphne.http_protocol import HTTPFactory, WebRequest
from daphne.server import Server

from runs.tools.documents.limits import MAX_FILE_BYTES

_CHUNK_BYTES = 256 * 1024
_MOST_BYTES = MAX_FILE_BYTES + 2**21


class _BoundedRequest(WebRequest):  # type: ignore[misc]
    def handleContentChunk(self, data: bytes) -> None:
        """A body that will be refused for its size must not fill the disk first."""
        if self.content.tell() <= _MOST_BYTES:
            super().handleContentChunk(data)


class SpoolingFactory(HTTPFactory):  # type: ignore[misc]
    def buildProtocol(self, addr: Any) -> Any:
        protocol = super().buildProtocol(addr)
        protocol.requestFactory = functools.partial(_BoundedRequest, parsePOSTFormSubmission=False)
        return protocol


class SpoolingServer(Server):  # type: ignore[misc]
    def __init__(self, application: Any, **options: Any) -> None:
        super().__init__(functools.partial(_with_spooled_body, application), **options)

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        # Daphne is left an empty body, which becomes the request's last piece.
        if scope["type"] == "http" and not isinstance(protocol.content, io.BytesIO):
            scope["spooled_body"], protocol.content = protocol.content, io.BytesIO()
        return super().create_application(protocol, scope)

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        """Daphne would take a download as fast as it is made, and keep what the client has not read."""
        if message["type"] != "http.response.body" or not message.get("more_body") or not protocol.channel:
            await super().handle_reply(protocol, message)
            return
        valve = _Valve()
        protocol.registerProducer(valve, True)
        try:
            await super().handle_reply(protocol, message)
            await valve.open.wait()
        finally:
            if protocol.channel:
                protocol.unregisterProducer()


class _Valve:
    """Twisted shuts it while the socket's buffer is full."""

    def __init__(self) -> None:
        self.open = asyncio.Event()
        self.open.set()

    def pauseProducing(self) -> None:
        self.open.clear()

    def resumeProducing(self) -> None:
        self.open.set()

    stopProducing = resumeProducing


async def _with_spooled_body(application: Any, scope: dict[str, Any], receive: Any, send: Any) -> None:
    async def receive_from(body: IO[bytes]) -> Any:
        if chunk := await asyncio.to_thread(body.read, _CHUNK_BYTES):
            return {"type": "http.request", "body": chunk, "more_body": True}
        return await receive()

    if body := scope.pop("spooled_body", None):
        with body:
            await application(scope, functools.partial(receive_from, body), send)
    else:
        await application(scope, receive, send)
