"""How threads use their database connection: for one consistent moment, and for no longer than needed."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection


@contextmanager
def one_moment() -> Iterator[None]:
    """For reading only. `transaction.atomic` would not do: on SQLite it shuts out every writer."""
    if connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield
        finally:
            connection.connection.rollback()


def hand_back() -> None:
    """Before a wait, since other threads need PostgreSQL's pool. The next query takes another connection."""
    if connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()
