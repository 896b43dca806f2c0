"""The built-in demo model: rules in place of AI, paced like a real model and metered by size."""

import asyncio
import math
import os
from decimal import Decimal

from runs.providers.contract import Completion, Message, ModelSpec, Prompt, Receipt, Reply
from runs.providers.demo_research import next_reply
from runs.providers.pricing import Prices, Rates, Usage

DEMO_SPEC = ModelSpec(
    name="demo",
    provider="demo",
    model="demo",
    prices=Prices(Rates(*map(Decimal, ("8", "40", "8", "8", "8")))),
    context_tokens=200_000,
    max_output_tokens=1024,
)

_BYTES_PER_TOKEN = 4
_THINK_SECONDS = 0.8
_PIECE_BYTES, _PIECE_SECONDS = 50, 0.05


class DemoModel:
    binds_thinking = False

    def __init__(self, spec: ModelSpec = DEMO_SPEC) -> None:
        self.spec = spec

    async def complete(self, prompt: Prompt, receipt: Receipt) -> Completion:
        reply, pace = next_reply(prompt), _pace()
        tools = "".join(f"{tool.name}{tool.description}{tool.parameters}" for tool in prompt.tools)
        sent = _tokens(len((prompt.system + tools).encode()) + sum(map(_size, prompt.messages)))
        text, room = reply.text.encode(), prompt.output_cap * _BYTES_PER_TOKEN
        size = min(_size(reply), room)

        await asyncio.sleep(_THINK_SECONDS * pace)
        for done in range(_PIECE_BYTES, size + _PIECE_BYTES, _PIECE_BYTES) if pace else [size]:
            await asyncio.sleep(_PIECE_SECONDS * pace)
            receipt.started, receipt.output_bytes = True, min(done, size)
            receipt.usage = Usage(sent, _tokens(receipt.output_bytes))
            if (shown := text[: receipt.output_bytes].decode(errors="ignore")) != receipt.text:
                receipt.text = shown
                receipt.on_text()
        receipt.usage_is_final = True
        if _size(reply) > room:
            return Completion(Reply(receipt.text), "cut_in_call" if reply.calls else "cut_in_text")
        return Completion(reply)


def _pace() -> float:
    try:
        pace = float(os.environ.get("IAGENIFY_DEMO_PACE", "1"))
    except ValueError:
        return 1
    return max(0, pace) if math.isfinite(pace) else 1


def _size(message: Message) -> int:
    calls = message.calls if isinstance(message, Reply) else ()
    return len((message.text + "".join(call.name + call.arguments for call in calls)).encode())


def _tokens(size: int) -> int:
    return -(-size // _BYTES_PER_TOKEN)
