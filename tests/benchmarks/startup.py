"""From `iagenify serve` to the first page, and the memory that the product then holds."""

import tempfile
import time
from contextlib import suppress
from statistics import median

import httpx2

from tests.benchmarks.figures import table
from tests.benchmarks.job import Job
from tests.benchmarks.product import Product, timestamp
from tests.benchmarks.provider import separate_provider

TIMES = """Seconds from starting `iagenify serve`, as the median of %d. The broker is already downloaded.
A first start has an empty data folder. Target: 3 s to the first page."""
MEMORY = """Idle memory in MB, as PSS. Any other Python process, this one included, takes a share of the
libraries that both have loaded. Target: 300 MB."""


def run(options):
    starts = {"First start": [], "Later start": []}
    with separate_provider() as provider, tempfile.TemporaryDirectory() as folder:
        for round in range(options.rounds):
            site = Product(f"{folder}/{round}")
            try:
                starts["First start"].append(_start(site))
                site.stop()
                starts["Later start"].append(_start(site))
                if round == 0:
                    memory = _memory(site, provider)
            finally:
                site.close()
    headings = ("First page", "And a worker", "CPU by then")
    rows = [
        {"": name} | {h: f"{median(t):.2f}" for h, t in zip(headings, zip(*taken, strict=True), strict=True)}
        for name, taken in starts.items()
    ]
    table(TIMES % options.rounds, rows)
    table(MEMORY, memory)


def _start(site):
    def answers():
        with suppress(httpx2.TransportError):
            return client.get(site.url).status_code == 200

    with httpx2.Client(follow_redirects=True, trust_env=False, timeout=60) as client:
        began = time.time()
        site.process = site.spawn("serve", "--port", site.port)
        site.wait_until(answers)
        page = time.time() - began
    beats = "SELECT seen_at FROM runs_heartbeat"
    site.wait_until(lambda: any(timestamp(seen) > began for (seen,) in site.rows(beats)))
    return page, time.time() - began, sum(site.cpu_seconds().values())


def _memory(site, provider):
    def idle(when):
        time.sleep(2)
        parts = site.megabytes()
        return {"": when} | {
            name: f"{size:.0f}" for name, size in (parts | {"all": sum(parts.values())}).items()
        }

    fresh = idle("Fresh")
    site.add_model(provider.fields)
    ended = site.finish(site.order(Job(steps=20)))
    assert ended["status"] == "completed", ended
    site.browser.get(f"/runs/{ended['id']}/").raise_for_status()
    return [fresh, idle("After a run")]
