"""Gets one reply from the model: plans the request, holds its cost, and retries what is worth retrying."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from runs.agent import context
from runs.agent.billing import model_bill
from runs.agent.conversation import Conversation
from runs.agent.crew import Crew
from runs.agent.gate import CutOff
from runs.agent.journal import StepPlan, Ticket
from runs.agent.limits import Halt, ModelNeed
from runs.agent.notes import Outlook, limits_note
from runs.agent.state import AgentState, Remark, StepState
from runs.notices import Notice
from runs.providers.contract import Model, Prompt, ProviderError, Receipt
from runs.providers.pricing import Usage

REFUSED_TRIES = 7  # About a minute of back-off, the window of most rate limits.
INVITED_TRIES = 20  # When the provider says when to come back.
BILLED_TRIES = 3
FIRST_WAIT, LONGEST_WAIT = 1.0, 900  # Seconds.
TYPICAL_REPLY = 400  # Tokens.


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
        self.room = context.room_for_input(model.spec)
        self.thrift = context.Thrift()
        self.last_cost = 0
        self.shrunk = False  # Whether the budget lowered the last reply's output cap.

    async def take(self, nudge: str, tools_cost: int) -> StepState:
        """Raises Halt if the step cannot start, or has to be given up."""
        self._choose_window()
        tries, retry = Tries(), False
        while True:
            ticket = await self.crew.gate.enter(partial(self._begin, nudge, tools_cost, retry))
            nudge, retry = "", True
            outcome = await self._request(ticket, tries)
            self.crew.gate.leave()
            if isinstance(outcome, StepState):
                self.agent.steps.append(outcome)
                return outcome
            if isinstance(outcome, Halt):
                self.crew.gate.close(outcome)
                raise outcome
            await self.crew.gate.pause(outcome)

    def _choose_window(self) -> None:
        bound = self.model.binds_thinking and any(step.reply.native for step in self.agent.steps)
        if not bound:
            balance = self.crew.journal.balance
            affordable = (balance.budget - balance.spent) // max(self.last_cost, 1)
            steps_left = min(balance.max_steps - self.agent.steps_done, affordable)
            rates = self.model.spec.prices.rates(self.conversation.input_estimate)
            self.conversation = self.thrift.trimmed(self.conversation, rates, steps_left)
        self.conversation = context.fitted(self.conversation, self.room)

    async def _begin(self, nudge: str, tools_cost: int, retry: bool) -> Ticket | None:
        agent, journal = self.agent, self.crew.journal
        number = agent.steps_done + 1
        need = self.conversation.need(self.model.spec)
        remarks = [Remark(number, "nudge", nudge)] if nudge else []
        if self.crew.notes and not agent.writes_up(number):
            note = limits_note(agent, journal.balance, self._outlook(need, tools_cost))
            remarks += [note] if note else []
        plan = StepPlan(number, need, self.conversation.window, remarks, retry)
        ticket = await journal.begin_step(agent, self.model.spec, plan)
        if ticket:
            agent.remarks += remarks
            agent.window = self.conversation.window
            self.shrunk = ticket.grant.output_cap < need.output_cap
        return ticket

    def _outlook(self, need: ModelNeed, tools_cost: int) -> Outlook:
        tokens = self.conversation.input_estimate
        first = Usage(tokens, min(TYPICAL_REPLY, need.output_cap))
        cost = (self.last_cost or need.prices.rates(tokens).cost(first)) + tools_cost
        least = need.least if self.crew.journal.balance.strict else 0
        outlooks = self.crew.outlooks
        outlooks[self.agent.id] = (cost, least)
        if not self.ancestors:
            return Outlook(cost, least)
        # If not asked now, each subagent at work takes this step and one more. Then each ancestor
        # needs a step of its own, and the main agent's must still be able to start.
        above = [outlooks.get(agent, (cost, least)) for agent in self.ancestors]
        working = sum(cost for agent, (cost, _) in outlooks.items() if agent not in self.ancestors)
        to_start = max(least, *(least for _, least in above))
        return Outlook(2 * working, sum(cost for cost, _ in above[1:]) + to_start)

    async def _request(self, ticket: Ticket, tries: Tries) -> StepState | Halt | float:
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
            self.last_cost = bill.amount
            return await journal.end_step(agent, ticket, completion, bill)
        assert error
        wait = 0.0 if error.remedy == "shorten" and self._shorten() else tries.wait_after(error)
        await journal.fail_step(ticket, bill, error.notice, wait)
        return (self.crew.gate.halt or Halt("failed", error.notice)) if wait is None else wait

    def _shorten(self) -> bool:
        """The provider's window is smaller than we thought. False if nothing more can be left out."""
        before = self.conversation
        self.room = min(self.room, before.input_estimate) * 3 // 4
        self.conversation = context.fitted(before, self.room)
        return self.conversation is not before
