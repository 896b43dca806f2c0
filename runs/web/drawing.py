"""The geometry of the meter and of the chart of spend, in percent, as SVG wants it written."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from runs.models import LimitChange, Run

MOST_BARS = 100
LEAST_SLOTS = 8


@dataclass(frozen=True)
class Segment:
    kind: str
    x: str
    width: str


@dataclass(frozen=True)
class Gauge:
    segments: list[Segment]
    tick: str
    free: int


@dataclass(frozen=True)
class Level:
    """A budget, from the step at which it was set."""

    budget: int
    x: str
    y: str
    raised: bool
    labelled: bool
    late: bool  # Its label has to go to the left.


@dataclass(frozen=True)
class Chart:
    earlier: str  # Under each step: what had been spent before it.
    bars: str
    over: str  # The part of each bar that is past the budget of its time.
    limit: str
    levels: list[Level]
    ticks: list[tuple[int, str]]
    steps: int
    dearest: int  # A step's number.
    dearest_cost: int


def gauge(run: Run) -> Gauge:
    # Some track is left past the tick, so that the limit reads as a line that can be crossed.
    scale = max(run.budget * 1.03, run.spent)
    parts = {
        "model": run.spent_on_model,
        "tools": run.spent_on_tools,
        "subagents": run.spent_on_subagents,
        "held": run.held,
    }
    segments, start = [], 0
    for kind, amount in parts.items():
        segments.append(_segment(kind, start, amount, scale))
        start += amount
    segments.append(_segment("over", run.budget, run.overshoot, scale))
    return Gauge(segments, _percent(run.budget / scale), max(0, run.budget - run.spent - run.held))


def chart(costs: Sequence[int], changes: Sequence[LimitChange]) -> Chart | None:
    """Each step's cost stands on the total before it. In a long run, a bar is several steps."""
    if not any(costs) or not changes:
        return None
    totals = [0, *accumulate(costs)]
    budgets = {0: changes[0].budget}
    for change in changes[1:]:
        if change.budget != budgets[max(budgets)]:
            budgets[change.steps] = change.budget
    top, slots = max(*totals, *budgets.values()), max(len(costs), LEAST_SLOTS, max(budgets) + 1)
    span = math.ceil(len(costs) / MOST_BARS)

    def y(amount: int) -> float:
        return 100 - 100 * amount / top

    def box(first: int, last: int, low: int, high: int) -> str:
        left, width = 100 * first / slots, 100 * (last - first) / slots
        height = max(y(low) - y(high), 0.8)
        return f"M{left + width * 0.14:.2f} {y(low):.2f}v-{height:.2f}h{width * 0.72:.2f}v{height:.2f}z" * (
            high > low
        )

    earlier = bars = over = ""
    for first in range(0, len(costs), span):
        last = min(first + span, len(costs))
        budget = budgets[max(step for step in budgets if step < last)]
        earlier += box(first, last, 0, totals[first])
        bars += box(first, last, totals[first], totals[last])
        over += box(first, last, max(budget, totals[first]), totals[last])

    levels, limit, labelled_at = [], f"M0 {y(budgets[0]):.2f}", math.inf
    for step, budget in budgets.items():
        limit += f"H{100 * step / slots:.2f}V{y(budget):.2f}"
    for step, budget in reversed(budgets.items()):
        # Labels would run into each other where raises are close, so the later one wins.
        if labelled := abs(y(budget) - labelled_at) > 12:
            labelled_at = y(budget)
        levels.append(
            Level(
                budget,
                _percent(step / slots),
                _percent(y(budget) / 100),
                step > 0,
                labelled,
                step > slots * 0.7,
            )
        )
    every = next(step for step in (1, 2, 5, 10, 20, 50, 100, 200, 500, 2000) if slots / step <= 10)
    ticks = [(n, _percent((n - 0.5) / slots)) for n in range(every, len(costs) + 1, every)]
    dearest = max(costs)
    return Chart(
        earlier, bars, over, f"{limit}H100", levels, ticks, len(costs), costs.index(dearest) + 1, dearest
    )


def _segment(kind: str, start: int, amount: int, scale: float) -> Segment:
    # Whatever was spent shows, however small a share it is.
    width = min(max(amount / scale, 0.003), max(0, 1 - start / scale)) if amount > 0 else 0
    return Segment(kind, _percent(min(1, start / scale)), _percent(width))


def _percent(share: float) -> str:
    return f"{share:.2%}"
