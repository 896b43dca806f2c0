"""Notices and amounts in the reader's language. Rounding never turns a cost into zero or hides a limit."""

from decimal import ROUND_HALF_UP, ROUND_UP, Decimal
from functools import cache
from typing import Any

from django.utils.formats import get_format
from django.utils.translation import get_language, gettext

from runs.credits import to_credits, to_usd
from runs.notices import Notice


def say(notice: Notice | dict[str, Any]) -> str:
    """A notice, or a stored one, as plain text."""
    if isinstance(notice, dict):
        notice = Notice.load(notice)
    values = {name: it if isinstance(it, str) else number(it) for name, it in notice.values.items()}
    return gettext(notice.template) % values


def number(value: Decimal | int, least_places: int = 0) -> str:
    """Every digit that counts, with the language's marks."""
    places = len(f"{value:f}".partition(".")[2].rstrip("0")) if isinstance(value, Decimal) else 0
    return f"{Decimal(value):,.{max(least_places, places)}f}".translate(_marks(get_language()))


def credits(micro: int, limit: int | None = None) -> str:
    """Rounded for reading, unless that would put it on `limit` or on its other side."""
    exact = to_credits(micro)
    shown = _rounded(exact)
    if limit is not None and shown.compare(to_credits(limit)) != exact.compare(to_credits(limit)):
        shown = exact
    return number(shown, 2)


def at_most(micro: int) -> str:
    """A ceiling, which rounding must not lower."""
    return number(_rounded(to_credits(micro), ROUND_UP), 2)


def usd(micro: int) -> str:
    return f"US$\N{NO-BREAK SPACE}{number(_rounded(to_usd(micro)), 2)}"


@cache
def _marks(language: str) -> dict[int, str]:
    marks = {".": "DECIMAL_SEPARATOR", ",": "THOUSAND_SEPARATOR"}
    return {ord(mark): str(get_format(name, language)) for mark, name in marks.items()}


def _rounded(value: Decimal, rounding: str = ROUND_HALF_UP) -> Decimal:
    """To two places, or to two significant digits if that is finer."""
    return value.quantize(Decimal(1).scaleb(min(-2, value.adjusted() - 1)), rounding)
