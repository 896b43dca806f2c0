"""Turns a cost that an outside service reported into micro-credits, or into an error that shows it."""

import math
from contextlib import suppress
from dataclasses import replace
from decimal import ROUND_UP, Decimal, InvalidOperation
from fractions import Fraction

from runs.credits import MAX_CREDITS, MICRO
from runs.notices import Notice
from runs.text import storable
from runs.tools.contract import ToolResult

_FINEST = Decimal("1e-15")  # As a Fraction, 1e-999999999 would take minutes to build.


def with_reported_cost(result: ToolResult, amount: object, unit: int) -> ToolResult:
    """`unit` is the micro-credits in one of whatever the service counts."""
    with suppress(InvalidOperation):
        number = Decimal(str(amount))
        if 0 <= number <= MAX_CREDITS:
            cost = math.ceil(Fraction(number.quantize(_FINEST, ROUND_UP)) * unit)
            if cost <= MAX_CREDITS * MICRO:
                return replace(result, cost=cost)
    error = Notice(
        "The tool reported a cost that is not a usable amount: %(cost)s", cost=storable(str(amount)[:80])
    )
    return replace(result, cost_error=error)
