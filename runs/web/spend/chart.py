"""Spend as bars. Positions are percentages, so the chart fits any width and its text keeps its size."""

from calendar import monthrange
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from django.utils import timezone
from django.utils.dateformat import format as format_date
from django.utils.formats import date_format
from django.utils.translation import pgettext

from runs.reports.selection import Period

MOST_DAYS = 100  # A longer period has a bar for each month.
LONGEST_DAYS = 3660  # A longer one is drawn only from its first charge to its last.
MOST_CAPTIONS = 5
WIDEST_BAR = 6  # Percent.


@dataclass(frozen=True)
class Bar:
    name: str
    caption: str  # Under the axis. Most bars have none.
    query: dict[str, date]
    amount: int
    slot: tuple[str, str]  # x and width, as are the others.
    body: tuple[str, str]
    middle: str
    top: str
    height: str


@dataclass(frozen=True)
class Chart:
    monthly: bool
    bars: list[Bar]
    lines: list[tuple[int, str]]  # Amount and y.


def percent(part: float, whole: float = 100) -> str:
    return f"{100 * part / whole:.2f}%"


def chart(days: Mapping[date, int], period: Period) -> Chart:
    """`days` has at least one."""
    first, last = period.first or min(days), period.last or max(timezone.localdate(), *days)
    if (last - first).days > LONGEST_DAYS:
        first, last = min(days), max(days)
    monthly = (last - first).days >= MOST_DAYS
    amounts: dict[date, int] = {}
    for day in (first + timedelta(n) for n in range((last - first).days + 1)):
        start = max(first, day.replace(day=1)) if monthly else day
        amounts[start] = amounts.get(start, 0) + days.get(day, 0)

    step = _round_step(max(amounts.values()))
    ceiling = -(-max(amounts.values()) // step) * step
    slot = 100 / len(amounts)
    width = min(slot * 0.72, WIDEST_BAR)
    every = -(-len(amounts) // MOST_CAPTIONS)
    # Translators: short dates under a chart, in the codes of Django's `date` filter.
    short = pgettext("date format", "M Y") if monthly else pgettext("date format", "M j")

    def bar(place: int, start: date, amount: int) -> Bar:
        end = min(last, start.replace(day=monthrange(start.year, start.month)[1])) if monthly else start
        height = max(1, 100 * amount / ceiling)
        return Bar(
            name=date_format(start, "YEAR_MONTH_FORMAT" if monthly else "DATE_FORMAT"),
            caption=format_date(start, short) if place % every == every // 2 else "",
            query={"from": start, "to": end},
            amount=amount,
            slot=(percent(place * slot), percent(slot)),
            body=(percent((place + 0.5) * slot - width / 2), percent(width)),
            middle=percent((place + 0.5) * slot),
            top=percent(100 - height),
            height=percent(height),
        )

    return Chart(
        monthly,
        [bar(place, *each) for place, each in enumerate(amounts.items())],
        [(amount, percent(ceiling - amount, ceiling)) for amount in range(0, ceiling + 1, step)],
    )


def _round_step(most: int) -> int:
    """The least of 1, 2, 5, 10, 20 and so on that reaches `most` in four steps."""
    unit = int(10 ** max(0, len(str(most)) - 2))
    return next(times * unit for times in (1, 2, 5, 10, 20, 50) if 4 * times * unit >= most)
