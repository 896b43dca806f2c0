"""`web_search`, through Tavily or SearXNG. A search that may have been billed is never free."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Any

import httpx2
from pydantic import BaseModel, Field

from runs import tls
from runs.tools.contract import Tool, ToolResult
from runs.tools.costs import with_reported_cost
from runs.tools.definition import define
from runs.tools.settings import SearchService

MAX_SECONDS = 30
MOST_RESULTS = 8
_SNIPPET_CHARS = 500
_TAVILY_URL = "https://api.tavily.com"


class WebSearch(BaseModel):
    """Search the web. Gives titles, URLs and snippets."""

    query: str = Field(min_length=1, max_length=400)


def search_tool(service: SearchService) -> Tool:
    # A basic Tavily search is one of its credits, so the price is also the ceiling.
    run = partial(_search, service)
    return define(
        "web_search", WebSearch, run, price=service.price or None, ceiling=service.price, local=False
    )


async def _search(service: SearchService, call: WebSearch) -> ToolResult:
    try:
        async with asyncio.timeout(MAX_SECONDS):
            response = await _ask(service, call.query)
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.InvalidURL, httpx2.UnsupportedProtocol):
        return ToolResult("The search service could not be reached.", failed=True, cost=0)
    except (TimeoutError, httpx2.HTTPError):
        return ToolResult("The search service did not answer.", failed=True, outcome_unknown=True)
    if not response.is_success:
        return ToolResult(_refusal(service, response.status_code), failed=True, cost=0)
    try:
        answer = response.json()
        hits = [_shown(hit) for hit in answer["results"][:MOST_RESULTS]]
        used = (answer.get("usage") or {}).get("credits") if service.kind == "tavily" else None
    except (ValueError, LookupError, TypeError, AttributeError):
        return ToolResult("The search service's answer could not be read.", failed=True)
    result = ToolResult("\n\n".join(hits) or "No results.")
    if not hits and answer.get("unresponsive_engines"):
        result = replace(result, text="The search engines did not answer. Try again later.", failed=True)
    return result if used is None else with_reported_cost(result, used, unit=service.price)


async def _ask(service: SearchService, query: str) -> httpx2.Response:
    base = service.url or (_TAVILY_URL if service.kind == "tavily" else "")
    url = base.rstrip("/").removesuffix("/search") + "/search"
    headers = {"Authorization": f"Bearer {service.api_key.strip()}"} if service.api_key else {}
    timeout = httpx2.Timeout(None, connect=8)
    async with httpx2.AsyncClient(verify=tls.CONTEXT, headers=headers, timeout=timeout) as client:
        if service.kind == "searxng":
            return await client.get(url, params={"q": query, "format": "json"})
        options = {"search_depth": "basic", "max_results": MOST_RESULTS, "include_usage": True}
        return await client.post(url, json={"query": query, **options})


def _refusal(service: SearchService, status: int) -> str:
    causes = {401: "its key is wrong", 429: "too many searches", 432: "no quota left", 433: "no quota left"}
    if service.kind == "searxng":
        causes[403] = "json must be in search.formats in its settings.yml"
    return f"The search service refused with status {status}: {causes.get(status, 'no reason given')}."


def _shown(hit: dict[str, Any]) -> str:
    snippet = " ".join((hit.get("content") or "").split())[:_SNIPPET_CHARS]
    return f"{hit.get('title') or ''}\n{hit['url']}\n{snippet}".strip()
