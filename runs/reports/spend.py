"""What was spent in a period, read from the running totals. Amounts are micro-credits.

Every breakdown, and the days, add up to the same total, even while runs are being charged.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

from django.db.models import Count, F, Q, QuerySet, Sum
from django.db.models.functions import Coalesce, Substr

from runs.connections import one_moment
from runs.models import Charge, ModelConfig, Run, Total, User
from runs.models.services import DEMO
from runs.models.totals import BLOCK_DAYS, DAY_SECONDS, QUARTER_SECONDS, QUARTERS
from runs.reports.selection import MARKS, Selection
from runs.totals import FIGURES, FROM_CHARGES

DEAREST = 10
CANDIDATES = 40
TITLE_CHARACTERS = 120
_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class Share:
    name: str
    amount: int
    calls: int
    estimated: int


class Title(NamedTuple):
    """What a report calls a run."""

    id: int
    user: str
    label: str
    task: str  # Its start. Blank unless the viewer may open the run.


@dataclass(frozen=True)
class DearRun:
    title: Title
    amount: int  # In the period.
    estimated: bool


@dataclass(frozen=True)
class Spend:
    total: int
    calls: int
    estimated: int
    cache_saving: int
    overshoot: int  # Of the runs that ended in the period, and stand over their budgets.
    runs_over: int
    days: dict[date, int]  # In order. A day with nothing spent is left out.
    labels: list[Share]  # The dearest first, as are the rest.
    models: list[Share]
    tools: list[Share]
    users: list[Share]
    dearest: list[DearRun]


class _Cell(NamedTuple):
    owner_id: int
    label: str
    kind: str
    name: str
    amount: int
    calls: int
    estimated: int
    cache_saving: int


def spend(selection: Selection) -> Spend:
    """For a selection by period, label and user."""
    with one_moment():
        cells = list(_cells(selection))
        days = _days(selection)
        over = runs_over_budget(selection).aggregate(
            amount=Sum(F("spent") - F("budget"), default=0), runs=Count("*")
        )
        dearest = _dearest(selection) if days else []
    usernames = dict(User.objects.filter(pk__in={c.owner_id for c in cells}).values_list("pk", "username"))
    return Spend(
        total=sum(cell.amount for cell in cells),
        calls=sum(cell.calls for cell in cells),
        estimated=sum(cell.estimated for cell in cells),
        cache_saving=sum(cell.cache_saving for cell in cells),
        overshoot=over["amount"],
        runs_over=over["runs"],
        days=days,
        labels=_shares(cells, lambda cell: cell.label),
        models=_shares((cell for cell in cells if cell.kind == "model"), lambda cell: cell.name),
        tools=_shares((cell for cell in cells if cell.kind == "tool"), lambda cell: cell.name),
        users=_shares(cells, lambda cell: usernames[cell.owner_id]),
        dearest=dearest,
    )


def figures(selection: Selection) -> dict[str, int]:
    """The FIGURES of any selection, by name."""
    if selection.run_id is not None or selection.mark == "estimated":
        return dict(zip(FIGURES, selection.charges().aggregate(**FROM_CHARGES).values(), strict=True))
    with one_moment():
        cells = list(_cells(selection))
    return {name: sum(getattr(cell, name) for cell in cells) for name in FIGURES}


def runs_over_budget(selection: Selection) -> QuerySet[Run]:
    over = _runs(selection).filter(selection.period.covers("ended_at"), spent__gt=F("budget"))
    return over.exclude(model__in=ModelConfig.objects.filter(provider=DEMO))


def _runs(selection: Selection) -> QuerySet[Run]:
    """Owner and label are compared as expressions, or SQLite would read all such runs by their index."""
    hidden = {f"its_{field}": Coalesce(field, field) for field in selection.of_runs}
    return Run.objects.alias(**hidden).filter(**dict(zip(hidden, selection.of_runs.values(), strict=True)))


def moment(day: int) -> datetime:
    """The start of a day that the totals name."""
    return datetime.fromtimestamp(day * DAY_SECONDS, UTC)


def _nearest_day(when: datetime) -> tuple[int, int]:
    """The UTC day whose start is nearest, and how many quarters of an hour after it `when` is."""
    day, quarters = divmod(int(when.timestamp()) // QUARTER_SECONDS + QUARTERS // 2, QUARTERS)
    return day, quarters - QUARTERS // 2


def _cells(selection: Selection) -> Iterator[_Cell]:
    """Totals for the nearest whole UTC days, then the hours to add or take off at each end, from charges."""
    start, end = selection.period.start, selection.period.end
    (first, _), (after, _) = _nearest_day(start), _nearest_day(end)
    blocks_start = min(first + -first % BLOCK_DAYS, after)
    blocks_end = max(after - after % BLOCK_DAYS, blocks_start)
    stretches = (
        Q(grain=Total.Grain.DAY_IN_DETAIL, day__gte=first, day__lt=blocks_start)
        | Q(grain=Total.Grain.BLOCK_IN_DETAIL, day__gte=blocks_start, day__lt=blocks_end)
        | Q(grain=Total.Grain.DAY_IN_DETAIL, day__gte=blocks_end, day__lt=after)
    )
    totals = Total.objects.filter(stretches, **selection.of_runs, **selection.of_operations)
    yield from map(
        _Cell._make, totals.values_list(*_Cell._fields[:4]).annotate(*(Sum(name) for name in FIGURES))
    )

    for since, until in ((start, moment(first)), (moment(after), end)):
        if since != until:
            sign = 1 if since < until else -1
            hours = selection.charges(Q(created_at__gte=min(since, until), created_at__lt=max(since, until)))
            groups = hours.values_list("run__owner_id", "run__label", "kind", "name")
            for group in groups.annotate(**FROM_CHARGES):
                yield _Cell._make((*group[:4], *(sign * figure for figure in group[4:])))


def _shares(cells: Iterable[_Cell], name_of: Callable[[_Cell], str]) -> list[Share]:
    amounts, calls, estimated = (defaultdict[str, int](int) for _ in range(3))
    for cell in cells:
        name = name_of(cell)
        amounts[name] += cell.amount
        calls[name] += cell.calls
        estimated[name] += cell.estimated
    shares = (Share(name, amounts[name], count, estimated[name]) for name, count in calls.items() if count)
    return sorted(shares, key=lambda share: (-share.amount, share.name))


def _days(selection: Selection) -> dict[date, int]:
    """Each is a UTC day's total, with the quarters between the two midnights moved to their own side."""
    period = selection.period
    near = _nearest_day(period.start)[0] - 1, _nearest_day(period.end)[0]
    totals = Total.objects.filter(day__range=near, **selection.of_runs)
    by_time = totals.filter(
        grain__lte=QUARTERS
    )  # Said in the words of its index, or SQLite would not use it.
    if selection.label is None:
        utc_days = by_time.filter(grain=Total.Grain.DAY)
    else:
        utc_days = totals.filter(grain=Total.Grain.DAY_IN_DETAIL)
    whole: dict[int, int] = dict(utc_days.values_list("day").annotate(Sum("amount")))
    if not whole:
        return {}
    first = max(_EPOCH + timedelta(min(whole) - 1), period.first or date.min)
    last = min(_EPOCH + timedelta(max(whole) + 1), period.last or date.max)
    dates = [first + timedelta(n) for n in range((last - first).days + 2)]
    midnights = [_nearest_day(period.midnight(day)) for day in dates]

    between = _between_midnights(by_time, {offset for _, offset in midnights if offset})
    amounts = (
        sum(whole.get(day, 0) for day in range(start[0], end[0])) - between[start] + between[end]
        for start, end in pairwise(midnights)
    )
    return {day: amount for day, amount in zip(dates, amounts, strict=False) if amount}


def _between_midnights(totals: QuerySet[Total], offsets: set[int]) -> defaultdict[tuple[int, int], int]:
    """By day and offset, the spend from UTC's midnight to the local one: negative if that comes first."""
    quarters = {
        offset: range(offset) if offset > 0 else range(QUARTERS + offset, QUARTERS) for offset in offsets
    }
    sums = [Sum("amount", filter=Q(grain__range=(q[0], q[-1])), default=0) for q in quarters.values()]
    days = totals.filter(grain__in=set().union(*quarters.values())).values_list("day")
    between = defaultdict[tuple[int, int], int](int)
    for day, *amounts in days.annotate(**{f"sum{n}": each for n, each in enumerate(sums)}):
        for offset, amount in zip(quarters, amounts, strict=True):
            between[day + (offset < 0), offset] = amount if offset > 0 else -amount
    return between


def _dearest(selection: Selection) -> list[DearRun]:
    """A run cost no more in the period than in all, so only the runs that spent the most are added up."""
    period = selection.period
    runs = _runs(selection).filter(created_at__lt=period.end)
    ended = runs.filter(ended_at__gte=period.start, spent__gt=0).order_by("-spent", "-created_at")
    candidates = list(runs.filter(lease_until__isnull=False).values_list("pk", flat=True))  # Still at work.

    best: list[tuple[int, int]] = []
    seen = 0
    while True:
        batch = list(ended.values_list("pk", "spent")[seen : 2 * seen + CANDIDATES])
        charges = Charge.objects.filter(run__in=[*candidates, *(pk for pk, _ in batch)], simulated=False)
        sums = charges.values_list("run_id").annotate(it=Sum("amount", filter=period.covers("created_at")))
        best = sorted([*best, *((amount, pk) for pk, amount in sums if amount)], reverse=True)[:DEAREST]
        if len(batch) < seen + CANDIDATES or (len(best) == DEAREST and best[-1][0] >= batch[-1][1]):
            break
        seen, candidates = seen + len(batch), []

    named = titles(selection.viewer, [pk for _, pk in best])
    estimates = selection.charges().filter(MARKS["estimated"], run__in=list(named))
    unsure = set(estimates.values_list("run_id", flat=True))
    return [DearRun(named[pk], amount, pk in unsure) for amount, pk in best]


def titles(viewer: User, run_ids: Iterable[int]) -> dict[int, Title]:
    runs: Any = Run.objects.filter(pk__in=run_ids).values_list(
        "pk", "owner_id", "owner__username", "label", Substr("task", 1, TITLE_CHARACTERS)
    )
    return {
        pk: Title(pk, user, label, " ".join(task.split()) if owner_id == viewer.pk else "")
        for pk, owner_id, user, label, task in runs
    }
