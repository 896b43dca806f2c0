"""Single-row reads and writes by primary key, for the few statements that every step or page repeats.

The ORM spends ten times longer composing such a statement than the database spends running it. Here each
shape is composed once, and values still pass through their fields.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias, TypeVar

from django.db import connections, models
from django.db.backends.base.base import BaseDatabaseWrapper

from runs.models.prepared import Prepared

Row = TypeVar("Row", bound=models.Model)
Field: TypeAlias = "models.Field[Any, Any]"

_PLAIN = (int, str, bool, type(None))


def find(model: type[Row], pk: int, without: tuple[str, ...] = (), *, lock: bool = False) -> Row | None:
    """The fields named in `without` are deferred. With `lock`, the row is ours until the transaction ends."""
    names, select = _select(model, without, lock)
    return next((model.from_db("default", names, found) for found in select(pk)), None)


def insert(row: Row) -> Row:
    database = connections["default"]
    sql, fields = _insert(type(row))
    with database.cursor() as cursor:
        cursor.execute(sql, _prepared(fields, [getattr(row, field.attname) for field in fields], database))
        row.pk = cursor.fetchone()[0]
    row._state.adding, row._state.db = False, database.alias
    return row


def update(model: type[models.Model], pk: int, only_if: dict[str, Any] | None = None, **values: Any) -> bool:
    """Whether the row was there, with the values in `only_if`."""
    database = connections["default"]
    wanted = {"id": pk, **(only_if or {})}
    sql, fields = _update(model, tuple(values), tuple(wanted))
    with database.cursor() as cursor:
        cursor.execute(sql, _prepared(fields, [*values.values(), *wanted.values()], database))
        return bool(cursor.rowcount)


def _prepared(fields: Sequence[Field], values: Sequence[Any], database: BaseDatabaseWrapper) -> list[Any]:
    return [
        value
        if type(value) in _PLAIN and not isinstance(field, models.JSONField)
        else field.get_db_prep_save(value, database)
        for field, value in zip(fields, values, strict=True)
    ]


@cache
def _select(model: type[models.Model], without: tuple[str, ...], lock: bool) -> tuple[list[str], Prepared]:
    names = [field.attname for field in model._meta.concrete_fields if field.name not in without]
    table = model._base_manager.select_for_update(no_key=True) if lock else model._base_manager.all()
    return names, Prepared(lambda pk: table.filter(pk=pk).values_list(*names))


@cache
def _insert(model: type[models.Model]) -> tuple[str, list[Field]]:
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    columns, gaps = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({gaps}) RETURNING "id"', fields


@cache
def _update(
    model: type[models.Model], changed: tuple[str, ...], wanted: tuple[str, ...]
) -> tuple[str, list[Field]]:
    known = {field.attname: field for field in model._meta.concrete_fields}
    changes, tests = ([f'"{known[name].column}" = %s' for name in names] for names in (changed, wanted))
    sql = f'UPDATE "{model._meta.db_table}" SET {", ".join(changes)} WHERE {" AND ".join(tests)}'
    return sql, [known[name] for name in changed + wanted]
