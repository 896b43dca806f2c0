import time
from decimal import Decimal

import pytest

from runs import ledger, tool_setup
from runs.agent import steps
from runs.models import Step
from runs.notices import Notice, WrongState
from tests.lab import call_states, charges, credits, delegate, paid, reply
from tests.scripted import Call, Drop, EndEarly, ErrorEvent, Gate, NoUsage, Refuse, Turn, Usage
from tests.site import wait_until


@pytest.fixture(autouse=True)
def short_back_off(monkeypatch):
    monkeypatch.setattr(steps, "FIRST_WAIT", 0.001)


def error(run):
    return str(Notice.load(run.error))


def test_a_rate_limit_is_waited_out_and_costs_nothing(each_format):
    arrivals = []

    def script(request):
        arrivals.append(time.monotonic())
        return Refuse(429, retry_after=0.2) if request.number < 2 else reply(10, text="Done")

    run = each_format.run(script)
    assert (run.status, run.steps, charges(run)) == ("completed", 1, [10])
    assert min(arrivals[1] - arrivals[0], arrivals[2] - arrivals[1]) >= 0.2
    assert Step.objects.values_list("error", "retry_at").get() == (None, None)


def test_a_run_whose_provider_stays_down_fails_for_free_and_can_be_continued(lab):
    run = lab.run(lambda request: Refuse(503))
    assert (run.status, run.steps, run.spent, len(lab.requests)) == ("failed", 0, 0, steps.REFUSED_TRIES)
    lab.provider.script = [reply(1, text="Done")]
    assert lab.resume(run).status == "completed"


@pytest.mark.parametrize(("why", "words"), [("key", "key"), ("quota", "quota"), ("model", "model")])
def test_a_fault_that_waiting_cannot_mend_fails_at_once(each_format, why, words):
    run = each_format.run([Refuse(why=why), reply(1, text="Done")])
    assert (run.status, run.spent, len(each_format.requests)) == ("failed", 0, 1)
    assert words in error(run)
    assert each_format.resume(run).result == "Done"


def test_a_run_goes_on_with_the_key_that_an_admin_has_fixed(lab):
    lab.model(api_key="sk-wrong")
    run = lab.run([reply(1, text="Done")])
    assert run.status == "failed"
    assert "sk-wrong" not in error(run)
    lab.model()
    assert lab.resume(run).result == "Done"


def test_a_fatal_fault_in_one_subagent_lets_the_others_finish_their_calls(lab):
    gate = Gate()

    def script(request):
        if request.task == "bad":
            return Turn(fault=Refuse(why="quota"), gate=gate)
        if request.task == "good":
            return reply(5, text="Kept", gate=gate, seconds=0.2)
        return reply(1, delegate("bad"), delegate("good"))

    ended = lab.start(lab.launch(script))
    gate.wait(2)
    gate.open()
    run = ended()
    assert (run.status, charges(run), run.estimated, run.result) == ("failed", [1, 5], 0, "Kept")


@pytest.mark.parametrize("fault", [Drop(), EndEarly(), ErrorEvent()], ids=lambda fault: type(fault).__name__)
def test_half_a_reply_is_charged_as_an_estimate_and_never_taken_for_the_answer(each_format, fault):
    run = each_format.run([Turn("word" * 200, chunks=20, fault=fault), reply(10, text="Whole")])
    estimate, measured = run.charges.order_by("pk")
    assert (run.result, run.steps, credits(measured.amount)) == ("Whole", 1, 10)
    assert estimate.estimated
    assert 190 <= estimate.output_tokens <= 210
    assert run.estimated == estimate.amount


def test_streams_that_keep_breaking_are_not_paid_for_without_end(lab):
    run = lab.run(lambda request: Turn("word" * 200, fault=Drop()))
    assert (run.status, charges(run), run.result) == ("failed", [2] * steps.BILLED_TRIES, "")


def test_a_retry_starts_only_if_the_budget_admits_it(lab):
    run = lab.run(lambda request: Turn("word" * 200, fault=Drop()), budget=2)
    assert (run.stop_reason, charges(run)) == ("budget", [2])


@pytest.mark.parametrize(("strict", "charged"), [(False, 2), (True, 20)])
def test_a_reply_with_no_usage_is_not_free(each_format, strict, charged):
    run = each_format.run([Turn("word" * 200, fault=NoUsage())], strict=strict)
    assert (run.status, charges(run), credits(run.estimated)) == ("completed", [charged], charged)


def test_an_admin_corrects_an_estimate_with_a_linked_row(lab, admin):
    run = lab.run([Turn("word" * 200, fault=NoUsage())])
    estimate = run.charges.get()
    first = ledger.correct(estimate, 5_000_000, admin)
    second = ledger.correct(estimate, 1_500_000, admin)
    run.refresh_from_db()
    assert (charges(run), credits(run.spent), run.estimated) == ([2, 3, Decimal("-3.5")], Decimal("1.5"), 0)
    assert (first.corrects, second.corrects, second.corrected_by) == (estimate, first, admin)
    with pytest.raises(WrongState):
        ledger.correct(second, 0, admin)


def test_a_filtered_reply_is_charged_and_is_no_answer(each_format):
    run = each_format.run([reply(10, text="Half", filtered=True)])
    assert (run.status, charges(run), run.estimated) == ("failed", [10], 0)


def test_an_empty_reply_is_not_the_answer(each_format):
    run = each_format.run([reply(1), reply(1, text="Done")])
    assert (run.result, charges(run)) == ("Done", [1, 1])


def test_a_model_that_stays_silent_fails_the_run(lab):
    run = lab.run(lambda request: reply(1, text=" "))
    assert (run.status, run.steps) == ("failed", 3)


def test_half_a_tool_call_is_not_run(each_format):
    write = Call("write_file", {"path": "a.md", "content": "x" * 400})
    run = each_format.run([Turn("Writing.", [write], usage=Usage(100, 4000)), reply(1, text="Done")])
    assert (call_states(run), charges(run)) == ([], [20, 1])
    assert run.result.endswith("Done")
    assert "cut off" in each_format.requests[-1].messages[-1].text


def test_two_cut_replies_in_a_row_fail_the_run_naming_the_setting(lab):
    run = lab.run(lambda request: Turn("abcd", usage=Usage(100, 4000)))
    assert (run.status, run.result) == ("failed", "abab")
    assert "max_output_tokens" in error(run)


def test_a_failed_call_leaves_its_neighbours_to_run_and_be_charged_once(lab):
    lab.shop(max_credits="5")
    run = lab.run([reply(1, paid(2), paid(tool="fail"), paid(3)), reply(1, text="Done")])
    assert (call_states(run), sorted(charges(run))) == (["done", "failed", "done"], [1, 1, 2, 3])
    assert len(lab.shop_calls) == 3


@pytest.mark.parametrize("tool", ["hang", "die"])
def test_a_hung_or_dead_server_costs_one_tool_error(lab, tool):
    lab.shop(max_credits="5", tools={"hang": {"timeout": 0.3}})
    run = lab.run([reply(1, paid(tool=tool)), reply(1, paid(2)), reply(1, text="Done")])
    assert (run.status, call_states(run), charges(run)) == ("completed", ["unknown", "done"], [1, 5, 1, 2, 1])
    assert credits(run.estimated) == 5


def test_bad_calls_go_back_to_the_model(each_format):
    bad = [Call("nonsense"), Call("read_file", {"file": 3}), Call("read_file", {"path": "absent"})]
    run = each_format.run([reply(1, *bad, Call("delegate"), Call("report")), reply(1, text="Done")])
    assert (run.status, call_states(run)) == ("completed", ["failed"] * 5)


def test_arguments_that_are_not_json_go_back_to_the_model(lab):
    run = lab.run([reply(1, Call("read_file", '{"path": '), Call("list_files", "[]")), reply(1, text="Done")])
    assert (run.status, call_states(run)) == ("completed", ["failed"] * 2)


def test_text_that_a_database_would_refuse_is_stored(lab):
    script = [reply(1, Call("report", {"findings": "a\0b", "missing": ["c\0"]})), reply(1, text="d\0\ud800")]
    run = lab.run(script, max_steps=1)
    assert (run.result, run.missing) == ("ab", ["c"])
    assert lab.resume(run, max_steps=2).result == "d�"


def test_the_wait_is_shown_while_it_lasts(lab):
    run = lab.launch([Refuse(429, retry_after=600)])
    lab.start(run)
    step = wait_until(Step.objects.filter(retry_at__isnull=False).first)
    assert 590 < (step.retry_at - step.created_at).total_seconds() < 660
    assert "limit" in str(Notice.load(step.error))


def test_a_subagent_that_is_refused_an_answer_ends_alone(lab):
    def script(request):
        if request.task == "part":
            return reply(1, text="Half", filtered=True)
        return reply(1, text=request.results[0].text) if request.step else reply(1, delegate("part"))

    run = lab.run(script)
    assert (run.status, charges(run)) == ("completed", [1, 1, 1])
    assert "declined" in run.result


def test_an_answer_in_pieces_survives_an_empty_reply_between_them(lab):
    run = lab.run([Turn("abcd", usage=Usage(100, 4000)), reply(1), reply(1, text="cd")])
    assert run.result == "abcd"


def test_arguments_nested_beyond_reason_go_back_to_the_model(lab):
    run = lab.run([reply(1, Call("list_files", '{"a":' * 300 + "1" + "}" * 300)), reply(1, text="Done")])
    assert (run.status, call_states(run)) == ("completed", ["failed"])


def test_pending_calls_wait_for_their_server_to_come_back(lab, shop_url):
    lab.shop(shop_url)
    run = lab.run([reply(10, paid(2)), reply(1, text="Done")], budget=5)
    tool_setup.mcp_config().write_text("{ a typing mistake")
    run = lab.resume(run, budget=100)
    assert (run.status, call_states(run)) == ("failed", ["pending"])
    lab.shop(shop_url)
    assert charges(lab.resume(run)) == [10, 2, 1]
