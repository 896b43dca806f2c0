"""One seed's world: its weather, its broker and its workers, around the real product."""

import asyncio
import contextvars
import itertools
import logging
import random
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from unittest.mock import patch

from django.db import connection, transaction
from django.utils import timezone

from runs import model_setup, models, wakeups
from runs.accounts import ensure_user
from runs.model_setup import ModelOrder
from runs.worker import runner
from tests.simulation import shop
from tests.simulation.clock import VirtualLoop
from tests.simulation.people import People
from tests.simulation.provider import Model
from tests.simulation.witness import Broken, Witness
from tests.simulation.workers import Injected, Worker, at_work

MODELS = {
    "dear": ({"input": "3", "output": "15", "cache_read": "0.3", "cache_write": "3.75"}, 2000, 100_000),
    "small": ({"input": "1.7", "output": "9.1", "cache_read": "0.17"}, 1200, 6000),
}
CRASHES = ("crash before", "crash after")
COMMIT_FAULTS = (*CRASHES, "freeze before", "freeze after", "rollback", "unanswered commit")
MOST_MISHAPS = 8  # Then the workers are left in peace, and every run must end.
WIPED = ("Total", "Charge", "Hold", "LimitChange", "Call", "Step", "Remark", "Agent", "Run")


@dataclass(frozen=True)
class Weather:
    """Each seed has its own mix, so that one kind of fault does not hide the others."""

    commit_faults: float
    mishaps: float  # Kills, freezes and shutdowns a second, at any moment.
    provider_faults: float
    broken_caps: float
    lost_messages: float
    bytes_per_token: float

    @classmethod
    def of(cls, chance):
        choices = ([0, 0.03, 0.1], [0, 0, 0.3], [0, 0.1, 0.3], [0, 0, 0.2], [0, 0.3], [1, 2.5, 4])
        return cls(*map(chance.choice, choices))


class Simulation:
    """Use it on a database with no runs. It deletes those that it makes."""

    def __init__(self):
        self.owner = ensure_user("admin")[0]
        for name, (prices, cap, context) in MODELS.items():
            rates = {kind: Decimal(rate) for kind, rate in prices.items()}
            fields = {"max_output_tokens": cap, "context_tokens": context, "prices": rates}
            model_setup.save(ModelOrder(name, "openai-compatible", name, "http://127.0.0.1:9/v1", **fields))

    def run(self, seed, crash=None):
        """The world as it ended. `crash` is a commit's number and one of CRASHES. Raises Broken."""
        world = World(seed, self.owner, crash)
        try:
            world.live()
        finally:
            with transaction.atomic(), connection.cursor() as cursor:
                for name in WIPED:
                    cursor.execute(f"DELETE FROM {getattr(models, name)._meta.db_table}")
        if world.witness.faults:
            where = f"Seed {seed}" + (f", {crash[1]} commit {crash[0]}" if crash else "")
            broken = Broken(f"{where}: {' '.join(dict.fromkeys(world.witness.faults))}")
            broken.world = world
            raise broken
        return world

    def run_with_a_crash_at_every_commit(self, seed):
        """Yields the seed's own world, then two more for each commit that a worker made in it."""
        yield (plain := self.run(seed))
        for crash in itertools.product(range(plain.commits), CRASHES):
            yield self.run(seed, crash)


class World:
    def __init__(self, seed, owner, crash):
        self.seed = seed
        self.owner = owner
        self.models = list(MODELS)
        self.random = random.Random(seed)
        self.weather = Weather.of(self.random)
        self.loop = VirtualLoop()
        self.witness = Witness(self)
        self.serial = itertools.count(1).__next__
        self.trace = []
        self.commits = 0
        self._crash = crash
        self._mishaps = 0
        self._workers = []
        self._tasks = []

    def live(self):
        with self._wired(), asyncio.Runner(loop_factory=lambda: self.loop) as main:
            main.run(self._live())
        self.witness.close()

    def note(self, event, detail=""):
        self.trace.append((round(self.loop.seconds, 3), event, detail))

    def latency(self):
        """Now and then, longer than a lease."""
        return self.random.uniform(0.02, 0.5) if self.random.random() < 0.99 else 12

    def fault_at(self, commit):
        fault = None
        if self._mishaps < MOST_MISHAPS and self.random.random() < self.weather.commit_faults:
            fault = self.random.choice(COMMIT_FAULTS)
            self._mishaps += 1
        if self._crash and self._crash[0] == self.commits:
            fault = self._crash[1]
        self.commits += 1
        if fault:
            self.note(f"{fault}: {commit}")
        return fault

    def send(self, run_id):
        """A message may be lost, late, or delivered twice."""
        if self.random.random() >= self.weather.lost_messages:
            for _ in range(self.random.choice([1, 1, 2])):
                self.loop.call_later(self.random.choice([0.01, 0.02, 2]), self._deliver, run_id)

    def tell_workers(self, run_id):
        for worker in self._workers:
            if any(lease.run_id == run_id for lease in worker.runners):
                worker.look()

    def replace(self, worker):
        self._workers.remove(worker)
        self.loop.call_later(1, lambda: self._workers.append(Worker(self)))

    def spawn(self, work):
        task = self.loop.create_task(work, context=contextvars.Context())
        task.add_done_callback(lambda task: task.cancelled() or self._unforeseen(task.exception()))
        self._tasks.append(task)
        return task

    async def _live(self):
        self._workers += [Worker(self), Worker(self)]
        people = People(self)
        self.spawn(people.correct_estimates())
        self.spawn(self._trouble_workers())
        await asyncio.gather(*(people.own_a_run() for _ in range(self.random.choice([1, 1, 1, 2]))))
        # A frozen worker may still hold a receipt.
        deadline = self.loop.seconds + 120
        while any(worker.runners for worker in self._workers) and self.loop.seconds < deadline:
            await asyncio.sleep(1)
        self.witness.check(self.loop.seconds < deadline, "A worker never let go of a run.")
        for worker in self._workers:
            worker.dead = True

    async def _trouble_workers(self):
        while self.weather.mishaps and self._mishaps < MOST_MISHAPS:
            await asyncio.sleep(self.random.expovariate(self.weather.mishaps))
            if busy := [worker for worker in self._workers if worker.runners and not worker.parking]:
                mishap = self.random.choice(["kill", "freeze", "park"])
                self.note(f"worker: {mishap}")
                self._mishaps += 1
                getattr(self.random.choice(busy), mishap)()

    def _deliver(self, run_id):
        if awake := [worker for worker in self._workers if worker.awake.is_set()]:
            self.random.choice(awake).deliver(run_id)

    def _unforeseen(self, error):
        if error and not isinstance(error, Injected):
            self.witness.fail(f"Unforeseen: {error!r}.")
            self.note(
                "traceback", logging.Formatter().formatException((type(error), error, error.__traceback__))
            )

    @contextmanager
    def _wired(self):
        async def connect(spec):
            return Model(self, spec)

        def open_tools(*_, **__):
            return nullcontext(shop.tools(self, self.witness.runs[at_work.get()[1].run_id].strict))

        def logged(_, record):
            self._unforeseen(record.exc_info and record.exc_info[1])

        replacements = [
            (timezone, "datetime", self.loop.calendar()),
            (random, "uniform", self.random.uniform),  # The jitter of a retry.
            (runner, "connect", connect),
            (runner, "open_tools", open_tools),
            (wakeups, "enqueue", lambda run_id: transaction.on_commit(partial(self.send, run_id))),
            (wakeups, "announce", lambda *_: None),
            (wakeups, "draft", lambda *_: None),
            (logging.Logger, "handle", logged),
        ]
        with ExitStack() as stack:
            for replacement in replacements:
                stack.enter_context(patch.object(*replacement))
            yield
