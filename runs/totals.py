"""Keeps the running totals equal to the charges. The demo model's charges are not money, and stay out."""

from itertools import chain
from operator import add as plus
from typing import Any

from django.db import connection
from django.db.models import BigIntegerField, Count, Func, Q, Sum

from runs.connections import one_moment
from runs.models import Charge, Run, Total, User
from runs.models.totals import BLOCK_DAYS, QUARTER_SECONDS, QUARTERS

KEY = ("grain", "day", "owner_id", "label", "kind", "name")
FIGURES = ("amount", "calls", "estimated", "cache_saving")
# The same figures, from charges.
FROM_CHARGES = {
    "sum_amount": Sum("amount", default=0),
    "sum_calls": Count("pk", filter=Q(corrects=None)),
    "sum_estimated": Sum("amount", filter=Q(estimated=True, correction=None), default=0),
    "sum_cache_saving": Sum("cache_saving", default=0),
}
SHOWN = 20

Key = tuple[int, int, int, str, str, str]


def _keys(quarter: int, owner_id: int, label: str, kind: str, name: str) -> list[Key]:
    """The totals that a charge counts in."""
    day, quarter_of_day = divmod(quarter, QUARTERS)
    return [
        # First, so that a transaction holds this row before any other of the owner's, and none deadlock.
        (Total.Grain.EVER.value, 0, owner_id, "", "", ""),
        (Total.Grain.BLOCK_IN_DETAIL.value, day - day % BLOCK_DAYS, owner_id, label, kind, name),
        (Total.Grain.DAY_IN_DETAIL.value, day, owner_id, label, kind, name),
        (Total.Grain.DAY.value, day, owner_id, "", "", ""),
        (quarter_of_day, day, owner_id, label, "", ""),
    ]


# The ORM's upsert can replace a value, but cannot add to it.
_ADD = "INSERT INTO {table} ({columns}) VALUES {rows} ON CONFLICT ({key}) DO UPDATE SET {sums}".format(
    table=Total._meta.db_table,
    columns=", ".join(KEY + FIGURES),
    rows=", ".join(f"({', '.join('%s' for _ in key + FIGURES)})" for key in _keys(0, 0, "", "", "")),
    key=", ".join(KEY),
    sums=", ".join(f"{name} = {Total._meta.db_table}.{name} + excluded.{name}" for name in FIGURES),
)


def add(run: Run, charge: Charge, estimated: int) -> None:
    """Count a new charge, in its transaction. `estimated` is its effect on the estimated part."""
    if charge.simulated:
        return
    quarter = int(charge.created_at.timestamp()) // QUARTER_SECONDS
    figures = charge.amount, int(charge.corrects_id is None), estimated, charge.cache_saving
    keys = _keys(quarter, run.owner_id, run.label, str(charge.kind), charge.name)
    with connection.cursor() as cursor:
        cursor.execute(_ADD, list(chain.from_iterable(key + figures for key in keys)))


def violations() -> list[str]:
    found = []
    for owner_id in User.objects.order_by("pk").values_list("pk", flat=True):
        with one_moment():
            expected = recount(owner_id)
            stored = Total.objects.filter(owner_id=owner_id).values_list("pk", *KEY, *FIGURES)
            found += [
                f"Total {pk}: it differs from its charges"
                for pk, *row in stored
                if expected.pop(tuple(row[: len(KEY)]), None) != tuple(row[len(KEY) :])
            ]
        if expected:
            found.append(f"User {owner_id}: some running totals are missing")
    return found[:SHOWN]


def recount(owner_id: int) -> dict[Key, tuple[int, ...]]:
    """What one person's totals should be, from their charges alone."""
    charges = Charge.objects.filter(run__owner_id=owner_id, simulated=False)
    groups = charges.values_list(_Quarter("created_at"), "run__label", "kind", "name")
    totals: dict[Key, tuple[int, ...]] = {}
    for quarter, label, kind, name, *figures in groups.annotate(**FROM_CHARGES):
        for key in _keys(quarter, owner_id, label, kind, name):
            totals[key] = tuple(map(plus, totals.get(key, (0,) * len(FIGURES)), figures))
    return totals


class _Quarter(Func):
    """Quarters of an hour since 1970."""

    output_field = BigIntegerField()
    template = f"floor(extract(epoch FROM %(expressions)s) / {QUARTER_SECONDS})::bigint"

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        # Fractions of a second are cut off first, because SQLite would round them.
        template = f"strftime('%%%%s', substr(%(expressions)s, 1, 19)) / {QUARTER_SECONDS}"
        return self.as_sql(compiler, connection, template=template)
