"""The tool sets that always exist, and what an operator has set up for them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

BUILT_IN_SETS = ("files", "subagents", "python", "web")


@dataclass(frozen=True)
class SearchService:
    kind: Literal["tavily", "searxng"]
    url: str
    api_key: str = field(repr=False)
    price: int  # Micro-credits for a SearXNG search, or for one Tavily credit.


@dataclass(frozen=True)
class ToolSettings:
    mcp_config: Path
    search: SearchService | None
    allowed_hosts: tuple[str, ...] = ()  # Private hosts that `fetch_url` may reach: `host` or `host:port`.
