"""Times each page and API list through the real server, on a large ledger and on a tenth of it.

    python -m tests.benchmarks.scale [--runs 100000] [--keep FOLDER] [--only WORD]

A run has 20 charges. The two servers take turns, so that other load on the machine falls on both.
"""

import argparse
import contextlib
import re
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import httpx2

from tests.site import Site

TARGET_MS, TARGET_RATIO = 150, 2
ZONE = "America/Sao_Paulo"
YEAR = f"from={date.today() - timedelta(days=350)}&to={date.today() - timedelta(days=5)}"
ALL_TIME = "from=&to="

# {run} is a run of 1,000 steps, and {middle} and {charge} are half way through their tables.
EVERYONE = [
    "/",
    "/?label=Acme",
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
    "/api/v1/runs?label=Acme&after={middle}",
    "/api/v1/spend",
    f"/api/v1/spend?{YEAR}&time_zone=America/Los_Angeles",
    "/api/v1/spend?label=Acme",
    "/api/v1/charges?after={charge}",
]
ADMIN = [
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


def milliseconds(client, path):
    began = time.perf_counter()
    client.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - began)


def compare(user, path, clients, sizes, samples):
    paths = [path.format(run=size, middle=size // 2, charge=size * 10) for size in sizes]
    rounds = [list(map(milliseconds, clients, paths)) for _ in range(samples + 2)][2:]
    small, large = (
        statistics.quantiles(times, n=20, method="inclusive") for times in zip(*rounds, strict=True)
    )
    missed = large[-1] >= TARGET_MS or large[-1] > TARGET_RATIO * small[-1]
    figures = f"{small[9]:7.0f}{large[9]:7.0f}{small[-1]:7.0f}{large[-1]:7.0f}{large[-1] / small[-1]:7.1f}"
    print(f"{figures}  {'MISS' if missed else 'ok  '}  {user:7}{path}", flush=True)


def web_megabytes(site):
    status = subprocess.run(["ps", "-o", "rss=", "-p", str(site.pids()["web"])], capture_output=True)
    return int(status.stdout) / 1024


def export(site):
    before = most = web_megabytes(site)
    began, rows, looked = time.perf_counter(), -1, 0
    with site.api.stream("GET", "/charges.csv") as response:
        for piece in response.raise_for_status().iter_bytes():
            rows += piece.count(b"\n")
            if rows > looked + 50_000:
                most, looked = max(most, web_megabytes(site)), rows
    seconds = time.perf_counter() - began
    print(f"Export: {rows:,} rows in {seconds:.1f} s. The web process grew by {most - before:.0f} MB.")


def audit(site, runs):
    began = time.perf_counter()
    with site.spawn("audit") as process:
        assert process.wait() == 0, site.log()
    print(f"Audit: {runs:,} runs in {time.perf_counter() - began:.1f} s.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--samples", type=int, default=40)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the data for next time")
    parser.add_argument("--only", default="", help="a pattern for the addresses to time, `export` or `audit`")
    options = parser.parse_args()
    sizes = options.runs // 10, options.runs

    with contextlib.ExitStack() as stack:
        folder = (options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))).resolve()
        sites = [stack.enter_context(filled(folder / str(size), size)) for size in sizes]
        print(f"Milliseconds at {sizes[0]:,} and {sizes[1]:,} runs\n{'median':>14}{'p95':>14}{'ratio':>7}")
        for user, paths in (("admin", EVERYONE + ADMIN), ("member", EVERYONE)):
            clients = [stack.enter_context(contextlib.closing(signed_in(site, user))) for site in sites]
            for path in filter(re.compile(options.only).search, paths):
                compare(user, path, clients, sizes, options.samples)
        for site, size in zip(sites, sizes, strict=True):
            if re.search(options.only, "export"):
                export(site)
            if re.search(options.only, "audit"):
                audit(site, size)


if __name__ == "__main__":
    main()
