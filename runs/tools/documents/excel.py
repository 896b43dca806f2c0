"""Every sheet of a workbook as CSV: ISO dates, percentages as such, and the saved value of each formula."""

import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from functools import cache
from io import BytesIO
from itertools import repeat
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook

from runs.notices import Notice
from runs.tools.documents import limits, reading
from runs.tools.documents.markers import sheet_marker
from runs.tools.documents.reading import Reading
from runs.tools.documents.tables import as_csv

_WIDEST_PADDING = 100  # One stray cell, far to the right, must not stretch every row.
_FORMULA_WITH_NO_VALUE = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


def read(source: Path, name: str) -> Reading:
    data = source.read_bytes()  # Given a path, openpyxl would judge the file by its extension.
    sheets = load_workbook(BytesIO(data), read_only=True, data_only=True, keep_links=False).worksheets
    formulas = load_workbook(BytesIO(data), read_only=True) if _may_lack_values(source) else None
    parts, characters, uncalculated = [], 0, False
    for sheet in sheets:
        rows: list[list[str]] = []
        formula_rows = _rows(formulas[sheet.title]) if formulas else repeat(())
        for cells, formula_cells in zip(_rows(sheet), formula_rows, strict=False):
            row = [_text(cell) for cell in cells]
            for column, cell in enumerate(formula_cells):
                if cell.data_type == "f" and not row[column] and cells[column].data_type == "n":
                    row[column], uncalculated = getattr(cell.value, "text", cell.value), True
            while row and not row[-1]:
                row.pop()
            if row:
                rows.append(row)
            characters += len(row) + sum(map(len, row))
            if characters > limits.MAX_CHARACTERS:
                raise reading.too_large_unpacked(name)
        hidden = "" if sheet.sheet_state == "visible" else " (hidden)"
        parts.append(f"{sheet_marker(sheet.title + hidden)}\n{as_csv(_squared(rows))}")
    if not characters:
        raise reading.empty(name)
    warning = Notice(
        "%(name)s has formulas with no saved value. To include the values, open it and save it again.",
        name=name,
    )
    return Reading("\n".join(parts), warning=warning if uncalculated else None)


def _may_lack_values(source: Path) -> bool:
    """Spares most workbooks a second, equally slow, pass for their formulas."""
    with ZipFile(source) as archive:
        sheets = (part for part in archive.namelist() if part.startswith("xl/worksheets/"))
        return any(_FORMULA_WITH_NO_VALUE.search(archive.read(part)) for part in sheets)


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Many programs declare a wrong size, which would hide rows.
    yield from sheet.iter_rows()


def _squared(rows: list[list[str]]) -> Iterator[list[str]]:
    """Equal in width, with no empty columns at the left."""
    margin = min((next(i for i, cell in enumerate(row) if cell) for row in rows), default=0)
    width = max((len(row) for row in rows if len(row) <= _WIDEST_PADDING), default=0)
    return (row[margin:] + [""] * (width - len(row)) for row in rows)


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str():
            return value.strip()
        case bool():
            return str(value).upper()
        case int() | float():
            percent, digits = _number_style(cell.number_format)
            # Excel keeps 15 digits, so the rest is binary noise.
            if percent:
                return f"{value * 100:.15g}%"
            return (str(value) if isinstance(value, int) else f"{value:.15g}").zfill(digits)
        case datetime():
            return str(value.date() if value.time() == time() else value.replace(microsecond=0))
        case timedelta():
            minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


@cache
def _number_style(number_format: str) -> tuple[bool, int]:
    """Whether it is a percentage, and the width to which a code, such as a postcode, is padded."""
    active = re.sub(r'"[^"]*"|[\\_*].', "", number_format)
    return "%" in active, len(active) if set(active) == {"0"} else 0
