"""The one door to the network for every provider's SDK.

The SDKs never hold a key. Here each call gets its own key and no header from the environment, is sent
once, follows no redirect, and has its reply metered to the end before the SDK reads it.
"""

import asyncio
import json
import time
from collections.abc import AsyncIterable, Callable
from contextlib import aclosing
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpx2

from runs.notices import Notice
from runs.providers import faults
from runs.providers.contract import ProviderError
from runs.providers.streams import Meter

CONNECT_SECONDS = 15.0
SILENCE_SECONDS = 600.0  # Hidden reasoning, or a long prompt on a local model, is silent for minutes.
CALL_SECONDS = 3600.0
_BUSY_STREAMS = 16
_GATHER_SECONDS = 0.1


@dataclass
class Exchange:
    """One call, as the adapter and the gateway share it."""

    provider: str
    key: str
    output_cap: int
    meter: Meter
    rewrite: Callable[[bytes], bytes]
    sent: bool = False
    failure: ProviderError | None = None  # Kept here because each SDK wraps exceptions in its own.


current_exchange: ContextVar[Exchange] = ContextVar("current_exchange")


def headers_for(provider: str, key: str) -> dict[str, str]:
    headers = {"user-agent": "iagenify", "content-type": "application/json"}
    if provider == "anthropic":
        headers["anthropic-version"] = "2023-06-01"
    if not key:
        return headers
    if not (key.isascii() and key.isprintable()):
        notice = Notice("The API key holds a character that no key has. Paste it again.")
        raise ProviderError(notice, refused=True, remedy="none")
    name = {"anthropic": "x-api-key", "google": "x-goog-api-key"}.get(provider)
    return headers | ({name: key} if name else {"authorization": f"Bearer {key}"})


def client_options(base_url: str) -> dict[str, Any]:
    return {
        "trust_env": httpx2.URL(base_url).host not in ("localhost", "127.0.0.1", "::1"),  # For proxies.
        "timeout": None,  # Each request has its own.
        # Many servers close an idle connection after 5 s, and a call lost to that race counts as billed.
        "limits": httpx2.Limits(max_connections=None, keepalive_expiry=4),
    }


class Gateway(httpx2.AsyncClient):
    _streams = 0

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        exchange = current_exchange.get()
        if exchange.sent:
            raise exchange.failure or faults.unfinished()
        meter, failure = exchange.meter, None
        try:
            await self._relay(request, exchange)
        except ProviderError as error:
            failure = error
        except Exception as error:
            if not meter.ended:
                failure = faults.from_exception(error, request.url.host, exchange.key, sent=exchange.sent)
        if meter.error:
            came = meter.receipt.started or meter.receipt.usage is not None
            failure = faults.from_event(meter.error, exchange.key, exchange.output_cap, anything_came=came)
        if failure or not meter.ended:
            exchange.failure = failure or faults.cut_short()
            raise exchange.failure
        headers = {"content-type": "text/event-stream"}
        return httpx2.Response(200, headers=headers, content=meter.condensed(), request=request)

    async def _relay(self, drafted: httpx2.Request, exchange: Exchange) -> None:
        headers = headers_for(exchange.provider, exchange.key)
        if "anthropic-beta" in drafted.headers:
            headers["anthropic-beta"] = drafted.headers["anthropic-beta"]
        if drafted.url.scheme == "http":
            # A local server may hang up just after a reply, and a call lost to that would count as
            # billed. With no TLS, a new connection costs little.
            headers["connection"] = "close"
        timeout = httpx2.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS)
        request = httpx2.Request(
            "POST",
            drafted.url,
            headers=headers,
            content=exchange.rewrite(drafted.content),
            extensions={"timeout": timeout.as_dict()},
        )
        exchange.sent = True
        async with (
            asyncio.timeout(CALL_SECONDS),
            aclosing(await super().send(request, stream=True)) as response,
        ):
            kind = response.headers.get("content-type", "")
            if not response.is_success or "html" in kind or "application/json" in kind:
                await _take_unstreamed(response, exchange)
                return
            await self._read(response, exchange.meter)

    async def _read(self, response: httpx2.Response, meter: Meter) -> None:
        # We ask for no compression, and the decoding layers are slow even with nothing to do.
        chunks = response.aiter_bytes() if "content-encoding" in response.headers else response.stream
        assert isinstance(chunks, AsyncIterable)
        self._streams += 1
        try:
            waits, idle_since = 0, time.monotonic()
            async for data in chunks:
                waits += time.monotonic() - idle_since > 0.001
                meter.feed(data)
                if waits >= 3 and self._streams >= _BUSY_STREAMS and not meter.ended:
                    # Waking for a chunk costs more than reading it, so let a few gather.
                    await asyncio.sleep(_GATHER_SECONDS)
                    waits = 2
                idle_since = time.monotonic()
            meter.feed(b"\n\n")
        finally:
            self._streams -= 1


async def _take_unstreamed(response: httpx2.Response, exchange: Exchange) -> None:
    try:
        body = (await response.aread()).decode(errors="replace")
    except httpx2.HTTPError:
        body = ""  # The status says enough.
    if not response.is_success:
        raise faults.from_answer(
            response.status_code, response.headers, body, exchange.key, exchange.output_cap
        )
    if not body.lstrip().startswith("{"):
        raise faults.not_an_api()
    # Its usage and its error, if any, are where an event would have them.
    exchange.meter.feed(b"data: %b\n\n" % json.dumps(json.loads(body)).encode())
    raise faults.not_streamed()
