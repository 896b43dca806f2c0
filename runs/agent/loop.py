"""The agent loop, for the main agent and for subagents alike.

It decides everything from the committed history, so a run that is resumed goes on exactly where it
was, and nothing that finished is done again.
"""

import asyncio
from collections.abc import Sequence

from runs.agent import prompts, repeats
from runs.agent.calls import Calls
from runs.agent.crew import Crew
from runs.agent.findings import handover
from runs.agent.limits import Halt
from runs.agent.notes import asked_to_wrap_up
from runs.agent.own_tools import page_chars, setup_for
from runs.agent.state import AgentState, CallState, Setup, StepState
from runs.agent.steps import Steps, Stuck
from runs.notices import Notice
from runs.tools.contract import ToolResult

SUBAGENTS_AT_ONCE = 8
MOST_CUTS, MOST_EMPTY = 2, 3


async def run_main(crew: Crew, agent: AgentState) -> Halt | None:
    """Work until the agent has answered (None), or say why it cannot go on."""
    try:
        if agent.setup is None:
            agent.setup = _setup(crew, 0)
            crew.journal.save_setup(agent, agent.setup)
        try:
            await Loop(crew, agent).run()
        except Halt:
            await crew.journal.flush()
            raise
    except Halt as halt:
        crew.gate.close(halt)
        return crew.gate.halt
    return None


def _setup(crew: Crew, depth: int) -> Setup:
    page = page_chars(crew.model.spec, crew.subagent_model.spec)
    return setup_for(depth, crew.tools.values(), crew.may_delegate, crew.attachments, crew.today, page)


class Loop:
    def __init__(self, crew: Crew, agent: AgentState, ancestors: Sequence[int] = ()) -> None:
        self.crew = crew
        self.agent = agent
        self.ancestors = ancestors
        self.steps = Steps(crew, agent, crew.subagent_model if ancestors else crew.model, ancestors)
        self.calls = Calls(crew, agent, self._spawn)
        self.places = asyncio.Semaphore(SUBAGENTS_AT_ONCE)
        # These start afresh on Continue, so that a person's choice to go on always buys a step.
        self.repeats = repeats.Repeats()
        self.cuts = self.empty = 0

    async def run(self) -> str:
        """The agent's answer, or what a subagent hands over in its place. Raises Halt."""
        agent = self.agent
        await self._answer_calls()
        while (answer := agent.answer) is None:
            if why := self._limit_reached():
                return handover(agent, why)
            try:
                step = await self.steps.take(self._nudge(), self.calls.cost)
                await self._answer_calls()
                self._judge(step)
            except Stuck as stuck:
                if not self.ancestors:
                    raise Halt("failed", stuck.notice) from None
                return handover(agent, prompts.subagent_stuck(str(stuck)))
        return answer

    async def _answer_calls(self) -> None:
        delegates = sum(call.call.name == "delegate" for call in self.agent.pending)
        if delegates and self.crew.notes:
            self.steps.expect_answers(delegates)
        await self.calls.answer_pending()

    def _limit_reached(self) -> str | None:
        """Halts the main agent. A subagent ends alone, for the reason returned."""
        agent, balance = self.agent, self.crew.journal.balance
        out_of_steps = agent.steps_done >= balance.max_steps
        looping = self.repeats.rounds >= repeats.STOP_AT
        if self.ancestors:
            if out_of_steps or looping:
                return prompts.SUBAGENT_OUT_OF_STEPS if out_of_steps else prompts.SUBAGENT_LOOPED
            reported = agent.report and agent.report_step == agent.steps_done
            return prompts.SUBAGENT_OUT_OF_BUDGET if reported and asked_to_wrap_up(agent, balance) else None
        if out_of_steps or looping:
            raise Halt("budget" if balance.spent >= balance.budget else "steps" if out_of_steps else "loop")
        return None

    def _nudge(self) -> str:
        if not self.agent.steps or any(remark.kind != "limits" for remark in self.agent.unread):
            return ""
        last = self.agent.steps[-1]
        if last.ending == "cut_in_call":
            return prompts.CUT_IN_CALL
        if last.ending == "cut_in_text":
            return prompts.CUT_IN_TEXT if last.reply.text.strip() else prompts.CUT_BEFORE_TEXT
        if not last.calls:
            return prompts.EMPTY
        return (
            prompts.LOOPING if self.repeats.just_reached and self.repeats.rounds == repeats.NUDGE_AT else ""
        )

    def _judge(self, step: StepState) -> None:
        if step.calls:
            self.repeats.see(step)
        cut = step.ending != "whole"
        self.cuts = self.cuts + (not self.steps.shrunk) if cut else 0
        self.empty = 0 if cut or step.calls or step.reply.text.strip() else self.empty + 1
        if self.cuts >= MOST_CUTS:
            notice = Notice(
                "Two replies in a row were cut off. Raise the output cap (max_output_tokens) of "
                "%(model)s on the Models page, then continue.",
                model=self.steps.model.spec.name,
            )
            self.crew.gate.close(Halt("failed", notice))
            self.crew.gate.check()
        if self.empty >= MOST_EMPTY:
            raise Stuck(Notice("The model gave three empty replies in a row."))

    async def _spawn(self, call: CallState, task: str) -> ToolResult:
        crew = self.crew
        crew.outlook.queued += 1
        async with self.places:
            try:
                if call.subagent is None:
                    crew.gate.check()
                    setup = _setup(crew, self.agent.depth + 1)
                    call.subagent = await crew.journal.add_subagent(self.agent, call, task, setup)
            finally:
                crew.outlook.queued -= 1
            if call.subagent is None:
                return ToolResult(prompts.NO_MORE_SUBAGENTS, failed=True)
            subagent = Loop(crew, call.subagent, [*self.ancestors, self.agent.id])
            try:
                return ToolResult(await subagent.run())
            finally:
                crew.outlook.agents.pop(call.subagent.id, None)
                # To delegate again would cost one such step at least. Of the rest, subagents are warned.
                self.calls.cost = max(self.calls.cost, subagent.steps.last_cost)
