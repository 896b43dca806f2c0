import csv
import io
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from django.utils import translation

from runs import ledger
from runs.providers.pricing import Usage
from runs.reports import export
from runs.reports.selection import Period, Selection
from tests.reports.books import charge, ended_run, micro


def rows(selection):
    return list(csv.DictReader(io.StringIO("".join(export.pieces(selection, export.FOR_PROGRAMS)))))


def test_a_row_has_its_amount_tokens_and_rates(owner):
    run = ended_run(owner, label="São, Paulo", task='Say "hi"\nagain')
    charge(run, at="2026-02-01T02:30Z", usage=Usage(1000, 100, cache_read=900))
    [row] = rows(Selection(owner, Period(ZoneInfo("America/Sao_Paulo"))))
    assert list(row) == list(export.COLUMNS)
    assert (row["time"], row["label"], row["task"]) == (
        "2026-01-31T23:30:00-03:00",
        run.label,
        'Say "hi" again',
    )
    assert (row["credits"], row["usd"], row["cache_saving"]) == ("0.207", "0.00207", "0.243")
    assert (row["input_tokens"], row["cache_read_rate"], row["estimated"]) == ("1000", "0.3", "false")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-2+3", "@SUM(A1)", "＝1+1"])
def test_a_formula_stays_text(owner, text):
    charge(ended_run(owner, label=text, task=text), 1, name=text, kind="tool")
    [row] = rows(Selection(owner))
    assert {row["label"], row["task"], row["name"]} == {f"'{text}"}


def test_a_negative_correction_stays_a_number_and_the_demo_stays_out(admin, owner):
    run = ended_run(owner)
    ledger.correct(charge(run, 5, estimated=True), micro(0.000001), admin)
    charge(run, 7, demo=True)
    assert [(row["credits"], row["task"]) for row in rows(Selection(admin))] == [("5", ""), ("-4.999999", "")]


def test_pieces_join_up_with_no_row_lost_or_repeated(owner, outsider, monkeypatch):
    monkeypatch.setattr(export, "ROWS_AT_ONCE", 2)
    run = ended_run(owner)
    for amount, hour in enumerate([12, 11, 11, 11, 10], 1):
        charge(run, amount, f"2026-01-01T{hour}:00Z")
    charge(ended_run(outsider), 100, "2026-01-01T11:00Z")
    assert [Decimal(row["credits"]) for row in rows(Selection(owner))] == [5, 2, 3, 4, 1]


def test_brazilian_excel_gets_a_byte_order_mark_semicolons_and_decimal_commas(owner):
    charge(ended_run(owner, label="Ação; 1.5"), 1234.5, "2026-01-31T10:00Z")
    with translation.override("pt-br"):
        text = "".join(export.pieces(Selection(owner), export.for_reader()))
    assert text.startswith("\ufeff")
    row = dict(zip(export.COLUMNS, list(csv.reader(io.StringIO(text), delimiter=";"))[1], strict=True))
    assert (row["credits"], row["usd"]) == ("1234,5", "12,345")
    assert (row["label"], row["time"]) == ("Ação; 1.5", "2026-01-31 10:00:00")
