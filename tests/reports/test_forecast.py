from decimal import Decimal

from runs import model_setup
from runs.reports import forecast
from tests.lab import busywork, credits, delegate, endless, reply
from tests.scripted import Turn

CLAUDE = {
    "input": Decimal(3),
    "output": Decimal(15),
    "cache_read": Decimal("0.3"),
    "cache_write": Decimal("3.75"),
}


def test_steps_left_follow_the_recent_steps_and_the_nearer_limit(lab):
    assert forecast.steps_left(lab.launch()) is None
    run = lab.run(endless(10), budget=100, max_steps=3)
    assert forecast.steps_left(run) == 0
    run.max_steps = 50
    assert forecast.steps_left(run) == 7
    run.max_steps = 5
    assert forecast.steps_left(run) == 2


def test_a_step_counts_with_its_subagents(lab):
    run = lab.run([reply(1, delegate("part")), reply(9, text="Done")], budget=100, max_steps=1)
    run.max_steps = 50
    assert forecast.steps_left(run) == 9


def test_the_suggested_top_up_prices_the_first_step_uncached_and_buys_its_steps(lab):
    lab.format = "anthropic"
    lab.model(prices=CLAUDE)
    run = lab.run(lambda request: Turn("Words. " * 200, [busywork(request)]), budget=10)
    advice = forecast.advice(run)
    assert advice.first_step > 1.5 * run.charges.latest("pk").amount
    assert advice.relaunch < advice.top_up <= advice.budget - run.spent

    lab.provider.clock_skip = 3600
    resumed = lab.resume(run, budget=credits(advice.budget), max_steps=advice.max_steps)
    first = resumed.charges.get(step_number=run.steps + 1)
    assert first.cache_read_tokens == 0
    assert 0.8 < advice.first_step / first.amount < 1.25
    assert advice.steps <= resumed.steps - run.steps <= advice.steps + 2


def test_the_usual_cost_is_of_this_users_completed_runs_on_this_model(lab, outsider):
    for cost in 2, 5, 17:
        model = lab.run([reply(cost, text="Done")]).model
    lab.run(endless(10), budget=50)
    assert forecast.usual_cost(lab.owner, model) == forecast.UsualCost(3, 5_000_000, 17_000_000)
    assert forecast.usual_cost(outsider, model) is None


def test_the_first_steps_ceiling_is_near_its_real_hold(lab):
    spec = model_setup.spec_of(lab.model(prices=CLAUDE))
    run = lab.run(["Done"])
    assert 0.95 < forecast.first_step_ceiling(spec, run.task, run.tools) / run.holds.get().amount < 1.05
    assert credits(forecast.call_ceiling(spec)) == Decimal("50.25")
