from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from django.db import connection

from runs import lifecycle, model_setup, quotes, tool_setup
from runs.models import Agent, Run, Upload
from runs.notices import BadValue, WrongState
from runs.orders import Continuation, Relaunch
from tests.lab import busywork, call_states, charges, credits, delegate, endless, paid, reply, report
from tests.scripted import Call


def test_a_raise_goes_on_from_the_spend_so_far_and_repeats_no_step(each_format):
    run = each_format.run(endless(6), budget=10)
    queued = lifecycle.continue_run(run.pk, run.owner, Continuation(budget=Decimal(30)))
    assert (queued.status, credits(queued.spent), credits(queued.budget)) == ("queued", 12, 30)
    run = each_format.work(queued)
    assert [request.step for request in each_format.requests] == [0, 1, 2, 3, 4]
    assert credits(run.spent) == 30
    changes = [
        (change.user, credits(change.budget), credits(change.spent)) for change in run.limit_changes.all()
    ]
    assert changes == [(run.owner, 10, 0), (run.owner, 30, 12)]


def test_a_raise_that_would_stop_at_once_is_refused_with_the_least_that_works(each_format):
    run = each_format.run(endless(6), budget=10)
    with pytest.raises(BadValue, match="above the 12 credits") as refusal:
        each_format.resume(run, budget=11, request="More")
    assert refusal.value.field == "budget"
    assert (Run.objects.get().version, run.agents.get().remarks.filter(kind="request").count()) == (
        run.version,
        0,
    )


def test_a_step_limit_that_would_stop_at_once_is_refused(lab):
    run = lab.run(endless(1), max_steps=2)
    with pytest.raises(BadValue, match="at least 3") as refusal:
        lab.resume(run, budget=2000)
    assert refusal.value.field == "max_steps"
    assert lab.resume(run, max_steps=3).steps == 3


def test_a_request_answers_every_pending_call_and_repeats_none(each_format, shop_url):
    each_format.shop(shop_url)
    script = [reply(1, *(paid(30, text=f"Goods {n}") for n in range(4))), reply(1, text="Done")]
    run = each_format.resume(each_format.run(script, budget=25), budget=100, request="Only the first.")
    last = each_format.requests[-1]
    assert last.results[0].text == "Goods 0"
    assert ["Not run" in result.text for result in last.results] == [False, True, True, True]
    assert "Only the first." in [message.text for message in last.messages if message.role == "user"]
    assert (run.status, charges(run)) == ("completed", [1, 30, 1])


def test_with_no_request_pending_calls_run(lab, shop_url):
    lab.shop(shop_url)
    run = lab.run([reply(1, paid(30), paid(20)), reply(1, text="Done")], budget=25)
    assert charges(lab.resume(run, budget=100)) == [1, 30, 20, 1]


def with_a_subagent(request):
    if request.task == "part":
        return (
            reply(5, text="All")
            if request.step == 3
            else reply(5, report(f"Clue {request.step}", "The rest"))
        )
    return reply(1, text=request.results[0].text) if request.step else reply(1, delegate("part"))


def test_a_subagent_goes_on_where_it_stopped(each_format):
    run = each_format.run(with_a_subagent, budget=10, notes=False)
    assert (run.stop_reason, run.result) == ("budget", "Clue 1")
    run = each_format.resume(run, budget=100)
    assert (run.result, charges(run)) == ("All", [1, 5, 5, 5, 5, 1])


def test_after_a_request_the_parent_gets_what_its_subagent_had(lab):
    run = lab.resume(lab.run(with_a_subagent, budget=10, notes=False), budget=100, request="Enough.")
    assert "Clue 1" in run.result
    assert "The rest" in run.result
    assert charges(run) == [1, 5, 5, 1]


def test_two_clicks_make_one_raise_and_one_worker(each_format):
    run = each_format.run(endless(6), budget=10)

    def click(_):
        try:
            return lifecycle.continue_run(run.pk, run.owner, Continuation(budget=Decimal(18))).status
        except WrongState:
            return "refused"
        finally:
            connection.close()

    with ThreadPoolExecutor() as tabs:
        assert sorted(tabs.map(click, range(2))) == ["queued", "refused"]
    for ended in [each_format.start(run), each_format.start(run)]:
        ended()
    assert (run.limit_changes.count(), len(each_format.requests)) == (2, 3)


def test_a_click_on_an_old_page_does_nothing(lab):
    run = lab.run([reply(1, text="One"), reply(1, text="Two")])
    lab.resume(run, request="Again", epoch=run.epoch)
    with pytest.raises(WrongState):
        lab.resume(run, request="Again", epoch=run.epoch)


def test_a_completed_run_needs_a_request(lab):
    run = lab.run([reply(1, text="One"), reply(1, text="Two")])
    with pytest.raises(BadValue) as refusal:
        lab.resume(run, budget=2000)
    assert refusal.value.field == "request"
    assert lab.resume(run, request="And then?").result == "Two"


def test_an_answer_is_not_lost_when_a_follow_up_stops(lab):
    run = lab.run([reply(1, report("Early")), reply(1, text="The answer")])
    lab.provider.script = lambda request: reply(10, busywork(request), text="Looking further")
    run = lab.resume(run, budget=5, request="And then?")
    assert (run.stop_reason, run.result) == ("budget", "The answer")


def test_files_can_be_added(lab):
    run = lab.run(endless(6), budget=10, files=[lab.upload("a.txt", "Old")])
    lab.provider.script = [reply(1, Call("read_file", {"path": "a (2).txt"})), reply(1, text="Done")]
    lab.resume(run, budget=100, files=[lab.upload("a.txt", "New")])
    assert any("a (2).txt" in message.text for message in lab.requests[-2].messages)
    assert "New" in lab.requests[-1].results[-1].text


@pytest.mark.parametrize("strict", [False, True])
def test_a_write_up_is_one_step_with_no_tools_within_its_quoted_price(each_format, strict):
    each_format.model(prices={"input": Decimal(3), "output": Decimal(100)})
    run = each_format.run(
        lambda r: reply(12, report(f"Clue {r.step}", "Gap")), budget=25, max_steps=2, strict=strict
    )
    price = quotes.write_up_price(run)
    each_format.provider.script = [reply(20, text="All we know")]
    written = each_format.resume(run, write_up=True)
    assert (written.status, written.result, written.missing) == ("completed", "All we know", ["Gap"])
    assert written.spent - run.spent <= price == written.holds.latest("pk").amount
    assert each_format.requests[-1].tool_choice == "none"
    assert each_format.requests[-1].tools == each_format.requests[0].tools


def test_a_write_up_runs_no_tool_even_if_the_model_asks(lab):
    run = lab.resume(lab.run(endless(6), budget=10), write_up=True)
    assert (run.status, run.steps, call_states(run)) == ("stopped", 3, ["done", "done", "failed"])


def test_a_relaunch_starts_from_zero_and_leaves_the_first_run_as_it_was(lab):
    order = {"label": "Acme", "files": [lab.upload("a.txt", "Text")], "max_steps": 7}
    first = lab.run([reply(10, report("Half", "The rest"))], budget=5, **order)
    lab.provider.script = [reply(1, text="Whole")]
    second = lab.work(lifecycle.relaunch(first, Relaunch(budget=Decimal(50))))
    assert (second.relaunched_from, second.label, second.max_steps, charges(second)) == (
        first,
        "Acme",
        7,
        [1],
    )
    assert [attachment.name for attachment in second.attachments.all()] == ["a.txt"]
    assert lab.requests[-1].task == first.task
    first.refresh_from_db()
    assert (first.status, first.result, charges(first)) == ("stopped", "Half", [10])


def test_a_relaunch_may_change_the_model_and_start_from_the_findings(lab):
    first = lab.run([reply(10, report("Half", "The rest")), reply(1, text="Whole")], budget=5)
    lab.model("other", model="bigger")
    second = lab.work(lifecycle.relaunch(first, Relaunch(Decimal(50), model="other", reuse_findings=True)))
    assert (lab.requests[-1].model, second.task) == ("bigger", first.task)
    assert all(part in lab.requests[-1].task for part in (first.task, "Half", "The rest"))


def test_deleting_removes_content_and_keeps_charges_and_shared_files(lab):
    write = Call("write_file", {"path": "b.md", "content": "Secret"})
    script = [reply(1, write, delegate("part")), reply(1, text="Secret"), reply(1, text="Secret")]
    first = lab.run(script, files=[lab.upload("a.txt", "Secret")])
    second = lifecycle.stop(lifecycle.relaunch(first, Relaunch(Decimal(5))).pk)
    upload = Upload.objects.get()

    lifecycle.delete(first.pk)
    first.refresh_from_db()
    assert (first.task, first.result, charges(first)) == ("", "", [1, 1, 1])
    assert not first.workspace_root.exists()
    assert not Agent.objects.filter(run=first).exists()
    assert upload.text_path.exists()
    lifecycle.delete(second.pk)
    assert not upload.folder.exists()


def test_a_relaunch_leaves_behind_a_subagent_model_and_a_server_that_were_removed(lab, shop_url):
    cheap = lab.model("cheap")
    lab.shop(shop_url)
    first = lab.run(endless(10), budget=5, subagent_model="cheap")
    model_setup.remove(cheap)
    tool_setup.mcp_config().unlink()
    second = lifecycle.relaunch(first, Relaunch(Decimal(50)))
    assert (second.subagent_model, second.tools) == (None, ["files", "subagents"])


@pytest.mark.parametrize("models", [("demo", "scripted"), ("scripted", "demo")], ids=str)
def test_simulated_and_real_models_never_share_a_meter(lab, models):
    with pytest.raises(BadValue, match="cannot work together"):
        lab.launch(model=models[0], subagent_model=models[1])


def test_a_write_up_takes_no_files_that_its_price_left_out(lab):
    run = lab.run(endless(6), budget=10)
    with pytest.raises(BadValue, match="reads no files"):
        lab.resume(run, write_up=True, files=[lab.upload("a.txt", "Text")])


def test_a_label_is_one_label_however_its_accents_were_typed(lab):
    assert lab.launch(label=" Sa\N{COMBINING TILDE}o  Paulo").label == "São Paulo"


def test_a_search_key_with_an_invisible_character_is_refused(lab):
    with pytest.raises(BadValue, match="Copy it again"):
        tool_setup.save_search("tavily", "", "tvly-key\N{ZERO WIDTH SPACE}", Decimal(1))


def test_a_write_up_that_comes_as_a_report_is_kept(lab):
    run = lab.run([reply(10, "list_files"), reply(1, report("All we know"))], budget=5)
    assert lab.resume(run, write_up=True).result == "All we know"
