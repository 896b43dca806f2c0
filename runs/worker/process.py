"""A worker process: the runs that it has, and the threads that keep their leases and find lost ones."""

import asyncio
import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.utils import timezone

from runs import uploads, wakeups
from runs.agent.limits import Halt
from runs.connections import hand_back
from runs.eventloop import shared_loop
from runs.lifecycle import leasing
from runs.lifecycle.leasing import Lease
from runs.models import Heartbeat, Run, StopReason
from runs.worker.database import ThreadedDatabase
from runs.worker.runner import Runner, warm_up

logger = logging.getLogger(__name__)

GRACE = 10  # Seconds that calls in flight get to finish at a shutdown.
SUSPECT_FROM = 3  # Crashes.


class Worker:
    def __init__(self, database: ThreadedDatabase) -> None:
        self.name = f"{socket.gethostname()}:{os.getpid()}"[-100:]
        self.database = database
        self._runners: dict[Lease, Runner] = {}
        self._suspect: Runner | None = None
        self._parking = False
        self._gone = threading.Event()

    def start(self) -> None:
        asyncio.run_coroutine_threadsafe(warm_up(self.database), shared_loop())
        self._every(0.25, self._watch)
        self._every(2.5, self._renew)
        self._every(1, self._sweep)
        self._every(3600, uploads.discard_forgotten)

    async def work(self, run_id: int) -> None:
        if self._parking or not (lease := await self.database.write(lambda: self._claim(run_id))):
            return
        runner = self._runners[lease] = Runner(self.database, lease)
        if lease.crashes >= SUSPECT_FROM:
            self._suspect = runner
        if self._parking:
            runner.gate.close(Halt("parked"))
        try:
            await runner.run()
        except Exception:
            logger.exception("Run %s was abandoned, and will be recovered", run_id)
        finally:
            del self._runners[lease]

    def park(self, grace: float = GRACE) -> None:
        """Let calls in flight finish for a short while, then leave the runs for the next start."""
        self._parking = True
        for now, seconds in ((False, grace), (True, 2)):
            for runner in list(self._runners.values()):
                _halt(runner, Halt("parked"), now)
            deadline = time.monotonic() + seconds
            while self._runners and time.monotonic() < deadline:
                time.sleep(0.02)
        self._gone.set()
        self.database.submit(Heartbeat.objects.filter(worker=self.name).delete).exception(timeout=2)

    def _claim(self, run_id: int) -> Lease | None:
        # One run that kills workers must not get those beside it failed too. So runs that have seen
        # several crashes go on one at a time, each until it has got through a step.
        suspect = self._suspect
        busy = (
            suspect
            and suspect.lease in self._runners
            and not (suspect.journal and suspect.journal.made_progress)
        )
        if busy and Run.objects.filter(pk=run_id, crashes__gte=SUSPECT_FROM - 1).exists():
            return None
        return leasing.claim(run_id)

    def _watch(self) -> None:
        """Passes on stops and take-overs to calls in flight. New ones are refused by the journal."""
        runners = dict(self._runners)
        rows = Run.objects.filter(pk__in=[lease.run_id for lease in runners])
        current = {row[0]: row[1:] for row in rows.values_list("pk", "epoch", "stop_reason", "stop_now")}
        for lease, runner in runners.items():
            epoch, reason, now = current[lease.run_id]
            if epoch != lease.epoch:
                _halt(runner, Halt("lost"), now)
            elif reason == StopReason.USER:
                _halt(runner, Halt("user"), now)

    def _renew(self) -> None:
        def renew() -> None:
            if self._gone.is_set():
                return
            leasing.renew(set(self._runners))
            now = timezone.now()
            if not Heartbeat.objects.filter(worker=self.name).update(seen_at=now):
                Heartbeat.objects.filter(seen_at__lt=now - timedelta(days=1)).delete()
                Heartbeat.objects.create(worker=self.name, seen_at=now)

        self.database.submit(renew).result()

    def _sweep(self) -> None:
        free = settings.WORKER_CONCURRENCY - len(self._runners)
        for run_id in leasing.unattended(free) if free > 0 and not self._parking else ():
            wakeups.enqueue(run_id)

    def _every(self, seconds: float, chore: Callable[[], None]) -> None:
        def repeat() -> None:
            while not self._gone.is_set():
                try:
                    chore()
                except Exception:
                    logger.exception("%s failed", chore.__name__)
                finally:
                    hand_back()
                self._gone.wait(seconds)

        threading.Thread(target=repeat, name=chore.__name__, daemon=True).start()

    def work_and_wait(self, run_id: int) -> None:
        asyncio.run_coroutine_threadsafe(self.work(run_id), shared_loop()).result()


def _halt(runner: Runner, halt: Halt, now: bool) -> None:
    shared_loop().call_soon_threadsafe(partial(runner.gate.close, halt, now=now))
