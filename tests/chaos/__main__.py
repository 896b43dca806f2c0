"""Raises the storm, prints its figures, and exits 0 only if every promise was kept."""

import os
import sys
import tempfile
from pathlib import Path

import click
import django


@click.command()
@click.option("--runs", default=100, show_default=True)
@click.option("--kills", default=30, type=click.IntRange(1), show_default=True)
@click.option("--gap", default=4.0, show_default=True, help="Mean seconds between kills.")
@click.option("--seed", default=0, show_default=True, help="It decides the order of the victims.")
def main(runs, kills, gap, seed):
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.chaos import timings, verdict
    from tests.chaos.storm import Storm

    with tempfile.TemporaryDirectory() as folder, Storm(Path(folder), seed) as storm:
        storm.blow(runs, kills, gap)
        figures, faults = verdict.judge(storm)
        figures |= timings.measure(storm)
        audit = storm.site.run("audit", check=False)
        faults += (audit.stdout + audit.stderr).splitlines() if audit.returncode else []
        if faults:
            print(storm.site.log(), file=sys.stderr)
    figures["Load average, and cores"] = f"{os.getloadavg()[0]:.1f}, {os.cpu_count()}"
    for name, figure in figures.items():
        print(f"{name}: {figure}")
    print("\n".join(faults) or "Every promise was kept.")
    sys.exit(bool(faults))


main()
