from decimal import Decimal
from itertools import pairwise

import pytest

from runs.models import Call as CallRow
from runs.models import Remark
from tests.lab import busywork, charges, credits, delegate, endless, paid, reply, report
from tests.scripted import Call, Refuse, Turn

CLAUDE = {
    "input": Decimal(3),
    "output": Decimal(15),
    "cache_read": Decimal("0.3"),
    "cache_write": Decimal("3.75"),
}


def said(request):
    return "\n".join(message.text for message in request.messages)


def notes(run):
    return list(Remark.objects.filter(agent__run=run).values_list("before_step", "text"))


def test_a_repeated_call_gets_a_nudge_and_then_stops_the_run(lab):
    run = lab.run(lambda request: reply(1, "list_files"))
    assert (run.status, run.stop_reason, run.steps) == ("stopped", "loop", 5)
    assert ["same calls" in said(request) for request in lab.requests] == [False] * 3 + [True] * 2
    with pytest.raises(Exception, match="should do next"):
        lab.resume(run, budget=2000)


def test_a_short_cycle_is_a_loop(lab):
    run = lab.run(lambda request: reply(1, Call("search_files", {"query": "abc"[request.number % 3]})))
    assert (run.stop_reason, run.steps) == ("loop", 15)


def test_a_looping_subagent_ends_alone_and_its_parent_hears_why(lab):
    def script(request):
        if request.task == "part":
            return reply(1, "list_files")
        return reply(1, text=request.results[0].text) if request.step else reply(1, delegate("part"))

    run = lab.run(script)
    assert (run.status, credits(run.spent_on_subagents)) == ("completed", 5)
    assert "repeating" in run.result


def test_polling_whose_result_changes_is_no_loop(lab):
    def script(request):
        (run.workspace_root / "status").write_text(f"{request.step}% done")
        return reply(1, Call("read_file", {"path": "status"}))

    run = lab.launch(script, max_steps=12)
    run.workspace_root.mkdir(parents=True)
    assert lab.work(run).stop_reason == "steps"


def test_notes_come_at_half_at_four_fifths_and_before_the_last_step(lab):
    given = notes(lab.run(endless(10), budget=100))
    assert [step for step, _ in given] == [6, 9, 10]
    assert given[0][1] == "Remaining: 50 of 100 credits and 45 of 50 steps."
    assert "last step" in given[2][1]


def test_notes_can_be_switched_off(lab):
    assert notes(lab.run(endless(10), budget=100, notes=False)) == []


def test_after_a_raise_the_agent_is_told_to_go_on(lab):
    run = lab.run(endless(1), max_steps=2)
    lab.provider.script = [reply(1, text="Done")]
    run = lab.resume(run, max_steps=20)
    assert "no longer apply" in lab.requests[-1].messages[-1].text
    assert not run.answered_at_limit


def test_each_request_begins_with_the_whole_of_the_one_before_across_a_stop(each_format):
    def script(request):
        return reply(10, busywork(request), text="Next.", thinking="Hmm.")

    run = each_format.run(script, budget=60)
    run = each_format.resume(each_format.resume(run, budget=80), budget=100, request="Look closer.")
    assert run.steps == 10
    assert len(notes(run)) > 3
    assert all(later.extends(earlier) for earlier, later in pairwise(each_format.requests))


def heeding(work):
    """An agent that works until it is told to stop."""
    return lambda request: (
        reply(10, text=f"{request.task}: answer") if "last step" in said(request) else work(request)
    )


@pytest.mark.parametrize(
    "limits", [{"budget": 45}, {"budget": 45, "strict": True}, {"max_steps": 4}], ids=str
)
def test_an_agent_that_heeds_the_note_answers_at_the_limit(lab, limits):
    run = lab.run(heeding(endless(10)), **limits)
    assert (run.status, run.answered_at_limit, run.needs_decision) == ("completed", True, True)
    assert run.steps >= 4


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("subagents", [1, 3, 8])
def test_subagents_are_asked_early_enough_for_their_parent_to_answer(lab, subagents, strict):
    def work(request):
        if request.task != "Look into it.":
            return reply(10, busywork(request))
        if request.step:
            return reply(10, text="Whole")
        return reply(10, *(delegate(f"part {n}") for n in range(subagents)))

    run = lab.run(heeding(work), budget=300, strict=strict)
    assert run.status == "completed"
    assert credits(run.spent) >= 200


def test_a_subagent_that_reports_when_asked_hands_over_at_once(lab):
    def script(request):
        if request.task == "part":
            return reply(10, report("Clue", "Gap") if "last step" in said(request) else busywork(request))
        return reply(10, text=request.results[0].text) if request.step else reply(10, delegate("part"))

    run = lab.run(script, budget=100)
    assert run.status == "completed"
    assert "Clue" in run.result


def test_a_model_that_only_asks_for_tools_still_leaves_what_was_found(lab):
    files = [lab.upload("a.txt", "The rent is 4,200.")]
    run = lab.run([reply(10, Call("read_file", {"path": "a.txt"}))], budget=5, files=files)
    assert "The rent is 4,200." in run.result


def test_the_partial_result_is_the_latest_report_before_any_later_text(lab):
    script = [reply(1, report("Old")), reply(1, report("New", "Gap")), reply(1, "list_files", text="Chatter")]
    run = lab.run(script, max_steps=3)
    assert (run.result, run.missing, run.result_step) == ("New", ["Gap"], 2)


def test_an_oversized_result_is_stored_whole_and_can_be_read_on(lab, shop_url):
    lab.shop(shop_url)
    text = "a" * 12_000 + "b" * 8_000
    script = [
        reply(1, paid(text=text)),
        reply(1, Call("read_result", {"id": "1.1", "offset": 12_000})),
        "Done",
    ]
    lab.run(script)
    first, second = (result.text for result in lab.requests[-1].results)
    assert first.endswith('read_result(id="1.1", offset=12000)]')
    assert (second, CallRow.objects.first().result) == ("b" * 8_000, text)


def reading(lab, steps, thinking=""):
    """An agent that reads a long file, a page a step."""
    files = [lab.upload("long.txt", "".join(f"Line {n} of the long file.\n" for n in range(40_000)))]

    def script(request):
        done = len(lab.provider.bill)
        if done == steps:
            return "Done"
        return Turn("", [Call("read_file", {"path": "long.txt", "offset": done * 9000})], thinking=thinking)

    return lab.run(script, budget=100_000, max_steps=500, files=files)


def rewrites(requests):
    return sum(not later.extends(earlier) for earlier, later in pairwise(requests))


@pytest.mark.parametrize("told", [12_000, 128_000], ids=["window known", "window smaller than told"])
def test_a_long_run_never_dies_of_overflow_and_its_history_stays_whole(each_format, told):
    each_format.provider.context_tokens = 12_000
    each_format.model(context_tokens=told)
    run = reading(each_format, 12, thinking="Hmm.")
    assert (run.status, run.steps) == ("completed", 13)
    assert min(len(result) for result in CallRow.objects.values_list("result", flat=True)) > 7000
    assert "read_result" in said(each_format.requests[-1])


def test_a_run_whose_own_replies_fill_the_window_drops_old_steps_and_keeps_its_report(lab):
    lab.provider.context_tokens = 8000
    lab.model(context_tokens=8000)

    def script(request):
        if request.number == 0:
            return Turn("", [report("The key finding")])
        return Turn("Words. " * 300, [busywork(request)]) if request.number < 40 else "Done"

    assert lab.run(script).status == "completed"
    assert "The key finding" in said(lab.requests[-1])
    assert lab.requests[-1].task.startswith("Look into it.")


def test_a_task_that_cannot_fit_fails_in_plain_words(lab):
    lab.provider.context_tokens = 2000
    run = lab.run(["Never"], task="Words. " * 3000)
    assert (run.status, charges(run)) == ("failed", [])


def test_old_results_are_hidden_in_batches_when_that_pays(lab):
    lab.format = "anthropic"
    lab.model(prices=CLAUDE, context_tokens=1_000_000)
    run = reading(lab, 60)
    assert 1 <= rewrites(lab.requests) <= 6
    assert run.cache_saving > 2 * run.spent


def test_thinking_that_is_bound_to_the_prefix_is_given_up_only_for_the_window(lab):
    lab.format = "anthropic"
    lab.model(prices=CLAUDE, context_tokens=1_000_000)
    reading(lab, 60, thinking="Hmm.")
    assert rewrites(lab.requests) == 0


def last_step_notes(run):
    return [step for step, text in notes(run) if "last step" in text]


def test_a_dear_cache_write_is_not_taken_for_the_price_of_every_step(lab):
    lab.format = "anthropic"
    lab.model(prices=CLAUDE, context_tokens=1_000_000)
    run = lab.run(lambda request: Turn("", [busywork(request)]), budget=17, task="Words. " * 14_000)
    assert last_step_notes(run) == [run.steps]
    assert run.steps > 5


def test_a_last_step_that_was_not_the_last_is_taken_back(lab):
    run = lab.run([reply(20, "list_files"), reply(1, report("Clue")), reply(1, text="Done")], budget=35)
    assert last_step_notes(run) == [2]
    assert "no longer apply" in lab.requests[-1].messages[-1].text
    assert not run.answered_at_limit


def test_an_agent_that_spends_through_subagents_is_warned(lab):
    def work(request):
        return (
            reply(15, text="Part")
            if request.task != "Look into it."
            else reply(1, delegate(f"{request.number}"))
        )

    assert lab.run(heeding(work), budget=60).status == "completed"


def test_a_large_fan_out_does_not_make_the_next_step_look_like_the_last(lab):
    def script(request):
        return reply(5, text="Done") if request.number else reply(5, *(delegate(f"{n}") for n in range(12)))

    run = lab.run(script, budget=100)
    assert (credits(run.spent), run.answered_at_limit) == (70, False)


@pytest.mark.parametrize("budget", [25, 45])
def test_a_strict_parent_is_left_enough_to_read_its_subagents_answers(lab, budget):
    lab.format = "anthropic"
    lab.model(prices=CLAUDE)

    def script(request):
        if request.task == "Look into it.":
            return "Whole" if request.step else Turn("", [delegate(f"part {n}") for n in range(4)])
        return (
            "Answer. " * 375 if "last step" in said(request) else Turn("Words. " * 100, [busywork(request)])
        )

    assert lab.run(script, budget=budget, strict=True).result == "Whole"


def test_a_write_up_is_shown_all_the_results_that_were_in_view(lab):
    lab.format = "anthropic"
    lab.model(prices=CLAUDE, context_tokens=1_000_000)
    files = [lab.upload("long.txt", "".join(f"Line {n} of the long file.\n" for n in range(9000)))]
    page = lambda request: Turn("", [Call("read_file", {"path": "long.txt", "offset": request.step * 9000})])  # noqa: E731
    run = lab.run(page, max_steps=12, files=files)
    lab.provider.script = ["Written up"]
    lab.resume(run, write_up=True, budget=5000, max_steps=100)
    assert min(len(result.text) for result in lab.requests[-1].results) > 9000


def test_a_long_task_leaves_the_model_its_results(lab):
    lab.provider.context_tokens = 32_768
    lab.model(context_tokens=32_768, max_output_tokens=8000)
    run = lab.run([Turn("", [Call("list_files")]), "Done"], task="Words. " * 12_000)
    assert (run.result, lab.requests[-1].results[0].text) == ("Done", "There are no files.")


def test_reasoning_that_is_not_sent_again_takes_no_room(lab):
    lab.model(context_tokens=16_000, max_output_tokens=16_000)
    files = [lab.upload("a.txt", "Words. " * 500)]
    read = Call("read_file", {"path": "a.txt"})
    lab.run([Turn("", [read]), Turn("", [read], reasoning_tokens=12_000), "Done"], files=files)
    assert rewrites(lab.requests) == 0


def test_history_that_was_cut_in_vain_comes_back(lab):
    run = lab.run(
        lambda request: Refuse(413) if request.number > 2 else Turn("Words. " * 400, [busywork(request)])
    )
    assert run.status == "failed"
    lab.provider.script = ["Done"]
    lab.resume(run)
    assert lab.requests[-1].step == 3


def test_every_subagents_answer_is_in_the_partial_result(lab):
    def script(request):
        return (
            reply(1, text=f"On {request.task}")
            if request.number
            else reply(1, *map(delegate, "abcdefghijkl"))
        )

    assert lab.run(script, max_steps=1).result.count("On ") == 12
