"""Opens the tools of a run's tool sets, always in the same order, and closes all that they started."""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from importlib import import_module

from runs.tools.contract import Tool
from runs.tools.files import Files
from runs.tools.settings import BUILT_IN_SETS, SearchService, ToolSettings
from runs.tools.threads import off_loop
from runs.tools.workspace import Workspace

__all__ = ["BUILT_IN_SETS", "SearchService", "ToolSettings", "load_libraries", "open_tools"]

_MODULES = {
    "files": (),
    "subagents": (),
    "python": ("runs.tools.python",),
    "web": ("runs.tools.web.fetch", "runs.tools.web.search"),
}
_loaded: set[str] = set()


@asynccontextmanager
async def open_tools(
    sets: Sequence[str], workspace: Workspace, settings: ToolSettings, page_chars: int, required: bool = True
) -> AsyncIterator[list[Tool]]:
    """An MCP server that cannot be reached is a Problem if `required`, and is otherwise left out."""
    await load_libraries(sets)
    tools: list[Tool] = []
    async with AsyncExitStack() as stack:
        if "files" in sets:
            tools += (await stack.enter_async_context(aclosing(Files(workspace, page_chars)))).tools()
        if "python" in sets:
            from runs.tools.python import python_tool

            tools.append(python_tool(workspace))
        if "web" in sets:
            from runs.tools.web.fetch import fetch_tool
            from runs.tools.web.search import search_tool

            tools.append(fetch_tool(settings.allowed_hosts))
            if settings.search:
                tools.append(search_tool(settings.search))
        if names := sorted(set(sets) - set(BUILT_IN_SETS)):
            from runs.tools.mcp.tools import open_servers

            tools += await stack.enter_async_context(open_servers(names, settings.mcp_config, required))
        yield tools


async def load_libraries(sets: Iterable[str]) -> None:
    """A first import takes up to a second, which the other runs on this loop should not wait for."""
    for name in sets:
        for module in _MODULES.get(name, ("runs.tools.mcp.tools",)):
            if module not in _loaded:
                await off_loop(import_module, module)
                _loaded.add(module)
