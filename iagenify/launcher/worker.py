"""A worker process. It outlasts the broker, and parks its runs when it is asked to stop."""

import sys
import threading
import time
from typing import Any

import click
from celery.worker import state
from celery.worker.consumer import Consumer

from iagenify.launcher import startup
from iagenify.launcher.signals import stop_requests

_RECONNECT_SECONDS = 0.25


class EagerConsumer(Consumer):  # type: ignore[misc]
    """Celery's own waits between tries grow to 30 s, and it gives up after a hundred."""

    def ensure_connected(self, conn: Any) -> Any:
        return conn.ensure_connection(
            interval_start=_RECONNECT_SECONDS, interval_step=0, callback=state.maybe_shutdown
        )


def run() -> None:
    with startup.of_server():
        from django.conf import settings

        from iagenify.celery import app
        from runs.worker import tasks

        celery = app.WorkController(
            pool_cls="threads",
            concurrency=settings.WORKER_CONCURRENCY,
            consumer_cls=EagerConsumer,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
    # The writer gives up the interpreter at each query, and by default waits 5 ms to get it back.
    sys.setswitchinterval(0.001)
    requests = stop_requests()
    tasks.start()
    # Celery has a thread to itself, so that parking never waits on a broker that is down.
    consumer = threading.Thread(target=celery.start, name="celery", daemon=True)
    consumer.start()
    while consumer.is_alive() and not requests:
        time.sleep(0.1)
    state.should_stop = True
    tasks.park()
    if not requests:
        raise click.ClickException("Celery stopped by itself. The runs were parked.")
