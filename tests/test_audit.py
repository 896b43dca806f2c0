from contextlib import closing
from decimal import Decimal

import pytest
from django.db import IntegrityError, transaction
from django.db.models import F

from runs import ledger, lifecycle
from runs.agent.billing import Bill
from runs.agent.limits import Grant, Halt
from runs.audit import audit
from runs.credits import MICRO
from runs.lifecycle import leasing
from runs.locking import changing
from runs.models import Charge, Hold, LimitChange, Run, Step, Total
from runs.orders import Order
from tests.faults.rig import Rig


def spend(run, credits, hold=10, agent="main", kind="model", estimated=False):
    step = Step.objects.filter(run=run).first()
    with changing(run.pk) as locked:
        taken = ledger.hold(locked, ledger.Subject(step.pk, None, agent, 1, kind, "it"), Grant(hold * MICRO))
        ledger.settle(locked, taken, None if credits is None else Bill(credits * MICRO, estimated))


@pytest.fixture
def run(owner):
    """It has spent 20 of 50, in charges of 8, 7 and 5, and has one released hold."""
    run = lifecycle.launch(owner, Order("Look into it.", "demo", budget=Decimal(50), max_steps=3))
    with transaction.atomic():
        lease = leasing.claim(run.pk)
        Step.objects.create(run=run, agent=run.agents.get(), number=1, version=1)
        spend(run, 8)
        spend(run, 7, kind="tool")
        spend(run, 5, agent="1", estimated=True)
        spend(run, None)
        leasing.release(lease, Halt("user"))
    assert audit() == []
    return Run.objects.get(pk=run.pk)


def first(rows):
    return rows.filter(pk=rows.order_by("pk")[0].pk)


def faults():
    return [line.partition(": ")[2] for line in audit()]


@pytest.mark.parametrize(
    "field",
    ["spent", "spent_on_tools", "spent_on_subagents", "estimated", "cache_saving", "held", "steps"],
)
def test_a_total_that_is_off_by_one_is_found(run, field):
    Run.objects.update(**{field: F(field) + 1})
    assert audit() == [f"Run {run.pk}: `{field}` differs from its rows"]


RELEASED = Hold.objects.filter(outcome="released")
CORRUPTIONS = {
    "`open_holds` differs from its rows": lambda: Run.objects.update(open_holds=1, status="running"),
    "a hold is open though it is not running": lambda: (
        RELEASED.update(outcome="open"),
        Run.objects.update(open_holds=1, held=10 * MICRO),
    ),
    "its limits are not the last ones recorded": lambda: Run.objects.update(budget=60 * MICRO),
    "it is settled, and has no charge": lambda: RELEASED.update(outcome="settled"),
    "it has a charge, and is not settled": lambda: first(Hold.objects).update(outcome="released"),
    "it began past the budget": lambda: RELEASED.update(committed=50 * MICRO),
    "it did not fit its strict run": lambda: (
        Run.objects.update(strict=True),
        RELEASED.update(committed=40 * MICRO + 1),
    ),
    "it began under a budget that nobody set": lambda: RELEASED.update(budget=60 * MICRO),
    "it began past the step limit": lambda: RELEASED.update(step_number=4),
    "it is above its hold, and not flagged": lambda: first(Hold.objects).update(amount=8 * MICRO - 1),
    "it differs from its charges": lambda: first(Total.objects).update(amount=F("amount") + 1),
    "some running totals are missing": lambda: first(Total.objects).delete(),
}


@pytest.mark.parametrize("fault", CORRUPTIONS)
def test_each_corruption_is_named_and_nothing_else(run, fault):
    CORRUPTIONS[fault]()
    assert faults() == [fault]


def lower_the_budget(micro):
    """As if it had been so from the start, and each hold had misread the balance."""
    for table in (Run, LimitChange):
        table.objects.update(budget=micro)
    Hold.objects.update(budget=micro, committed=0)


def test_an_overshoot_of_more_than_one_operation_is_found(run):
    lower_the_budget(12 * MICRO + 1)
    assert faults() == []
    lower_the_budget(12 * MICRO)
    assert faults() == ["it passed its budget by more than one operation"]


def test_a_strict_run_past_its_budget_is_found(run):
    Run.objects.update(strict=True)
    lower_the_budget(20 * MICRO)
    assert faults() == []
    lower_the_budget(20 * MICRO - 1)
    assert faults() == ["it is strict, and passed its budget"]


def test_a_hold_moved_to_another_run_is_found(run, owner):
    other = lifecycle.launch(owner, Order("Another.", "demo", budget=Decimal(50), max_steps=3))
    first(Hold.objects).update(run=other)
    assert faults() == ["it belongs to another run's hold"]


def test_a_deleted_charge_is_found(run):
    first(Charge.objects).delete()
    assert {"`spent` differs from its rows", "it is settled, and has no charge"} < set(faults())


def test_a_hold_cannot_be_charged_twice(run):
    twin = Charge.objects.first()
    twin.pk = None
    with pytest.raises(IntegrityError), transaction.atomic():
        twin.save(force_insert=True)


def test_the_command_names_the_fault_and_exits_non_zero(tmp_path):
    with closing(Rig(tmp_path)) as site:
        site.new_api_key()
        site.sql(
            "INSERT INTO runs_total (grain, day, owner_id, label, kind, name, amount, calls, estimated, "
            "cache_saving) SELECT 0, 0, id, '', '', '', 1, 1, 0, 0 FROM runs_user"
        )
        result = site.run("audit", check=False)
    assert (result.returncode, result.stdout) == (1, "Total 1: it differs from its charges\n")
    assert "The ledger is not sound" in result.stderr
