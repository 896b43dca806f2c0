"""One run's bill, fit to hand to a client. Its lines add up to its total. Amounts are micro-credits."""

from dataclasses import dataclass, fields
from datetime import datetime

from django.db.models import Count, Q, Sum

from runs.models import Run
from runs.providers.pricing import Rates, Usage
from runs.reports.details import Cost, costs

_TOKENS = [f"{count.name}_tokens" for count in fields(Usage)]


@dataclass(frozen=True)
class Line:
    """The calls to one model at one set of rates, or to one tool, with their corrections."""

    kind: str  # "model" or "tool".
    name: str
    calls: int  # Zero on a line of corrections alone, such as an admin's, which have no rates.
    usage: Usage
    rates: Rates | None  # US dollars per million tokens.
    amount: int
    estimated: int  # The part of `amount` that is still an estimate.
    simulated: bool  # The demo model's: not money.


@dataclass(frozen=True)
class Limits:
    """The limits as someone set them, and where the run then stood."""

    by: str
    at: datetime
    budget: int
    max_steps: int
    spent: int
    steps: int


@dataclass(frozen=True)
class Statement:
    lines: tuple[Line, ...]  # Models, then tools; the dearest first.
    estimates: tuple[Cost, ...]
    limits: tuple[Limits, ...]  # The first is the launch.

    @property
    def total(self) -> int:
        return sum(line.amount for line in self.lines)

    @property
    def estimated(self) -> int:
        return sum(line.estimated for line in self.lines)

    @property
    def simulated(self) -> int:
        """The part of the total that is not money."""
        return sum(line.amount for line in self.lines if line.simulated)


def statement(run: Run) -> Statement:
    return Statement(_lines(run), _estimates(run), _limits(run))


def _lines(run: Run) -> tuple[Line, ...]:
    groups = run.charges.values("kind", "name", "rates", "simulated").annotate(
        *(Sum(count) for count in _TOKENS),
        calls=Count("pk", filter=Q(corrects=None)),
        total=Sum("amount"),
        unmeasured=Sum("amount", filter=Q(estimated=True, correction=None), default=0),
    )
    return tuple(
        Line(
            kind=group["kind"],
            name=group["name"],
            calls=group["calls"],
            usage=Usage(*(int(group[f"{count}__sum"]) for count in _TOKENS)),  # type: ignore[literal-required]
            rates=Rates.load(group["rates"]) if group["rates"] else None,
            amount=int(group["total"]),
            estimated=int(group["unmeasured"]),
            simulated=group["simulated"],
        )
        for group in groups.order_by("kind", "-total", "name")
    )


def _estimates(run: Run) -> tuple[Cost, ...]:
    return tuple(costs(run.charges.filter(Q(estimated=True) | Q(corrects__isnull=False))))


def _limits(run: Run) -> tuple[Limits, ...]:
    columns = "user__username", "created_at", "budget", "max_steps", "spent", "steps"
    return tuple(Limits(*change) for change in run.limit_changes.values_list(*columns))
