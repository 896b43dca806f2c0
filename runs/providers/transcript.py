"""An agent's last request, kept as bytes so that the next one only has to convert what is new."""

from collections.abc import Sequence
from typing import Any

import orjson

from runs.providers.contract import Message, Prompt, Reply

# Anthropic looks for a cached prefix only this many blocks back from a breakpoint.
_LOOK_BACK = 20
_THINKING_FIELDS = ("reasoning_content", "reasoning")


class Transcript:
    def __init__(self, prompt: Prompt, *, always_thinks: bool = False) -> None:
        self.call_ids: set[str] = set()
        self._setup = _setup(prompt)
        self._messages: Sequence[Message] = ()
        self._envelope: dict[str, Any] = {}  # All of the request but its messages.
        self._earlier = bytearray()
        self._last: list[Any] = []
        self._thinking = {"reasoning_content": ""} if always_thinks else {}

    def added(self, prompt: Prompt) -> Sequence[Message] | None:
        """The reply and the messages after it, if the prompt differs from the last only by those."""
        known = len(self._messages)
        messages = _after_first(prompt)
        grew = self._envelope and len(messages) > known and isinstance(messages[known], Reply)
        if grew and messages[:known] == self._messages and _setup(prompt) == self._setup:
            return messages[known:]
        return None

    def request(self, prompt: Prompt, converted: bytes) -> bytes:
        """The whole request.

        `converted` is the library's request for the whole prompt the first time, and from then on for
        one user message followed by `added`.
        """
        body = orjson.loads(converted)
        field = next(name for name in ("messages", "contents", "input") if name in body)
        items = body.pop(field)
        if self._envelope:
            items = items[next(at for at, item in enumerate(items) if item.get("role") == "user") + 1 :]
        else:
            self._envelope = body
            _unwrap_schemas(body)
        self._echo_thinking(items)
        # A marker where the last request ended keeps its cache in reach after many parallel calls.
        joint = [*map(_marked, self._last)] if self._outruns_cache(items) else self._last
        start = orjson.dumps(self._envelope | {field: []})[:-2]
        request = b"".join((start, self._earlier, orjson.dumps(joint + items)[1:], b"}"))
        self._earlier += b"".join(orjson.dumps(item) + b"," for item in self._last + items[:-1])
        self._last, self._messages = items[-1:], _after_first(prompt)
        return request

    def _echo_thinking(self, items: list[Any]) -> None:
        """DeepSeek and Kimi refuse a reply that lacks the thinking field, even one that did not think."""
        for item in items:
            if item.get("role") == "assistant":
                self._thinking |= {name: "" for name in _THINKING_FIELDS if name in item}
                item |= self._thinking | item

    def _outruns_cache(self, items: list[Any]) -> bool:
        if "cache_control" not in self._envelope:
            return False
        blocks = sum(len(_blocks(item)) + len(item.get("tool_calls", ())) for item in items)
        return blocks >= _LOOK_BACK


def _unwrap_schemas(body: dict[str, Any]) -> None:
    """The library turns a recursive schema into a bare reference, where servers expect an object."""
    for tool in body.get("tools", ()):
        schema = tool.get("function", {}).get("parameters", {})
        name = schema.get("$ref", "").removeprefix("#/$defs/")
        if name in schema.get("$defs", ()):
            del schema["$ref"]
            schema |= schema["$defs"][name]


def _setup(prompt: Prompt) -> tuple[object, ...]:
    return prompt.system, tuple(prompt.tools), prompt.output_cap, prompt.forbid_tools, prompt.cache_key


def _after_first(prompt: Prompt) -> Sequence[Message]:
    # A transcript is filed under its first message and dies with it, so it must not hold that one.
    return tuple(prompt.messages)[1:]


def _blocks(item: Any) -> list[Any]:
    content = item.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _marked(item: Any) -> Any:
    *before, last = _blocks(item)
    return item | {"content": [*before, last | {"cache_control": {"type": "ephemeral"}}]}
