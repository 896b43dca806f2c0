"""CSV as any spreadsheet saves it. A file that leaves doubt about its cells or numbers stays as written."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from pathlib import Path

from runs.notices import Notice
from runs.tools.documents import limits
from runs.tools.documents.plain import decode
from runs.tools.documents.reading import Reading
from runs.tools.documents.tables import DECIMAL_COMMA, DECIMAL_POINT, as_csv, plain_number

_MARKED = re.compile("[.,−\xa0\u202f]")
_DIGITS_AND_MARKS = re.compile(r"[0-9][0-9.,]*")
_ALREADY_PLAIN = re.compile(r"-?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})")

csv.field_size_limit(limits.MAX_CHARACTERS)


@dataclass
class _Column:
    filled: bool = False
    has_codes: bool = False  # Addresses, versions or dates, some of which may only look like amounts.
    needs_respelling: bool = False
    styles: set[re.Pattern[str]] = field(default_factory=set)  # Each is the only reading of some cell.
    doubtful: str = ""  # A number with two readings.

    def observe(self, cells: set[str]) -> None:
        self.filled = self.filled or any(cells)
        marked = set(filter(_MARKED.search, cells))
        if plain := set(filter(_ALREADY_PLAIN.fullmatch, marked)):
            self.styles.add(DECIMAL_POINT)
        for cell in sorted(marked - plain):
            point, comma = DECIMAL_POINT.fullmatch(cell), DECIMAL_COMMA.fullmatch(cell)
            if not (point or comma):
                self.has_codes = self.has_codes or bool(_DIGITS_AND_MARKS.fullmatch(cell))
                continue
            self.needs_respelling = True
            if not (point and comma):
                self.styles.add(DECIMAL_POINT if point else DECIMAL_COMMA)
            elif point["fraction"] != comma["fraction"]:
                self.doubtful = self.doubtful or cell


def read(source: Path, name: str) -> Reading:
    text = decode(source, name)
    if declared := re.match(r'"?sep=(.)"?[,;\t]*[\r\n]', text):
        delimiter, text = declared[1], text[declared.end() :]
    else:
        delimiter = max("\t;,|", key=lambda candidate: _fit(text[:65_536], candidate))
    try:
        columns = _survey(_rows(text, delimiter, strict=True))
    except csv.Error:  # With a stray quote, any split into cells would be a guess.
        return Reading(text)
    amounts = {index: column for index, column in columns.items() if not column.has_codes}
    in_file = {style for column in amounts.values() for style in column.styles}
    styles = {}
    for index, column in amounts.items():
        # The column decides, or else the rest of the file. Between commas, 1.234 is what it seems.
        usual = {DECIMAL_POINT} if delimiter == "," and "," not in column.doubtful else set()
        candidates = column.styles or in_file or usual
        if column.doubtful and len(candidates) != 1:
            return Reading(text, warning=_two_readings(name, column.doubtful))
        if column.needs_respelling:
            styles[index] = [*candidates] or [DECIMAL_POINT]
    filled = [index for index, column in columns.items() if column.filled] or [0]
    rows = (_respelled(row, styles)[filled[0] : filled[-1] + 1] for row in _rows(text, delimiter))
    return Reading(as_csv(rows))


def _rows(text: str, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline=None)
    for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict):
        yield list(map(str.strip, row))


def _fit(sample: str, delimiter: str) -> int:
    """How many rows agree on a width. Title rows, which defeat csv.Sniffer, are simply outvoted."""
    if delimiter == ",":
        # A lone column of decimal commas under a heading is not two columns.
        heading, *lines = sample.strip().splitlines()[:20] or [""]
        if "," not in heading and all(map(DECIMAL_COMMA.fullmatch, filter(None, lines))):
            return 0
    widths = Counter(len(row) for row in islice(_rows(sample, delimiter), 200) if len(row) > 1)
    return max(widths.values(), default=0)


def _survey(rows: Iterator[list[str]]) -> dict[int, _Column]:
    columns: dict[int, _Column] = defaultdict(_Column)
    while batch := list(islice(rows, 2000)):
        for index, cells in enumerate(zip_longest(*batch, fillvalue="")):
            columns[index].observe(set(cells))
    return columns


def _respelled(row: list[str], styles: dict[int, list[re.Pattern[str]]]) -> list[str]:
    for index, candidates in styles.items():
        if index >= len(row):
            break
        for style in candidates:
            if amount := style.fullmatch(row[index]):
                row[index] = plain_number(amount)
                break
    return row


def _two_readings(name: str, value: str) -> Notice:
    return Notice(
        "In %(name)s, numbers such as %(value)s can be read in two ways, so they were left as written."
        " Say in the task which mark is the decimal one.",
        name=name,
        value=value,
    )
