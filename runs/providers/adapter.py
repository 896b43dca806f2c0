"""Every real model behind one contract: one request a call, and half a reply is never an answer."""

import sys
from dataclasses import replace
from weakref import WeakKeyDictionary

from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from runs.providers import faults
from runs.providers.contract import (
    Completion,
    Message,
    ModelSpec,
    Prompt,
    ProviderError,
    Receipt,
    Reply,
    ToolOutput,
    UserText,
)
from runs.providers.conversation import from_library, to_library
from runs.providers.gateway import Exchange, current_exchange
from runs.providers.probe import running_context
from runs.providers.sdks import settings_for
from runs.providers.streams import Meter, meter_for
from runs.providers.transcript import Transcript

_OPENER = UserText("Stands for the conversation so far.")
# Servers' own words for how a reply ended. Any other, such as "abort", is not taken for a whole reply.
_OTHER_FINISHES = {
    **dict.fromkeys(("eos", "eos_token", "end_turn", "stop_sequence", "tool_call", "tool_use"), "stop"),
    **dict.fromkeys(("max_tokens", "model_length"), "length"),
}
_BYTES_PER_TOKEN = 3  # On the low side, to leave Ollama room for a reply.


class Adapter:
    def __init__(self, spec: ModelSpec, model: Model) -> None:
        self.spec = spec
        self.binds_thinking = (
            bool(model.profile.get("anthropic_binds_thinking_blocks")) or "claude" in spec.model
        )
        self._model = model
        self._author = f"{spec.provider}:{spec.model}"
        self._transcripts: WeakKeyDictionary[Message, Transcript] = WeakKeyDictionary()
        # What the server has taught us, for as long as the run goes on.
        self._most_output = sys.maxsize
        self._without_thinking: WeakKeyDictionary[Message, Message] = WeakKeyDictionary()
        self._ollama_context: int | None = None
        self._must_ask_ollama = spec.provider == "ollama"

    async def complete(self, prompt: Prompt, receipt: Receipt) -> Completion:
        messages = prompt.messages
        if self._without_thinking:
            messages = [self._without_thinking.get(message, message) for message in messages]
        prompt = replace(prompt, messages=messages, output_cap=min(prompt.output_cap, self._most_output))
        try:
            return await self._complete(prompt, receipt)
        except ProviderError as failure:
            if self._learns_from(failure, prompt):
                failure.remedy, failure.retry_after = "retry", 0
            raise

    def _learns_from(self, failure: ProviderError, prompt: Prompt) -> bool:
        """Whether the next request will be free of what this one was refused for."""
        if isinstance(failure, faults.CapRefused) and failure.lower >= faults.LEAST_CAP:
            self._most_output = min(self._most_output, failure.lower)
            return True
        if isinstance(failure, faults.ThinkingRefused):
            thought = [reply for reply in prompt.messages if isinstance(reply, Reply) and reply.native]
            self._without_thinking.update({reply: replace(reply, native=None) for reply in thought})
            return bool(thought)
        return False

    async def _complete(self, prompt: Prompt, receipt: Receipt) -> Completion:
        transcript, unconverted = self._transcript(prompt)
        transcript.call_ids |= {m.call.id for m in unconverted.messages if isinstance(m, ToolOutput)}
        size = 0

        def rewrite(converted: bytes) -> bytes:
            nonlocal size
            size = len(body := transcript.request(prompt, converted))
            self._check_ollama(size, sent=False)
            return body

        meter = meter_for(self.spec.provider, receipt)
        exchange = Exchange(self.spec.provider, self.spec.api_key.strip(), prompt.output_cap, meter, rewrite)
        token = current_exchange.set(exchange)
        try:
            response = await self._request(unconverted)
            reply = from_library(response, transcript.call_ids, self._author)
        except Exception as error:
            raise exchange.failure or faults.from_exception(
                error, "", exchange.key, sent=exchange.sent
            ) from None
        finally:
            current_exchange.reset(token)
        receipt.text = reply.text
        if self._must_ask_ollama:  # Only now is the model sure to be loaded.
            self._ollama_context = await running_context(self.spec)
            self._must_ask_ollama = False
            self._check_ollama(size, sent=True)
        return _completion(reply, response, meter, prompt.output_cap)

    def _transcript(self, prompt: Prompt) -> tuple[Transcript, Prompt]:
        """The agent's transcript, and what it lacks of this prompt."""
        first = prompt.messages[0]
        if (transcript := self._transcripts.get(first)) and (added := transcript.added(prompt)):
            return transcript, Prompt("", (), [_OPENER, *added], prompt.output_cap)
        self._transcripts[first] = Transcript(prompt, always_thinks="api.deepseek.com" in self.spec.base_url)
        return self._transcripts[first], prompt

    def _check_ollama(self, size: int, *, sent: bool) -> None:
        """Where others refuse a long prompt, Ollama silently drops its start, task and all."""
        if self._ollama_context and size > self._ollama_context * _BYTES_PER_TOKEN:
            raise faults.beyond_ollama(self._ollama_context, refused=not sent)

    async def _request(self, prompt: Prompt) -> ModelResponse:
        alternate = self.spec.provider in ("ollama", "openai-compatible")
        tools = [
            ToolDefinition(
                name=t.name, description=t.description, parameters_json_schema=t.parameters, strict=False
            )
            for t in prompt.tools
        ]
        async with model_request_stream(
            self._model,
            to_library(prompt.system, prompt.messages, self._author, alternate=alternate),
            model_settings=settings_for(self.spec, self._model, prompt),
            model_request_parameters=ModelRequestParameters(function_tools=tools),
            instrument=False,
        ) as stream:
            async for _ in stream:
                pass
            return stream.get()


def _completion(reply: Reply, response: ModelResponse, meter: Meter, output_cap: int) -> Completion:
    stated = str((response.provider_details or {}).get("finish_reason"))
    finish = response.finish_reason or _OTHER_FINISHES.get(stated)
    if finish == "content_filter":
        # Gemini stops a reply that happens to quote too closely, which the next one may well not do.
        raise faults.filtered("retry" if stated == "RECITATION" else "none")
    usage, garbled = meter.receipt.usage, stated == "MALFORMED_FUNCTION_CALL"
    at_cap = usage is not None and usage.output >= output_cap
    if finish == "length" or (at_cap and (meter.hides_cuts or garbled)):
        return Completion(Reply(reply.text), "cut_in_call" if meter.in_call or garbled else "cut_in_text")
    if finish not in ("stop", "tool_call"):
        raise faults.unfinished()
    return Completion(reply)
