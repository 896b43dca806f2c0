"""Starts a run's MCP servers side by side, and offers their tools under names that every provider accepts."""

import asyncio
import hashlib
import logging
import re
from collections.abc import AsyncIterator, Container, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from mcp import types

from runs.notices import Notice, Problem
from runs.tools.contract import Tool
from runs.tools.mcp.config import Server, load_servers
from runs.tools.mcp.session import Session
from runs.tools.threads import off_loop

_MAX_NAME_CHARS = 64

logger = logging.getLogger(__name__)


@asynccontextmanager
async def open_servers(names: Sequence[str], config: Path, required: bool) -> AsyncIterator[list[Tool]]:
    def leave_out(problem: Problem) -> None:
        if required:
            raise problem
        logger.warning("A run goes on without some tools. %s", problem)

    servers: dict[str, Server] = {}
    try:
        servers = await off_loop(load_servers, config)
    except Problem as problem:
        leave_out(problem)
    for name in names:
        if name not in servers:
            leave_out(Problem(Notice("The MCP server %(name)s is not in mcp.json.", name=name)))
    sessions = [Session(servers[name]) for name in names if name in servers]
    try:
        listings = await asyncio.gather(
            *(session.list_tools() for session in sessions), return_exceptions=True
        )
        tools: dict[str, Tool] = {}
        for session, listing in zip(sessions, listings, strict=True):
            if isinstance(listing, Problem):
                leave_out(listing)
            elif isinstance(listing, BaseException):
                raise listing
            else:
                for listed in sorted(listing, key=lambda listed: listed.name):
                    name = tool_name(session.server.name, listed.name, tools)
                    tools[name] = _tool(name, session, listed)
        yield list(tools.values())
    finally:
        await asyncio.shield(asyncio.gather(*(session.aclose() for session in sessions)))


def tool_name(server: str, tool: str, taken: Container[str]) -> str:
    full = f"{server}__{tool}"
    name = re.sub(r"^(?=[0-9-])|[^A-Za-z0-9_-]", "_", full)
    if len(name) > _MAX_NAME_CHARS or name in taken:
        digest = hashlib.sha256(f"{server}\0{tool}".encode(errors="replace")).hexdigest()[:8]
        return f"{name[: _MAX_NAME_CHARS - 9]}_{digest}"
    return name


def _tool(name: str, session: Session, listed: types.Tool) -> Tool:
    terms = session.server.tools.get(listed.name, session.server.terms)
    schema = {key: value for key, value in listed.input_schema.items() if key != "$schema"}
    return Tool(
        name,
        listed.description or listed.title or listed.name,
        {"type": "object", "properties": {}, **schema},
        partial(session.call, listed.name, terms),
        price=terms.price,
        ceiling=terms.ceiling,
        repeatable=False,
        built_in=False,
    )
