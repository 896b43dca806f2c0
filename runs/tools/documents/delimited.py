"""CSV as any spreadsheet saves it. A number is respelled only where its column leaves no doubt."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from runs.notices import Notice
from runs.tools.documents import limits
from runs.tools.documents.plain import decode
from runs.tools.documents.reading import Reading
from runs.tools.documents.tables import DECIMAL_COMMA, DECIMAL_POINT, as_csv, plain_number

_DIGITS_AND_MARKS = re.compile(r"[0-9][0-9.,]*")

csv.field_size_limit(limits.MAX_CHARACTERS)


def read(source: Path, name: str) -> Reading:
    text = decode(source, name)
    if declared := re.match(r'"?sep=(.)"?[,;\t]*[\r\n]', text):
        delimiter, text = declared[1], text[declared.end() :]
    else:
        delimiter = max("\t;,|", key=lambda candidate: _fit(text[:65_536], candidate))
    try:
        rows = [list(map(str.strip, row)) for row in _rows(text, delimiter, strict=True)]
    except csv.Error:  # With a stray quote, any split into cells would be a guess.
        return Reading(text)
    filled = [column for column in range(max(map(len, rows), default=0)) if _has_content(rows, column)]
    doubts = [doubt for column in filled if (doubt := _respell(rows, column, delimiter))]
    if filled:
        for row in rows:
            del row[filled[-1] + 1 :], row[: filled[0]]
    warning = Notice(
        "In %(name)s, numbers such as %(value)s can be read in two ways, so they were left as written."
        " Say in the task which mark is the decimal one.",
        name=name,
        value=next(iter(doubts), ""),
    )
    return Reading(as_csv(rows), warning=warning if doubts else None)


def _rows(text: str, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(
        io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=strict
    )


def _fit(sample: str, delimiter: str) -> int:
    """How many rows agree on a width. Title rows, which defeat csv.Sniffer, are simply outvoted."""
    rows = [row for row in islice(_rows(sample, delimiter), 200) if len(row) > 1]
    if delimiter == ",":
        # A lone column of decimal commas under a heading is not two columns.
        heading, *lines = sample.strip().splitlines()[:20] or [""]
        if "," not in heading and all(map(DECIMAL_COMMA.fullmatch, filter(None, lines))):
            return 0
    return max(Counter(map(len, rows)).values(), default=0)


def _has_content(rows: list[list[str]], column: int) -> bool:
    return any(column < len(row) and row[column] for row in rows)


def _respell(rows: list[list[str]], column: int, delimiter: str) -> str | None:
    """Rewrite a column's numbers in place, or return one that has two readings."""
    cells = {row[column] for row in rows if column < len(row)}
    marked = {cell for cell in cells if "," in cell or "." in cell}
    by_point = set(filter(DECIMAL_POINT.fullmatch, marked))
    by_comma = set(filter(DECIMAL_COMMA.fullmatch, marked))
    if any(_DIGITS_AND_MARKS.fullmatch(cell) for cell in marked - by_point - by_comma):
        return None  # Addresses, versions or codes, some of which only look like amounts.
    if by_point > by_comma:
        style, numbers = DECIMAL_POINT, by_point
    elif by_comma > by_point:
        style, numbers = DECIMAL_COMMA, by_comma
    else:
        # In a file with commas between its cells, 1.234 is what it seems.
        return min((cell for cell in by_point & by_comma if delimiter != "," or "," in cell), default=None)
    plain = {cell: plain_number(amount) for cell in numbers if (amount := style.fullmatch(cell))}
    for row in rows:
        if column < len(row):
            row[column] = plain.get(row[column], row[column])
    return None
