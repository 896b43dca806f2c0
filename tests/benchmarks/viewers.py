"""Launches runs, each with a viewer who loads its page and listens on its socket as a browser would."""

import asyncio
import html
import re
import time
from bisect import bisect_left
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import accumulate

import httpx2
from websockets.asyncio.client import connect

from runs.credits import to_credits
from tests.benchmarks.product import timestamp

PATIENCE = 10  # Seconds after the last run's end for the meters to show it.
_METER = re.compile(r'aria-valuenow="([\d.]+)"')


@dataclass
class Watched:
    seconds: float  # From the first launch to the last end.
    launch_seconds: float
    errors: list[str] = field(default_factory=list)  # One for each run at most.
    meter_lags: list[float] = field(default_factory=list)  # One for each charge.
    lags_once_open: list[float] = field(default_factory=list)  # Of those made after their page had loaded.


class Viewer:
    def __init__(self, site, run_id):
        self.site, self.run_id = site, run_id
        self.readings = []  # Credits on the meter, and when they arrived.

    async def listen(self, client):
        cookie = {"Cookie": "; ".join(f"{name}={value}" for name, value in self.site.browser.cookies.items())}
        page = (await client.get(f"/runs/{self.run_id}/", headers=cookie)).raise_for_status().text
        self._read(page)
        address = self.site.url.replace("http", "ws") + html.unescape(
            re.search('ws-connect="(.*?)"', page)[1]
        )
        settings = {"proxy": None, "ping_interval": None, "open_timeout": 120, "max_size": None}
        async with connect(address, origin=self.site.url, additional_headers=cookie, **settings) as socket:
            while True:
                self._read(await socket.recv())

    def _read(self, text):
        if meter := _METER.search(text):
            self.readings.append((Decimal(meter[1]), time.time()))

    def shows(self, spent):
        return bool(self.readings) and self.readings[-1][0] == to_credits(spent)

    def lags(self):
        query = "SELECT amount, created_at FROM runs_charge WHERE run_id = ? ORDER BY id"
        amounts, stamps = zip(*self.site.rows(query, self.run_id), strict=True)
        for total, stamp in zip(accumulate(amounts), stamps, strict=True):
            first = bisect_left(self.readings, (to_credits(total),))
            yield self.readings[first][1] - timestamp(stamp), timestamp(stamp) > self.readings[0][1]


async def watch(site, job, runs):
    order, key, _ = site.order(job), {"Authorization": f"Bearer {site.api_key}"}, site.browser
    listening, refusals = {}, []

    async def launch():
        try:
            answer = (await client.post("/api/v1/runs", json=order, headers=key)).raise_for_status()
        except httpx2.HTTPError as error:
            refusals.append(f"The launch failed: {str(error).partition(' for url')[0] or repr(error)}")
        else:
            viewer = Viewer(site, answer.json()["id"])
            listening[viewer] = asyncio.create_task(viewer.listen(client))

    unlimited = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
    async with httpx2.AsyncClient(
        base_url=site.url, limits=unlimited, timeout=120, trust_env=False
    ) as client:
        began = time.time()
        await asyncio.gather(*(launch() for _ in range(runs)))
        launched = time.time()
        assert listening, refusals
        ended = await asyncio.to_thread(site.end_time, *(viewer.run_id for viewer in listening))
        watched = Watched(ended - began, launched - began, refusals)
        for viewer, task in listening.items():
            if fault := await _fault(viewer, task, job, deadline=ended + PATIENCE):
                watched.errors.append(fault)
            else:
                lags = list(viewer.lags())
                watched.meter_lags += [lag for lag, _ in lags]
                watched.lags_once_open += [lag for lag, was_open in lags if was_open]
        for task in listening.values():
            task.cancel()
        await asyncio.gather(*listening.values(), return_exceptions=True)
    return watched


async def _fault(viewer, task, job, deadline):
    query = "SELECT status, error, result, spent, estimated FROM runs_run WHERE id = ?"
    [(status, error, result, spent, estimated)] = viewer.site.rows(query, viewer.run_id)
    while True:
        await asyncio.sleep(0.001)
        if viewer.shows(spent) or task.done() or time.time() > deadline:
            break
    if (status, result) != ("completed", job.whole_answer):
        return f"The run ended as {status}: {error or result[-40:]}"
    if estimated:
        return "A call was broken off."
    if task.done():
        return f"The viewer failed: {task.exception()!r}"
    return None if viewer.shows(spent) else "The meter never showed the total."
