from dataclasses import replace

import pytest

from runs.agent import limits
from runs.lifecycle.leasing import Lease
from runs.worker import journal
from tests.simulation.witness import Broken
from tests.simulation.world import Simulation

SMALL_SEED = 40  # It has a subagent, a paid tool and a write-up, in few commits.


@pytest.fixture
def simulation(transactional_db):
    return Simulation()


def test_every_promise_is_kept_in_worlds_full_of_faults(simulation):
    events = {event.partition(":")[0] for seed in range(40) for _, event, _ in simulation.run(seed).trace}
    assert events >= {"crash before", "crash after", "freeze after", "rollback", "stale", "worker", "tool"}


def test_every_promise_is_kept_with_a_crash_at_each_commit(simulation):
    plain, *crashed = simulation.run_with_a_crash_at_every_commit(SMALL_SEED)
    assert len(crashed) == 2 * plain.commits
    assert all(any(event.startswith("crash") for _, event, _ in world.trace) for world in crashed)


def test_a_seed_always_gives_the_same_history(simulation):
    first, other, again = (simulation.run(seed).trace for seed in (3, 4, 3))
    assert first == again != other


def test_it_catches_a_removed_hold_check(simulation, monkeypatch):
    def blind_to_holds(balance, need):
        return limits.admit(replace(balance, held=0), need)

    monkeypatch.setattr(journal, "admit", blind_to_holds)
    with pytest.raises(Broken, match=r"An operation began past the budget|A hold did not fit a strict run"):
        list(map(simulation.run, range(300)))


def test_it_catches_a_removed_epoch_check(simulation, monkeypatch):
    monkeypatch.setattr(Lease, "holds", lambda lease, run: run.status == "running")
    with pytest.raises(Broken, match="A stale worker changed more than money"):
        list(map(simulation.run, range(300)))
