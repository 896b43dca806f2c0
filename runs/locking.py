"""The one way to change a run: under its row lock, with its pages told afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager

from runs import wakeups
from runs.models import Run


@contextmanager
def changing(run_id: int) -> Iterator[Run]:
    """Yields the locked run, and saves the fields that the block assigns. Needs a transaction."""
    run = Run.objects.select_for_update(no_key=True).defer("task", "result").get(pk=run_id)
    before = dict(vars(run))
    run.version += 1
    yield run
    changed = {
        field.attname: vars(run)[field.attname]
        for field in Run._meta.concrete_fields
        if vars(run).get(field.attname) is not before.get(field.attname)
    }
    Run.objects.filter(pk=run_id).update(**changed)
    wakeups.announce(run_id, run.owner_id)
