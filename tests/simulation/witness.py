"""Judges the product from outside: it reads each commit's rows, keeps books of its own, and hears what
the provider and the tools really did. It shares no arithmetic with the ledger."""

import asyncio
from collections import namedtuple
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

from django.db import connection

from runs.audit import audit
from runs.lifecycle.leasing import Lease
from runs.models import Agent, Call, Charge, Hold, Remark, Run, Step
from tests.simulation.clock import off_the_loop
from tests.simulation.shop import TERMS

RunRow = namedtuple("RunRow", "id status epoch stop_reason stop_now strict budget max_steps steps")
HoldRow = namedtuple("HoldRow", "id run_id kind agent step_id step_number call_id amount unbounded")
ChargeRow = namedtuple("ChargeRow", "id run_id hold_id call_id corrects_id corrected_by_id amount estimated")
CallRow = namedtuple("CallRow", "id name provider_id state result")
StepRow = namedtuple("StepRow", "ending text")
ACTIVE = ("queued", "running")
MONEY = {"spent", "spent_on_tools", "spent_on_subagents", "estimated", "cache_saving", "version"}


class Broken(AssertionError):
    """A promise was not kept."""


@dataclass
class Operation:
    hold: HoldRow | None = None
    billed: int = 0  # By the provider or the tool.
    answer: str | None = None  # Once it has reached the worker whole.
    lease: Lease | None = None
    broke_its_cap: bool = False
    invoiced: int | None = None  # What an admin last entered.
    charged: int = 0
    basis: str = ""  # "measured", "estimated", or "late" where real usage corrected an estimate.


@dataclass
class Book:
    spent: int = 0
    excused: int = 0  # What broken caps and corrections added, which no rule could have foreseen.
    latest: Operation = field(default_factory=Operation)
    stopped: bool = False
    last_step: int | None = None  # Of a write-up.
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    def reopen(self, last_step):
        self.stopped, self.last_step = False, last_step


class Witness:
    def __init__(self, world):
        self.world = world
        self.faults = []
        self.runs, self.books = {}, {}
        self.estimates = []  # Charge ids, each with its operation.
        self._held, self._charged, self._called = {}, {}, {}  # Operations by hold, by charge and by call.
        self._open = set()
        self._running = set()
        self._unused = {}  # By task: the operation that it has a hold for, and has not begun.

    def fail(self, fault):
        self.faults.append(fault)
        self.world.note(f"BROKEN: {fault}")

    def check(self, kept, fault):
        if not kept:
            self.fail(fault)

    @contextmanager
    def commit(self, name, lease=None):
        before = _all_but_money() if lease and self._is_stale(lease) else None
        yield
        if name == "release" and not before:
            self._see_results_kept(lease)
        self.world.note(f"{'stale' if before else 'commit'}: {name}")
        if before:
            self.check(before == _all_but_money(), f"A stale worker changed more than money, in {name}.")
        self._read_runs()
        charges = _rows(Charge, ChargeRow, "id > %s", max(self._charged, default=0))
        holds = _rows(Hold, HoldRow, "id > %s OR outcome = 'open'", max(self._held, default=0))
        self._open = {hold.id for hold in holds}
        for charge in charges:
            self._see_charge(charge)
        for hold in holds:
            if hold.id not in self._held:
                self._see_hold(hold, [h for h in holds if h.run_id == hold.run_id and h.id < hold.id])
        if lease:
            self._see_calls(self.books[lease.run_id])

    def operation(self, kind):
        """The operation that the current task is beginning."""
        operation = self._unused.pop(asyncio.current_task(), None)
        self.check(operation and operation.hold.kind == kind, f"A paid {kind} call began with no hold.")
        return operation or Operation()

    def tool_ran(self, tool, provider_id, lease):
        with off_the_loop():
            (call,) = _rows(Call, CallRow, "provider_id = %s", provider_id)
        if not (tool.free and tool.repeatable):
            self.check(call.id not in self._called, "A tool with a cost or an effect ran twice.")
        if not self._is_stale(lease):
            self.check(call.state in ("pending", "running"), "A finished tool call ran again.")
        self._called[call.id] = Operation() if tool.free else self.operation("tool")
        self._called[call.id].lease = lease
        return self._called[call.id]

    def close(self):
        self.check(not self._open, "A hold stayed open.")
        for operation in self._held.values():
            self._compare_with_bill(operation)
        for run_id, spent in Run.objects.values_list("pk", "spent"):
            self.check(spent == self.books[run_id].spent, "A run's total is not the sum of its charges.")
        self.faults += audit()

    def _is_stale(self, lease):
        run = self.runs[lease.run_id]
        return (run.epoch, run.status) != (lease.epoch, "running")

    def _read_runs(self):
        for run in _rows(Run, RunRow, "1 = 1"):
            old, self.runs[run.id] = self.runs.get(run.id), run
            if old is None:
                self.books[run.id] = Book()
            book = self.books[run.id]
            if run.status in ACTIVE:
                book.ended.clear()
            elif bool(run.stop_reason) != (run.status == "stopped"):
                self.fail(f"A {run.status} run has the stop reason {run.stop_reason!r}.")
            if run.status not in ACTIVE and not book.ended.is_set():
                book.ended.set()
                self.world.note(f"end: {run.status} {run.stop_reason}".strip())
                self.check(not book.stopped or run.status != "failed", "A run that was stopped failed.")
            if old and (old.epoch, old.stop_reason, old.stop_now) != (
                run.epoch,
                run.stop_reason,
                run.stop_now,
            ):
                self.world.tell_workers(run.id)

    def _see_hold(self, hold, others):
        run, book = self.runs[hold.run_id], self.books[hold.run_id]
        book.latest = self._held[hold.id] = self._unused[asyncio.current_task(self.world.loop)] = Operation(
            hold
        )
        committed = book.spent + sum(other.amount for other in others)
        self.check(committed < run.budget, "An operation began past the budget.")
        self.check(
            not run.strict or committed + hold.amount <= run.budget, "A hold did not fit a strict run."
        )
        self.check(not book.stopped, "An operation began after Stop.")
        self.check(run.status == "running", "An operation began in a run that was not running.")
        alone = not others or not any(each.unbounded for each in (hold, *others))
        self.check(alone, "A tool with no ceiling did not run alone.")
        if hold.kind == "model":
            self.check(hold.step_number <= run.max_steps, "A step began past the step limit.")
            (step,) = _rows(Step, StepRow, "id = %s", hold.step_id)
            self.check(not step.ending, "A finished step was asked for again.")
            if book.last_step:
                self.check(hold.step_number <= book.last_step, "A write-up took a second step.")

    def _see_calls(self, book):
        running = _rows(Call, CallRow, "state = 'running'")
        for call in running:
            if call.id not in self._running and not TERMS[call.name].get("built_in", True):
                self.check(not book.stopped, "An outside tool began after Stop.")
        self._running = {call.id for call in running}

    def _see_results_kept(self, lease):
        for call_id, operation in self._called.items():
            if operation.lease == lease and operation.answer is not None:
                (call,) = _rows(Call, CallRow, "id = %s", call_id)
                self.check(call.result == operation.answer, "A worker let go of a run with a result unsaved.")

    def _see_charge(self, charge):
        run, book = self.runs[charge.run_id], self.books[charge.run_id]
        if charge.corrects_id:
            operation = self._charged[charge.corrects_id]
            book.excused += max(0, charge.amount)
            if not charge.corrected_by_id:
                operation.basis = "late"
                self.world.note("charge: late usage")
        else:
            operation = self._held.get(charge.hold_id) or self._called[charge.call_id]
            self.check(not operation.basis, "An operation was charged twice.")
            operation.basis = "estimated" if charge.estimated else "measured"
            self.world.note(f"charge: {operation.basis}", charge.amount)
            hold = operation.hold
            if not (hold and (hold.unbounded or charge.amount <= hold.amount)):
                self.check(operation.broke_its_cap, "A hold was no upper bound.")
                book.excused += charge.amount - (hold.amount if hold else 0)
            if charge.estimated:
                self.estimates.append((charge.id, operation))
        self._charged[charge.id] = operation
        operation.charged += charge.amount
        book.spent += charge.amount
        if run.strict:
            self.check(book.spent - book.excused <= run.budget, "A strict run passed its budget.")
        before_latest = book.spent - book.excused - book.latest.charged
        self.check(before_latest < run.budget, "A run passed its budget by more than one operation.")

    def _compare_with_bill(self, operation):
        hold = operation.hold
        if operation.invoiced is not None:
            self.check(operation.charged == operation.invoiced, "A correction did not give what was entered.")
        elif operation.basis != "estimated":
            self.check(operation.charged == operation.billed, "A measured charge differs from the bill.")
        elif not (hold.unbounded or operation.broke_its_cap):
            self.check(operation.billed <= hold.amount, "An estimated call was billed above its hold.")
            self.check(operation.charged or not operation.billed, "A call that was billed went free.")
        if operation.basis == "measured" and operation.answer is not None:
            if hold.kind == "model":
                kept = [step.text for step in _rows(Step, StepRow, "id = %s", hold.step_id)]
            else:
                kept = [call.result for call in _rows(Call, CallRow, "id = %s", hold.call_id)]
            self.check(kept == [operation.answer], "A result that was paid for is not stored.")


def _rows(model, shape, where, *values):
    """In plain SQL, because this runs after every commit."""
    with connection.cursor() as cursor:
        cursor.execute(_query(model, shape, where), values)
        return [shape(*row) for row in cursor.fetchall()]


@cache
def _query(model, shape, where):
    columns = ", ".join(map(connection.ops.quote_name, shape._fields))
    return f"SELECT {columns} FROM {model._meta.db_table} WHERE {where} ORDER BY id"


def _all_but_money():
    runs, *rest = (_rows(model, _shape(model), "1 = 1") for model in (Run, Agent, Step, Call, Remark, Hold))
    # A cost above its hold stops a strict run, whoever reports it.
    return [run._replace(stop_reason="") if run.stop_reason == "budget" else run for run in runs], rest


@cache
def _shape(model):
    return namedtuple("Row", [f.column for f in model._meta.concrete_fields if f.column not in MONEY])
