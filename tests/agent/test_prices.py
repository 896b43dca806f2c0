from decimal import Decimal

import pytest

from runs.models import Call as CallRow
from runs.models import ModelConfig
from runs.notices import BadValue
from tests.lab import charges, credits, paid, reply
from tests.scripted import Turn, Usage


def per_token(**rates):
    """Credits a token, as US dollars per million."""
    return {name: Decimal(str(rate)) * 10_000 for name, rate in rates.items()}


def test_cached_input_is_charged_at_its_own_rate(each_format):
    each_format.model(prices=per_token(input=1, output=0, cache_read=0.1))
    run = each_format.run([Turn("Done", usage=Usage(1000, 5, cache_read=900))], budget=100_000)
    charge = run.charges.get()
    assert (credits(charge.amount), charge.usage) == (190, Usage(1000, 5, cache_read=900))
    assert charge.rates == "10000 0 1000 10000 10000"
    assert credits(run.cache_saving) == 810


def test_the_two_cache_lifetimes_have_their_own_rates(lab):
    lab.format = "anthropic"
    lab.model(prices=per_token(input=1, output=0, cache_write=1.25, cache_write_1h=2))
    run = lab.run([Turn("Done", usage=Usage(200, 5, cache_write=100, cache_write_1h=100))], budget=100_000)
    assert charges(run) == [325]


@pytest.mark.parametrize("format", ["google", "openai"])
def test_thinking_is_output(lab, format):
    lab.format = format
    run = lab.run([Turn("Done", usage=Usage(10, 120), reasoning_tokens=100)])
    assert run.charges.get().output_tokens == 120


def test_a_cost_that_the_provider_states_wins(lab):
    lab.format = "openrouter"
    assert charges(lab.run([reply(10, text="Done", cost=0.0325)])) == [Decimal("3.25")]


def test_a_charge_is_rounded_up_once(lab):
    lab.model(prices={"input": Decimal("0.001"), "output": Decimal("0.001")})
    assert lab.run([Turn("Done", usage=Usage(3, 4))]).spent == 1


def test_a_mistyped_model_id_cannot_be_saved(lab):
    with pytest.raises(BadValue, match="No price is known"):
        lab.model(provider="anthropic", model="claude-sonet-4-5", base_url="", prices=None)


@pytest.mark.parametrize("field", ["model", "subagent_model"])
def test_a_model_whose_price_is_no_longer_known_is_refused_before_any_call(lab, field):
    lab.model("unpriced")
    ModelConfig.objects.filter(name="unpriced").update(rates="")
    with pytest.raises(BadValue, match="No price is known") as refusal:
        lab.launch(**{field: "unpriced"})
    assert (refusal.value.field, lab.requests) == (field, [])


@pytest.mark.parametrize(
    ("terms", "charged"), [({}, []), ({"credits": "2"}, [2]), ({"max_credits": "4"}, [4])], ids=str
)
def test_a_negative_cost_never_lowers_the_total(lab, shop_url, terms, charged):
    lab.shop(shop_url, **terms)
    run = lab.run([reply(1, paid(-5)), reply(1, text="Done")])
    assert charges(run) == [1, *charged, 1]
    assert CallRow.objects.get().cost_error


@pytest.mark.parametrize(
    ("terms", "reported", "charged"),
    [
        ({}, None, []),
        ({"max_credits": "4"}, None, []),
        ({"credits": "2"}, None, [2]),
        ({"credits": "2"}, 1, [1]),
    ],
    ids=str,
)
def test_a_tool_costs_what_it_reports_else_its_price_else_nothing(lab, shop_url, terms, reported, charged):
    lab.shop(shop_url, **terms)
    assert charges(lab.run([reply(1, paid(reported)), reply(1, text="Done")])) == [1, *charged, 1]


@pytest.mark.parametrize("ceiling", ["0", "4"])
def test_a_cost_above_its_ceiling_is_charged_in_full_and_flagged(lab, shop_url, ceiling):
    lab.shop(shop_url, max_credits=ceiling)
    run = lab.run([reply(1, paid(9)), reply(1, text="Done")])
    assert (run.status, charges(run)) == ("completed", [1, 9, 1])
    assert credits(run.charges.get(over_hold=True).amount) == 9
