from datetime import timedelta

import pytest
from django.db import OperationalError, transaction
from django.utils import timezone

from runs import ledger, lifecycle
from runs.lifecycle import leasing
from runs.models import Run
from runs.notices import Notice
from runs.worker.process import Worker
from tests.lab import charges, credits, reply
from tests.scripted import Gate
from tests.site import wait_until


@pytest.fixture
def frozen(lab):
    """A worker that renews no lease and hears of nothing."""
    return Worker(lab.worker.database)


def expire(run):
    Run.objects.filter(pk=run.pk).update(lease_until=timezone.now() - timedelta(seconds=1))


def test_one_message_to_two_workers_makes_one_call(lab, frozen):
    run = lab.launch([reply(10, text="Done", seconds=0.05)])
    for ended in [lab.start(run), lab.start(run, frozen)]:
        ended()
    assert (len(lab.requests), charges(run)) == (1, [10])


def test_a_worker_that_wakes_past_its_lease_cannot_advance_the_run_and_is_charged_once(lab, frozen):
    gate = Gate()
    run = lab.launch([reply(7, "list_files", text="Stale", gate=gate), reply(10, text="Fresh")])
    woken = lab.start(run, frozen)
    gate.wait()
    expire(run)
    run = lab.work(run)
    assert (run.result, charges(run), credits(run.estimated)) == ("Fresh", [20, 10], 20)

    gate.open()
    run = woken()
    assert (run.result, run.steps, len(lab.requests)) == ("Fresh", 1, 2)
    assert (charges(run), credits(run.spent), run.estimated) == ([20, 10, -13], 17, 0)


def test_stop_needs_no_worker_once_the_lease_has_run_out(lab, frozen):
    gate = Gate()
    run = lab.launch([reply(7, text="Late", gate=gate)])
    woken = lab.start(run, frozen)
    gate.wait()
    expire(run)
    stopped = lifecycle.stop(run.pk)
    assert (stopped.status, stopped.held, charges(run)) == ("stopped", 0, [20])
    gate.open()
    assert (woken().status, sum(charges(run))) == ("stopped", 7)


def crash(run, times):
    for _ in range(times):
        with transaction.atomic():
            leasing.claim(run.pk)
        expire(run)


def test_a_run_that_keeps_killing_its_worker_fails_and_says_so(lab):
    run = lab.launch([reply(1, text="Done")])
    crash(run, leasing.MOST_CRASHES)
    run = lab.work(run)
    assert (run.status, lab.requests) == ("failed", [])
    assert "worker died 5 times" in str(Notice.load(run.error))
    assert lab.resume(run).result == "Done"


def test_runs_that_have_seen_many_crashes_go_on_one_at_a_time_until_they_get_through_a_step(lab):
    first_step, second_step = Gate(), Gate()

    def script(request):
        if request.task == "Second":
            return reply(1, text="Done")
        return (
            reply(1, text="Done", gate=second_step)
            if request.step
            else reply(1, "list_files", gate=first_step)
        )

    first, second = lab.launch(script), lab.launch(task="Second")
    crash(first, 4)
    crash(second, 4)
    ended = lab.start(first)
    first_step.wait()
    assert lab.work(second).steps == 0
    first_step.open()
    second_step.wait()
    assert lab.work(second).status == "completed"
    second_step.open()
    assert (ended().status, ended().crashes) == ("completed", 0)


def test_a_shutdown_lets_the_call_finish_and_parks_the_run(lab, frozen):
    run = lab.launch([reply(10, "list_files", seconds=0.3, chunks=2), reply(10, text="Done")])
    ended = lab.start(run, frozen)
    wait_until(lambda: lab.requests)
    frozen.park()
    run = ended()
    assert (run.status, charges(run), run.estimated) == ("queued", [10], 0)
    run = lab.work(run)
    assert (run.result, run.crashes) == ("Done", 0)


def test_a_shutdown_cuts_off_a_call_that_takes_too_long(lab, frozen):
    gate = Gate()
    run = lab.launch([reply(10, text="Never", gate=gate), reply(10, text="Done")])
    ended = lab.start(run, frozen)
    gate.wait()
    frozen.park(grace=0)
    assert (ended().status, charges(run)) == ("queued", [20])
    assert lab.work(run).result == "Done"


def test_the_sweeper_finds_lost_messages_and_dead_workers_only(lab):
    lost, abandoned, attended, fresh = (lab.launch() for _ in range(4))
    expire(lost)
    crash(abandoned, 1)
    with transaction.atomic():
        leasing.claim(attended.pk)
    Run.objects.filter(pk=fresh.pk).update(lease_until=timezone.now() + timedelta(minutes=1))
    assert leasing.unattended(10) == [lost.pk, abandoned.pk]


def test_a_reply_that_cannot_be_written_yet_is_not_lost(lab, monkeypatch):
    settle, faults = ledger.settle, [OperationalError("database or disk is full")]

    def settle_then_fail(*arguments):
        settle(*arguments)
        if faults:
            raise faults.pop()

    monkeypatch.setattr(ledger, "settle", settle_then_fail)
    run = lab.run([reply(10, text="Done")])
    assert (run.result, charges(run), faults) == ("Done", [10], [])
