"""A reply as each provider would send it: as events, or whole.

`events` yields (is a piece of content, event). `whole` is the answer to a request with no streaming.
"""

from dataclasses import dataclass

import orjson

from runs.providers.pricing import Usage
from tests.scripted.turns import Call, Turn


@dataclass
class Answer:
    """A turn after the output cap and the counting. Its calls have ids, and arguments as text."""

    turn: Turn
    format: str
    model: str
    id: str
    thinking: str
    text: str
    calls: list[Call]
    usage: Usage | None
    cut: bool
    signature: str

    def pieces(self, text):
        count = min(self.turn.chunks, len(text))
        return [text[len(text) * i // count : len(text) * (i + 1) // count] for i in range(count)]

    def ending(self, done, called, cut, filtered):
        usual = cut if self.cut else called if self.calls else done
        return self.turn.finish or (filtered if self.turn.filtered else usual)


def _object(arguments):
    try:
        return orjson.loads(arguments)
    except orjson.JSONDecodeError:
        return None


def _openai_usage(a, inward, outward):
    u = a.usage
    return u and {
        f"{inward}_tokens": u.input,
        f"{outward}_tokens": u.output,
        "total_tokens": u.input + u.output,
        f"{inward}_tokens_details": {"cached_tokens": u.cache_read, "cache_write_tokens": u.cache_write},
        f"{outward}_tokens_details": {"reasoning_tokens": a.turn.reasoning_tokens},
        **({} if a.turn.cost is None else {"cost": a.turn.cost}),
    }


class Chat:
    @staticmethod
    def _frame(a, kind, choice):
        frame = {"id": a.id, "object": kind, "created": 1, "model": a.model}
        frame["choices"] = [{"index": 0, "finish_reason": None, **choice}] if choice else []
        return frame | ({"provider": "Scripted"} if a.format == "openrouter" else {})

    @staticmethod
    def _thought(a, text):
        if a.format == "openrouter":
            detail = {"type": "reasoning.text", "text": text, "format": "anthropic-claude-v1", "index": 0}
            return {"reasoning": text, "reasoning_details": [detail | {"signature": a.signature}]}
        return {"reasoning" if a.format == "ollama" else "reasoning_content": text}

    @staticmethod
    def _call(call, arguments):
        return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}

    def events(self, a):
        def chunk(delta, **more):
            return self._frame(a, "chat.completion.chunk", {"delta": delta, **more})

        if a.format == "openrouter":
            yield False, b": OPENROUTER PROCESSING\n\n"
        role = {"role": "assistant", "content": ""}
        yield False, chunk(role)
        always = role if a.format in ("openrouter", "ollama") else {}
        for piece in a.pieces(a.thinking):
            yield True, chunk(always | self._thought(a, piece))
        for piece in a.pieces(a.text):
            yield True, chunk(always | {"content": piece})
        for index, call in enumerate(a.calls):
            if a.format == "ollama":
                yield (
                    True,
                    chunk(always | {"tool_calls": [{"index": index, **self._call(call, call.arguments)}]}),
                )
                continue
            yield False, chunk({"tool_calls": [{"index": index, **self._call(call, "")}]})
            for piece in a.pieces(call.arguments):
                yield True, chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        yield False, chunk({}, finish_reason=a.ending("stop", "tool_calls", "length", "content_filter"))
        if usage := _openai_usage(a, "prompt", "completion"):
            yield False, self._frame(a, "chat.completion.chunk", None) | {"usage": usage}
        yield False, b"data: [DONE]\n\n"

    def whole(self, a):
        message = {"role": "assistant", "content": a.text or None}
        message |= self._thought(a, a.thinking) if a.thinking else {}
        message |= {"tool_calls": [self._call(call, call.arguments) for call in a.calls]} if a.calls else {}
        ending = a.ending("stop", "tool_calls", "length", "content_filter")
        frame = self._frame(a, "chat.completion", {"message": message, "finish_reason": ending})
        return frame | {"usage": _openai_usage(a, "prompt", "completion")}


class Responses:
    def events(self, a):
        whole = self.whole(a)
        start = whole | {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
        yield False, {"type": "response.created", "response": start}
        for index, item in enumerate(whole["output"]):
            at = {"item_id": item["id"], "output_index": index}
            if item["type"] == "reasoning":
                empty, kind, text = {"summary": []}, "reasoning_summary_text", a.thinking
                at["summary_index"] = 0
            elif item["type"] == "message":
                empty, kind, text = {"content": []}, "output_text", a.text
                at |= {"content_index": 0, "logprobs": []}
            else:
                empty, kind, text = {"arguments": ""}, "function_call_arguments", item["arguments"]
            yield False, {"type": "response.output_item.added", "output_index": index, "item": item | empty}
            for piece in a.pieces(text):
                yield True, {"type": f"response.{kind}.delta", **at, "delta": piece}
            yield False, {"type": "response.output_item.done", "output_index": index, "item": item}
        yield False, {"type": f"response.{whole['status']}", "response": whole}

    def whole(self, a):
        output = []
        if a.thinking:
            summary = [{"type": "summary_text", "text": a.thinking}]
            output.append(
                {
                    "type": "reasoning",
                    "id": f"rs_{a.id}",
                    "summary": summary,
                    "encrypted_content": a.signature,
                }
            )
        if a.text:
            content = [{"type": "output_text", "text": a.text, "annotations": []}]
            message = {"type": "message", "id": f"msg_{a.id}", "role": "assistant", "status": "completed"}
            output.append(message | {"content": content})
        for index, call in enumerate(a.calls):
            item = {"type": "function_call", "id": f"fc_{a.id}_{index}", "call_id": call.id}
            output.append(item | {"name": call.name, "arguments": call.arguments})
        reason = a.ending(None, None, "max_output_tokens", "content_filter")
        return {
            "id": f"resp_{a.id}",
            "object": "response",
            "created_at": 1,
            "model": a.model,
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "output": output,
            "usage": _openai_usage(a, "input", "output"),
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
        }


class Anthropic:
    def events(self, a):
        whole = self.whole(a)
        usage = whole["usage"] | {"output_tokens": min(1, whole["usage"]["output_tokens"])}
        start = whole | {"content": [], "stop_reason": None, "usage": usage}
        yield False, {"type": "message_start", "message": start}
        calls = iter(a.calls)
        for index, block in enumerate(whole["content"]):
            kind = block["type"]
            if kind == "tool_use":
                empty, delta, name, text = {"input": {}}, "input_json", "partial_json", next(calls).arguments
            else:
                empty, delta, name, text = dict.fromkeys(block, "") | {"type": kind}, kind, kind, block[kind]
            yield False, {"type": "content_block_start", "index": index, "content_block": block | empty}
            event = {"type": "content_block_delta", "index": index}
            for piece in a.pieces(text):
                yield True, event | {"delta": {"type": f"{delta}_delta", name: piece}}
            if kind == "thinking":
                yield False, event | {"delta": {"type": "signature_delta", "signature": a.signature}}
            yield False, {"type": "content_block_stop", "index": index}
        ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
        usage = {name: count for name, count in whole["usage"].items() if name != "cache_creation"}
        yield False, {"type": "message_delta", "delta": ending, "usage": usage}
        yield False, {"type": "message_stop"}

    def whole(self, a):
        content = [{"type": "thinking", "thinking": a.thinking, "signature": a.signature}] * bool(a.thinking)
        content += [{"type": "text", "text": a.text}] * bool(a.text)
        for call in a.calls:
            arguments = _object(call.arguments) or {}
            content.append({"type": "tool_use", "id": call.id, "name": call.name, "input": arguments})
        u = a.usage or Usage()
        return {
            "id": f"msg_{a.id}",
            "type": "message",
            "role": "assistant",
            "model": a.model,
            "content": content,
            "stop_reason": a.ending("end_turn", "tool_use", "max_tokens", "refusal"),
            "stop_sequence": None,
            "usage": {
                "input_tokens": u.input - u.cache_read - u.cache_write - u.cache_write_1h,
                "output_tokens": u.output,
                "cache_read_input_tokens": u.cache_read,
                "cache_creation_input_tokens": u.cache_write + u.cache_write_1h,
                "cache_creation": {
                    "ephemeral_5m_input_tokens": u.cache_write,
                    "ephemeral_1h_input_tokens": u.cache_write_1h,
                },
            },
        }


class Gemini:
    @staticmethod
    def _parts(a, split):
        yield from ({"text": piece, "thought": True} for piece in split(a.thinking))
        yield from ({"text": piece} for piece in split(a.text))
        for index, call in enumerate(a.calls):
            # Gemini sends a call whole or not at all, and signs only the first.
            if isinstance(arguments := _object(call.arguments), dict):
                signed = {} if index else {"thoughtSignature": a.signature}
                yield {"functionCall": {"id": call.id, "name": call.name, "args": arguments}, **signed}

    @staticmethod
    def _frame(a, parts, last):
        candidate = {"index": 0, "content": {"role": "model", "parts": parts}}
        frame = {"candidates": [candidate], "modelVersion": a.model, "responseId": a.id}
        if u := a.usage:
            frame["usageMetadata"] = {"promptTokenCount": u.input, "totalTokenCount": u.input}
        if last:
            sound = all(isinstance(_object(call.arguments), dict) for call in a.calls)
            called = "STOP" if sound else "MALFORMED_FUNCTION_CALL"
            candidate["finishReason"] = a.ending("STOP", called, "MAX_TOKENS", "SAFETY")
        if last and u:
            frame["usageMetadata"] |= {
                "candidatesTokenCount": u.output - a.turn.reasoning_tokens,
                "thoughtsTokenCount": a.turn.reasoning_tokens,
                "cachedContentTokenCount": u.cache_read,
                "totalTokenCount": u.input + u.output,
            }
        return frame

    def events(self, a):
        for part in self._parts(a, a.pieces):
            yield True, self._frame(a, [part], last=False)
        yield False, self._frame(a, [{"text": ""}], last=True)

    def whole(self, a):
        return self._frame(a, list(self._parts(a, lambda text: [text] * bool(text))), last=True)


def writer(format):
    return {"openai": Responses, "anthropic": Anthropic, "google": Gemini}.get(format, Chat)()
