"""A model that makes up its replies, keeps to its output cap, and refuses an invalid conversation."""

import asyncio
import json
import math
from dataclasses import replace

from runs.notices import Notice
from runs.providers.contract import Completion, ProviderError, Reply, ToolCall, ToolOutput, UserText
from runs.providers.pricing import Usage
from tests.simulation.workers import at_work

FRAME = 4  # Tokens around each message.
FAULTS = ("rate limit", "server error", "bad key", "silence", "drop", "no usage", "billed error")


class Model:
    binds_thinking = False

    def __init__(self, world, spec):
        self.world = world
        self.random = world.random
        self.spec = spec

    async def complete(self, prompt, receipt):
        world, worker = self.world, at_work.get()[0]
        await worker.turn()
        operation = world.witness.operation("model")
        if flaw := _flaw(prompt.messages):
            world.witness.fail(f"The provider was sent {flaw}.")
        fault = self.random.choice(FAULTS) if self.random.random() < world.weather.provider_faults else ""
        tokens = self._tokens(prompt.system) + sum(map(self._size, prompt.messages)) + 60 * len(prompt.tools)
        if tokens > self.spec.context_tokens:
            fault = "too long"
        world.note(f"provider: {fault or 'reply'}")
        await self._refuse(fault, worker)

        completion, output = self._reply(prompt)
        cached = self.random.randrange(tokens)
        written = self.random.choice([0, tokens - cached])
        usage = Usage(tokens, output, cache_read=cached, cache_write=written)
        operation.billed = self.spec.prices.rates(tokens).cost(usage)
        await asyncio.sleep(world.latency())
        await worker.turn()
        if fault == "silence":
            raise _error(refused=False)
        receipt.started, receipt.text = True, completion.reply.text[:20]
        receipt.output_bytes = len(receipt.text)
        receipt.usage = None if fault == "no usage" else replace(usage, output=1)
        receipt.on_text()
        await asyncio.sleep(world.latency())
        await worker.turn()
        if fault == "drop":
            raise _error(refused=False)
        if fault != "no usage":
            receipt.usage, receipt.usage_is_final = usage, True
        if fault == "billed error":
            raise _error(refused=False)
        operation.answer = completion.reply.text
        return completion

    async def _refuse(self, fault, worker):
        refusal = {
            "rate limit": {"retry_after": 1.5},
            "server error": {},
            "bad key": {"remedy": "none"},
            "too long": {"remedy": "shorten"},
        }.get(fault)
        if refusal is not None:
            await asyncio.sleep(0.05)
            await worker.turn()
            raise _error(refused=True, **refusal)

    def _reply(self, prompt):
        """The completion, and its output tokens."""
        text, luck = f"Reply {self.world.serial()}.", self.random.random()
        if luck < 0.04:
            return Completion(Reply("")), 1
        if luck < 0.1:
            ending = self.random.choice(["cut_in_text", "cut_in_call"])
            return Completion(Reply(text), ending), prompt.output_cap
        is_subagent = prompt.messages[0].text.startswith("Part")
        # Some models call tools even where they are forbidden.
        answers = luck > (0.3 if prompt.forbid_tools else 0.55 if is_subagent else 0.85)
        reply = Reply(text, () if answers else tuple(self._calls(prompt, is_subagent)))
        # Hidden reasoning fills any part of the cap.
        output = max(self._size(reply), int(prompt.output_cap * self.random.choice([0.1, 0.5, 1])))
        if output > prompt.output_cap:
            return Completion(Reply(text), "cut_in_call"), prompt.output_cap
        return Completion(reply), output

    def _calls(self, prompt, is_subagent):
        names = [tool.name for tool in prompt.tools]
        if "delegate" in names and self.random.random() < (0.25 if is_subagent else 0.4):
            chosen = ["delegate"] * self.random.randint(1, 3)
        else:
            chosen = self.random.choices([*names, "unheard_of"], k=self.random.randint(1, 3))
        for name in chosen:
            serial = self.world.serial()
            arguments = {
                "delegate": {"task": f"Part {serial}"},
                "report": {"findings": f"Finding {serial}", "missing": ["The rest"]},
                "read_result": {"id": "1.1"},
            }.get(name, {"id": f"c{serial}"})
            yield ToolCall(f"c{serial}", name, json.dumps(arguments) if self.random.random() < 0.97 else "{")

    def _size(self, message):
        calls = message.calls if isinstance(message, Reply) else ()
        return FRAME + self._tokens(message.text + "".join(call.name + call.arguments for call in calls))

    def _tokens(self, text):
        return math.ceil(len(text.encode()) / self.world.weather.bytes_per_token)


def _error(refused, remedy="retry", retry_after=None):
    return ProviderError(
        Notice("The provider failed."), refused=refused, remedy=remedy, retry_after=retry_after
    )


def _flaw(messages):
    if not isinstance(messages[0], UserText) or isinstance(messages[-1], Reply):
        return "a conversation that does not begin and end with the user's turn"
    unanswered = []
    for message in messages:
        if not (message.text.strip() or getattr(message, "calls", ())):
            return "an empty message"
        if isinstance(message, ToolOutput):
            if message.call.id not in unanswered:
                return "a result with no call"
            unanswered.remove(message.call.id)
        elif unanswered:
            break
        elif isinstance(message, Reply):
            unanswered = [call.id for call in message.calls]
    return "a call with no result" if unanswered else None
