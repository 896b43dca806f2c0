"""Charges as CSV, oldest first. It is made a piece at a time, and no cell can run as a formula."""

import csv
import io
import unicodedata
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from typing import Any

from asgiref.sync import sync_to_async
from django.db.models import Q, QuerySet
from django.http import StreamingHttpResponse
from django.utils import formats
from django.utils.http import content_disposition_header
from django.utils.translation import gettext, gettext_noop

from runs.connections import hand_back
from runs.credits import to_text, to_usd
from runs.models import Charge
from runs.reports.selection import Selection
from runs.reports.spend import titles

ROWS_AT_ONCE = 2000

# By the name that programs read, the heading that people read.
COLUMNS = {
    "id": gettext_noop("Charge"),
    "time": gettext_noop("Time"),
    "run": gettext_noop("Run"),
    "user": gettext_noop("User"),
    "label": gettext_noop("Label"),
    "task": gettext_noop("Task"),
    "agent": gettext_noop("Agent"),
    "step": gettext_noop("Step"),
    "kind": gettext_noop("Kind"),
    "name": gettext_noop("Name"),
    "credits": gettext_noop("Credits"),
    "usd": gettext_noop("US dollars"),
    "estimated": gettext_noop("Estimated"),
    "over_hold": gettext_noop("Above its hold"),
    "corrects": gettext_noop("Corrects charge"),
    "cache_saving": gettext_noop("Saved by caching"),
    "input_tokens": gettext_noop("Input tokens"),
    "output_tokens": gettext_noop("Output tokens"),
    "cache_read_tokens": gettext_noop("Cache read tokens"),
    "cache_write_tokens": gettext_noop("Cache write tokens"),
    "cache_write_1h_tokens": gettext_noop("1-hour cache write tokens"),
    "input_rate": gettext_noop("Input rate"),
    "output_rate": gettext_noop("Output rate"),
    "cache_read_rate": gettext_noop("Cache read rate"),
    "cache_write_rate": gettext_noop("Cache write rate"),
    "cache_write_1h_rate": gettext_noop("1-hour cache write rate"),
}
_TOKENS = [name for name in COLUMNS if name.endswith("_tokens")]
_NO_RATES = ["" for name in COLUMNS if name.endswith("_rate")]
_READ = ["id", "created_at", "run_id", "agent", "step_number", "kind", "name", "amount", "estimated"]
_READ += ["over_hold", "corrects_id", "cache_saving", "rates", *_TOKENS]


@dataclass(frozen=True)
class Dialect:
    headings: tuple[str, ...] = tuple(COLUMNS)
    words: tuple[str, str, str, str] = ("false", "true", "model", "tool")
    decimal_mark: str = "."
    for_spreadsheets: bool = False


FOR_PROGRAMS = Dialect()


def for_reader() -> Dialect:
    """As Excel reads a file in the active language."""
    return Dialect(
        headings=tuple(map(gettext, COLUMNS.values())),
        words=(gettext("no"), gettext("yes"), gettext("model"), gettext("tool")),
        decimal_mark=formats.get_format("DECIMAL_SEPARATOR"),
        for_spreadsheets=True,
    )


def download(selection: Selection, dialect: Dialect) -> StreamingHttpResponse:
    async def stream() -> AsyncIterator[str]:
        # Under ASGI, Django would gather an ordinary iterator whole before sending any of it.
        next_piece = sync_to_async(partial(next, pieces(selection, dialect), ""))
        while piece := await next_piece():
            yield piece

    period = selection.period
    name = "_".join(str(part) for part in ("charges", period.first, period.last) if part)
    return StreamingHttpResponse(
        stream(),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, f"{name}.csv")},
    )


def pieces(selection: Selection, dialect: Dialect) -> Iterator[str]:
    # Without the byte order mark, Excel garbles accents.
    yield "\ufeff" * dialect.for_spreadsheets + _as_csv([dialect.headings], dialect)
    period = selection.period
    during = period.covers("created_at")
    while rows := list(_in_order(selection.charges(during))[:ROWS_AT_ONCE]):
        found = titles(selection.viewer, {row.run_id for row in rows}).values()
        runs = {run.id: (run.id, *map(as_text, (run.user, run.label, run.task))) for run in found}
        hand_back()
        yield _as_csv((_cells(row, runs[row.run_id], period.zone, dialect) for row in rows), dialect)
        last = rows[-1]
        during = Q(created_at__gte=last.created_at, created_at__lt=period.end)
        during &= ~Q(created_at=last.created_at, pk__lte=last.id)


def _in_order(charges: QuerySet[Charge]) -> QuerySet[Charge, Any]:
    return charges.order_by("created_at", "pk").values_list(*_READ, named=True)


def _cells(row: Any, run: Iterable[object], zone: tzinfo, dialect: Dialect) -> tuple[object, ...]:
    """In the order of COLUMNS."""
    no, yes, model, tool = dialect.words
    time = row.created_at.astimezone(zone).isoformat(timespec="seconds")
    mark = dialect.decimal_mark
    return (
        row.id,
        time[:19].replace("T", " ") if dialect.for_spreadsheets else time,  # With a zone, Excel sees text.
        *run,
        row.agent,
        row.step_number,
        model if row.kind == "model" else tool,
        as_text(row.name),
        to_text(row.amount).replace(".", mark),
        f"{to_usd(row.amount):f}".replace(".", mark),
        yes if row.estimated else no,
        yes if row.over_hold else no,
        row.corrects_id,
        to_text(row.cache_saving).replace(".", mark),
        *row[-len(_TOKENS) :],
        *(row.rates.replace(".", mark).split() or _NO_RATES),
    )


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell."""
    starts_a_formula = unicodedata.normalize("NFKC", cell).lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if starts_a_formula else cell


def _as_csv(lines: Iterable[Iterable[object]], dialect: Dialect) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=";" if dialect.decimal_mark == "," else ",").writerows(lines)
    return buffer.getvalue()
