"""Every real model behind one contract: one request a call, and half a reply is never an answer."""

from weakref import WeakKeyDictionary

from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from runs.providers import faults
from runs.providers.contract import Completion, Message, ModelSpec, Prompt, Receipt, Reply, UserText
from runs.providers.conversation import from_library, to_library
from runs.providers.gateway import Exchange, current_exchange
from runs.providers.sdks import settings_for
from runs.providers.streams import meter_for
from runs.providers.transcript import Transcript

_OPENER = UserText("Stands for the conversation so far.")
# Servers' own words for how a reply ended. Any other, such as "abort", is not taken for a whole reply.
_OTHER_FINISHES = {
    **dict.fromkeys(("eos", "eos_token", "end_turn", "stop_sequence", "tool_call", "tool_use"), "stop"),
    **dict.fromkeys(("max_tokens", "model_length"), "length"),
}


class Adapter:
    def __init__(self, spec: ModelSpec, model: Model) -> None:
        self.spec = spec
        self.binds_thinking = (
            bool(model.profile.get("anthropic_binds_thinking_blocks")) or "claude" in spec.model
        )
        self._model = model
        self._author = f"{spec.provider}:{spec.model}"
        self._transcripts: WeakKeyDictionary[Message, Transcript] = WeakKeyDictionary()

    async def complete(self, prompt: Prompt, receipt: Receipt) -> Completion:
        first = prompt.messages[0]
        transcript = self._transcripts.get(first)
        added = transcript.added(prompt) if transcript else None

        def rewrite(body: bytes) -> bytes:
            if transcript and added:
                return transcript.extend(prompt, body)
            self._transcripts[first] = Transcript(prompt, body)
            return body

        meter = meter_for(self.spec.provider, receipt)
        exchange = Exchange(self.spec.provider, self.spec.api_key.strip(), meter, rewrite)
        token = current_exchange.set(exchange)
        try:
            response = await self._request(
                Prompt("", (), [_OPENER, *added], prompt.output_cap) if added else prompt
            )
            reply = from_library(response, prompt.messages, self._author)
        except Exception as error:
            raise exchange.failure or faults.from_exception(
                error, "", exchange.key, sent=exchange.sent
            ) from None
        finally:
            current_exchange.reset(token)

        receipt.text = reply.text
        finish = response.finish_reason or _OTHER_FINISHES.get(
            str((response.provider_details or {}).get("finish_reason"))
        )
        if finish == "content_filter":
            raise faults.filtered()
        at_cap = receipt.usage is not None and receipt.usage.output >= prompt.output_cap
        if finish == "length" or (at_cap and meter.hides_cuts):
            return Completion(Reply(reply.text), "cut_in_call" if meter.in_call else "cut_in_text")
        if finish not in ("stop", "tool_call"):
            raise faults.unfinished()
        return Completion(reply)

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
