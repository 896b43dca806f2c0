"""Charges as CSV, oldest first. It is made a piece at a time, and no cell can run as a formula."""

import csv
import io
import unicodedata
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from functools import cache, partial

from asgiref.sync import sync_to_async
from django.db.models import Q
from django.http import StreamingHttpResponse
from django.utils import formats
from django.utils.http import content_disposition_header
from django.utils.translation import gettext, gettext_noop

from runs.credits import to_text, to_usd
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
_READ = ["pk", "created_at", "run_id", "agent", "step_number", "kind", "name", "amount", "estimated"]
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
    mark, (no, yes, model, tool) = dialect.decimal_mark, dialect.words
    as_csv = partial(_as_csv, delimiter=";" if mark == "," else ",")
    # Without the byte order mark, Excel garbles accents. It takes a time for a date only without a zone.
    yield "\ufeff" * dialect.for_spreadsheets + as_csv([list(dialect.headings)])
    zone, end = selection.period.zone, selection.period.end

    during = selection.period.covers("created_at")
    while rows := list(
        selection.charges(during).order_by("created_at", "pk").values_list(*_READ)[:ROWS_AT_ONCE]
    ):
        named = titles(selection.viewer, {row[2] for row in rows})
        text = cache(as_text)
        lines = []
        for (
            pk,
            when,
            run,
            agent,
            step,
            kind,
            name,
            amount,
            guess,
            over,
            corrects,
            saved,
            rates,
            *tokens,
        ) in rows:
            local = when.astimezone(zone).isoformat(timespec="seconds")
            figures = f"{to_text(amount)} {to_usd(amount):f} {to_text(saved)} {rates or '    '}"
            credits, usd, saving, *prices = figures.replace(".", mark).split(" ")
            lines.append(
                [
                    *(pk, local[:19].replace("T", " ") if dialect.for_spreadsheets else local, run),
                    *map(text, named[run][1:]),
                    *(agent, step, model if kind == "model" else tool, text(name), credits, usd),
                    *(yes if guess else no, yes if over else no, corrects, saving, *tokens, *prices),
                ]
            )
        yield as_csv(lines)
        during = Q(created_at__gte=when, created_at__lt=end) & ~Q(created_at=when, pk__lte=pk)


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell."""
    starts_a_formula = unicodedata.normalize("NFKC", cell).lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if starts_a_formula else cell


def _as_csv(lines: list[list[object]], delimiter: str) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows(lines)
    return buffer.getvalue()
