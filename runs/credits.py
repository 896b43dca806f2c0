"""Amounts. Money is an integer of micro-credits everywhere, and one credit is US$ 0.01."""

import math
import re
from decimal import Decimal
from fractions import Fraction

from runs.notices import Notice, Problem

MICRO = 1_000_000
CREDITS_PER_USD = 100
MAX_CREDITS = 1_000_000_000

_PLAIN = re.compile(r"(?P<whole>[0-9]*)(?:(?P<mark>[.,])(?P<fraction>[0-9]*))?")
_GROUPED = re.compile(
    r"(?P<whole>[1-9][0-9]{0,2}(?P<group>[., '])[0-9]{3}(?:(?P=group)[0-9]{3})*)"
    r"(?:(?!(?P=group))[.,](?P<fraction>[0-9]*))?"
)


def from_credits(credits: Decimal | int) -> int:
    """Micro-credits, rounded up."""
    return math.ceil(Fraction(credits) * MICRO)


def from_usd(usd: Decimal) -> int:
    """Micro-credits, rounded up."""
    return math.ceil(Fraction(usd) * CREDITS_PER_USD * MICRO)


def to_credits(micro: int) -> Decimal:
    """The exact amount, with no exponent and no trailing zeros."""
    return Decimal(micro) / MICRO


def to_usd(micro: int) -> Decimal:
    return to_credits(micro) / CREDITS_PER_USD


def to_text(micro: int) -> str:
    """The exact amount as programs read it: `62.4`."""
    return f"{to_credits(micro):f}"


def parse_typed(text: str, decimal_mark: str = ".") -> Decimal:
    """Read a number as a person types it, in either convention, and never guess.

    `decimal_mark` is that of the person's language. It matters only for one mark before three digits.
    """
    text = " ".join(text.split())
    plain, grouped = _PLAIN.fullmatch(text), _GROUPED.fullmatch(text)
    if plain and grouped and plain["mark"] == decimal_mark:
        fraction = plain["fraction"].rstrip("0")
        raise Problem(
            Notice(
                "Did you mean %(large)s or %(small)s? Type it one of those ways.",
                large=plain["whole"] + plain["fraction"],
                small=plain["whole"]
                + (decimal_mark + fraction if fraction else "")
                + ("0" if len(fraction) == 3 else ""),
            )
        )
    match = grouped or plain
    if not match or not (match["whole"] or match["fraction"]):
        raise Problem(Notice("Enter a number such as 50 or %(example)s.", example=f"12{decimal_mark}50"))
    whole = re.sub(r"\D", "", match["whole"])
    return Decimal(f"{whole or 0}.{match['fraction'] or 0}")


def exact_micro(credits: Decimal) -> int:
    """An amount that a person chose, refused if the ledger cannot hold it unchanged."""
    if not credits.is_finite() or credits < 0:
        raise Problem(Notice("Enter an amount above zero."))
    if credits > MAX_CREDITS:
        raise Problem(Notice("Enter at most %(most)s credits.", most=Decimal(MAX_CREDITS)))
    rounded = round(credits, 6)
    if rounded != credits:
        raise Problem(Notice("Use at most six decimal places."))
    return from_credits(rounded)
