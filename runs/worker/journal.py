"""The Journal over the ORM. A result and its charge commit together, and only under a current lease."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import timedelta
from typing import Any, TypeVar, cast

import orjson
from django.utils import timezone

from runs import history, ledger, wakeups
from runs.agent.billing import Bill
from runs.agent.journal import StepPlan, Ticket
from runs.agent.limits import Balance, Grant, Halt, Reason, ToolNeed, admit
from runs.agent.state import AgentState, CallState, Setup, StepState, Window
from runs.lifecycle.leasing import Lease
from runs.locking import changing
from runs.models import Agent, Call, Charge, Hold, Remark, Run, Step, StopReason, rows
from runs.models.services import DEMO
from runs.notices import Notice
from runs.providers.contract import Completion, ModelSpec
from runs.providers.pricing import Usage
from runs.text import storable
from runs.tools.contract import Tool, ToolResult
from runs.worker.database import Database

T = TypeVar("T")

MOST_SUBAGENTS = 100


class OrmJournal:
    def __init__(self, database: Database, lease: Lease, balance: Balance) -> None:
        self.database = database
        self.lease = lease
        self.balance = balance
        self.made_progress = False  # Whether a whole step has been got through under this lease.
        self._holds: dict[int | None, Hold] = {}
        self._replied: set[int] = set()
        self._waiting: dict[int | str, Callable[[Run], object]] = {}

    def save_setup(self, agent: AgentState, setup: Setup) -> None:
        self._waiting["setup"] = lambda run: rows.update(Agent, agent.id, setup=_json(setup))

    async def begin_step(self, agent: AgentState, spec: ModelSpec, plan: StepPlan) -> Ticket | None:
        fresh = agent.id in self._replied and not plan.retry
        self.made_progress |= fresh

        def begin(run: Run) -> tuple[Hold, Grant] | None:
            _refuse_if_stopping(run)
            if (grant := admit(ledger.balance(run), plan.need)) is None:
                return None
            step = None if fresh else Step.objects.filter(agent_id=agent.id, number=plan.number).first()
            if step:
                _touch(run, step.pk, error=None, retry_at=None)
            else:
                step = rows.insert(
                    Step(run_id=run.pk, agent_id=agent.id, number=plan.number, version=run.version)
                )
            for remark in plan.remarks:
                Remark.objects.create(agent_id=agent.id, **vars(remark))
            if fresh:
                run.crashes = 0
            subject = ledger.Subject(
                step.pk, None, agent.name, plan.number, Charge.Kind.MODEL, spec.name, spec.provider == DEMO
            )
            return ledger.hold(run, subject, grant), grant

        return self._ticket(await self._write(begin))

    async def end_step(
        self, agent: AgentState, ticket: Ticket, completion: Completion, bill: Bill, window: Window
    ) -> StepState:
        reply, number = completion.reply, agent.steps_done + 1
        usage = bill.usage if bill.usage.input and not bill.estimated else Usage()
        counts = {"tokens": usage.input + usage.output, "output_tokens": usage.output}

        def end(run: Run) -> StepState:
            native = _json(reply.native) if reply.native else ""
            _touch(run, ticket.step_id, ending=completion.ending, text=reply.text, native=native, **counts)
            if window != agent.window:
                rows.update(Agent, agent.id, window=asdict(window))
            step = StepState(ticket.step_id, number, reply, completion.ending, calls=[], **counts)
            for call in reply.calls:
                row = rows.insert(
                    Call(step_id=step.id, provider_id=call.id, name=call.name, arguments=call.arguments)
                )
                step.calls.append(CallState(row.pk, call))
            run.steps += agent.depth == 0
            if agent.writes_up(number) and not step.is_answer:
                run.stop_reason = StopReason.USER  # Its price was quoted for one step.
            return step

        step = await self._write(end, self._settlement(ticket, bill))
        self._replied.add(agent.id)
        return step

    async def fail_step(
        self, ticket: Ticket, bill: Bill | None, error: Notice, retry_in: float | None
    ) -> None:
        retry_at = None if retry_in is None else timezone.now() + timedelta(seconds=retry_in)
        await self._write(
            lambda run: _touch(run, ticket.step_id, error=error.dump(), retry_at=retry_at),
            self._settlement(ticket, bill),
        )

    async def begin_call(self, agent: AgentState, call: CallState, tool: Tool) -> Ticket | None:
        subject = _tool_subject(agent, call)

        def start(run: Run) -> None:
            rows.update(Call, call.id, state=Call.State.RUNNING)
            _touch(run, subject.step_id)

        def begin_free(run: Run) -> None:
            if not tool.built_in:
                _refuse_if_stopping(run)
            start(run)

        def begin_paid(run: Run) -> tuple[Hold, Grant] | None:
            _refuse_if_stopping(run)
            if (grant := admit(ledger.balance(run), ToolNeed(tool.ceiling))) is None:
                return None
            start(run)
            return ledger.hold(run, subject, grant), grant

        if tool.free:
            await self._write(begin_free)
            return Ticket(subject.step_id, None, Grant(0))
        return self._ticket(await self._write(begin_paid))

    async def end_call(
        self, agent: AgentState, call: CallState, ticket: Ticket | None, result: ToolResult, bill: Bill | None
    ) -> str:
        subject = _tool_subject(agent, call)
        state = "unknown" if result.outcome_unknown else "failed" if result.failed else "done"

        def end(run: Run) -> None:
            details: dict[str, Any] = {}
            if result.cost_error:
                details["cost_error"] = result.cost_error.dump()
            if result.sources:
                details["sources"] = [
                    [s.kind, storable(s.location), storable(s.detail)] for s in result.sources
                ]
            rows.update(Call, call.id, state=state, result=result.text, **details)
            _touch(run, subject.step_id)

        def charge_unheld(run: Run) -> None:
            if bill:
                ledger.charge(run, subject, bill)

        if ticket and ticket.hold_id:
            await self._write(end, self._settlement(ticket, bill))
        elif ticket or bill:
            await self._write(end, charge_unheld)
        else:
            self._waiting[call.id] = end
        return state

    async def flush(self) -> None:
        if self._waiting:
            await self._write(lambda run: None)

    async def save_report(self, agent: AgentState, findings: str, missing: list[str]) -> None:
        number = agent.steps_done

        def save(run: Run) -> None:
            rows.update(Agent, agent.id, report=findings, missing=missing, report_step=number)
            if agent.depth == 0:
                run.result, run.missing, run.result_step = findings, missing, number

        await self._write(save)

    async def add_subagent(
        self, parent: AgentState, call: CallState, task: str, setup: Setup
    ) -> AgentState | None:
        def add(run: Run) -> AgentState | None:
            _refuse_if_stopping(run)
            if run.spent >= run.budget:
                raise Halt("budget")
            number = Agent.objects.filter(run_id=run.pk).count()
            if number > MOST_SUBAGENTS:
                return None
            row = Agent.objects.create(
                run_id=run.pk,
                name=str(number),
                depth=parent.depth + 1,
                parent_call_id=call.id,
                task=task,
                setup=_json(setup),
            )
            _touch(run, parent.steps[-1].id)
            return history.bare(row)

        return await self._write(add)

    def show_draft(self, ticket: Ticket, text: Callable[[], str]) -> None:
        wakeups.draft(self.lease.run_id, ticket.step_id, text)

    async def _write(self, change: Callable[[Run], T], money: Callable[[Run], None] | None = None) -> T:
        """`money` is recorded even under a lost lease, because the provider has billed it either way."""
        # Every transaction carries them until one has committed. Storing one twice does no harm.
        waiting = dict(self._waiting)

        def transact() -> tuple[T, Balance] | None:
            with changing(self.lease.run_id) as run:
                if money:
                    money(run)
                if not self.lease.holds(run):
                    return None
                for store in waiting.values():
                    store(run)
                return change(run), ledger.balance(run)

        if (done := await self.database.write(transact)) is None:
            raise Halt("lost")
        for key in waiting:
            self._waiting.pop(key, None)
        result, self.balance = done
        return result

    def _ticket(self, granted: tuple[Hold, Grant] | None) -> Ticket | None:
        if granted is None:
            return None
        hold, grant = granted
        self._holds[hold.pk] = hold
        return Ticket(hold.step_id, hold.pk, grant)

    def _settlement(self, ticket: Ticket, bill: Bill | None) -> Callable[[Run], None]:
        hold = self._holds.pop(ticket.hold_id)
        return lambda run: ledger.settle(run, hold, bill)


def _refuse_if_stopping(run: Run) -> None:
    if run.stop_reason:
        raise Halt(cast(Reason, run.stop_reason))


def _touch(run: Run, step_id: int, **fields: Any) -> None:
    rows.update(Step, step_id, version=run.version, **fields)


def _tool_subject(agent: AgentState, call: CallState) -> ledger.Subject:
    step = agent.steps[-1]
    return ledger.Subject(step.id, call.id, agent.name, step.number, Charge.Kind.TOOL, call.call.name)


def _json(value: object) -> str:
    return orjson.dumps(value).decode()
