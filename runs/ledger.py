"""The only writer of money. Rows are only added, and each hold ends exactly once.

Every function that takes a run wants it locked, as `locking.changing` yields it.
"""

from dataclasses import asdict, dataclass

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from runs import totals
from runs.agent.billing import Bill
from runs.agent.limits import Balance, Grant
from runs.locking import changing
from runs.models import Charge, Hold, LimitChange, Run, StopReason, User, rows
from runs.models.history import MAIN
from runs.models.money import Operation
from runs.notices import Notice, WrongState
from runs.providers.pricing import Usage


@dataclass(frozen=True)
class Subject:
    """Which operation a hold or a charge is for."""

    step_id: int
    call_id: int | None
    agent: str
    step_number: int
    kind: str
    name: str
    simulated: bool = False

    @classmethod
    def of(cls, row: Operation) -> "Subject":
        return cls(row.step_id, row.call_id, row.agent, row.step_number, row.kind, row.name, row.simulated)


def balance(run: Run) -> Balance:
    return Balance(
        run.budget, run.max_steps, run.strict, run.spent, run.held, run.open_holds, run.unbounded_hold
    )


def record_limits(run: Run, user: User) -> None:
    limits = {"budget": run.budget, "max_steps": run.max_steps, "spent": run.spent, "steps": run.steps}
    rows.insert(LimitChange(run_id=run.pk, user_id=user.pk, **limits))


def hold(run: Run, subject: Subject, grant: Grant) -> Hold:
    """Set aside what `limits.admit` granted against this run's balance."""
    taken = Hold(
        run_id=run.pk,
        amount=grant.amount,
        unbounded=grant.unbounded,
        budget=run.budget,
        committed=run.spent + run.held,
        **vars(subject),
    )
    run.held += grant.amount
    run.open_holds += 1
    run.unbounded_hold = grant.unbounded
    return rows.insert(taken)


def settle(run: Run, taken: Hold, bill: Bill | None) -> None:
    """End a hold with its charge, or with none. If a recovery ended it first, correct that estimate."""
    outcome = Hold.Outcome.SETTLED if bill else Hold.Outcome.RELEASED
    if not rows.update(Hold, taken.pk, only_if={"outcome": Hold.Outcome.OPEN}, outcome=outcome):
        estimate = Charge.objects.filter(hold=taken, estimated=True, correction=None).first()
        if estimate and not (bill and bill.estimated):
            _correct(run, estimate, bill or Bill(0), late_for=taken)
        return
    run.held -= taken.amount
    run.open_holds -= 1
    run.unbounded_hold = False
    if bill:
        if taken.unbounded and bill.estimated:
            bill = Bill(_dearest(taken.name), estimated=True)
        charge(run, Subject.of(taken), bill, taken)


def settle_abandoned(run: Run) -> None:
    """Charge each open hold as an estimate: its call may have been billed, and nobody saw the answer."""
    if run.open_holds:
        for taken in run.holds.filter(outcome=Hold.Outcome.OPEN):
            settle(run, taken, Bill(taken.amount, estimated=True))


def charge(run: Run, subject: Subject, bill: Bill, taken: Hold | None = None) -> None:
    row = _row(run, subject, bill, bill.usage)
    row.hold_id = taken.pk if taken else None
    _flag_if_over(run, row, bill, taken)
    _append(run, row, estimated=bill.amount if bill.estimated else 0)


@transaction.atomic
def correct(estimate: Charge, amount: int, admin: User) -> Charge:
    """Set an estimate to what the provider's invoice says. It may be corrected again."""
    if not estimate.estimated:
        raise WrongState(Notice("Only an estimate can be corrected."))
    with changing(estimate.run_id) as run:
        return _correct(run, estimate, Bill(amount, usage=estimate.usage), admin=admin)


def _correct(
    run: Run, estimate: Charge, bill: Bill, admin: User | None = None, late_for: Hold | None = None
) -> Charge:
    latest, so_far = estimate, estimate.amount
    while later := Charge.objects.filter(corrects=latest).first():
        latest, so_far = later, so_far + later.amount
    was, now = asdict(estimate.usage), asdict(bill.usage)
    row = _row(run, Subject.of(estimate), bill, Usage(**{count: now[count] - was[count] for count in now}))
    row.amount -= so_far
    row.cache_saving -= estimate.cache_saving if bill.rates else 0
    row.corrects, row.corrected_by = latest, admin
    row.created_at, row.corrected_at = estimate.created_at, timezone.now()
    if late_for:
        _flag_if_over(run, row, bill, late_for)
    _append(run, row, estimated=-estimate.amount if latest is estimate else 0)
    return row


def _flag_if_over(run: Run, row: Charge, bill: Bill, taken: Hold | None) -> None:
    row.over_hold = not (taken and (taken.unbounded or bill.amount <= taken.amount))
    if row.over_hold and run.strict and run.is_active and not run.stop_reason:
        run.stop_reason = StopReason.BUDGET


def _row(run: Run, subject: Subject, bill: Bill, tokens: Usage) -> Charge:
    return Charge(
        run_id=run.pk,
        amount=bill.amount,
        estimated=bill.estimated,
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        cache_write_1h_tokens=tokens.cache_write_1h,
        rates=bill.rates.dump() if bill.rates else "",
        cache_saving=bill.rates.saving(bill.usage) if bill.rates else 0,
        **vars(subject),
    )


def _append(run: Run, row: Charge, estimated: int) -> None:
    rows.insert(row)
    run.spent += row.amount
    run.estimated += estimated
    run.cache_saving += row.cache_saving
    if row.agent != MAIN:
        run.spent_on_subagents += row.amount
    elif row.kind == Charge.Kind.TOOL:
        run.spent_on_tools += row.amount
    totals.add(run, row, estimated)


def _dearest(tool: str) -> int:
    """A tool with no ceiling has no hold to charge, so the most it has lately cost stands in."""
    newest = Charge.objects.aggregate(newest=Max("id", default=0))["newest"]
    lately = Charge.objects.filter(id__gt=newest - 10_000, kind=Charge.Kind.TOOL, name=tool)
    return max(0, int(lately.aggregate(most=Max("amount", default=0))["most"]))
