"""The messages that a model is sent, and how many tokens they are at most.

Messages are only ever appended while the window stays the same, so each request begins with the
whole of the one before, and the provider's cache applies.
"""

from collections.abc import Iterator
from dataclasses import replace

import orjson

from runs.agent import prompts
from runs.agent.limits import ModelNeed
from runs.agent.state import AgentState, CallState, StepState, Window
from runs.providers.contract import Message, ModelSpec, Note, Reply, ToolOutput, UserText

BYTES_PER_TOKEN = 4  # Typical. One is the least possible, and is what bounds use.
MESSAGE_FRAME = 24  # Tokens that a provider may put around each message or call.
PROMPT_FRAME = 700  # Tokens that it may add once, to explain tool use.
NOTES_ALLOWANCE = 500  # Tokens for the notes that may go before the coming step.
STUB_FROM = 400  # Shorter results are not worth hiding.
CLIP_SLACK = 1000  # A tool's own page, with its header, passes whole.


class Conversation:
    def __init__(self, agent: AgentState, window: Window, *, binds_thinking: bool = False) -> None:
        assert agent.setup
        self.agent = agent
        self.setup = agent.setup
        self.window = window
        self.binds_thinking = binds_thinking
        self._messages: list[Message] = []
        self.fixed_bytes = len(self.setup.system.encode()) + len(orjson.dumps(self.setup.tools))
        self._bytes = self.fixed_bytes
        self._steps_seen = self._remarks_seen = 0
        self._measured = (0, 0)  # The last reported tokens, and the bytes that they covered.
        self._measured_step = 0
        self._not_resent = 0  # Of those tokens: reasoning that the next request will not carry.
        self._add(UserText(agent.task))
        if window.recap:
            self._add(Note(window.recap))

    def under(self, window: Window) -> "Conversation":
        return Conversation(self.agent, window, binds_thinking=self.binds_thinking)

    @property
    def messages(self) -> list[Message]:
        self._catch_up()
        return self._messages

    @property
    def input_estimate(self) -> int:
        self._catch_up()
        if self._measured_step <= self.window.changed_after:
            return self._bytes // BYTES_PER_TOKEN
        tokens, covered = self._measured
        return tokens - self._not_resent + (self._bytes - covered) // BYTES_PER_TOKEN

    @property
    def input_bound(self) -> int:
        self._catch_up()
        tokens, covered = self._measured
        if self._measured_step > self.window.changed_after:
            return tokens + self._bytes - covered + NOTES_ALLOWANCE
        bound = self._bytes + PROMPT_FRAME
        if tokens:
            # A new window only removes, but for its recap.
            bound = min(bound, tokens + self._bytes - covered + len(self.window.recap.encode()))
        return bound + NOTES_ALLOWANCE

    def need(self, spec: ModelSpec) -> ModelNeed:
        estimate = self.input_estimate
        room = spec.context_tokens - estimate * 5 // 4
        # Past the window, either it is larger than we think, or no cap would help.
        cap = (
            min(spec.max_output_tokens, max(spec.useful_reply, room))
            if estimate < spec.context_tokens
            else spec.max_output_tokens
        )
        return ModelNeed(spec.prices, self.input_bound, cap, spec.useful_reply)

    def shown(self, step: StepState, position: int, call: CallState) -> str:
        """A result as the model sees it."""
        reference, length = f"{step.number}.{position}", len(call.result)
        if step.number <= self.window.stubbed_through and length > STUB_FROM:
            return prompts.stub(reference, length)
        if length > self.setup.page_chars + CLIP_SLACK:
            return prompts.clipped(call.result[: self.setup.page_chars], reference, length)
        return call.result or "(no output)"

    def _catch_up(self) -> None:
        # Only called when the last step's calls are all answered, or to price a pending one.
        for step in self.agent.steps[self._steps_seen :]:
            self._add_remarks(step.number)
            sent = self._bytes
            kept = step.number > self.window.dropped_through
            if kept and (step.reply.text.strip() or step.calls):
                unbind = self.binds_thinking and step.number <= self.window.changed_after
                self._add(replace(step.reply, native=None) if unbind else step.reply)
            if step.tokens:
                self._measured, self._measured_step = (step.tokens, self._bytes), step.number
                self._not_resent = max(0, step.output_tokens - (self._bytes - sent) // 2)
            for output in self._outputs(step) if kept else ():
                self._add(output)
        self._steps_seen = len(self.agent.steps)
        self._add_remarks(self.agent.steps_done + 1)

    def _outputs(self, step: StepState) -> Iterator[ToolOutput]:
        for position, call in enumerate(step.calls, 1):
            yield ToolOutput(call.call, self.shown(step, position, call), call.state != "done")

    def _add_remarks(self, through: int) -> None:
        remarks = self.agent.remarks
        while self._remarks_seen < len(remarks) and remarks[self._remarks_seen].before_step <= through:
            remark = remarks[self._remarks_seen]
            self._remarks_seen += 1
            if remark.from_user or remark.before_step > self.window.dropped_through:
                self._add(UserText(remark.text) if remark.from_user else Note(remark.text))

    def _add(self, message: Message) -> None:
        self._messages.append(message)
        self._bytes += _size(message)


def _size(message: Message) -> int:
    size = MESSAGE_FRAME + len(message.text.encode())
    if isinstance(message, Reply):
        size += sum(MESSAGE_FRAME + len(orjson.dumps(call)) for call in message.calls)
        size += len(orjson.dumps(message.native)) if message.native else 0
    elif isinstance(message, ToolOutput):
        size += len(message.call.id) + len(message.call.name)
    return size
