"""Worker processes that can die, freeze and shut down, with the real Runner inside."""

import asyncio
import sys
from contextvars import ContextVar

from django.db import OperationalError, transaction

from runs.agent.limits import Halt
from runs.lifecycle import leasing
from runs.worker.runner import Runner
from tests.simulation.clock import off_the_loop

at_work = ContextVar("at_work", default=(None, None))  # The worker and the lease of the current task.


class Injected(OperationalError):
    """A fault that the simulation made on purpose."""


class InlineDatabase:
    """The Database protocol with no thread. Each write is a point at which its worker may meet a fault."""

    def __init__(self, world, worker):
        self.world = world
        self.worker = worker

    async def read(self, query):
        await self.worker.turn()
        with off_the_loop():
            return query()

    async def write(self, change):
        name = _caller()
        await asyncio.sleep(self.world.random.uniform(0.001, 0.03))
        await self.worker.turn()
        fault = self.world.fault_at(name)
        await self._suffer(fault, "before")
        with off_the_loop():
            if fault == "rollback":
                with transaction.atomic():
                    change()
                    transaction.set_rollback(True)
            with self.world.witness.commit(name, at_work.get()[1]), transaction.atomic():
                result = change()
        if fault == "unanswered commit":
            raise Injected
        await self._suffer(fault, "after")
        return result

    async def _suffer(self, fault, when):
        if fault == f"crash {when}":
            self.worker.kill()
        elif fault == f"freeze {when}":
            self.worker.freeze()
        await self.worker.turn()


def _caller():
    frame = sys._getframe(2)
    while frame.f_code.co_name.startswith("_"):
        frame = frame.f_back
    return "release" if frame.f_code is Runner.run.__code__ else frame.f_code.co_name


class Worker:
    def __init__(self, world):
        self.world = world
        self.database = InlineDatabase(world, self)
        self.runners = {}
        self.dead = self.parking = False
        self.awake = asyncio.Event()
        self.awake.set()
        self._tasks = []
        self._spawn(self._keep_house())

    async def turn(self):
        """Whatever touches the outside waits here while the process is frozen, and ends here if it died."""
        await self.awake.wait()
        if self.dead:
            raise asyncio.CancelledError

    def deliver(self, run_id):
        self._spawn(self.claim(run_id))

    def look(self):
        self._spawn(self._watch())

    def kill(self):
        if not self.dead:
            self.dead = True
            for task in self._tasks:
                task.cancel()
            self.world.replace(self)

    def freeze(self):
        if self.awake.is_set():
            self.awake.clear()
            seconds = leasing.LEASE.total_seconds() * self.world.random.uniform(0.7, 2)
            self.world.loop.call_later(seconds, self.awake.set)

    def park(self):
        self._spawn(self._park())

    async def claim(self, run_id):
        if self.parking or not (lease := await self.database.write(lambda: leasing.claim(run_id))):
            return
        at_work.set((self, lease))
        runner = self.runners[lease] = Runner(self.database, lease)
        if self.parking:
            runner.gate.close(Halt("parked"))
        self.look()
        try:
            await runner.run()
        finally:
            del self.runners[lease]

    async def _watch(self):
        await asyncio.sleep(self.world.random.uniform(0, 0.25))
        await self.turn()
        for lease, runner in self.runners.items():
            run = self.world.witness.runs[lease.run_id]
            if run.epoch != lease.epoch:
                runner.gate.close(Halt("lost"), now=run.stop_now)
            elif run.stop_reason == "user":
                runner.gate.close(Halt("user"), now=run.stop_now)

    async def _keep_house(self):
        while True:
            await asyncio.sleep(4)  # Less often than a real worker, because these queries are most of a wait.
            await self.turn()
            with off_the_loop():
                if self.runners:
                    with transaction.atomic():
                        leasing.renew(set(self.runners))
                for run_id in () if self.parking else leasing.unattended(10):
                    self.world.send(run_id)

    async def _park(self):
        await self.turn()
        self.parking = True
        for now, seconds in ((False, self.world.random.choice([0.1, 2])), (True, 2)):
            for runner in self.runners.values():
                runner.gate.close(Halt("parked"), now=now)
            await asyncio.sleep(seconds)
            await self.turn()
        self.kill()

    def _spawn(self, work):
        self._tasks.append(self.world.spawn(work))
