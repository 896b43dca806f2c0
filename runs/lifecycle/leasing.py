"""Which worker has a run. A lease carries an epoch, and a worker with an older one can change nothing."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import timedelta

from django.utils import timezone

from runs.agent.limits import Halt
from runs.agent.state import AgentState
from runs.lifecycle.ending import end, take_over
from runs.lifecycle.launching import queue
from runs.locking import changing
from runs.models import Run, Status, rows
from runs.models.run import LONG_FIELDS
from runs.notices import Notice

LEASE = timedelta(seconds=10)
MOST_CRASHES = 5


@dataclass(frozen=True)
class Lease:
    run_id: int
    epoch: int
    crashes: int = field(default=0, compare=False)

    def holds(self, run: Run) -> bool:
        return run.epoch == self.epoch and run.status == Status.RUNNING


def claim(run_id: int) -> Lease | None:
    """None if the run needs no worker, or has a live one. Needs a transaction, as all here do."""
    now = timezone.now()
    found = rows.find(Run, run_id, LONG_FIELDS, lock=True)
    if not (found and (found.status == Status.QUEUED or (found.lease_until and found.lease_until < now))):
        return None
    with changing(run_id) as run:
        run.crashes += run.status == Status.RUNNING
        take_over(run)
        if run.stop_reason:
            end(run, Halt("user"))
        elif run.crashes >= MOST_CRASHES:
            notice = Notice(
                "The worker died %(count)s times in a row while on this run, so it was not tried again.",
                count=run.crashes,
            )
            end(run, Halt("failed", notice))
        else:
            run.status, run.lease_until = Status.RUNNING, now + LEASE
            return Lease(run_id, run.epoch, run.crashes)
    return None


def renew(leases: Collection[Lease]) -> None:
    ours = Run.objects.filter(status=Status.RUNNING, pk__in=[lease.run_id for lease in leases])
    # In order of id, so that two workers that lock the same rows cannot deadlock.
    held = ours.select_for_update(no_key=True).order_by("pk").values_list("pk", "epoch")
    current = [pk for pk, epoch in held if Lease(pk, epoch) in leases]
    Run.objects.filter(pk__in=current).update(lease_until=timezone.now() + LEASE)


def release(lease: Lease, halt: Halt | None, agent: AgentState | None = None) -> None:
    """End the run, or, if the worker is only shutting down, leave it for the next one."""
    with changing(lease.run_id) as run:
        if not lease.holds(run):
            return
        if halt and halt.reason == "parked" and not run.stop_reason:
            take_over(run)
            queue(run)
        else:
            end(run, halt, agent)


def unattended(most: int) -> list[int]:
    """Runs whose lease has run out, or whose message may be lost, the longest waiting first."""
    overdue = Run.objects.filter(lease_until__isnull=False, lease_until__lt=timezone.now())
    return list(overdue.order_by("lease_until").values_list("pk", flat=True)[:most])
