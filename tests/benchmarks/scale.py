"""Times each page and API list through the real server, on a large ledger and on a tenth of it.

    python -m tests.benchmarks.scale [--runs 100000] [--keep FOLDER] [--only PATTERN]

A run has 20 charges. The two servers take turns, so that other load on the machine falls on both.
"""

import argparse
import contextlib
import re
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import httpx2

from tests.benchmarks.figures import percentile, table, verdict
from tests.site import Site

TARGET_MS, TARGET_GROWTH = 150, 2
ZONE = "America/Sao_Paulo"
YEAR = f"from={date.today() - timedelta(days=350)}&to={date.today() - timedelta(days=5)}"
ALL_TIME = "from=&to="

# {run} is a run of 1,000 steps, and {middle} and {charge} are half way through their tables.
EVERYONE = [
    "/",
    "/?label=Acme",
    "/?q=tariffs",
    "/runs/total/?label=Acme",
    "/runs/total/?q=tariffs",
    "/runs/new/",
    "/spend/",
    f"/spend/?{ALL_TIME}",
    f"/spend/?{YEAR}&label=Acme",
    f"/spend/charges/?{ALL_TIME}",
    f"/spend/charges/?{ALL_TIME}&label=Acme&kind=tool&name=web_search",
    f"/spend/charges/?{ALL_TIME}&only=estimated",
    f"/spend/overshoot/?{ALL_TIME}",
    "/api/v1/runs",
    "/api/v1/runs?status=failed",
    f"/api/v1/runs?{YEAR}",
    "/api/v1/runs?label=Acme&after={middle}",
    "/api/v1/spend",
    f"/api/v1/spend?{YEAR}&time_zone=America/Los_Angeles",
    "/api/v1/spend?label=Acme",
    "/api/v1/charges",
]
ADMIN = [
    "/api/v1/charges?after={charge}",
    "/runs/{run}/",
    "/runs/{run}/statement/",
    "/models/",
    "/members/",
    "/account/",
    "/api/v1/models",
    "/api/v1/runs/{run}",
    "/api/v1/runs/{run}/steps",
    "/api/v1/runs/{run}/charges",
    "/api/v1/runs/{run}/files",
]


def filled(folder, runs):
    """A site that is not started yet. One that an earlier call left in `folder` is used again."""
    site, done = Site(folder), folder / "filled"
    if not done.exists() or "DATABASE_URL" in site.env:
        began = time.perf_counter()
        site.run("api-key")  # It makes the tables.
        code = f"import django; django.setup(); from {__package__}.ledger_of_a_year import fill; fill({runs})"
        env = site.env | {"DJANGO_SETTINGS_MODULE": "iagenify.settings"}
        subprocess.run([sys.executable, "-c", code], env=env, check=True)
        done.touch()
        print(f"Filled {runs:,} runs in {time.perf_counter() - began:.0f} s", flush=True)
    return site


def signed_in(site, user):
    """A client for both the pages and the API."""
    headers = {"Authorization": f"Bearer {site.new_api_key(user)}"}
    cookies = {"iagenify_zone": ZONE}
    client = httpx2.Client(base_url=site.url, headers=headers, cookies=cookies, timeout=600, trust_env=False)
    link = site.login_link(user)
    token = re.search(r'csrfmiddlewaretoken" value="(\w+)', client.get(link).text)[1]
    client.post(link, data={"csrfmiddlewaretoken": token})
    return client


def run(options):
    for runs in options.size or [100_000]:
        measure(runs)


def measure(runs, samples=40, keep=None, only=""):
    sizes = runs // 10, runs
    with contextlib.ExitStack() as stack:
        folder = Path(keep or stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        sites = [stack.enter_context(filled(folder / str(size), size)) for size in sizes]
        for user, paths in (("admin", EVERYONE + ADMIN), ("member", EVERYONE)):
            clients = [stack.enter_context(contextlib.closing(signed_in(site, user))) for site in sites]
            if wanted := [path for path in paths if re.search(only, path)]:
                caption = f"As {user}: milliseconds, as p95 (median) of {samples} after a warm-up."
                table(caption, [_compare(path, clients, sizes, samples) for path in wanted])
        for name, job in (("export", _export), ("audit", _audit)):
            if re.search(only, name):
                rows = [{"Runs": f"{size:,}", **job(site)} for site, size in zip(sites, sizes, strict=True)]
                table(f"The whole {name}, once.", rows)


def _compare(path, clients, sizes, samples):
    paths = [path.format(run=size, middle=size // 2, charge=size * 10) for size in sizes]
    rounds = [list(map(_milliseconds, clients, paths)) for _ in range(samples + 2)][2:]
    times = dict(zip(sizes, zip(*rounds, strict=True), strict=True))
    small, large = (percentile(each, 95) for each in times.values())
    return {
        "Address": path,
        **{
            f"{size:,} runs": f"{percentile(t, 95):.0f} ({percentile(t, 50):.0f})"
            for size, t in times.items()
        },
        "Growth": f"{large / small:.1f}",
        "Target": verdict(large < TARGET_MS and large <= TARGET_GROWTH * small),
    }


def _milliseconds(client, path):
    began = time.perf_counter()
    client.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - began)


def _export(site):
    def megabytes():
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(site.pids()["web"])])) / 1024

    before = most = megabytes()
    with site.api.stream("GET", "/charges.csv") as response:
        began, rows, looked = time.perf_counter(), -1, 0
        for piece in response.raise_for_status().iter_bytes():
            rows += piece.count(b"\n")
            if rows > looked + 50_000:
                most, looked = max(most, megabytes()), rows
    seconds = time.perf_counter() - began
    return {"Rows": f"{rows:,}", "Seconds": f"{seconds:.1f}", "Memory added, MB": f"{most - before:.0f}"}


def _audit(site):
    began = time.perf_counter()
    assert site.spawn("audit").wait() == 0, site.log()
    return {"Seconds": f"{time.perf_counter() - began:.1f}"}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--samples", type=int, default=40)
    parser.add_argument("--keep", help="a folder in which to keep the data for next time")
    parser.add_argument("--only", default="", help="a pattern for the addresses to time, `export` or `audit`")
    measure(**vars(parser.parse_args()))
