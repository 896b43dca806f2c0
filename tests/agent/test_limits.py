import threading
from decimal import Decimal

import pytest
from django.db import connection, transaction

from runs import ledger, uploads
from runs.agent.limits import ToolNeed, admit
from runs.lifecycle import leasing
from runs.locking import changing
from runs.models import Hold, Run
from runs.notices import BadValue
from tests.lab import busywork, call_states, charges, credits, delegate, endless, paid, reply
from tests.scripted import Call, Gate


def test_a_budget_of_50_buys_five_replies_of_10_and_each_is_charged_before_the_next(each_format):
    seen = []

    def script(request):
        seen.append(request.step)
        return reply(10, busywork(request))

    run = each_format.run(script, budget=50)
    assert (run.status, run.stop_reason, run.steps) == ("stopped", "budget", 5)
    assert seen == [0, 1, 2, 3, 4]
    assert charges(run) == [10] * 5
    assert [credits(hold.committed) for hold in run.holds.order_by("pk")] == [0, 10, 20, 30, 40]


def test_a_budget_of_45_is_passed_by_one_reply(each_format):
    run = each_format.run(endless(10), budget=45)
    assert len(each_format.requests) == 5
    assert (run.stop_reason, credits(run.spent), credits(run.overshoot)) == ("budget", 50, 5)


def test_the_step_limit_stops_the_run_with_its_own_reason(each_format):
    run = each_format.run(endless(10), max_steps=3)
    assert len(each_format.requests) == 3
    assert (run.status, run.stop_reason, run.steps) == ("stopped", "steps", 3)
    assert call_states(run) == ["done"] * 3


def test_a_final_answer_that_crosses_the_budget_is_delivered(each_format):
    run = each_format.run([reply(10, text="It is 42.")], budget=5)
    assert (run.status, run.result, credits(run.spent)) == ("completed", "It is 42.", 10)
    assert run.answered_at_limit


def test_a_tool_that_passes_the_budget_is_charged_and_its_result_kept(each_format, shop_url):
    each_format.shop(shop_url)
    run = each_format.run([reply(1, paid(30, text="The goods"))], budget=25)
    assert (run.stop_reason, credits(run.spent), credits(run.spent_on_tools)) == ("budget", 31, 30)
    assert len(each_format.requests) == 1
    assert "The goods" in run.result


def test_past_the_budget_a_file_is_still_written_and_a_paid_call_waits(each_format, shop_url):
    each_format.shop(shop_url)
    write = Call("write_file", {"path": "a.md", "content": "Kept"})
    run = each_format.run([reply(10, write, paid(3))], budget=5)
    assert uploads.workspace_of(run).written_path("a.md").read_text() == "Kept"
    assert call_states(run) == ["done", "pending"]
    assert charges(run) == [10]


def test_a_tool_with_no_ceiling_runs_alone(each_format, shop_url):
    each_format.shop(shop_url)
    run = each_format.run([reply(1, paid(1)), reply(1, *[paid(30)] * 8)], budget=25)
    assert call_states(run) == ["done", "done"] + ["pending"] * 7
    assert charges(run) == [1, 1, 1, 30]


def test_tools_with_ceilings_run_side_by_side_as_far_as_their_holds_fit(lab, shop_url):
    lab.shop(shop_url, max_credits="10")
    run = lab.run([reply(1, *[paid(10, seconds=0.1)] * 5)], budget=25)
    assert [credits(hold.committed) for hold in run.holds.order_by("pk")] == [0, 1, 11, 21]
    assert credits(run.spent) == 31


def test_subagents_at_any_depth_draw_on_the_one_budget(each_format):
    def script(request):
        match request.task, request.step:
            case "Look into it.", 0:
                return reply(0.5, delegate("child"))
            case "child", 0:
                return reply(2, delegate("grandchild"))
            case "grandchild", _:
                assert "delegate" not in request.tools
                return reply(2, text="Deep")
            case "child", _:
                return reply(2, text=f"{request.results[0].text}er")
        return reply(0.5, text=request.results[0].text)

    run = each_format.run(script)
    assert (run.status, run.result, run.steps) == ("completed", "Deeper", 2)
    assert (credits(run.spent), credits(run.spent_on_subagents)) == (7, 6)


def test_of_five_subagents_at_the_last_credit_one_starts(each_format):
    each_format.model(max_output_tokens=10_000)

    def script(request):
        if request.number == 0:
            return reply(99, *(delegate(f"part {n}") for n in range(5)))
        return reply(10, busywork(request))

    run = each_format.run(script, budget=100)
    assert (run.stop_reason, charges(run)) == ("budget", [99, 10])


def test_a_subagent_that_only_holds_block_waits_its_turn(lab):
    def script(request):
        if request.number == 0:
            return reply(1, *(delegate(f"part {n}") for n in range(4)))
        return reply(1, text="Done")

    run = lab.run(script, budget=10)
    assert (run.status, credits(run.spent), lab.provider.most_in_flight) == ("completed", 6, 1)


def test_eight_subagents_work_at_once(lab):
    gate = Gate()

    def script(request):
        if request.number == 0:
            return reply(1, *(delegate(f"part {n}") for n in range(12)))
        return reply(1, text="Done", gate=gate)

    ended = lab.start(lab.launch(script))
    gate.wait(8)
    assert Run.objects.get().open_holds == 8
    gate.open()
    assert (credits(ended().spent), lab.provider.most_in_flight) == (14, 8)


def test_a_run_has_a_hundred_subagents_at_most(lab):
    def script(request):
        if request.number == 0:
            return reply(1, *(delegate(f"part {n}") for n in range(102)))
        return reply(1, text="Done")

    run = lab.run(script)
    assert (run.status, run.agents.count()) == ("completed", 101)
    assert sum("all its subagents" in result.text for result in lab.requests[-1].results) == 2


def test_a_subagent_at_its_step_limit_hands_over_what_it_has(lab):
    def script(request):
        if request.task == "part":
            return reply(1, busywork(request), text=f"Clue {request.step}")
        return reply(1, text=request.results[0].text) if request.step else reply(1, delegate("part"))

    run = lab.run(script, max_steps=3)
    assert (run.status, run.steps, credits(run.spent)) == ("completed", 2, 5)
    assert "step limit" in run.result
    assert "Clue 2" in run.result


def test_subagents_can_use_a_cheaper_model(lab):
    lab.model("cheap", model="small", prices={"input": Decimal(0), "output": Decimal(10)})
    script = [reply(10, delegate("part")), reply(10, text="Part"), reply(10, text="Whole")]
    run = lab.run(script, subagent_model="cheap")
    assert [request.model for request in lab.requests] == ["scripted", "small", "scripted"]
    assert charges(run) == [10, 1, 10]


def test_of_16_threads_one_takes_the_last_credit(lab):
    run = lab.launch(budget=1)
    with transaction.atomic():
        leasing.claim(run.pk)
    barrier = threading.Barrier(16)

    def take():
        barrier.wait()
        with transaction.atomic(), changing(run.pk) as locked:
            if grant := admit(ledger.balance(locked), ToolNeed(10**6)):
                ledger.hold(locked, ledger.Subject(1, None, "main", 1, "tool", "any"), grant)
        connection.close()

    threads = [threading.Thread(target=take) for _ in range(16)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert Hold.objects.count() == 1


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("budget", value) for value in ("0", "-1", "NaN", "Infinity", "1e30", "0.0000001")),
        *(("max_steps", value) for value in (0, -1, 10**9)),
        ("task", " \n"),
        ("model", "scriptde"),
        ("subagent_model", "scriptde"),
        ("tools", ["flies"]),
        ("files", ["nonsense"]),
        ("label", "x" * 81),
    ],
)
def test_a_bad_value_is_refused_by_field_before_any_call(lab, field, value):
    with pytest.raises(BadValue) as refusal:
        lab.launch(**{field: value})
    assert refusal.value.field == field
    assert not Run.objects.exists()
