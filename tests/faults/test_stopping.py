import pytest

from runs import lifecycle
from runs.models import Call as CallRow
from runs.models import Step
from runs.notices import WrongState
from runs.orders import Continuation
from tests.lab import call_states, charges, credits, delegate, paid, reply
from tests.scripted import Call, Gate, Refuse, Turn
from tests.site import wait_until


def test_stop_lets_the_call_finish_and_starts_nothing_new(each_format, shop_url):
    each_format.shop(shop_url)
    gate, write = Gate(), Call("write_file", {"path": "a.md", "content": "Kept"})
    run = each_format.launch([reply(10, write, paid(3), delegate("part"), gate=gate)])
    ended = each_format.start(run)
    gate.wait()
    assert lifecycle.stop(run.pk).status == "running"
    gate.open()
    run = ended()
    assert (run.status, run.stop_reason, charges(run), run.estimated) == ("stopped", "user", [10], 0)
    assert call_states(run) == ["done", "pending", "pending"]
    assert each_format.work(run).status == "stopped"


def test_stop_now_ten_times_leaves_no_hold_open_and_the_run_can_go_on(lab):
    gate = Gate()
    run = lab.launch(lambda request: reply(10, text="Done", gate=gate))
    for count in range(1, 11):
        ended = lab.start(run)
        gate.wait(count)
        lifecycle.stop(run.pk, now=True)
        run = ended()
        assert (run.stop_reason, run.held, run.steps, credits(run.estimated)) == ("user", 0, 0, 20 * count)
        run = lifecycle.continue_run(run.pk, run.owner, Continuation())
    gate.open()
    assert (lab.work(run).result, Step.objects.count()) == ("Done", 1)


def test_stop_now_charges_for_what_had_arrived_inside_subagents(each_format):
    gate = Gate(after=0.5)

    def script(request):
        if request.number == 0:
            return reply(1, delegate("one"), delegate("two"))
        return Turn("word" * 400, chunks=10, gate=gate)

    run = each_format.launch(script)
    ended = each_format.start(run)
    gate.wait(2)
    lifecycle.stop(run.pk, now=True)
    run = ended()
    assert (run.stop_reason, charges(run), credits(run.estimated)) == ("user", [1, 2, 2], 4)


def test_a_tool_that_was_cut_off_is_not_run_again(lab):
    lab.shop(max_credits="5")
    run = lab.launch([reply(1, paid(2, seconds=60)), reply(1, text="Done")])
    ended = lab.start(run)
    wait_until(lambda: lab.shop_calls)
    lifecycle.stop(run.pk, now=True)
    run = lab.resume(ended())
    assert (charges(run), len(lab.shop_calls), CallRow.objects.get().state) == ([1, 5, 1], 1, "unknown")
    assert "unknown" in lab.requests[-1].results[0].text


def test_stop_ends_a_wait_for_the_provider(lab):
    run = lab.launch([Refuse(429, retry_after=600)])
    ended = lab.start(run)
    wait_until(Step.objects.filter(retry_at__isnull=False).exists)
    lifecycle.stop(run.pk)
    assert (ended().stop_reason, Step.objects.get().retry_at) == ("user", None)


def test_a_queued_run_stops_with_no_worker_and_stays_stopped(lab):
    run = lifecycle.stop(lab.launch([reply(1, text="Done")]).pk)
    assert (run.status, run.stop_reason) == ("stopped", "user")
    assert (lab.work(run).status, lab.requests) == ("stopped", [])
    with pytest.raises(WrongState):
        lifecycle.stop(run.pk)
    assert lab.resume(run, request="Go").result == "Done"
