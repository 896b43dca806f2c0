"""A run's dealings with one MCP server. A fault costs one failed call, and the next call reconnects."""

import asyncio
import shutil
from pathlib import Path
from typing import Any

import httpx2
from mcp import types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from runs.notices import Notice, Problem
from runs.tools.contract import ToolResult
from runs.tools.mcp.config import Server, Terms
from runs.tools.mcp.connection import Connection
from runs.tools.mcp.results import to_result

START_SECONDS = 60  # `npx` and `uvx` may have to download the server first.
_HTTP_ERROR = "Server returned an error response"  # All that the SDK says of an HTTP error status.


class Session:
    def __init__(self, server: Server) -> None:
        self.server = server
        self._connections: list[Connection] = []

    async def list_tools(self) -> list[types.Tool]:
        connection = self._connection()
        try:
            async with asyncio.timeout(START_SECONDS), connection.borrow() as client:
                page = await client.list_tools()
                tools = list(page.tools)
                while page.next_cursor:
                    page = await client.list_tools(cursor=page.next_cursor)
                    tools += page.tools
                return tools
        except Exception as error:
            connection.close()
            raise Problem(self._why_unreachable(connection, error)) from None

    async def call(self, tool: str, terms: Terms, arguments: dict[str, Any]) -> ToolResult:
        for _ in range(2):
            connection, sent = self._connection(), False
            try:
                async with asyncio.timeout(START_SECONDS) as limit, connection.borrow() as client:
                    limit.reschedule(asyncio.get_running_loop().time() + terms.timeout)
                    sent = True
                    return to_result(await client.call_tool(tool, arguments), terms)
            except SessionNotFoundError:  # The server restarted and ran nothing, so asking again is safe.
                connection.retire()
            except Exception as error:
                if isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError):
                    return _error_answer(error)
                connection.retire()
                if not sent or isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                    break
                late = isinstance(error, TimeoutError)
                fault = f"did not answer in {terms.timeout:g} seconds" if late else "failed during the call"
                text = f"The server {fault}. The call may or may not have taken effect."
                return ToolResult(text, failed=True, outcome_unknown=True)
        return ToolResult("The server could not be reached, so nothing was done.", failed=True, cost=0)

    async def aclose(self) -> None:
        for connection in self._connections:
            connection.close()
        if self._connections:
            await asyncio.wait([connection.task for connection in self._connections])

    def _connection(self) -> Connection:
        if not (self._connections and self._connections[-1].usable):
            closing = [connection for connection in self._connections if not connection.task.done()]
            self._connections = [*closing, Connection(self.server)]
        return self._connections[-1]

    def _why_unreachable(self, connection: Connection, error: Exception) -> Notice:
        name, command = self.server.name, self.server.command
        if isinstance(error, TimeoutError):
            return Notice(
                "The MCP server %(name)s did not answer in %(seconds)s seconds.",
                name=name,
                seconds=START_SECONDS,
            )
        if connection.http_status:
            return Notice(
                "The MCP server %(name)s refused with status %(status)s. Check its url and headers.",
                name=name,
                status=connection.http_status,
            )
        if not command:
            return Notice(
                "The MCP server %(name)s could not be reached. Check its url in mcp.json.", name=name
            )
        program = Path(self.server.cwd, command).absolute() if "/" in command else command
        if not shutil.which(program, path=self.server.env.get("PATH")):
            return Notice(
                "The MCP server %(name)s could not start: the program %(command)s was not found.",
                name=name,
                command=command,
            )
        return Notice(
            "The MCP server %(name)s stopped as it started. The worker's log has its output.", name=name
        )


def _error_answer(error: MCPError) -> ToolResult:
    refused = error.code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND) or error.message == _HTTP_ERROR
    return ToolResult(f"The server answered with an error: {error}", failed=True, cost=0 if refused else None)
