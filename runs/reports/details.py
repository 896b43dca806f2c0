"""A closer look at one run: a step in full, what was really read, and what took it past its budget."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from decimal import Decimal

from django.db.models import QuerySet

from runs.models import Call, Charge, Run
from runs.providers.pricing import Rates, Usage


@dataclass(frozen=True)
class Cost:
    """A charge, with the corrections made to it."""

    charge: Charge
    corrections: tuple[Charge, ...]

    @property
    def amount(self) -> int:
        return self.charge.amount + sum(correction.amount for correction in self.corrections)

    @property
    def estimated(self) -> bool:
        return self.charge.estimated and not self.corrections

    @property
    def ceiling(self) -> int | None:
        return self.charge.hold.ceiling if self.charge.hold else None

    def tokens(self) -> list[tuple[str, int, Decimal]]:
        rows = (self.charge, *self.corrections)
        rates = next((Rates.load(row.rates) for row in reversed(rows) if row.rates), None)
        return billed_tokens(Usage(*map(sum, zip(*(astuple(row.usage) for row in rows), strict=True))), rates)


@dataclass(frozen=True)
class Source:
    kind: str
    location: str
    details: list[str]
    step_id: int  # Where it was first read.


def billed_tokens(usage: Usage, rates: Rates | None) -> list[tuple[str, int, Decimal]]:
    """Each kind of token billed, with none counted twice: its name in Rates, its count and its rate."""
    cached = {kind: getattr(usage, kind) for kind in ("cache_read", "cache_write", "cache_write_1h")}
    counts = {"input": usage.input - sum(cached.values()), **cached, "output": usage.output}
    return [(kind, count, getattr(rates, kind)) for kind, count in counts.items() if rates and count > 0]


def costs(rows: QuerySet[Charge]) -> Iterator[Cost]:
    """Oldest first. `rows` must hold the corrections too."""
    charges = list(rows.select_related("hold", "corrected_by").order_by("pk"))
    following = {charge.corrects_id: charge for charge in charges}
    for charge in charges:
        if charge.corrects_id is None:
            chain = [charge]
            while chain[-1].pk in following:
                chain.append(following[chain[-1].pk])
            yield Cost(charge, tuple(chain[1:]))


def step_costs(run_id: int, step_id: int) -> dict[int | None, list[Cost]]:
    """By the id of the tool call. The model's tries are under None."""
    by_call = defaultdict(list)
    for cost in costs(Charge.objects.filter(run_id=run_id, step_id=step_id)):
        by_call[cost.charge.call_id].append(cost)
    return by_call


def sources(run: Run) -> list[Source]:
    found: dict[tuple[str, str], Source] = {}
    calls = Call.objects.filter(step__run=run, sources__isnull=False)
    for step_id, read in calls.values_list("step_id", "sources"):
        for kind, location, detail in read or ():
            source = found.setdefault((kind, location), Source(kind, location, [], step_id))
            if detail and detail not in source.details:
                source.details.append(detail)
    return list(found.values())


def crossing_charge(run: Run) -> Charge | None:
    """The charge that took the run past its budget."""
    over = run.overshoot
    for charge in run.charges.order_by("-pk")[:200] if over else ():
        over -= charge.amount
        if over <= 0:
            return charge
    return None
