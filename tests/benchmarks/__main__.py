"""Measures iagenify and its peers in one run, against one scripted provider on loopback.

It needs Linux and the `benchmark` dependency group. Missing a target is reported, and is no error.
Doing other work than the peers, or a ledger that differs from the provider's bill, is one.
"""

import argparse
import os
import platform
import re
import sqlite3
import time
from importlib import import_module, metadata
from pathlib import Path

PARTS = ("credits", "overshoot", "steps", "load", "startup", "features", "scale")
OURS = ("iagenify", "django", "daphne", "celery", "pydantic-ai-slim", "openai", "anthropic")
THEIRS = ("langgraph", "langgraph-checkpoint-sqlite", "langchain-openai", "openai-agents")


def main():
    options = _options()
    os.environ.pop("DATABASE_URL", None)  # The targets are for the embedded set-up.
    # Nothing may call home.
    os.environ |= {"PYDANTIC_AI_NO_VERSION_CHECK": "1", "LANGSMITH_TRACING_V2": "false"}
    print(_hardware())
    print(", ".join(f"{name} {metadata.version(name)}" for name in OURS + (() if options.alone else THEIRS)))
    for part in options.parts or PARTS:
        began = time.monotonic()
        print(f"\n## {part} (load average {os.getloadavg()[0]:.1f} at the start)", flush=True)
        import_module(f"tests.benchmarks.{part}").run(options)
        print(f"\n({time.monotonic() - began:.0f} s)", flush=True)


def _options():
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="part", help=f"{', '.join(PARTS)}; by default all")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    parser.add_argument("--rounds", type=int, default=3, help="timings to take the median of")
    parser.add_argument(
        "--size",
        type=int,
        action="append",
        help="steps (credits, steps), subagents (overshoot) or runs (load, scale); may be repeated",
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if min(options.rounds, *options.size or [1]) < 1:
        parser.error("--rounds and --size must be at least 1")
    return options


def _hardware():
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    return (
        f"{named[1] if named else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory:.0f} GB, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    )


if __name__ == "__main__":
    main()
