"""A run's steps and subagents with their costs. A refresh reads only what changed since the last one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models.functions import Left

from runs.models import Agent, Call, Charge, Hold, LimitChange, Remark, Run, Status, Step
from runs.models.history import MAIN
from runs.models.prepared import Prepared, Rows

EXCERPT = 300
OPEN_CALL = (Call.State.PENDING, Call.State.RUNNING)

Place = tuple[str, int]  # An agent's name and a step's number.


class CallBrief(NamedTuple):
    id: int
    name: str
    state: str
    arguments: str  # Their start.
    cost_error: dict[str, Any] | None


class StepBrief(NamedTuple):
    id: int
    agent_id: int
    number: int
    version: int
    ending: str
    retry_at: datetime | None
    error: dict[str, Any] | None
    text: str  # Its start.
    calls: tuple[CallBrief, ...] = ()


class AgentBrief(NamedTuple):
    id: int
    name: str
    task: str  # Its start.
    call_id: int | None
    parent_id: int | None
    parent_step: int


class StepRow(NamedTuple):
    step: StepBrief
    agent: AgentBrief
    state: str  # writing, waiting, working, paused, failed, interrupted or done.
    cost: int  # With its tools and subagents.
    total: int | None  # The run's after this step. None for a subagent's.
    total_estimated: bool
    held: int
    estimated: bool
    over_hold: bool
    remarks: tuple[tuple[str, str], ...]  # Kind and text.

    @property
    def key(self) -> str:
        return f"step-{self.step.id}"


class AgentRow(NamedTuple):
    agent: AgentBrief
    step_id: int  # The step that sent it.
    state: str  # working, paused, failed, interrupted or done.
    cost: int
    estimated: bool

    @property
    def key(self) -> str:
        return f"agent-{self.agent.id}"


class Branch(NamedTuple):
    row: StepRow | AgentRow
    children: list["Branch"]

    def rows(self) -> Iterator[StepRow | AgentRow]:
        yield self.row
        for child in self.children:
            yield from child.rows()


class Timeline:
    def __init__(self, first: int = 1) -> None:
        """Shows the main agent's steps from number `first` on. Earlier ones still count in the totals."""
        self.first = first
        self.limits: list[LimitChange] = []
        self._version = self._epoch = -1
        self._last_charge = self._last_remark = self._first_id = 0
        self._running = self._failed = False
        self._agents: dict[int, AgentBrief] = {}
        self._steps: defaultdict[int, dict[int, StepBrief]] = defaultdict(dict)
        self._remarks: defaultdict[tuple[int, int], tuple[tuple[str, str], ...]] = defaultdict(tuple)
        self._costs: Counter[Place] = Counter()
        self._estimates: Counter[Place] = Counter()
        self._estimate_ids: set[int] = set()
        self._over_hold: set[Place] = set()
        self._held: Counter[int] = Counter()

    def refresh(self, run: Run) -> "Timeline":
        """`run` must have been read before this call, so that nothing up to its version is missed."""
        self._running, self._failed = run.status == Status.RUNNING, run.status == Status.FAILED
        charges = _charges(run.pk, self._last_charge)
        if not self._agents or any(charge[1] != MAIN for charge in charges):
            self._read_agents(run)
        steps = self._read_steps(run)
        if any(
            step.agent_id not in self._agents or any(call.name == "delegate" for call in step.calls)
            for step in steps
        ):
            self._read_agents(run)
        if run.epoch != self._epoch or any(step.number not in self._steps[step.agent_id] for step in steps):
            self._read_remarks(run)
        if run.epoch != self._epoch:
            self.limits = list(run.limit_changes.all())
        for step in steps:
            self._steps[step.agent_id][step.number] = step
        self._add_up(charges)
        self._held.clear()
        if run.open_holds:
            for step_id, amount in _open_holds(run.pk):
                self._held[step_id] += amount
        self._version, self._epoch = run.version, run.epoch
        return self

    def costs(self) -> list[int]:
        """What each of the main agent's steps cost, from the first."""
        last = max((number for name, number in self._costs if name == MAIN), default=0)
        return [self._costs[MAIN, number] for number in range(1, last + 1)]

    def estimated(self, number: int) -> bool:
        """Whether the cost of this step of the main agent holds an estimate."""
        return self._estimates[MAIN, number] > 0

    def tree(self) -> list[Branch]:
        sent = {agent.call_id: agent for agent in self._agents.values()}
        earlier = sum(self._costs[MAIN, number] for number in range(1, self.first))
        return self._branches(sent[None], sent, earlier) if sent else []

    def unread(self) -> tuple[tuple[str, str], ...]:
        """What has been said to the main agent for a step that has not begun."""
        main = min(self._agents, default=0)
        return self._remarks[main, max(self._steps[main], default=self.first - 1) + 1]

    def _branches(
        self, agent: AgentBrief, sent: dict[int | None, AgentBrief], total: int | None
    ) -> list[Branch]:
        branches = []
        unsure = total is not None and any(map(self.estimated, range(1, self.first)))
        for number, step in sorted(self._steps[agent.id].items()):
            place = agent.name, number
            total = None if total is None else total + self._costs[place]
            unsure |= self._estimates[place] > 0
            row = StepRow(
                step,
                agent,
                self._state(step),
                self._costs[place],
                total,
                unsure,
                self._held[step.id],
                self._estimates[place] > 0,
                place in self._over_hold,
                self._remarks.get((agent.id, number), ()),
            )
            subagents = [self._subagent(step, call, sent) for call in step.calls if call.id in sent]
            branches.append(Branch(row, sorted(subagents, key=lambda branch: branch.row.agent.id)))
        return branches

    def _subagent(self, step: StepBrief, call: CallBrief, sent: dict[int | None, AgentBrief]) -> Branch:
        steps = self._branches(sent[call.id], sent, None)
        state = {"done": "done", "failed": "failed"}.get(call.state, "interrupted")
        if call.state in OPEN_CALL:
            state = "working" if self._running else "paused"
        cost, estimated = sum(it.row.cost for it in steps), any(it.row.estimated for it in steps)
        return Branch(AgentRow(sent[call.id], step.id, state, cost, estimated), steps)

    def _state(self, step: StepBrief) -> str:
        if step.ending:
            if any(call.state in OPEN_CALL for call in step.calls):
                return "working" if self._running else "paused"
            return "done"
        if step.retry_at:
            return "waiting"
        if self._running and step.id in self._held:
            return "writing"
        if step.error:
            return "failed" if self._failed else "interrupted"
        # The step and its hold are read one after the other, so a new one may seem to have none.
        return "writing" if self._running and step.version >= self._version else "interrupted"

    def _read_steps(self, run: Run) -> list[StepBrief]:
        if self.first > 1 and not self._first_id:
            shown = Step.objects.filter(agent=min(self._agents, default=0), number__gte=self.first)
            self._first_id = shown.order_by("number").values_list("pk", flat=True).first() or 0
        steps = [StepBrief(*row) for row in _steps(run.pk, self._version, self._first_id)]
        calls = defaultdict(list)
        if any(step.ending for step in steps):
            for step_id, *call in _calls(run.pk, self._version, self._first_id):
                calls[step_id].append(CallBrief(*call))
        return [step._replace(calls=tuple(calls[step.id])) for step in steps]

    def _read_agents(self, run: Run) -> None:
        for row in _agents(run.pk, max(self._agents, default=0)):
            self._agents[row[0]] = AgentBrief(*row)

    def _read_remarks(self, run: Run) -> None:
        for pk, agent_id, before, kind, text in _remarks(run.pk, self._last_remark):
            self._remarks[agent_id, before] += ((kind, text),)
            self._last_remark = pk

    def _add_up(self, charges: Iterable[tuple[int, str, int, int, bool, bool, int | None]]) -> None:
        named = {agent.name: agent for agent in self._agents.values()}
        for pk, name, number, amount, estimated, over_hold, corrects in charges:
            self._last_charge = pk
            if estimated:
                self._estimate_ids.add(pk)
            if over_hold:
                self._over_hold.add((name, number))
            for place in self._lineage(named[name], number) if name in named else ():
                self._costs[place] += amount
                self._estimates[place] += estimated - (corrects in self._estimate_ids)

    def _lineage(self, agent: AgentBrief, number: int) -> Iterator[Place]:
        """This step, and each step above it."""
        yield agent.name, number
        if agent.parent_id:
            yield from self._lineage(self._agents[agent.parent_id], agent.parent_step)


@Prepared
def _charges(run: int, after: int) -> Rows:
    new = Charge.objects.filter(run=run, pk__gt=after).order_by("pk")
    return new.values_list("pk", "agent", "step_number", "amount", "estimated", "over_hold", "corrects_id")


@Prepared
def _open_holds(run: int) -> Rows:
    return Hold.objects.filter(run=run, outcome=Hold.Outcome.OPEN).values_list("step_id", "amount")


@Prepared
def _steps(run: int, version: int, first_id: int) -> Rows:
    changed = Step.objects.filter(run=run, version__gt=version, pk__gte=first_id)
    return changed.values_list(*StepBrief._fields[:-2], Left("text", EXCERPT))


@Prepared
def _calls(run: int, version: int, first_id: int) -> Rows:
    changed = Call.objects.filter(step__run=run, step__version__gt=version, step__gte=first_id)
    return changed.values_list("step_id", "pk", "name", "state", Left("arguments", EXCERPT), "cost_error")


@Prepared
def _agents(run: int, after: int) -> Rows:
    new = Agent.objects.filter(run=run, pk__gt=after).order_by("pk")
    parent = "parent_call_id", "parent_call__step__agent_id", "parent_call__step__number"
    return new.values_list("pk", "name", Left("task", EXCERPT), *parent)


@Prepared
def _remarks(run: int, after: int) -> Rows:
    new = Remark.objects.filter(agent__in=Agent.objects.filter(run=run), pk__gt=after)
    return new.values_list("pk", "agent_id", "before_step", "kind", "text")
