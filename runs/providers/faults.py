"""Turns whatever went wrong with a call into plain words and a remedy. No key gets into them."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Literal

import aiohttp

from runs.notices import Notice
from runs.providers.contract import ProviderError
from runs.text import storable

LEAST_CAP = 1024  # A refused output cap is not lowered below this.

_BAD_KEY = re.compile(r"api.key.(not.valid|invalid|expired)|invalid.(x-)?api.key|authentication_error")
_NO_QUOTA = re.compile(
    r"insufficient.(quota|credits|balance)|credit.balance|billing_(error|hard_limit|not_active)|perday"
    r"|per.day\b(?!.*try again in)|api usage limits|usage_limit_exceeded|spend(ing)?.(limit|cap)"
    r"|key limit exceeded|limit: 0\b|credits are depleted"
)
_TOO_LONG = re.compile(
    r"context.(length|window|size|limit)|(prompt|input) is too long|input token count.*exceeds"
    r"|maximum (model|prompt|allowed input) length|request.too.large|reduce the length of the messages"
    r"|exceeded model token limit"
)
# A limit that the prompt and the output cap must fit together.
_SHARED_LIMIT = re.compile(r"(?:maximum context length is|max_model_len=\D*|\(tpm\): limit) ?(\d+)")
_CAP = r"max_?(completion_|output_?|new_)?tokens"
_CAP_TOO_HIGH = re.compile(
    rf"{_CAP}\W* (is too large|must be (less|at most|<)|is limited|\d+ > \d+)|range of {_CAP}"
)
_STALE_THINKING = re.compile(
    r"invalid_encrypted_content|invalid .signature. in .thinking|(corrupted|invalid) thought signature"
)
_GARBLED_CALL = re.compile(r"tool_use_failed|output_parse_failed")
_NO_TOOLS = re.compile(r"(does not|that) support tool|tool choice requires|tools param requires")
_NO_MODEL = re.compile(r"model_not_found|not a valid model|model.not.exist")
_RATE = re.compile(r"rate.limit|resource_exhausted")
_SECRET = re.compile(r"\b(sk-|AIza)[\w*.-]{6,}|(?<=://)[^/@\s]+@")
_NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)

Remedy = Literal["retry", "shorten", "none"]


class CapRefused(ProviderError):
    """The output cap is more than the model allows. `lower` is the next to try."""

    def __init__(self, lower: int, detail: str) -> None:
        notice = Notice(
            "The output cap is too high for this model. Lower max_output_tokens in its settings. "
            "(%(detail)s)",
            detail=detail,
        )
        super().__init__(notice, refused=True, remedy="none")
        self.lower = lower


class ThinkingRefused(ProviderError):
    """Earlier thinking is not accepted, as happens with a key from another account."""

    def __init__(self) -> None:
        notice = Notice("The provider did not accept the model's earlier thinking.")
        super().__init__(notice, refused=True, remedy="none")


def from_answer(
    status: int, headers: Mapping[str, str], body: str, key: str, output_cap: int = 0
) -> ProviderError:
    """An HTTP error status."""
    text, detail = body[:4000].lower(), _quotable(_message(body), key) or f"HTTP {status}"
    if _GARBLED_CALL.search(text):  # Groq's error for a reply that it did generate.
        return unfinished()
    if _STALE_THINKING.search(text):
        return ThinkingRefused()
    notice, remedy = _explain(status, text, detail)
    if remedy == "shorten" and (shared := _SHARED_LIMIT.search(text)):
        if output_cap > (quarter := int(shared[1]) // 4) >= LEAST_CAP:
            return CapRefused(quarter, detail)
    elif _CAP_TOO_HIGH.search(text):
        return CapRefused(output_cap // 2, detail)
    return ProviderError(notice, refused=True, remedy=remedy, retry_after=_retry_after(headers, body))


def from_event(error: Any, key: str, output_cap: int, *, anything_came: bool) -> ProviderError:
    """An error inside a response that began well."""
    body = json.dumps({"error": error})
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) else 400 if re.search("invalid_(request|prompt)", body) else 500
    fault = from_answer(status, {}, body, key, output_cap)
    # A server that broke down may already have billed for reasoning that it never showed.
    fault.refused &= not anything_came and (fault.remedy != "retry" or status in (402, 429))
    return fault


def from_exception(error: Exception, host: str, key: str, *, sent: bool) -> ProviderError:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        notice = Notice("The certificate of %(host)s could not be verified.", host=host)
        return ProviderError(notice, refused=True, remedy="none")
    if isinstance(error, _NEVER_SENT):
        return ProviderError(
            Notice("Could not connect to %(host)s.", host=host), refused=True, remedy="retry"
        )
    if isinstance(error, TimeoutError):
        return ProviderError(Notice("The provider took too long to reply."), refused=False, remedy="retry")
    detail = _quotable(str(error) or type(error).__name__, key)
    if not sent or isinstance(error, aiohttp.InvalidURL | aiohttp.NonHttpUrlClientError):
        notice = Notice(
            "The request could not be made. Check the model's settings. (%(detail)s)", detail=detail
        )
        return ProviderError(notice, refused=True, remedy="none")
    if isinstance(error, aiohttp.ClientError):
        return cut_short()
    notice = Notice("The provider's reply could not be read. (%(detail)s)", detail=detail)
    return ProviderError(notice, refused=False, remedy="retry")


def cut_short() -> ProviderError:
    return ProviderError(Notice("The reply was cut off before its end."), refused=False, remedy="retry")


def filtered(remedy: Remedy) -> ProviderError:
    notice = Notice("The model declined to answer, or the provider's content filter stopped it.")
    return ProviderError(notice, refused=False, remedy=remedy)


def unfinished() -> ProviderError:
    return ProviderError(Notice("The model could not produce a usable reply."), refused=False, remedy="retry")


def not_an_api() -> ProviderError:
    notice = Notice("That address does not answer like a model's API. Check the base URL.")
    return ProviderError(notice, refused=True, remedy="none")


def not_streamed() -> ProviderError:
    return ProviderError(Notice("This server does not stream its replies."), refused=False, remedy="none")


def beyond_ollama(context: int, *, refused: bool) -> ProviderError:
    notice = Notice(
        "The conversation does not fit the context of %(tokens)s tokens that Ollama runs this model with. "
        "Raise the context length in Ollama's settings, or with OLLAMA_CONTEXT_LENGTH.",
        tokens=context,
    )
    # In a small context, a shorter history would leave no room for even one page of a file.
    return ProviderError(notice, refused=refused, remedy="shorten" if context >= 16_000 else "none")


def _explain(status: int, text: str, detail: str) -> tuple[Notice, Remedy]:
    if status == 401 or _BAD_KEY.search(text):
        return Notice("The provider did not accept the API key."), "none"
    if status == 402 and re.search("in.flight", text):  # OpenRouter sets credit aside for each call.
        return Notice("The provider account has too little credit for so many calls at once."), "retry"
    if status == 402 or _NO_QUOTA.search(text):
        return Notice("The provider account is out of credit or quota. (%(detail)s)", detail=detail), "none"
    if "satisfy the max price" in text:
        return Notice("OpenRouter no longer offers this model at its set prices. Enter higher ones."), "none"
    if _NO_TOOLS.search(text):
        return Notice("This model or server cannot call tools. (%(detail)s)", detail=detail), "none"
    if status == 413 or _TOO_LONG.search(text):
        return Notice("The conversation is too long for this model. (%(detail)s)", detail=detail), "shorten"
    if status == 429 or _RATE.search(text):
        return Notice("The provider is limiting the rate of requests."), "retry"
    if status == 404 or _NO_MODEL.search(text):
        notice = Notice(
            "The provider does not know this model. Check its id and base URL. (%(detail)s)", detail=detail
        )
        return notice, "none"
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
    with suppress(LookupError, TypeError):  # OpenRouter's own message is only "Provider returned error".
        return _message(found["error"]["metadata"]["raw"])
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
