"""After the storm: times Stop and Stop now inside three subagents, and a restart from nothing."""

import random
import time

from tests.chaos.verdict import spread
from tests.lab import delegate, reply
from tests.scripted import Gate, Refuse, Turn

TIMES = 10
SUBAGENTS = 3


def measure(storm):
    return {
        "Stop, while waiting out a rate limit": spread([_time_stop(storm, now=False) for _ in range(TIMES)]),
        "Stop now, in mid-call": spread([_time_stop(storm, now=True) for _ in range(TIMES)]),
        "From a worker being up to a run going on, after all were killed": f"{_time_restart(storm):.2f} s",
    }


def _time_stop(storm, now):
    """From sending the request until the API says that the run has stopped."""
    site, gate = storm.site, Gate()
    stuck = reply(1, text="Never", gate=gate) if now else Turn(fault=Refuse(429, retry_after=600), gate=gate)
    fan_out = reply(1, *(delegate(f"Part {number}") for number in range(SUBAGENTS)))
    storm.provider.script = lambda request: fan_out if request.task == "Stop me" else stuck
    run_id = site.launch("Stop me")
    gate.wait(SUBAGENTS)
    if not now:
        gate.open()
    time.sleep(random.uniform(0.2, 0.5))  # So that it falls anywhere between two of a worker's looks.

    asked, began = len(storm.provider.requests), time.monotonic()
    site.api.post(f"/runs/{run_id}/stop", json={"now": now}).raise_for_status()
    run = site.wait_for_run(run_id)
    seconds = time.monotonic() - began
    assert (run["stop_reason"], run["held"], len(storm.provider.requests)) == ("user", "0", asked), run
    gate.open()
    return seconds


def _time_restart(storm):
    site, gate = storm.site, Gate()
    storm.provider.script = lambda request: reply(1, text="Done", gate=gate)
    run_id = site.launch("Outlive them all")
    gate.wait()
    storm.kill_everything()
    site.sql("DELETE FROM runs_heartbeat")
    site.process = site.spawn("serve", "--port", site.port)
    site.wait_until(lambda: site.sql("SELECT worker FROM runs_heartbeat"))
    up = time.monotonic()
    gate.wait(2, timeout=120)
    seconds = time.monotonic() - up
    gate.open()
    assert site.wait_for_run(run_id)["result"] == "Done"
    return seconds
