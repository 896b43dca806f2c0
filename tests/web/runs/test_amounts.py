from decimal import Decimal

import pytest
from django.forms import ValidationError
from django.utils import translation
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.credits import to_credits
from runs.notices import Notice
from runs.web import wording
from runs.web.fields import AmountField, WholeNumberField, typed

LANGUAGES = ["en", "pt-br"]
seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)


@pytest.mark.parametrize(
    ("micro", "limit", "shown"),
    [
        (62_400_000, None, "62.40"),
        (1_234_567_890, None, "1,234.57"),
        (0, None, "0.00"),
        (4_210, None, "0.0042"),
        (1, None, "0.000001"),
        (100_000_001, 100_000_000, "100.000001"),
        (99_999_000, 100_000_000, "99.999"),
        (100_000_000, 100_000_000, "100.00"),
    ],
)
def test_rounding_hides_neither_a_cost_nor_a_crossed_limit(micro, limit, shown):
    assert wording.credits(micro, limit) == shown


def test_a_ceiling_is_rounded_up():
    assert wording.at_most(21_841_000) == "21.85"


def test_amounts_and_notices_take_the_readers_marks():
    with translation.override("pt-br"):
        assert wording.credits(1_234_500_000) == "1.234,50"
        assert wording.usd(1) == "US$\N{NO-BREAK SPACE}0,00000001"
        assert wording.say(Notice("%(name)s: %(cost)s", name="a.1", cost=Decimal("1.5"))) == "a.1: 1,5"


@pytest.mark.parametrize("language", LANGUAGES)
@seeded
@given(st.integers(1, 10**12).map(lambda thousandths: thousandths * 1000) | st.integers(1, 10**15))
def test_an_amount_put_in_a_field_reads_back_the_same(language, micro):
    with translation.override(language):
        assert AmountField().clean(typed(to_credits(micro))) == to_credits(micro)


@pytest.mark.parametrize(
    ("language", "thousands", "unclear"), [("en", "1,500", "1.500"), ("pt-br", "1.500", "1,500")]
)
def test_an_amount_that_could_be_two_is_asked_about(language, thousands, unclear):
    with translation.override(language):
        assert AmountField().clean(thousands) == 1500
        with pytest.raises(ValidationError, match="1500"):
            AmountField().clean(unclear)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_whole_number_may_be_grouped_in_any_way(language):
    with translation.override(language):
        assert {WholeNumberField().clean(text) for text in ("1.000", "1,000", "1 000", " 1000 ")} == {1000}
        for text in ("1.5", "-3", "NaN", "9" * 5000):
            with pytest.raises(ValidationError):
                WholeNumberField().clean(text)
