"""Converts between our messages and the model library's.

The same messages always convert to the same request, also after being stored and loaded, and the
result is one that providers accept: nothing empty, every call id unique, no system prompt but the first.
"""

import json
import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai import messages as library

from runs.providers.contract import Message, Note, Reply, ToolCall, ToolOutput, UserText
from runs.text import storable

_USABLE_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)


def to_library(
    system: str, messages: Sequence[Message], author: str, *, alternate: bool
) -> list[library.ModelMessage]:
    """`author` names the model, which gets back only its own thinking."""
    converted: list[library.ModelMessage] = []
    parts: list[library.ModelRequestPart] = [library.SystemPromptPart(storable(system))] if system else []
    for message in _alternating(messages) if alternate else messages:
        if isinstance(message, Reply):
            if parts:
                converted.append(library.ModelRequest(parts))
            converted.append(_response(message, author))
            parts = []
        elif isinstance(message, ToolOutput):
            call = message.call
            part = library.ToolReturnPart(call.name, _text(message), call.id)
            parts.append(replace(part, outcome="failed") if message.failed else part)
        else:
            parts.append(library.UserPromptPart(_text(message)))
    return [*converted, library.ModelRequest(parts)] if parts else converted


def from_library(response: library.ModelResponse, taken: set[str], author: str) -> Reply:
    """`taken` has the ids of the conversation's calls, and gets this reply's too."""
    text = ""
    calls: list[ToolCall] = []
    outline: list[dict[str, Any]] = []
    for part in response.parts:
        kept: dict[str, Any]
        if isinstance(part, library.TextPart):
            text += (piece := storable(part.content))
            kept = {"length": len(piece)}
        elif isinstance(part, library.ThinkingPart):
            kept = {"thinking": storable(part.content), "signature": part.signature}
        elif isinstance(part, library.ToolCallPart):
            id = part.tool_call_id
            if id in taken or not _USABLE_ID.fullmatch(id):
                id = f"call_{secrets.token_hex(12)}"
            taken.add(id)
            written = json.dumps(part.args, ensure_ascii=False) if isinstance(part.args, dict) else part.args
            calls.append(ToolCall(id, storable(part.tool_name) or "unnamed", storable(written or "{}")))
            kept = {"call": True}
        else:
            continue
        marks = {
            "id": part.id,
            "provider_name": part.provider_name,
            "provider_details": part.provider_details,
        }
        outline.append(kept | ({"marks": marks} if any(marks.values()) else {}))
    needed = any("marks" in entry or "thinking" in entry for entry in outline) and (calls or text.strip())
    native = {"author": author, "provider": response.provider_name, "parts": outline}
    return Reply(text, tuple(calls), native if needed else None)


def _text(message: UserText | Note | ToolOutput) -> str:
    text = storable(message.text) if message.text.strip() else "(empty)"
    # As a system message, a note would be hoisted or refused by many providers.
    return f"[Note from the runner] {text}" if isinstance(message, Note) else text


def _alternating(messages: Sequence[Message]) -> list[Message]:
    """For chat templates that allow a user message only after an assistant's text."""
    kept: list[Message] = []
    for message in messages:
        before = kept[-1] if kept else None
        if before is None or isinstance(before, Reply) or isinstance(message, Reply | ToolOutput):
            kept.append(message)
        elif isinstance(before, ToolOutput) and isinstance(message, UserText):
            # A person's request must not pass for a tool's output.
            kept += [Reply("(paused)"), message]
        else:
            kept[-1] = replace(before, text=f"{before.text}\n\n{_text(message)}")
    return kept


def _response(reply: Reply, author: str) -> library.ModelResponse:
    native = reply.native if isinstance(reply.native, dict) and reply.native.get("author") == author else {}
    outline = native.get("parts", [])
    described = sum(entry.get("length", 0) for entry in outline), sum("call" in entry for entry in outline)
    if described != (len(reply.text), len(reply.calls)):
        native, outline = {}, [{"length": len(reply.text)}, *({"call": True} for _ in reply.calls)]
    parts = list(_parts(reply, outline)) or [library.TextPart("(empty)")]
    return library.ModelResponse(parts, provider_name=native.get("provider"))


def _parts(reply: Reply, outline: list[dict[str, Any]]) -> Iterator[library.ModelResponsePart]:
    text, calls = reply.text, iter(reply.calls)
    for entry in outline:
        marks = entry.get("marks", {})
        if "thinking" in entry:
            yield library.ThinkingPart(entry["thinking"], signature=entry["signature"], **marks)
        elif "call" in entry:
            call = next(calls)
            yield library.ToolCallPart(call.name, call.arguments, call.id, **marks)
        else:
            piece, text = text[: entry["length"]], text[entry["length"] :]
            if piece.strip():
                yield library.TextPart(piece, **marks)
