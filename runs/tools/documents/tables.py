"""One spelling for every table: commas between cells, and numbers as programs read them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence


def _amount(group: str, decimal: str) -> re.Pattern[str]:
    return re.compile(
        r"(?P<before>[-+−(]?(?:[A-Z]{0,2}[$€£]\s?)?[-+−]?)"
        rf"(?P<whole>[1-9]\d{{0,2}}(?:[{group}\s'’]\d{{3}})+|0|[1-9]\d*)(?:[{decimal}](?P<fraction>\d+))?"
        r"(?P<after>(?:[eE][-+]?\d+)?\s?[%€$£]?[-)]?)"
    )


DECIMAL_POINT = _amount(group=",", decimal=".")
DECIMAL_COMMA = _amount(group=".", decimal=",")


def plain_number(amount: re.Match[str]) -> str:
    whole, fraction = "".join(filter(str.isdigit, amount["whole"])), amount["fraction"]
    return f"{amount['before'].replace('−', '-')}{whole}{'.' + fraction if fraction else ''}{amount['after']}"


def plain_spellings(typed: str) -> list[str]:
    """How a table could spell this number. Nothing, if it is no number."""
    return [plain_number(m) for style in (DECIMAL_POINT, DECIMAL_COMMA) if (m := style.fullmatch(typed))]


def as_csv(rows: Iterable[Sequence[str]]) -> str:
    """Rows that hold nothing are left out."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(filter(any, rows))
    return text.getvalue()
