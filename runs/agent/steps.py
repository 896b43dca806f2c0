"""Gets one reply from the model: plans the request, holds its cost, and retries what is worth retrying."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

from runs.agent import context
from runs.agent.billing import model_bill
from runs.agent.conversation import BYTES_PER_TOKEN, Conversation
from runs.agent.crew import Crew
from runs.agent.gate import CutOff
from runs.agent.journal import StepPlan, Ticket
from runs.agent.limits import Halt
from runs.agent.notes import limits_note
from runs.agent.outlook import TYPICAL_ANSWER, TYPICAL_REPLY, NextStep, likely_cost
from runs.agent.state import AgentState, Remark, StepState
from runs.notices import Notice, Problem
from runs.providers.contract import Model, Prompt, ProviderError, Receipt
from runs.providers.pricing import Usage

REFUSED_TRIES = 7  # About a minute of back-off, the window of most rate limits.
INVITED_TRIES = 20  # When the provider says when to come back.
BILLED_TRIES = 3
FIRST_WAIT, LONGEST_WAIT = 1.0, 900  # Seconds.


class Stuck(Problem):
    """This agent's conversation can go no further, though the provider works for the others."""


@dataclass
class Tries:
    refused: int = 0
    billed: int = 0

    def wait_after(self, error: ProviderError) -> float | None:
        """Seconds until the next try, or None to give up."""
        self.refused += error.refused
        self.billed += not error.refused
        most = REFUSED_TRIES if error.retry_after is None else INVITED_TRIES
        if error.remedy != "retry" or self.refused >= most or self.billed >= BILLED_TRIES:
            return None
        if error.retry_after is not None:
            return error.retry_after if error.retry_after <= LONGEST_WAIT else None
        return FIRST_WAIT * 2.0 ** min(self.refused + self.billed - 1, 5) * random.uniform(1, 1.25)


class Steps:
    def __init__(self, crew: Crew, agent: AgentState, model: Model, ancestors: Sequence[int]) -> None:
        self.crew = crew
        self.agent = agent
        self.model = model
        self.ancestors = ancestors
        self.conversation = Conversation(agent, agent.window, binds_thinking=model.binds_thinking)
        self.room = context.Room.of(model.spec)
        self.thrift = context.Thrift()
        self.last_usage = Usage()  # Of this worker's calls: after a stop, the cache may be cold.
        self.last_cost = 0
        self.shrunk = False  # Whether the budget lowered the last reply's output cap.

    async def take(self, nudge: str, tools_cost: int) -> StepState:
        """Raises Halt if the step cannot start, and Halt or Stuck if it has to be given up."""
        self._choose_window()
        tries, retry = Tries(), False
        while True:
            ticket = await self.crew.gate.enter(partial(self._begin, nudge, tools_cost, retry))
            nudge, retry = "", True
            outcome = await self._request(ticket, tries)
            self.crew.gate.leave()
            if isinstance(outcome, StepState):
                self.agent.steps.append(outcome)
                self.agent.window = self.conversation.window
                return outcome
            if isinstance(outcome, ProviderError):
                self._give_up(outcome)
            await self.crew.gate.pause(outcome)

    def expect_answers(self, count: int) -> None:
        """Tell subagents what this agent's next step will need, once it has their answers."""
        self._foresee(self.conversation.under(self.conversation.window), more_bytes=count * TYPICAL_ANSWER)

    def _give_up(self, error: ProviderError) -> NoReturn:
        gate = self.crew.gate
        gate.check()
        if error.remedy == "shorten" or (error.remedy == "none" and not error.refused):
            raise Stuck(error.notice)
        gate.close(halt := Halt("failed", error.notice))
        raise halt

    def _choose_window(self) -> None:
        agent, balance, prices = self.agent, self.crew.journal.balance, self.model.spec.prices
        bound = self.model.binds_thinking and any(step.reply.native for step in agent.steps)
        # A write-up has no tools with which to read a hidden result again.
        if not (bound or agent.writes_up(agent.steps_done + 1)):
            tokens = self.conversation.input_estimate
            cost = likely_cost(prices, tokens, self._likely_output(), self.last_usage)
            affordable = (balance.budget - balance.spent) // max(cost, 1)
            steps_left = min(balance.max_steps - agent.steps_done, affordable)
            self.conversation = self.thrift.trimmed(self.conversation, prices.rates(tokens), steps_left)
        self.conversation = context.fitted(self.conversation, self.room)

    async def _begin(self, nudge: str, tools_cost: int, retry: bool) -> Ticket | None:
        agent, journal = self.agent, self.crew.journal
        number = agent.steps_done + 1
        need = self.conversation.need(self.model.spec)
        remarks = [Remark(number, "nudge", nudge)] if nudge else []
        if self.crew.notes and not agent.writes_up(number):
            self._foresee(self.conversation, tools_cost=tools_cost)
            note = limits_note(agent, journal.balance, self.crew.outlook.needed(agent.id, self.ancestors))
            remarks += [note] if note else []
        plan = StepPlan(number, need, remarks, retry)
        ticket = await journal.begin_step(agent, self.model.spec, plan)
        if ticket:
            agent.remarks += remarks
            self.shrunk = ticket.grant.output_cap < need.output_cap
        return ticket

    def _foresee(self, conversation: Conversation, tools_cost: int = 0, more_bytes: int = 0) -> None:
        need = conversation.need(self.model.spec)
        tokens = conversation.input_estimate + more_bytes // BYTES_PER_TOKEN
        usual = self._likely_output()
        answer = max(usual, min(need.output_cap, TYPICAL_ANSWER // BYTES_PER_TOKEN))
        cost, closing = (likely_cost(need.prices, tokens, n, self.last_usage) for n in (usual, answer))
        strict = self.crew.journal.balance.strict
        least = replace(need, input_bound=need.input_bound + more_bytes).least if strict else 0
        self.crew.outlook.agents[self.agent.id] = NextStep(cost + tools_cost, closing, least)

    def _likely_output(self) -> int:
        measured = self.agent.steps[-1].output_tokens if self.agent.steps else 0
        return min(measured or TYPICAL_REPLY, self.model.spec.max_output_tokens)

    async def _request(self, ticket: Ticket, tries: Tries) -> StepState | ProviderError | float:
        """One try, and its charge. Returns the step, or why to give up, or how long to wait."""
        agent, journal, setup = self.agent, self.crew.journal, self.conversation.setup
        prompt = Prompt(
            setup.system,
            setup.tools,
            self.conversation.messages,
            ticket.grant.output_cap,
            forbid_tools=agent.writes_up(agent.steps_done + 1),
            cache_key=f"iagenify-{agent.id}",
        )
        receipt = Receipt(on_text=lambda: journal.show_draft(ticket, lambda: receipt.text))
        error = completion = None
        try:
            async with self.crew.gate.in_flight():
                completion = await self.model.complete(prompt, receipt)
        except CutOff:
            error = ProviderError(Notice("The call was cut off."), refused=False, remedy="none")
        except ProviderError as raised:
            error = raised
        bill = model_bill(
            receipt,
            self.model.spec.prices,
            refused=bool(error and error.refused),
            hold=ticket.grant.amount,
            input_estimate=self.conversation.input_estimate,
            strict=journal.balance.strict,
        )
        if completion and bill:
            self.last_usage, self.last_cost = bill.usage, bill.amount
            return await journal.end_step(agent, ticket, completion, bill, self.conversation.window)
        assert error
        wait = 0.0 if error.remedy == "shorten" and self._shorten() else tries.wait_after(error)
        await journal.fail_step(ticket, bill, error.notice, wait)
        return error if wait is None else wait

    def _shorten(self) -> bool:
        """The provider's window is smaller than we thought. False if nothing more can be left out."""
        before = self.conversation
        self.room = self.room.below(before.input_estimate)
        self.conversation = context.fitted(before, self.room)
        return self.conversation is not before
