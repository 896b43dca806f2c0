"""Celery's door to the worker. A message carries only a run's id, and may come any number of times."""

import threading

from celery import shared_task

from runs.worker.database import ThreadedDatabase
from runs.worker.process import Worker

_lock = threading.Lock()
_worker: Worker | None = None


def _this_process() -> Worker:
    global _worker
    with _lock:
        _worker = _worker or Worker(ThreadedDatabase())
        return _worker


@shared_task(name="runs.work", ignore_result=True)  # type: ignore[untyped-decorator]
def work(run_id: int) -> None:
    _this_process().work_and_wait(run_id)


def start() -> None:
    _this_process().start()


def park() -> None:
    _this_process().park()
