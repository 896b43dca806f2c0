"""Opens the tools of a run's tool sets, always in the same order, and closes all that they started."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from runs.tools.contract import Tool
from runs.tools.workspace import Workspace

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


@asynccontextmanager
async def open_tools(
    sets: Sequence[str], workspace: Workspace, settings: ToolSettings, page_chars: int, required: bool = True
) -> AsyncIterator[list[Tool]]:
    """An MCP server that cannot be reached is a Problem if `required`, and is otherwise left out."""
    tools: list[Tool] = []
    async with AsyncExitStack() as stack:
        if "files" in sets:
            from runs.tools.files import Files

            tools += (await stack.enter_async_context(aclosing(Files(workspace, page_chars)))).tools()
        yield tools
