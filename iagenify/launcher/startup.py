"""What a process does before its work: Django is set up, and the database is reachable and migrated."""

import contextlib
import gc
import logging
import os
import resource
import time
from collections.abc import Iterator

from iagenify.errors import SetupError
from iagenify.folder import DataFolder

_BROKER_PATIENCE_SECONDS = 3
_OPEN_FILES = 10_000


def load_settings() -> None:
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "iagenify.settings"
    django.setup()


def open_database() -> None:
    """Any number of processes may call this at once: one migrates while the others wait."""
    load_settings()
    from django.core.management import call_command
    from django.db import DatabaseError, connection
    from django.db.migrations.executor import MigrationExecutor

    if connection.vendor == "postgresql":
        _reach_postgresql()
    try:
        with DataFolder.open().lock("migrate"):
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", verbosity=0, interactive=False)
    except DatabaseError as error:
        cause = str(error).partition("\n")[0]
        raise SetupError(
            f"Cannot prepare the database {connection.settings_dict['NAME']}: {cause}."
        ) from error
    connection.close()


@contextlib.contextmanager
def of_server() -> Iterator[None]:
    """Prepare a long-lived process, which does its imports inside the block."""
    # Each viewer and each call in flight is a socket, and some systems allow only 256.
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if most == resource.RLIM_INFINITY else min(_OPEN_FILES, most)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, wanted), most))
    logging.captureWarnings(True)
    # What is imported lives for ever, so collecting it, now or later, only costs time.
    gc.disable()
    open_database()
    yield
    _reach_broker()
    gc.freeze()
    gc.set_threshold(20_000)  # Nearly all garbage is freed by counting, so looking for cycles can wait.
    gc.enable()


def _reach_postgresql() -> None:
    """The pool would hide the cause behind a long time-out."""
    import psycopg
    from django.db import connection

    try:
        psycopg.connect(**connection.get_connection_params()).close()
    except psycopg.Error as error:
        cause = str(error).partition("\n")[0]
        raise SetupError(f"Cannot reach PostgreSQL ({cause}). Check DATABASE_URL.") from error


def _reach_broker() -> None:
    import redis
    from django.conf import settings

    deadline = time.monotonic() + _BROKER_PATIENCE_SECONDS
    while True:
        try:
            with redis.Redis.from_url(settings.REDIS_URL, socket_connect_timeout=1) as broker:
                broker.ping()
                return
        except redis.RedisError as error:
            if time.monotonic() > deadline:
                raise SetupError(
                    f"No broker answers ({str(error).rstrip('.')}). Set REDIS_URL to a running Redis "
                    "or Valkey, or unset it and use `iagenify serve`, which brings its own."
                ) from error
        time.sleep(0.1)
