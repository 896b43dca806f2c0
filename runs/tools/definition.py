"""Makes a tool from a typed function, so that its schema and its validation cannot disagree."""

from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from runs.tools.contract import Tool, ToolResult

Arguments = TypeVar("Arguments", bound=BaseModel)


def define(
    name: str,
    arguments: type[Arguments],
    run: Callable[[Arguments], Awaitable[ToolResult]],
    **traits: Any,
) -> Tool:
    """The docstring of `arguments` is the description that the model reads."""

    async def validated(raw: dict[str, Any]) -> ToolResult:
        try:
            parsed = arguments.model_validate(raw)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            return ToolResult(f"Bad arguments. {'; '.join(faults)}", failed=True, cost=0)
        return await run(parsed)

    return Tool(name, *declare(arguments), validated, **traits)


@cache
def declare(arguments: type[BaseModel]) -> tuple[str, dict[str, Any]]:
    """A tool's description and JSON Schema."""
    # Titles repeat the names, and would be paid for in every request.
    schema = arguments.model_json_schema()
    properties = {
        name: {key: value for key, value in spec.items() if key != "title"}
        for name, spec in schema["properties"].items()
    }
    description = " ".join((arguments.__doc__ or "").split())
    return description, {"type": "object", "properties": properties, "required": schema.get("required", [])}
