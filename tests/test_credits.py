from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.credits import exact_micro, from_usd, parse_typed, to_credits, to_text
from runs.notices import Problem

PORTUGUESE, ENGLISH = ",", "."
languages = st.sampled_from([PORTUGUESE, ENGLISH])
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@pytest.mark.parametrize("language", [PORTUGUESE, ENGLISH])
@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((typed, "1234.5") for typed in ("1.234,50", "1,234.50", "1234,5", "1 234,50", " 1234.5 ")),
        ("1\N{NO-BREAK SPACE}234,50", "1234.5"),
        ("1,5", "1.5"),
        ("1.5", "1.5"),
        ("0.500", "0.5"),
        ("0,500", "0.5"),
        (",5", "0.5"),
        ("50.", "50"),
        ("1.000.000", "1000000"),
        ("1234.500", "1234.5"),
    ],
)
def test_an_amount_reads_the_same_in_either_language(typed, meant, language):
    assert parse_typed(typed, language) == Decimal(meant)


@pytest.mark.parametrize(("typed", "clear_in", "unclear_in"), [("1.500", ",", "."), ("1,500", ".", ",")])
def test_one_mark_before_three_digits_is_thousands_or_a_question(typed, clear_in, unclear_in):
    assert parse_typed(typed, clear_in) == 1500
    with pytest.raises(Problem, match=rf"Did you mean 1500 or 1[{unclear_in}]5\?"):
        parse_typed(typed, unclear_in)


@pytest.mark.parametrize("language", [PORTUGUESE, ENGLISH])
@pytest.mark.parametrize(
    "typed", ["1.2.3", "1e9", "dez", "", ".", "-5", "NaN", "1,23,456", "1 2", "1.234.5", "²"]
)
def test_anything_else_gets_a_valid_example(typed, language):
    with pytest.raises(Problem, match=f"12{language}50"):
        parse_typed(typed, language)


@seeded
@given(
    st.integers(0, 10**11),
    st.sampled_from([(",", "."), (".", ","), (" ", ","), ("", "."), ("", ",")]),
    languages,
)
def test_any_amount_with_cents_reads_back_in_any_convention(cents, marks, language):
    group, decimal = marks
    typed = f"{cents // 100:,}".replace(",", group) + f"{decimal}{cents % 100:02}"
    assert parse_typed(typed, language) == Decimal(cents) / 100


@seeded
@given(st.text("0123456789., ", max_size=10))
def test_the_language_never_changes_a_value_silently(typed):
    values = set()
    for language in PORTUGUESE, ENGLISH:
        try:
            values.add(parse_typed(typed, language))
        except Problem:
            continue
    assert len(values) <= 1


@seeded
@given(st.integers(1, 999), st.integers(0, 999), languages)
def test_both_answers_to_the_question_can_be_typed(whole, fraction, language):
    with pytest.raises(Problem) as question:
        parse_typed(f"{whole}{language}{fraction:03}", language)
    offered = question.value.notice.values
    assert parse_typed(offered["large"], language) == whole * 1000 + fraction
    assert parse_typed(offered["small"], language) == whole + Decimal(fraction) / 1000


@seeded
@given(st.integers(0, 10**15))
def test_an_amount_survives_being_written_out(micro):
    assert exact_micro(Decimal(to_text(micro))) == exact_micro(to_credits(micro)) == micro
    assert "E" not in to_text(micro)


def test_dollars_are_rounded_up_to_a_micro_credit():
    assert (from_usd(Decimal("0.025")), from_usd(Decimal("1e-12"))) == (2_500_000, 1)
