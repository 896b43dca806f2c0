"""An MCP result as text for the model, with the cost that it reports, even if it is an error."""

import json
from typing import Any

from mcp import types

from runs.credits import CREDITS_PER_USD, MICRO
from runs.tools.contract import ToolResult
from runs.tools.costs import with_reported_cost
from runs.tools.mcp.config import Terms

COST_KEY = "iagenify/cost"
_UNITS = {"credits": MICRO, "usd": CREDITS_PER_USD * MICRO}


def to_result(answer: types.CallToolResult, terms: Terms) -> ToolResult:
    text = "\n".join(map(_text, answer.content))
    if not text and answer.structured_content is not None:
        text = json.dumps(answer.structured_content, ensure_ascii=False)
    result, meta = ToolResult(text or "No output.", failed=answer.is_error), answer.meta or {}
    if (report := meta.get(COST_KEY)) is not None:
        for key, unit in _UNITS.items():
            if isinstance(report, dict) and key in report:
                return with_reported_cost(result, report[key], unit)
        return with_reported_cost(result, {COST_KEY: report}, MICRO)  # With no unit, it is no amount.
    usd = _find(meta, terms.cost_path) if terms.cost_path else None
    return result if usd is None else with_reported_cost(result, usd, _UNITS["usd"])


def _text(block: types.ContentBlock) -> str:
    match block:
        case (
            types.TextContent(text=text)
            | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
        ):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
    return f"[{block.type} content, which cannot be shown]"


def _find(value: Any, path: str) -> Any:
    """Follow a dotted path through keys that may hold dots themselves, as `com.example/cost` does."""
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    inner = (_find(value[key], path[len(key) + 1 :]) for key in value if path.startswith(f"{key}."))
    return next((found for found in inner if found is not None), None)
