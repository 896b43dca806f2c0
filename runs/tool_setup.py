"""The tool sets that runs may use: the built-in ones, the search service, and the MCP servers."""

from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Literal, cast

from django.conf import settings
from django.db import transaction

from runs import credits
from runs.addresses import checked_key, checked_url
from runs.models import SearchConfig
from runs.models.sealing import seal, unseal
from runs.notices import BadValue, Notice, Problem, blamed_on
from runs.tools.mcp.config import Server, load_servers
from runs.tools.toolbox import BUILT_IN_SETS, SearchService, ToolSettings


def mcp_config() -> Path:
    return Path(settings.DATA_DIR, "mcp.json")


def mcp_servers() -> dict[str, Server]:
    """Raises Problem, naming the fault in mcp.json."""
    return load_servers(mcp_config())


def check_sets(names: Sequence[str], strict: bool) -> None:
    wanted = [name for name in names if name not in BUILT_IN_SETS]
    servers = mcp_servers() if wanted else {}
    for name in wanted:
        if name not in servers:
            known = ", ".join([*BUILT_IN_SETS, *servers])
            raise Problem(
                Notice("There is no tool set named “%(name)s”. There are: %(known)s.", name=name, known=known)
            )
        if strict and servers[name].unbounded:
            raise Problem(
                Notice(
                    "%(name)s may cost anything, so the run could go over its budget. "
                    "Give it max_credits in mcp.json, or leave it out.",
                    name=name,
                )
            )


def still_offered(names: Sequence[str]) -> list[str]:
    servers = mcp_servers() if set(names) - set(BUILT_IN_SETS) else {}
    return [name for name in names if name in BUILT_IN_SETS or name in servers]


def ceiling_of(tool: str) -> int:
    """As configured, for a tool by the name that the model calls it. Zero if that is not known."""
    if tool == "web_search":
        return SearchConfig.objects.values_list("price", flat=True).first() or 0
    server, _, name = tool.partition("__")
    with suppress(Problem, KeyError):
        found = mcp_servers()[server]
        return found.tools.get(name, found.terms).ceiling or 0
    return 0


def settings_for(names: Sequence[str]) -> ToolSettings:
    search = None
    if "web" in names and (config := SearchConfig.objects.first()):
        kind = cast(Literal["tavily", "searxng"], config.kind)
        search = SearchService(kind, config.url, unseal(config.sealed_key), config.price)
    return ToolSettings(mcp_config(), search, tuple(settings.FETCH_ALLOWED_HOSTS))


@transaction.atomic
def save_search(kind: str, url: str, api_key: str, price: Decimal) -> SearchConfig:
    """`price` is in credits. A blank key keeps the stored one, unless it would go to another address."""
    if kind not in ("tavily", "searxng"):
        raise BadValue("kind", Notice("Choose Tavily or SearXNG."))
    config = SearchConfig.objects.first() or SearchConfig()
    url = checked_url("url", url)
    if kind == "searxng" and not url:
        raise BadValue("url", Notice("Enter the server's address."))
    if api_key.strip() or (kind, url) != (config.kind, config.url):
        config.sealed_key = seal(checked_key(api_key))
    if kind == "tavily" and not config.sealed_key:
        raise BadValue("api_key", Notice("Enter the API key."))
    with blamed_on("price"):
        config.kind, config.url, config.price = kind, url, credits.exact_micro(price)
    config.save()
    return config
