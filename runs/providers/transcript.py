"""An agent's last request, kept as bytes so that the next one only has to convert what is new."""

from collections.abc import Sequence
from typing import Any

import orjson

from runs.providers.contract import Message, Prompt, Reply

# Anthropic looks for a cached prefix only this many blocks back from a breakpoint.
_LOOK_BACK = 20


class Transcript:
    def __init__(self, prompt: Prompt, body: bytes) -> None:
        """Start from the library's conversion of a whole prompt."""
        self._envelope = orjson.loads(body)
        self._field = next(name for name in ("messages", "contents", "input") if name in self._envelope)
        *earlier, self._last = self._envelope.pop(self._field)
        self._earlier = bytearray(_encoded(earlier))
        self._setup = _setup(prompt)
        self._messages = _after_first(prompt)

    def added(self, prompt: Prompt) -> Sequence[Message] | None:
        """The reply and the messages after it, if the prompt differs from the last only by those."""
        known = len(self._messages)
        messages = _after_first(prompt)
        grew = len(messages) > known and isinstance(messages[known], Reply)
        if grew and messages[:known] == self._messages and _setup(prompt) == self._setup:
            return messages[known:]
        return None

    def extend(self, prompt: Prompt, body: bytes) -> bytes:
        """The whole request, given the conversion of one user message followed by `added`."""
        items = orjson.loads(body)[self._field]
        start = next(index for index, item in enumerate(items) if item.get("role") == "user") + 1
        *middle, last = items[start:]
        # A marker where the last request ended keeps its cache in reach after many parallel calls.
        joint = _marked(self._last) if self._outruns_cache([*middle, last]) else self._last
        between = _encoded(middle)
        request = b"".join(
            (
                orjson.dumps(self._envelope)[:-1],
                b',"%b":[' % self._field.encode(),
                self._earlier,
                _encoded([joint]),
                between,
                orjson.dumps(last),
                b"]}",
            )
        )
        self._earlier += _encoded([self._last]) + between
        self._last, self._messages = last, _after_first(prompt)
        return request

    def _outruns_cache(self, items: list[Any]) -> bool:
        if "cache_control" not in self._envelope:
            return False
        blocks = sum(len(_blocks(item)) + len(item.get("tool_calls", ())) for item in items)
        return blocks >= _LOOK_BACK


def _setup(prompt: Prompt) -> tuple[object, ...]:
    return prompt.system, tuple(prompt.tools), prompt.output_cap, prompt.forbid_tools, prompt.cache_key


def _after_first(prompt: Prompt) -> Sequence[Message]:
    # A transcript is filed under its first message and dies with it, so it must not hold that one.
    return tuple(prompt.messages)[1:]


def _encoded(items: list[Any]) -> bytes:
    return orjson.dumps(items)[1:-1] + b"," if items else b""


def _blocks(item: Any) -> list[Any]:
    content = item.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _marked(item: Any) -> Any:
    *before, last = _blocks(item)
    return item | {"content": [*before, last | {"cache_control": {"type": "ephemeral"}}]}
