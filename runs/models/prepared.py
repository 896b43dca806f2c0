"""Queries that steps and live updates repeat, composed once: that takes longer than running them."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from django.db import connection

if TYPE_CHECKING:
    from django.db.models import QuerySet

Rows: TypeAlias = "QuerySet[Any, Any]"

_STAND_IN = 2_000_000_000  # Plus an argument's position. No constant in a query is this large.


class Prepared:
    def __init__(self, build: Callable[..., Rows]) -> None:
        """`build` takes whole numbers, and returns a `values_list` whose shape does not depend on them."""
        self._build = build

    def __call__(self, *arguments: int) -> list[Any]:
        compiler, sql, constants, converters = self._compiled
        given = dict(enumerate(arguments, _STAND_IN))
        with connection.cursor() as cursor:
            cursor.execute(sql, [given.get(constant, constant) for constant in constants])
            rows = cursor.fetchall()
        return list(compiler.apply_converters(rows, converters))

    @cached_property
    def _compiled(self) -> tuple[Any, str, Any, Any]:
        stand_ins = range(_STAND_IN, _STAND_IN + self._build.__code__.co_argcount)
        compiler = self._build(*stand_ins).query.get_compiler("default")
        sql, constants = compiler.as_sql()
        return compiler, sql, constants, compiler.get_converters([column for column, *_ in compiler.select])
