"""Runs a range of seeds on a database in memory, and exits 0 only if every promise was kept."""

import gc
import os
import sys
import time
from collections import Counter

import click
import django


@click.command()
@click.argument("first", type=int)
@click.argument("end", type=int, required=False)
@click.option(
    "--every-commit", is_flag=True, help="Repeat each seed with a crash on each side of each commit."
)
@click.option("--trace", is_flag=True, help="Print every event.")
def main(first, end, every_commit, trace):
    """Simulate the seeds from FIRST up to, and without, END."""
    _open_database()
    from tests.simulation.witness import Broken
    from tests.simulation.world import Simulation

    simulation, events, worlds, failures = Simulation(), Counter(), 0, 0

    def count(world):
        events.update(event for _, event, _ in world.trace)
        for line in world.trace if trace else ():
            print(*line)

    gc.freeze()
    seeds = range(first, end or first + 1)
    for seed in seeds:
        try:
            for world in (
                simulation.run_with_a_crash_at_every_commit(seed) if every_commit else [simulation.run(seed)]
            ):
                worlds += 1
                count(world)
        except Broken as broken:
            failures += 1
            count(broken.world)
            print(broken, flush=True)
        if (seed + 1) % 500 == 0:
            print(f"Through seed {seed}: {failures} broke a promise.", file=sys.stderr)
    for event, times in sorted(events.items()):
        print(f"{times:9,} {event}")
    print(
        f"{len(seeds):,} seeds, {worlds:,} sound worlds, {failures} broken, "
        f"in {time.process_time():.0f} s of processor time."
    )
    sys.exit(bool(failures))


def _open_database():
    os.environ.pop("DATABASE_URL", None)
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    from django.conf import settings
    from django.core.management import call_command

    settings.DATABASES["default"]["NAME"] = ":memory:"
    django.setup()
    call_command("migrate", verbosity=0)


main()
