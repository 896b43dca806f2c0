"""Asks a server about its models and their settings. Nothing here generates a token, so it is all free."""

import asyncio
import json
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import aiohttp
from yarl import URL

from runs.notices import Notice, Problem
from runs.providers import faults
from runs.providers.catalogue import PROVIDERS, address, is_own_address
from runs.providers.contract import ModelSpec
from runs.providers.network import headers_for, open_session

_SECONDS = 15


async def probe(spec: ModelSpec) -> None:
    """Raise a Problem unless the server answers, accepts the key and has the model."""
    provider, where = spec.provider, (spec.provider, spec.base_url, spec.api_key)
    if provider == "demo":
        return
    if PROVIDERS[provider].needs_key and not spec.api_key and is_own_address(provider, spec.base_url):
        raise Problem(Notice("This provider needs an API key."))
    if provider in ("openai", "anthropic", "google"):
        try:  # This call also knows a model's aliases, but other servers of the format may lack it.
            await _get(*where, f"models/{quote(spec.model.removeprefix('models/'), safe=':')}")
        except Problem:
            if is_own_address(provider, spec.base_url):
                raise
        else:
            return
    if provider == "openrouter":
        await _get(*where, "key")  # Its list of models is public, so says nothing about the key.
    names = await list_models(*where)
    # A server with one model, such as llama.cpp, answers to any name.
    if provider == "openai-compatible" and len(names) == 1:
        return
    variant_of = spec.model.partition(":")[0] if provider == "openrouter" else f"{spec.model}:latest"
    if spec.model not in names and variant_of not in names:
        raise Problem(Notice("The server answers, but has no model called %(model)s.", model=spec.model))


async def list_models(provider: str, base_url: str = "", api_key: str = "") -> list[str]:
    paging = {"google": "?pageSize=1000", "anthropic": "?limit=1000"}.get(provider, "")
    answer = await _get(provider, base_url, api_key, f"models{paging}")
    try:
        listed = answer if isinstance(answer, list) else answer["models" if provider == "google" else "data"]
        return sorted({(entry.get("id") or entry["name"]).removeprefix("models/") for entry in listed or ()})
    except (LookupError, TypeError, AttributeError):
        raise faults.not_an_api() from None


async def running_context(spec: ModelSpec) -> int | None:
    """The context length with which Ollama has loaded the model, if it says."""
    names = spec.model.lower(), f"{spec.model.lower()}:latest"
    with suppress(Problem, LookupError, TypeError, AttributeError, ValueError):
        for loaded in (await _get(spec.provider, spec.base_url, spec.api_key, "../api/ps"))["models"]:
            if loaded["name"].lower() in names:
                return int(loaded["context_length"])
    return None


async def _get(provider: str, base_url: str, key: str, path: str) -> Any:
    base, key = address(provider, base_url), key.strip()
    version = {"anthropic": "/v1", "google": "/v1beta"}.get(provider, "")
    headers, host = headers_for(provider, key), ""
    try:
        host = URL(base).host or ""
        async with (
            asyncio.timeout(_SECONDS),
            open_session(base) as session,
            session.get(f"{base}{version}/{path}", headers=headers, allow_redirects=False) as response,
        ):
            body = (await response.read()).decode(errors="replace")
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise faults.from_exception(error, host, key, sent=False) from None
    if response.status == 404 and not path.startswith("models/"):
        raise faults.not_an_api()
    if response.status >= 300:
        raise faults.from_answer(response.status, response.headers, body, key)
    try:
        return json.loads(body)
    except ValueError:
        raise faults.not_an_api() from None
