"""What a worker learnt must count even if it dies, or loses the run, before acting on it."""

from decimal import Decimal
from unittest.mock import patch

import pytest

from runs.lifecycle import leasing
from runs.worker.process import Worker
from tests.faults.test_leases import expire
from tests.lab import PRICES, charges, credits, endless, reply
from tests.scripted import Gate, Turn, Usage


def test_a_write_up_is_one_step_even_if_its_worker_dies_before_ending_the_run(lab):
    run = lab.run(endless(10), budget=5)
    lab.provider.script = endless(1)
    with patch.object(leasing, "release", side_effect=RuntimeError("Killed")):
        run = lab.resume(run, write_up=True)
    assert run.status == "running"
    expire(run)
    run = lab.work(run)
    assert (run.status, charges(run)) == ("stopped", [10, 1])


@pytest.mark.parametrize(("ended", "stop_reason"), [(True, ""), (False, "budget")])
def test_late_usage_above_its_hold_is_flagged_and_stops_a_strict_run_that_is_still_going(
    lab, ended, stop_reason
):
    late, fresh = Gate(), Gate()
    lab.model(prices=PRICES | {"input": Decimal(1)})
    script = [Turn("Stale", usage=Usage(1_000_000, 100), gate=late), reply(1, "list_files", gate=fresh)]
    run = lab.launch([script[0], reply(1, text="Done")] if ended else script, strict=True)
    woken = lab.start(run, Worker(lab.worker.database))
    late.wait()
    expire(run)
    successor = lab.start(run)
    successor() if ended else fresh.wait()
    late.open()
    woken()
    fresh.open()

    run = successor()
    assert (run.stop_reason, credits(run.spent), len(lab.requests)) == (stop_reason, Decimal("102.01"), 2)
    assert run.charges.get(over_hold=True).corrects_id
