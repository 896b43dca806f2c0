"""A small MCP server for tests: `python mcp_server.py [--log FILE] [--port PORT] [--token TOKEN]`.

It speaks stdio, or HTTP at /mcp when given a port. Each call is appended to the log, as a line of JSON,
before it runs. Every tool takes `credits`, `usd` or a whole `meta` to report, and `seconds` to wait first.

    work   answers with its `text`
    sleep  the same, for a call that is there to take time
    fail   answers with an error
    hang   never answers, and blocks the whole server
    die    exits in mid-call
    about  gives the process id and environment, and with `child` starts a process that would outlive it
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

TOOLS = ("work", "sleep", "fail", "hang", "die", "about")


def stdio_entry(log=None, **terms):
    """This server's entry in mcp.json."""
    return {"command": sys.executable, "args": [__file__, *(["--log", str(log)] if log else [])], **terms}


def logged_calls(log):
    """Each has `tool`, `arguments` and `pid`."""
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def over_http(log=None, port=None, token=None):
    """Runs this server, and gives its URL."""
    port = port or free_port()
    options = ["--port", str(port), *(["--token", token] if token else [])]
    with subprocess.Popen([sys.executable, *stdio_entry(log)["args"], *options]) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.kill()


def main():
    import anyio
    from mcp import types
    from mcp.server import Server

    parser = argparse.ArgumentParser()
    parser.add_argument("--log", type=Path)
    parser.add_argument("--port", type=int)
    parser.add_argument("--token")
    options = parser.parse_args()

    async def list_tools(context, params):
        fields = {name: {"type": "string"} for name in ("text", "credits", "usd")}
        schema = {"type": "object", "properties": fields | {"seconds": {"type": "number"}}}
        tools = [types.Tool(name=name, description=f"Test: {name}.", input_schema=schema) for name in TOOLS]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context, params):
        tool, arguments = params.name, params.arguments or {}
        if options.log:
            with options.log.open("a") as log:
                print(json.dumps({"tool": tool, "arguments": arguments, "pid": os.getpid()}), file=log)
        await anyio.sleep(arguments.get("seconds", 0))
        text = arguments.get("text", "It failed." if tool == "fail" else "Done.")
        if tool == "hang":
            time.sleep(3600)
        elif tool == "die":
            os._exit(1)
        elif tool == "about":
            child = (
                arguments.get("child") and subprocess.Popen(["sleep", "60"], stdout=subprocess.DEVNULL).pid
            )
            text = json.dumps({"pid": os.getpid(), "child": child, "env": dict(os.environ)})
        cost = {unit: arguments[unit] for unit in ("credits", "usd") if unit in arguments}
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text)],
            is_error=tool == "fail",
            _meta={"iagenify/cost": cost} if cost else arguments.get("meta"),
        )

    server = Server("test", on_list_tools=list_tools, on_call_tool=call_tool)
    if options.port:
        import uvicorn
        from starlette.responses import Response

        app = server.streamable_http_app()

        async def guarded(scope, receive, send):
            given = dict(scope.get("headers", ())).get(b"authorization", b"").decode()
            refused = options.token and scope["type"] == "http" and given != f"Bearer {options.token}"
            await (Response(status_code=401) if refused else app)(scope, receive, send)

        uvicorn.run(guarded, host="127.0.0.1", port=options.port, log_level="error")
    else:
        from mcp.server.stdio import stdio_server

        async def serve():
            async with stdio_server() as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())

        anyio.run(serve)


if __name__ == "__main__":
    main()
