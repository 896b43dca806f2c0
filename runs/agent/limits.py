"""The rule for starting an operation. The ledger applies it inside the transaction that takes the hold."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import Literal

from runs.notices import Notice
from runs.providers.pricing import Prices

Reason = Literal["budget", "steps", "user", "loop", "failed", "parked", "lost"]


class Halt(Exception):
    """Why an agent cannot go on for now. All that it did is in the journal."""

    def __init__(self, reason: Reason, error: Notice | None = None, shortfall: int = 0) -> None:
        super().__init__(reason)
        self.reason = reason
        self.error = error
        self.shortfall = shortfall  # The hold that did not fit a strict run.


@dataclass(frozen=True)
class Balance:
    budget: int
    max_steps: int
    strict: bool = False
    spent: int = 0
    held: int = 0
    open_holds: int = 0
    unbounded_hold: bool = False


@dataclass(frozen=True)
class ModelNeed:
    prices: Prices
    input_bound: int
    output_cap: int
    useful_reply: int

    def hold(self, output_cap: int) -> int:
        return self.prices.ceiling(self.input_bound, output_cap)

    @property
    def most(self) -> int:
        return self.hold(self.output_cap)

    @property
    def least(self) -> int:
        return self.hold(min(self.useful_reply, self.output_cap))


@dataclass(frozen=True)
class ToolNeed:
    most: int | None  # None: it may cost anything.


@dataclass(frozen=True)
class Grant:
    amount: int
    output_cap: int = 0
    unbounded: bool = False


def admit(balance: Balance, need: ModelNeed | ToolNeed) -> Grant | None:
    """The hold to take, or None to wait for other holds to end. Raises Halt if waiting cannot help."""
    left = balance.budget - balance.spent
    if left <= 0:
        raise Halt("budget")
    most = need.most
    if balance.unbounded_hold or (most is None and balance.open_holds):
        return None
    if most is None:
        if balance.strict:
            notice = Notice("A tool has no ceiling on its cost, so this run could go over its budget.")
            raise Halt("failed", notice)
        return Grant(0, unbounded=True)

    free = left - balance.held
    if free > 0 and (most <= free or not balance.strict):
        return Grant(most, need.output_cap if isinstance(need, ModelNeed) else 0)
    if balance.open_holds:
        return None
    if isinstance(need, ToolNeed):
        raise Halt("budget", shortfall=most)
    if need.least > left:
        raise Halt("budget", shortfall=need.least)
    cap = bisect_right(range(need.output_cap), left, key=need.hold) - 1
    return Grant(need.hold(cap), cap)
