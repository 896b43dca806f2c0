"""The one door to the network for every provider's SDK.

The SDKs never hold a key. Here each call gets its own key and no header from the environment, is sent
once, follows no redirect, and has its reply metered to the end before the SDK reads it.
"""

import json
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NoReturn

import aiohttp
import httpx2

from runs.providers import faults
from runs.providers.contract import ProviderError
from runs.providers.network import headers_for, open_session
from runs.providers.streams import Meter

CONNECT_SECONDS = 15.0
SILENCE_SECONDS = 600.0  # Hidden reasoning, or a long prompt on a local model, is silent for minutes.
CALL_SECONDS = 3600.0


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


class Gateway(httpx2.AsyncClient):
    """To the SDKs it is their usual client. Its own transport is never used."""

    def __init__(self, base_url: str) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False, timeout=None)
        self._address = base_url
        self._session: aiohttp.ClientSession | None = None

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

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
        body = exchange.rewrite(drafted.content)
        self._session = self._session or open_session(self._address)
        timeout = aiohttp.ClientTimeout(CALL_SECONDS, connect=CONNECT_SECONDS, sock_read=SILENCE_SECONDS)
        exchange.sent = True
        async with self._session.post(
            str(drafted.url), headers=headers, data=body, timeout=timeout, allow_redirects=False
        ) as response:
            kind = response.headers.get("content-type", "")
            if response.status >= 300 or "html" in kind or "application/json" in kind:
                await _take_unstreamed(response, exchange)
            while data := await response.content.readany():
                exchange.meter.feed(data)
            exchange.meter.feed(b"\n\n")


async def _take_unstreamed(response: aiohttp.ClientResponse, exchange: Exchange) -> NoReturn:
    try:
        body = (await response.read()).decode(errors="replace")
    except aiohttp.ClientError:
        body = ""  # The status says enough.
    if response.status >= 300:
        raise faults.from_answer(response.status, response.headers, body, exchange.key, exchange.output_cap)
    if not body.lstrip().startswith("{"):
        raise faults.not_an_api()
    # Its usage and its error, if any, are where an event would have them.
    exchange.meter.feed(b"data: %b\n\n" % json.dumps(json.loads(body)).encode())
    raise faults.not_streamed()
