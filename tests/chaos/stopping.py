"""Times Stop and Stop now through the API, on runs whose work is inside three subagents."""

import random
import time

from tests.chaos.verdict import spread
from tests.lab import delegate, reply
from tests.scripted import Gate, Refuse, Turn

TIMES = 10
SUBAGENTS = 3


def measure(storm):
    return {
        "Stop, while waiting out a rate limit": spread([_time(storm, now=False) for _ in range(TIMES)]),
        "Stop now, in mid-call": spread([_time(storm, now=True) for _ in range(TIMES)]),
    }


def _time(storm, now):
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
