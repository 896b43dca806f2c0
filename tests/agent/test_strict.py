from decimal import Decimal

import pytest

from runs.notices import BadValue
from runs.reports import forecast
from tests.lab import busywork, call_states, charges, credits, delegate, endless, paid, reply
from tests.scripted import Turn, Usage


def test_a_strict_run_shrinks_its_last_cap_and_never_passes_the_budget(each_format):
    run = each_format.run(endless(10), budget=45, strict=True)
    assert [request.output_cap for request in each_format.requests] == [2000, 2000, 2000, 1500]
    assert (run.stop_reason, credits(run.spent)) == ("budget", 40)


def test_strict_subagents_wait_for_room_instead_of_stopping(lab):
    def script(request):
        if request.number == 0:
            return reply(1, *(delegate(f"part {n}") for n in range(8)))
        return reply(10, busywork(request), seconds=0.02)

    run = lab.run(script, budget=60, strict=True)
    assert (run.stop_reason, credits(run.spent)) == ("budget", 51)


def test_a_reply_cut_by_the_shrunken_cap_is_kept_and_continue_completes_it(each_format):
    script = [Turn("one two three four five six ", usage=Usage(100, 2000)), reply(5, text="ur five six.")]
    run = each_format.run(script, budget=11, strict=True)
    assert (run.stop_reason, credits(run.spent), run.result) == ("budget", 11, "one two three f")

    each_format.provider.script = [reply(5, text="our five six.")]
    run = each_format.resume(run, budget=40)
    assert (run.status, run.result) == ("completed", "one two three four five six.")


def test_a_tool_whose_ceiling_does_not_fit_stays_pending_and_continue_names_the_least(lab, shop_url):
    lab.shop(shop_url, max_credits="30")
    run = lab.run([reply(1, paid(2)), reply(1, text="Done")], budget=25, strict=True)
    assert (run.stop_reason, call_states(run)) == ("budget", ["pending"])
    with pytest.raises(BadValue, match="at least 31 credits"):
        lab.resume(run, budget=30)
    assert charges(lab.resume(run, budget=31)) == [1, 2, 1]


def test_the_least_budget_that_continue_names_buys_a_step(lab):
    lab.model(prices={"input": Decimal(3), "output": Decimal(100)})
    run = lab.run(endless(10), budget=30, strict=True)
    least = forecast.advice(run).least_budget
    with pytest.raises(BadValue):
        lab.resume(run, budget=credits(least - 1))
    assert lab.resume(run, budget=credits(least)).steps == run.steps + 1


def test_a_tool_with_no_ceiling_is_refused_by_name(lab, shop_url):
    lab.shop(shop_url)
    with pytest.raises(BadValue, match="shop may cost anything"):
        lab.launch(strict=True)


def test_a_cost_above_its_hold_stops_a_strict_run(lab, shop_url):
    lab.shop(shop_url, max_credits="4")
    run = lab.run([reply(1, paid(9))], strict=True)
    assert (run.status, run.stop_reason, charges(run)) == ("stopped", "budget", [1, 9])


@pytest.mark.parametrize(
    ("call", "least"), [(delegate("part"), "30.24"), (paid(1), "27")], ids=["subagent", "tool"]
)
def test_continue_names_what_a_pending_call_needs_after_the_budget_was_met_exactly(
    lab, shop_url, call, least
):
    lab.shop(shop_url, max_credits="7")
    run = lab.run([reply(20, call), reply(1, text="Done"), reply(1, text="Done")], budget=20, strict=True)
    with pytest.raises(BadValue, match=f"at least {least} credits"):
        lab.resume(run, budget="20.01")
    assert lab.resume(run, budget=least).spent > run.spent
