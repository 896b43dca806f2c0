"""Launches runs and kills processes, while noting when each thing happened."""

import json
import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import httpx2
import redis

from tests.faults.rig import Rig
from tests.lab import delegate, paid, reply
from tests.scripted import Call, ScriptedProvider, Usage
from tests.tools import mcp_server

VICTIMS = ("worker", "worker", "worker", "web", "broker")
TOOL_COST, TOOL_CEILING = 2, 3
FIRST_INPUT = 100  # Input is free, so its count can carry the request's number into the ledger.


class Storm:
    def __init__(self, folder, seed):
        self.folder = folder
        self.random = random.Random(seed)
        self.shop_log = folder / "shop.log"
        self.runs = {}  # Ids by job.
        self.blows = Counter()
        self.deaths = []  # When each worker was killed.
        self.activity = defaultdict(list)  # By job: when its requests reached the provider.
        self.takeovers = []  # A run's id, the end of the lease that it lost, and when that was last seen.
        self.ended = {}  # When, by id.
        self._calm = threading.Event()
        self._stack = ExitStack()

    def __enter__(self):
        with ExitStack() as stack:
            self.provider = stack.enter_context(ScriptedProvider(self._script))
            shop = {"url": stack.enter_context(mcp_server.over_http(self.shop_log))}
            self.site = stack.enter_context(Rig(self.folder))
            servers = {"shop": shop | {"max_credits": str(TOOL_CEILING)}}
            (self.site.data_dir / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
            self.site.add_model(self.provider)
            self._others = [self.site.spawn("worker") for _ in range(2)]
            self._wait_for_three_workers()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *details):
        return self._stack.__exit__(*details)

    def blow(self, runs, kills, gap):
        """Returns once every run has ended. Some runs are launched before each kill."""
        victims = [VICTIMS[i % len(VICTIMS)] for i in range(kills)]
        self.random.shuffle(victims)
        with ThreadPoolExecutor() as pool:
            watching = pool.submit(self._watch)
            try:
                for done, victim in enumerate(victims, 1):
                    self._launch(range(len(self.runs), runs * done // kills))
                    self._wipe_broker()
                    time.sleep(gap * self.random.uniform(0.5, 1.5))
                    self._kill(victim)
                self.site.wait_until(lambda: len(self.ended) == runs or watching.done(), 300)
            finally:
                self._calm.set()
            watching.result()
        self.site.wait_until_healthy()

    def kill_everything(self):
        for worker in self._others:
            worker.kill()
        self.site.crash()

    def _launch(self, numbers):
        for number in numbers:
            job = f"job{number}"
            self.runs[job] = self.site.wait_until(partial(self._try_to_launch, job, number))

    def _wait_for_three_workers(self):
        """A killed worker's heartbeat stays in the table."""
        started = 3 + len(self.deaths)
        self.site.wait_until(lambda: len(self.site.sql("SELECT worker FROM runs_heartbeat")) == started)

    def _try_to_launch(self, job, number):
        # A third are strict, and a fifth cannot afford to finish.
        order = {"strict": number % 3 == 0, "budget": "300" if number % 5 else "22"}
        with suppress(httpx2.TransportError):
            return self.site.launch(job, key=job, tools=["files", "subagents", "shop"], **order)

    def _script(self, request):
        self.activity[request.task.split()[0]].append(time.time())
        mark, is_main = f"Reply {request.number}", " " not in request.task
        purchase = paid(TOOL_COST, text=f"{request.task.split()[0]} {request.number}", seconds=0.5)
        plan = [[purchase]]
        if is_main:
            plan = [
                [purchase, Call("write_file", {"path": "notes.md", "content": mark})],
                [delegate(f"{request.task} {part}") for part in ("north", "south")],
                [purchase],
            ]
        calls = plan[request.step] if request.step < len(plan) else ()
        turn = reply(0, *calls, text=mark, chunks=3, seconds=1)
        return replace(turn, usage=Usage(FIRST_INPUT + request.number, 100 + request.number % 300))

    def _kill(self, victim):
        self.blows[f"{victim} kills"] += 1
        if victim == "worker":
            self._wait_for_three_workers()
            self.deaths.append(time.time())
            if (index := len(self.deaths) % 3) < len(self._others):
                assert self._others[index].poll() is None, self.site.log()
                self._others[index].kill()
                self._others[index] = self.site.spawn("worker")
                return
        self.site.kill(victim)

    def _wipe_broker(self):
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.site.redis_url) as broker:
            broker.flushall()
            self.blows["broker wipes"] += 1

    def _watch(self):
        seen = {}
        while not self._calm.wait(0.1):
            now = time.time()
            for pk, status, epoch, until in self.site.sql(
                "SELECT id, status, epoch, lease_until FROM runs_run"
            ):
                if pk in seen and seen[pk][0] != epoch:
                    self.takeovers.append((pk, *seen.pop(pk)[1:]))
                if status == "running":
                    seen[pk] = epoch, _timestamp(until), now
                elif status != "queued":
                    self.ended.setdefault(pk, now)


def _timestamp(stored):
    moment = datetime.fromisoformat(stored).replace(tzinfo=UTC) if isinstance(stored, str) else stored
    return moment.timestamp()
