"""Checks the ledger's invariants from its rows alone.

Each check is one query, and so sees one moment: the audit is sound while runs are at work.
"""

from typing import Any

from django.db.models import Aggregate, Count, Exists, F, Max, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from runs import totals
from runs.models import Charge, Hold, LimitChange, Run, Status, Step
from runs.models.history import MAIN

SHOWN = 20  # Of each kind.


def audit() -> list[str]:
    """What is wrong, a line each. An empty list means that the ledger is sound."""
    return [
        f"{rows.model.__name__} {pk}: {fault}"
        for fault, rows in {**_run_checks(), **_hold_checks(), **_charge_checks()}.items()
        for pk in rows.order_by("pk").values_list("pk", flat=True)[:SHOWN]
    ] + totals.violations()


def _per_run(rows: QuerySet[Any], value: Aggregate) -> Coalesce:
    return Coalesce(
        Subquery(rows.filter(run=OuterRef("pk")).values("run").annotate(it=value).values("it")), 0
    )


def _run_checks() -> dict[str, QuerySet[Any]]:
    runs, charges = Run.objects.all(), Charge.objects.all()
    open_holds = Hold.objects.filter(outcome=Hold.Outcome.OPEN)
    sums = {
        "spent": (charges, Sum("amount")),
        "spent_on_tools": (charges.filter(agent=MAIN, kind=Charge.Kind.TOOL), Sum("amount")),
        "spent_on_subagents": (charges.exclude(agent=MAIN), Sum("amount")),
        "estimated": (charges.filter(estimated=True, correction=None), Sum("amount")),
        "cache_saving": (charges, Sum("cache_saving")),
        "held": (open_holds, Sum("amount")),
        "open_holds": (open_holds, Count("pk")),
    }
    latest_limits = LimitChange.objects.filter(run=OuterRef("pk")).order_by("-pk")
    most_allowed = _per_run(LimitChange.objects.order_by(), Max("budget"))
    # Costs above their holds, and corrections, are outside what the budget rule can promise.
    kept_to_caps = runs.exclude(
        Exists(charges.filter(Q(over_hold=True) | Q(corrects__isnull=False), run=OuterRef("pk")))
    )
    return {
        **{
            f"`{field}` differs from its rows": runs.exclude(**{field: _per_run(rows, value)})
            for field, (rows, value) in sums.items()
        },
        "`steps` differs from its rows": runs.filter(deleted=False).exclude(
            steps=_per_run(Step.objects.filter(agent__name=MAIN).exclude(ending=""), Count("pk"))
        ),
        "a hold is open though it is not running": runs.exclude(status=Status.RUNNING).filter(
            open_holds__gt=0
        ),
        "its limits are not the last ones recorded": runs.exclude(
            budget=Coalesce(Subquery(latest_limits.values("budget")[:1]), 0),
            max_steps=Coalesce(Subquery(latest_limits.values("max_steps")[:1]), 0),
        ),
        "it passed its budget by more than one operation": kept_to_caps.filter(
            spent__gte=most_allowed + _per_run(charges, Max("amount"))
        ),
        "it is strict, and passed its budget": kept_to_caps.filter(strict=True, spent__gt=most_allowed),
    }


def _hold_checks() -> dict[str, QuerySet[Any]]:
    holds, settled = Hold.objects.all(), Q(outcome=Hold.Outcome.SETTLED)
    limits = LimitChange.objects.filter(run=OuterRef("run"))
    return {
        "it is settled, and has no charge": holds.filter(settled, charge=None),
        "it has a charge, and is not settled": holds.filter(~settled, charge__isnull=False),
        "it began past the budget": holds.filter(committed__gte=F("budget")),
        "it did not fit its strict run": holds.filter(
            run__strict=True, committed__gt=F("budget") - F("amount")
        ),
        "it began under a budget that nobody set": holds.exclude(
            Exists(limits.filter(budget=OuterRef("budget")))
        ),
        "it began past the step limit": holds.exclude(
            Exists(limits.filter(max_steps__gte=OuterRef("step_number")))
        ),
    }


def _charge_checks() -> dict[str, QuerySet[Any]]:
    unflagged = Charge.objects.filter(over_hold=False, corrects=None)
    return {
        "it is above its hold, and not flagged": unflagged.filter(
            Q(hold=None) | Q(hold__unbounded=False, amount__gt=F("hold__amount"))
        ),
        "it belongs to another run's hold": Charge.objects.filter(hold__isnull=False).exclude(
            run=F("hold__run")
        ),
    }
