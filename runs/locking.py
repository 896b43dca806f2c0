"""The one way to change a run: under its row lock, with its pages told afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager

from runs import wakeups
from runs.models import Run, rows
from runs.models.run import LONG_FIELDS

_COLUMNS = frozenset(field.attname for field in Run._meta.concrete_fields)
_UNREAD = object()


@contextmanager
def changing(run_id: int) -> Iterator[Run]:
    """Yields the locked run, and saves the fields that the block assigns. Needs a transaction."""
    if (run := rows.find(Run, run_id, LONG_FIELDS, lock=True)) is None:
        raise Run.DoesNotExist
    before = dict(vars(run))
    run.version += 1
    yield run
    changed = {
        name: value
        for name, value in vars(run).items()
        if name in _COLUMNS and value != before.get(name, _UNREAD)
    }
    rows.update(Run, run_id, **changed)
    wakeups.announce(run_id, run.owner_id)
