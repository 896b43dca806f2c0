"""Many runs at once, each with a viewer, on the embedded set-up."""

import asyncio
import re
from collections import Counter
from dataclasses import replace

import psutil

from tests.benchmarks.figures import percentile, table
from tests.benchmarks.job import Job
from tests.benchmarks.product import NOTHING_HIDDEN, cpu_seconds, product
from tests.benchmarks.provider import separate_provider
from tests.benchmarks.viewers import watch

JOB = Job(steps=10, chunks=100, seconds=2)
IDLE_JOB = Job(steps=40, chunks=10, seconds=0.25)
LOAD = """Runs launched all at once, each of 10 replies whose text comes in 100 chunks over 2 s, and each with
a viewer who loads its page and holds its socket. The single run is the idle case: 40 replies of 0.25 s.
Wall time is from the first launch to the last end. The meter's lag is from a charge's time stamp, taken
before its commit, to the viewer's receiving a meter that includes it. Memory is our peak PSS.
"Once open" leaves out charges made while their viewer was still waiting for the page.
A viewer whose socket fails does not try again: it counts as an error, and gives no lags.
Targets at 100 runs: 1.25 times the ideal, no error, 1,000 MB, and a p95 lag of 250 ms (idle: 25 ms)."""
CPU = "CPU seconds. The provider and the viewers run on the same cores."
_EXCEPTION = re.compile(r"\b[\w.]+(?:Error|Exception|Timeout): .*")


def run(options):
    loads, costs = [], []
    with separate_provider() as provider, product() as site:
        site.add_model(provider.fields, NOTHING_HIDDEN)
        asyncio.run(watch(site, replace(JOB, steps=3, seconds=0.1), runs=2))

        def cpu():
            harness = {"provider": provider.process, "viewers": psutil.Process()}
            return site.cpu_seconds() | {name: cpu_seconds(process) for name, process in harness.items()}

        for runs in options.size or (1, 100, 200):
            job, before = IDLE_JOB if runs == 1 else JOB, cpu()
            watched, megabytes = asyncio.run(_with_peak_memory(site, watch(site, job, runs)))
            costs.append({"Runs": runs} | {name: f"{now - before[name]:.1f}" for name, now in cpu().items()})
            lags = watched.meter_lags or [float("nan")]
            loads.append(
                {
                    "Runs": runs,
                    "Wall, s": f"{watched.seconds:.1f}",
                    "Of ideal": f"{watched.seconds / (job.steps * job.seconds):.2f}",
                    "Launching, s": f"{watched.launch_seconds:.1f}",
                    "Errors": len(watched.errors),
                    "Peak MB": f"{megabytes:.0f}",
                    "Lag p50, ms": f"{percentile(lags, 50) * 1000:.0f}",
                    "Lag p95, ms": f"{percentile(lags, 95) * 1000:.0f}",
                    "p95 once open": f"{percentile(watched.lags_once_open or lags, 95) * 1000:.0f}",
                }
            )
            for error, times in Counter(watched.errors).most_common(5):
                print(f"{times} of {runs} runs: {error}")
        for line, times in Counter(_EXCEPTION.findall(site.log())).most_common(5):
            print(f"{times} times in the log: {line}")
        site.run("audit")
    table(LOAD, loads)
    table(CPU, costs)


async def _with_peak_memory(site, work):
    task, peak = asyncio.create_task(work), 0
    while not task.done():
        await asyncio.wait([task], timeout=1)
        peak = max(peak, sum((await asyncio.to_thread(site.megabytes)).values()))
    return task.result(), peak
