"""The real product as the benchmarks use it: driven through the API, and observed from outside."""

import re
import sqlite3
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property

import httpx2
import psutil

from iagenify.folder import DataFolder
from tests.scripted.server import PRICES
from tests.site import Site

RATES = {name: str(rate) for name, rate in vars(PRICES.base).items()}
# With free cache reads and a wide window, hiding never pays, so the whole history is sent.
NOTHING_HIDDEN = RATES | {"cache_read": "0"}


@contextmanager
def product():
    with tempfile.TemporaryDirectory(prefix="iagenify-benchmark-") as folder, Product(folder) as site:
        yield site


class Product(Site):
    def __init__(self, folder):
        super().__init__(folder)
        self._uploaded = {}

    def post(self, path, **body):
        response = self.api.post(path, **body)
        assert response.is_success, response.text
        return response.json()

    def add_model(self, fields, prices=RATES):
        self.post("/models", json={"name": "scripted", "prices": prices, "context_tokens": 10**6, **fields})

    def upload(self, name, content):
        return self.post("/files", files={"file": (name, content)})["id"]

    def order(self, job, **changes):
        """The body that launches a job, with limits that it stays far below."""
        if job.result_bytes not in self._uploaded:
            self._uploaded[job.result_bytes] = [self.upload(*report) for report in job.reports.items()]
        usual = {"task": job.task, "model": "scripted", "budget": "1000000", "max_steps": 10_000}
        return usual | {"files": self._uploaded[job.result_bytes]} | changes

    def finish(self, order):
        """Launch a run, and return it as the API gives it once it has ended."""
        return self.ended(self.post("/runs", json=order)["id"])

    def ended(self, run_id):
        self.end_time(run_id)
        return self.api.get(f"/runs/{run_id}").raise_for_status().json()

    def end_time(self, *run_ids):
        """When the last of these runs ended. Asking the API again and again would slow them down."""
        query = f"SELECT ended_at FROM runs_run WHERE id IN ({','.join('?' * len(run_ids))})"
        deadline = time.monotonic() + 300
        while (None,) in (ends := self.rows(query, *run_ids)):
            assert time.monotonic() < deadline, self.log()
            time.sleep(0.1)
        return timestamp(max(ends)[0])

    def rows(self, query, *parameters):
        return rows(self.database, query, *parameters)

    @cached_property
    def database(self):
        return DataFolder(self.data_dir).database

    @cached_property
    def browser(self):
        """An HTTP client for the pages, signed in as the administrator."""
        client = httpx2.Client(base_url=self.url, follow_redirects=True, timeout=120, trust_env=False)
        self._cleanup.enter_context(client)
        link = self.login_link()
        for open_page in (client.get, client.post):
            # Signing in changes the token.
            page = open_page(link).raise_for_status().text
            client.headers["X-CSRFToken"] = re.search('"csrfmiddlewaretoken" value="(.*?)"', page)[1]
        return client

    def processes(self):
        """The supervisor and each of its parts, with whatever a part has started."""
        parts = {name: psutil.Process(pid) for name, pid in self.pids().items()}
        families = {name: [part, *part.children(recursive=True)] for name, part in parts.items()}
        return {"supervisor": [psutil.Process(self.process.pid)], **families}

    def cpu_seconds(self):
        return self._by_part(cpu_seconds)

    def megabytes(self):
        """Proportional set sizes, which count a shared page once."""
        return self._by_part(lambda process: process.memory_full_info().pss / 1e6)

    def _by_part(self, measure):
        totals = {}
        for name, family in self.processes().items():
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    totals[name] = totals.get(name, 0) + measure(process)
        return totals


def cpu_seconds(process):
    """With its children that have ended, such as those that read documents."""
    return sum(process.cpu_times()[:4])


def timestamp(stored):
    return datetime.fromisoformat(stored).replace(tzinfo=UTC).timestamp()


def rows(database, query, *parameters):
    with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True, timeout=30)) as connection:
        return connection.execute(query, parameters).fetchall()


def stored_bytes(database):
    """The pages in use, indexes included, wherever the write-ahead log has got to."""
    query = "SELECT (page_count - freelist_count) * page_size FROM "
    return rows(database, query + "pragma_page_count, pragma_freelist_count, pragma_page_size")[0][0]
