"""Turns whatever went wrong with a call into plain words and a remedy. No key gets into them."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Literal

import httpx2

from runs.notices import Notice
from runs.providers.contract import ProviderError
from runs.text import storable

_BAD_KEY = re.compile(r"api.key.(not.valid|invalid|expired)|invalid.(x-)?api.key|authentication_error")
_NO_QUOTA = re.compile(
    r"insufficient.(quota|credits|balance)|credit balance|billing_(error|hard_limit|not_active)|perday"
    r"|per.day\b(?!.*try again in)|api usage limits|spend(ing)?.(limit|cap)|key limit exceeded|limit: 0\b"
)
_TOO_LONG = re.compile(
    r"context.(length|window|size|limit)|(prompt|input) is too long|input token count.*exceeds"
    r"|maximum (model|prompt) length|request.too.large"
)
_NO_MODEL = re.compile(r"model_not_found|not a valid model|model.not.exist")
_RATE = re.compile(r"rate.limit|resource_exhausted")
_SECRET = re.compile(r"\b(sk-|AIza)[\w*.-]{6,}|(?<=://)[^/@\s]+@")
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)

Remedy = Literal["retry", "shorten", "none"]


def from_answer(status: int, headers: Mapping[str, str], body: str, key: str) -> ProviderError:
    """An HTTP error status."""
    notice, remedy = _explain(status, body, key)
    return ProviderError(notice, refused=True, remedy=remedy, retry_after=_retry_after(headers, body))


def from_event(error: Any, key: str, *, anything_came: bool) -> ProviderError:
    """An error inside a response that began well."""
    body = json.dumps({"error": error})
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) else 400 if re.search("invalid_(request|prompt)", body) else 500
    notice, remedy = _explain(status, body, key)
    # A server that broke down may already have billed for reasoning that it never showed.
    refused = not anything_came and (remedy != "retry" or status == 429)
    return ProviderError(notice, refused=refused, remedy=remedy, retry_after=_retry_after({}, body))


def from_exception(error: Exception, host: str, key: str, *, sent: bool) -> ProviderError:
    if isinstance(error, _NEVER_SENT) and "CERTIFICATE_VERIFY_FAILED" in str(error):
        notice = Notice("The certificate of %(host)s could not be verified.", host=host)
        return ProviderError(notice, refused=True, remedy="none")
    if isinstance(error, _NEVER_SENT):
        return ProviderError(
            Notice("Could not connect to %(host)s.", host=host), refused=True, remedy="retry"
        )
    if isinstance(error, httpx2.TimeoutException | TimeoutError):
        return ProviderError(Notice("The provider took too long to reply."), refused=False, remedy="retry")
    detail = _quotable(str(error) or type(error).__name__, key)
    if not sent or isinstance(error, httpx2.UnsupportedProtocol | httpx2.LocalProtocolError):
        notice = Notice(
            "The request could not be made. Check the model's settings. (%(detail)s)", detail=detail
        )
        return ProviderError(notice, refused=True, remedy="none")
    if isinstance(error, httpx2.HTTPError):
        return cut_short()
    notice = Notice("The provider's reply could not be read. (%(detail)s)", detail=detail)
    return ProviderError(notice, refused=False, remedy="retry")


def cut_short() -> ProviderError:
    return ProviderError(Notice("The reply was cut off before its end."), refused=False, remedy="retry")


def filtered() -> ProviderError:
    notice = Notice("The model declined to answer, or the provider's content filter stopped it.")
    return ProviderError(notice, refused=False, remedy="none")


def unfinished() -> ProviderError:
    return ProviderError(Notice("The model could not produce a usable reply."), refused=False, remedy="retry")


def not_an_api() -> ProviderError:
    notice = Notice("That address does not answer like a model's API. Check the base URL.")
    return ProviderError(notice, refused=True, remedy="none")


def not_streamed() -> ProviderError:
    return ProviderError(Notice("This server does not stream its replies."), refused=False, remedy="none")


def _explain(status: int, body: str, key: str) -> tuple[Notice, Remedy]:
    text, detail = body[:4000].lower(), _quotable(_message(body), key) or f"HTTP {status}"
    if status == 401 or _BAD_KEY.search(text):
        return Notice("The provider did not accept the API key. Check it on the Models page."), "none"
    if status == 402 or _NO_QUOTA.search(text):
        return Notice("The provider account is out of credit or quota. (%(detail)s)", detail=detail), "none"
    if status == 413 or _TOO_LONG.search(text):
        return Notice("The conversation is too long for this model. (%(detail)s)", detail=detail), "shorten"
    if status == 429 or _RATE.search(text):
        return Notice("The provider is limiting the rate of requests."), "retry"
    if status == 404 or _NO_MODEL.search(text):
        template = Notice(
            "The provider does not know this model. Check its id and base URL. (%(detail)s)", detail=detail
        )
        return template, "none"
    if status >= 500 or status in (408, 409):
        return Notice("The provider is overloaded or has a fault. (%(detail)s)", detail=detail), "retry"
    if status < 400:
        return not_an_api().notice, "none"
    return Notice("The provider rejected the request. (%(detail)s)", detail=detail), "none"


def _message(body: str) -> str:
    try:
        found = json.loads(body)
    except ValueError:
        return "" if body.lstrip().startswith("<") else body
    found = found[0] if isinstance(found, list) and found else found
    for name in ("error", "detail", "message"):
        if isinstance(found, dict):
            found = found.get(name) or found
    return str(found)


def _quotable(text: str, key: str) -> str:
    hidden = _SECRET.sub("…", text.replace(key, "…") if len(key) > 3 else text)
    return storable(" ".join(hidden.split())[:300])


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    stated = headers.get("retry-after", "")
    in_body = re.search(r'"retryDelay":\s*"([\d.]+)s"', body)
    for number, unit in (
        (headers.get("retry-after-ms", ""), 1000),
        (stated, 1),
        (in_body[1] if in_body else "", 1),
    ):
        with suppress(ValueError):
            if math.isfinite(seconds := float(number) / unit):
                return max(0.0, seconds)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(stated).timestamp() - time.time())
    return None
