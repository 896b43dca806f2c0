"""Meters a streamed reply as it arrives, in each wire format.

The receipt is right at every moment, so a cut or cancelled call can be charged fairly. Runs of deltas
are joined on the way, and the model library, which is slow per event, reads only a handful.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any, Literal

import orjson

from runs.credits import from_usd
from runs.providers.contract import Receipt
from runs.providers.pricing import Usage
from runs.text import storable

Json = dict[str, Any]
# Where an event carries part of the reply: the object, its key, and what that part is.
# A "copy" repeats another piece, and a "whole" one is never continued by the next event.
Piece = tuple[Json, str, Literal["text", "other", "copy", "whole"]]

_PER_EVENT = ("sequence_number", "obfuscation", "created", "timings", "usageMetadata")


class Meter(ABC):
    def __init__(self, receipt: Receipt) -> None:
        self.receipt = receipt
        self.ended = False  # The provider said why the reply stops.
        self.in_call = False
        self.hides_cuts = False  # The server calls a reply complete even when the cap ended it.
        self.error: Any = None
        self._unread = b""
        self._data: list[bytes] = []
        self._runs: list[tuple[Json, list[Piece], list[list[str]]]] = []
        self._joinable = False

    def feed(self, data: bytes) -> None:
        *lines, self._unread = (self._unread + data).split(b"\n")
        text = self.receipt.text
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif self._data and not line.strip():
                payload = b"\n".join(self._data).strip()
                self._data.clear()
                if payload and payload != b"[DONE]":
                    self._take(_parsed(payload))
        if self.receipt.text is not text:
            self.receipt.on_text()

    def condensed(self) -> bytes:
        """The same stream, with each run of deltas as one event."""
        lines = []
        for event, pieces, texts in self._runs:
            for (holder, key, _), run in zip(pieces, zip(*texts, strict=True), strict=True):
                holder[key] = storable("".join(run))
            name = f"event: {event['type']}\n" if "type" in event else ""
            lines.append(f"{name}data: {json.dumps(event)}\n\n")
        return "".join(lines).encode()

    def _take(self, event: Json) -> None:
        self.error = self.error or event.get("error")
        pieces = list(self._read(event))
        if not pieces and self._is_idle(event):
            return
        texts = []
        joinable = bool(pieces)
        for holder, key, kind in pieces:
            texts.append(text := holder[key])
            holder[key] = ""
            joinable &= kind != "whole"
            if kind != "copy":
                self._count(text)
            if kind == "text":
                self.receipt.text += storable(text)
        if joinable and self._joinable and self._continues(event, pieces):
            self._runs[-1][2].append(texts)
        else:
            self._runs.append((event, pieces, [texts]))
        self._joinable = joinable

    def _is_idle(self, event: Json) -> bool:
        """Whether the library can do without an event that carries no piece."""
        return False

    def _continues(self, event: Json, pieces: list[Piece]) -> bool:
        """Whether the event differs from the one before only in its text."""
        before, its_pieces, _ = self._runs[-1]
        for name in _PER_EVENT:
            if name in event and name in before:
                before[name] = event[name]
        return event == before and pieces == its_pieces

    def _count(self, text: str) -> None:
        self.receipt.started = True
        self.receipt.output_bytes += len(text.encode(errors="replace"))

    def _end(self) -> None:
        self.ended = self.receipt.started = True

    def _report(self, *counts: Any) -> None:
        """Keep counts, given in the order of Usage, unless they make no sense."""
        counts = tuple(count or 0 for count in counts)
        if counts[0] and all(isinstance(count, int) and count >= 0 for count in counts):
            self.receipt.usage = usage = Usage(*counts)
            self.receipt.usage_is_final = self.ended and (usage.output > 0 or not self.receipt.output_bytes)

    def _report_openai(self, usage: Json, inward: str, outward: str) -> None:
        cached = usage.get(f"{inward}_tokens_details") or {}
        sent, received = usage.get(f"{inward}_tokens") or 0, usage.get(f"{outward}_tokens") or 0
        # Some servers count reasoning in the total alone.
        received = max(received, (usage.get("total_tokens") or 0) - sent)
        self._report(sent, received, cached.get("cached_tokens"), cached.get("cache_write_tokens"))

    @abstractmethod
    def _read(self, event: Json) -> Iterator[Piece]:
        """Note the event's usage and ending, and yield its pieces."""


class ChatMeter(Meter):
    def _is_idle(self, event: Json) -> bool:
        return not any(
            choice.get("finish_reason")
            or any(said for key, said in (choice.get("delta") or {}).items() if key != "role")
            for choice in event.get("choices") or ()
        )

    def _read(self, event: Json) -> Iterator[Piece]:
        for choice in (event.get("choices") or ())[:1]:
            delta = choice.get("delta") or {}
            for key in "content", "reasoning", "reasoning_content", "refusal":
                if delta.get(key) and isinstance(delta[key], str):
                    yield delta, key, "text" if key == "content" else "other"
            for detail in delta.get("reasoning_details") or ():
                yield from ((detail, key, "copy") for key in ("text", "summary") if detail.get(key))
            for call in delta.get("tool_calls") or ():
                self.in_call = self.receipt.started = True
                function = call.get("function") or {}
                if function.get("arguments") and isinstance(function["arguments"], str):
                    yield function, "arguments", "whole" if function.get("name") else "other"
            self.error = self.error or choice.get("error")
            if choice.get("finish_reason"):
                self._end()
        if usage := event.get("usage") or (event.get("x_groq") or {}).get("usage"):
            self._report_openai(usage, "prompt", "completion")


class OpenRouterMeter(ChatMeter):
    def _read(self, event: Json) -> Iterator[Piece]:
        yield from super()._read(event)
        if usage := event.get("usage"):
            costs = [usage.get("cost")]
            if usage.get("is_byok"):  # With the user's own upstream key, `cost` is only OpenRouter's fee.
                costs.append((usage.get("cost_details") or {}).get("upstream_inference_cost"))
            with suppress(ArithmeticError, ValueError):
                usd = sum((Decimal(str(cost)) for cost in costs), Decimal(0))
                self.receipt.cost = from_usd(usd) if usd >= 0 else None


class ResponsesMeter(Meter):
    def _read(self, event: Json) -> Iterator[Piece]:
        kind = event.get("type", "")
        if kind.endswith(".delta") and event.get("delta"):
            yield event, "delta", "text" if kind == "response.output_text.delta" else "other"
        elif kind.startswith("response.output_item.") and event["item"]["type"] == "function_call":
            self.in_call = True
            # llama.cpp leaves the id out, and the library then loses the arguments.
            event["item"].setdefault("id", event["item"].get("call_id"))
        elif kind == "error":
            self.error = self.error or event
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            response = event["response"]
            self.hides_cuts = "incomplete_details" not in response
            self.error = self.error or response.get("error")
            if response.get("usage") or not self.error:
                self._end()
                self._report_openai(response.get("usage") or {}, "input", "output")


class AnthropicMeter(Meter):
    def __init__(self, receipt: Receipt) -> None:
        super().__init__(receipt)
        self._usage: Json = {}
        self._generating = False

    def _read(self, event: Json) -> Iterator[Piece]:
        match event.get("type"):
            case "content_block_delta":
                for key in "text", "thinking", "partial_json":
                    if event["delta"].get(key):
                        yield event["delta"], key, "text" if key == "text" else "other"
            case "error" if self._usage and not self._generating:
                # The outcome is known: the prompt was read, and no thinking can have been hidden.
                self.receipt.started = True
            case "content_block_start":
                self._generating = True
                self.in_call |= event["content_block"]["type"] == "tool_use"
            case "message_start":
                self._update(event["message"].get("usage"))
            case "message_delta":
                if event["delta"].get("stop_reason"):
                    self._end()
                self._update(event.get("usage"))

    def _update(self, stated: Json | None) -> None:
        if not stated:
            return
        self._usage |= {name: count for name, count in stated.items() if count}
        usage = self._usage
        read, written = usage.get("cache_read_input_tokens", 0), usage.get("cache_creation_input_tokens", 0)
        for_an_hour = min(written, usage.get("cache_creation", {}).get("ephemeral_1h_input_tokens") or 0)
        sent = usage.get("input_tokens", 0) + read + written
        self._report(sent, usage.get("output_tokens"), read, written - for_an_hour, for_an_hour)


class GeminiMeter(Meter):
    def _read(self, event: Json) -> Iterator[Piece]:
        for candidate in (event.get("candidates") or ())[:1]:
            parts = (candidate.get("content") or {}).get("parts") or ()
            for part in parts:
                if "functionCall" in part:
                    self.in_call = True
                    self._count(json.dumps(part["functionCall"].get("args", {}), ensure_ascii=False))
                    yield part["functionCall"], "name", "whole"
                elif part.get("text"):
                    yield part, "text", "other" if part.get("thought") else "text"
            if candidate.get("finishReason"):
                self._end()
        if (event.get("promptFeedback") or {}).get("blockReason"):
            self._end()
        if usage := event.get("usageMetadata"):
            self._report(
                usage.get("promptTokenCount", 0) + usage.get("toolUsePromptTokenCount", 0),
                usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0),
                usage.get("cachedContentTokenCount"),
            )


def _parsed(payload: bytes) -> Any:
    try:
        return orjson.loads(payload)
    except orjson.JSONDecodeError:  # It refuses half a character, which a paid reply may well hold.
        return json.loads(payload.decode(errors="replace"))


def meter_for(provider: str, receipt: Receipt) -> Meter:
    meters: dict[str, type[Meter]] = {
        "openai": ResponsesMeter,
        "anthropic": AnthropicMeter,
        "google": GeminiMeter,
        "openrouter": OpenRouterMeter,
    }
    return meters.get(provider, ChatMeter)(receipt)
