"""Real processes, real signals. The tests share one site, and each leaves it serving."""

import json
import os
import signal

import pytest

from tests.faults.rig import Rig
from tests.lab import paid, reply
from tests.scripted import Gate, ScriptedProvider
from tests.site import alive
from tests.tools import mcp_server


@pytest.fixture(scope="module")
def provider():
    with ScriptedProvider([]) as provider:
        yield provider
    assert provider.rejected == []


@pytest.fixture(scope="module")
def site(tmp_path_factory, provider):
    with Rig(tmp_path_factory.mktemp("site")) as site:
        site.add_model(provider)
        yield site
        site.run("audit")


@pytest.fixture(autouse=True)
def _count_requests_afresh(provider):
    provider.requests.clear()


def steps_asked_for(provider):
    return [request.step for request in provider.requests]


def test_what_was_spent_outlives_the_death_of_everything(site, provider):
    before, after = Gate(), Gate()
    provider.script = [
        reply(7, "list_files"),
        reply(5, text="Lost", gate=before),
        reply(3, text="Done", gate=after),
    ]
    run_id = site.launch("Survive")
    before.wait()
    site.crash()
    assert site.sql(f"SELECT spent FROM runs_run WHERE id = {run_id}") == [(7_000_000,)]

    site.expire_leases()
    site.start()
    after.wait(timeout=60)
    run = site.get_run(run_id)
    assert (run["spent"], run["estimated"], run["steps"]) == ("27", "20", 1)
    after.open()
    assert site.wait_for_run(run_id)["result"] == "Done"
    assert site.charges(run_id) == [(7, False), (20, True), (3, False)]
    assert steps_asked_for(provider) == [0, 1, 1]


def test_a_killed_worker_costs_a_model_call_its_hold_and_never_repeats_a_side_effect(site, provider):
    log, gate = site.folder / "shop.log", Gate(after=0.5)
    servers = {"shop": mcp_server.stdio_entry(log, max_credits="4")}
    (site.data_dir / "mcp.json").write_text(json.dumps({"mcpServers": servers}))

    def script(request):
        if request.task == "Pay":
            return reply(1, text="Paid, perhaps") if request.step else reply(1, paid(2, seconds=600))
        return reply(5, text="Written whole", chunks=4, gate=None if gate.arrivals else gate)

    provider.script = script
    paying, writing = site.launch("Pay", tools=["shop"]), site.launch("Write")
    gate.wait()
    site.wait_until(lambda: mcp_server.logged_calls(log))
    site.kill("worker")
    site.expire_leases()

    run = site.wait_for_run(writing)
    assert (run["result"], run["steps"], run["held"]) == ("Written whole", 1, "0")
    assert site.charges(writing) == [(20, True), (5, False)]

    assert site.wait_for_run(paying)["result"] == "Paid, perhaps"
    assert site.charges(paying) == [(1, False), (4, True), (1, False)]
    assert len(mcp_server.logged_calls(log)) == 1
    (told,) = (result.text for request in provider.requests for result in request.results)
    assert "its outcome is unknown" in told


def test_sigterm_lets_the_call_finish_and_the_next_start_goes_on(site, provider):
    gate = Gate()
    provider.script = [reply(7, "list_files", gate=gate, seconds=1), reply(3, text="Done")]
    run_id = site.launch("Park")
    gate.wait()
    told = site.log().count("Stopping")
    site.process.terminate()
    site.wait_until(lambda: site.log().count("Stopping") > told)
    gate.open()
    assert site.process.wait(60) == 0
    parked = site.sql(f"SELECT status, spent, held FROM runs_run WHERE id = {run_id}")
    assert parked == [("queued", 7_000_000, 0)]

    site.expire_leases()
    assert site.start().wait_for_run(run_id)["result"] == "Done"
    assert (site.charges(run_id), steps_asked_for(provider)) == ([(7, False), (3, False)], [0, 1])


def test_a_worker_frozen_past_its_lease_changes_nothing_but_its_own_charge(site, provider):
    gate = Gate()
    provider.script = [reply(7, "list_files", text="Stale", gate=gate), reply(10, text="Fresh")]
    run_id, frozen = site.launch("Freeze"), site.pids()["worker"]
    gate.wait()
    with site.holding_the_run(run_id):  # So that the worker is not frozen with the lock in its hand.
        os.kill(frozen, signal.SIGSTOP)
    try:
        gate.open()
        site.expire_leases()
        other = site.spawn("worker")
        assert site.wait_for_run(run_id)["spent"] == "30"
    finally:
        os.kill(frozen, signal.SIGCONT)
    site.wait_until(lambda: site.get_run(run_id)["estimated"] == "0")
    other.kill()

    run = site.get_run(run_id)
    assert (run["status"], run["result"], run["steps"], run["spent"]) == ("completed", "Fresh", 1, "17")
    assert site.charges(run_id) == [(20, True), (10, False), (-13, False)]
    assert (steps_asked_for(provider), alive(frozen)) == ([0, 0], True)
