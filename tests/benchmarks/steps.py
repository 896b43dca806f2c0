"""Time and storage for each step: the whole product against two frameworks that also keep their state."""

import asyncio
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.benchmarks.figures import table, verdict
from tests.benchmarks.job import Job
from tests.benchmarks.product import NOTHING_HIDDEN, product, stored_bytes
from tests.benchmarks.provider import separate_provider
from tests.benchmarks.viewers import watch

PEERS = {"LangGraph": "graph", "OpenAI Agents": "openai_agents"}
TIMES = """Milliseconds a step, as wall time (CPU time), with results of 1 KB: the median of %d interleaved
rounds, after a warm-up. Ours runs from sending `POST /runs` to the run's end in the database, with one
viewer on its page, and its CPU time is that of all our processes. A peer's is its call alone, in a process
of its own. All stream from one provider, which confirms that its last request held every result whole.
Target: 0.5 of the faster peer at 400 steps, and 1.0 below."""
SIZES = """Kilobytes that a run adds to its database (as a multiple of the transcript's bare text).
Target: at most 2 at 400 steps, growing linearly."""


class Sample(NamedTuple):
    seconds: float
    cpu_seconds: float
    stored: int


def run(options):
    with ExitStack() as stack:
        fields = stack.enter_context(separate_provider()).fields
        site = stack.enter_context(product())
        site.add_model(fields, NOTHING_HIDDEN)
        runners = {"Ours": partial(_ours, site)}
        for name, module in () if options.alone else PEERS.items():
            process = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
            runners[name] = partial(_theirs, process, module, fields)

        def medians(steps, rounds):
            taken = [[runner(Job(steps)) for runner in runners.values()] for _ in range(rounds)]
            each = (Sample(*map(median, zip(*own, strict=True))) for own in zip(*taken, strict=True))
            return dict(zip(runners, each, strict=True))

        medians(20, 1)  # The warm-up.
        timed = {steps: medians(steps, options.rounds) for steps in options.size or (20, 100, 400)}
        table(TIMES % options.rounds, [_times(*entry) for entry in timed.items()])
        sized = timed if options.size else {n: timed.get(n) or medians(n, 1) for n in (100, 200, 400)}
        table(SIZES, [_sizes(*entry) for entry in sized.items()])


def _ours(site, job):
    cpu, stored = sum(site.cpu_seconds().values()), stored_bytes(site.database)
    watched = asyncio.run(watch(site, job, runs=1))
    assert not watched.errors, watched.errors
    cpu = sum(site.cpu_seconds().values()) - cpu
    return Sample(watched.seconds, cpu, stored_bytes(site.database) - stored)


def _theirs(process, *arguments):
    return process.submit(_in_peer_process, *arguments).result()


def _in_peer_process(module, fields, job):
    peer = import_module(f"tests.benchmarks.peers.{module}")
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "state.sqlite3")
        with peer.prepared(fields, job, database) as work:
            stored, began, cpu = stored_bytes(database), time.perf_counter(), time.process_time()
            answer = work()
            seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
            assert answer == job.whole_answer, answer
            return Sample(seconds, cpu, stored_bytes(database) - stored)


def _times(steps, samples):
    row = {"Steps": steps}
    for name, sample in samples.items():
        row[name] = f"{sample.seconds * 1000 / steps:.1f} ({sample.cpu_seconds * 1000 / steps:.1f})"
    ours, *theirs = (sample.seconds for sample in samples.values())
    if theirs:
        share = ours / min(theirs)
        row |= {"Of the faster": f"{share:.2f}", "Target": verdict(share <= (0.5 if steps >= 400 else 1))}
    return row


def _sizes(steps, samples):
    text = Job(steps).transcript_bytes
    stored = {name: f"{own.stored / 1000:.0f} ({own.stored / text:.2f})" for name, own in samples.items()}
    return {"Steps": steps, "Transcript": f"{text / 1000:.0f}", **stored}
