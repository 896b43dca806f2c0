"""One view of a request, whichever wire format it came in."""

from dataclasses import dataclass, field
from functools import cached_property

import orjson

from tests.scripted.turns import Call


@dataclass
class Said:
    """A message. Its role is "user", "assistant", "tool" (one result) or "system" (a later one)."""

    role: str
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    thinking: str = ""
    call_id: str = ""
    failed: bool = False


@dataclass
class Request:
    format: str
    path: str
    headers: dict[str, str]  # Names are in lower case.
    raw: bytes = field(repr=False)
    number: int  # From 0, in order of arrival.

    @cached_property
    def body(self):
        return orjson.loads(self.raw)

    @property
    def model(self):
        return self.body.get("model") or self.path.rpartition("/")[2].partition(":")[0]

    @property
    def key(self):
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        return self.headers.get("x-api-key") or self.headers.get("x-goog-api-key") or bearer

    @property
    def streams(self):
        return bool(self.body.get("stream")) or ":stream" in self.path

    @property
    def items(self):
        """The conversation as it was sent."""
        items = self.body.get("messages") or self.body.get("contents") or self.body.get("input") or []
        return [{"role": "user", "content": items}] if isinstance(items, str) else items

    @cached_property
    def _said(self):
        read = {"anthropic": _anthropic, "google": _gemini, "openai": _responses}.get(self.format, _chat)
        said = list(read(self.items))
        start = next((i for i, message in enumerate(said) if message.role != "system"), len(said))
        return said[:start], said[start:]

    @property
    def system(self):
        body = self.body
        apart = (
            body.get("system") or body.get("instructions") or body.get("systemInstruction", {}).get("parts")
        )
        return _text(apart) + "".join(message.text for message in self._said[0])

    @property
    def messages(self):
        return self._said[1]

    @property
    def task(self):
        """The first user text."""
        return next(message.text for message in self.messages if message.role == "user")

    @property
    def step(self):
        """How many replies the conversation already holds."""
        return sum(message.role == "assistant" for message in self.messages)

    @property
    def results(self):
        return [message for message in self.messages if message.role == "tool"]

    @property
    def tools(self):
        """The names of the tools offered."""
        listed = [t for tool in self.body.get("tools", []) for t in tool.get("functionDeclarations", [tool])]
        return [tool.get("function", tool)["name"] for tool in listed]

    @property
    def tool_choice(self):
        """ "auto", "none" and so on."""
        gemini = self.body.get("toolConfig", {}).get("functionCallingConfig", {}).get("mode", "auto")
        choice = self.body.get("tool_choice", gemini.lower())
        return choice if isinstance(choice, str) else choice["type"]

    @property
    def output_cap(self):
        body = self.body
        if self.format == "ollama":
            return body.get("max_tokens")
        named = body.get("max_completion_tokens") or body.get("max_tokens") or body.get("max_output_tokens")
        return named or body.get("generationConfig", {}).get("maxOutputTokens")

    def extends(self, earlier):
        """Whether this request begins with the whole of an earlier one, cache markers aside."""
        start = [self.system, self.body.get("tools"), self.items[: len(earlier.items)]]
        whole = [earlier.system, earlier.body.get("tools"), earlier.items]
        return orjson.dumps(unmarked(start)) == orjson.dumps(unmarked(whole))


def unmarked(value):
    if isinstance(value, dict):
        return {key: unmarked(inner) for key, inner in value.items() if key != "cache_control"}
    return [unmarked(inner) for inner in value] if isinstance(value, list) else value


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _text(content):
    return content if isinstance(content, str) else "".join(b.get("text", "") for b in content or [])


def _arguments(text):
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text


def _role(item):
    return {"developer": "system", "model": "assistant"}.get(item["role"], item["role"])


def _chat(items):
    for item in items:
        calls = [
            Call(call["function"]["name"], _arguments(call["function"]["arguments"]), call["id"])
            for call in item.get("tool_calls") or []
        ]
        details = _text(item.get("reasoning_details"))
        thinking = item.get("reasoning") or item.get("reasoning_content") or details
        yield Said(_role(item), _text(item.get("content")), calls, thinking, item.get("tool_call_id", ""))


def _responses(items):
    reply = None
    for item in items:
        kind = item.get("type", "message")
        if kind == "function_call_output":
            reply = None
            yield Said("tool", _text(item["output"]), call_id=item["call_id"])
        elif kind == "message" and item["role"] != "assistant":
            reply = None
            yield Said(_role(item), _text(item["content"]))
        else:
            if reply is None:
                yield (reply := Said("assistant"))
            if kind == "function_call":
                reply.calls.append(Call(item["name"], _arguments(item["arguments"]), item["call_id"]))
            elif kind == "reasoning":
                reply.thinking += _text(item["summary"])
            else:
                reply.text += _text(item["content"])


def _anthropic(items):
    for item in items:
        content = blocks(item["content"])
        if item["role"] == "assistant" or not content:
            calls = [Call(b["name"], b["input"], b["id"]) for b in content if b["type"] == "tool_use"]
            yield Said(item["role"], _text(content), calls, "".join(b.get("thinking", "") for b in content))
            continue
        for block in content:
            if block["type"] == "tool_result":
                text, failed = _text(block.get("content")), bool(block.get("is_error"))
                yield Said("tool", text, call_id=block["tool_use_id"], failed=failed)
            else:
                yield Said(item["role"], block.get("text", ""))


def _gemini(items):
    for item in items:
        parts = item.get("parts", [])
        if item["role"] == "model" or not parts:
            made = [part["functionCall"] for part in parts if "functionCall" in part]
            yield Said(
                _role(item),
                _text([part for part in parts if not part.get("thought")]),
                [Call(call["name"], call.get("args", {}), call.get("id", "")) for call in made],
                _text([part for part in parts if part.get("thought")]),
            )
            continue
        for part in parts:
            if result := part.get("functionResponse"):
                text, failed = "".join(map(str, result["response"].values())), "error" in result["response"]
                yield Said("tool", text, call_id=result.get("id", ""), failed=failed)
            else:
                yield Said("user", part.get("text", ""))
