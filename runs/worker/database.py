"""The event loop's way to the database: writes queue for one thread, and slow reads go elsewhere."""

import asyncio
import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

from django.db import InterfaceError, OperationalError, connection, transaction

from runs.connections import hand_back

logger = logging.getLogger(__name__)

T = TypeVar("T")
Job = tuple[Callable[[], Any], Future[Any]]

LARGEST_BATCH = 32


class Database(Protocol):
    async def read(self, query: Callable[[], T]) -> T: ...

    async def write(self, change: Callable[[], T]) -> T:
        """Runs `change` in a transaction. It may be run again, so it touches only the database."""


class ThreadedDatabase:
    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
        self._readers = ThreadPoolExecutor(2, "reader")
        threading.Thread(target=self._serve, name="writer", daemon=True).start()

    async def read(self, query: Callable[[], T]) -> T:
        def read() -> T:
            try:
                return query()
            finally:
                hand_back()

        return await asyncio.wrap_future(self._readers.submit(read))

    async def write(self, change: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self.submit(change))

    def submit(self, change: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()
        self._jobs.put((change, future))
        return future

    def _serve(self) -> None:
        # On SQLite, changes that are waiting share one commit. On PostgreSQL that could deadlock workers.
        most = LARGEST_BATCH if connection.vendor == "sqlite" else 1
        while True:
            batch = [self._jobs.get()]
            while len(batch) < most and not self._jobs.empty():
                batch.append(self._jobs.get())
            self._apply(batch)
            if self._jobs.empty():
                hand_back()

    def _apply(self, batch: list[Job]) -> None:
        try:
            results = _commit([change for change, _ in batch])
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
            else:
                for job in batch:
                    self._apply([job])
        else:
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)


def _commit(changes: list[Callable[[], Any]]) -> list[Any]:
    """Waits out a full disk or an absent server, because the changes hold results that were paid for."""
    while True:
        committing = False
        try:
            with transaction.atomic():
                results = [change() for change in changes]
                committing = True
            return results
        except (OperationalError, InterfaceError) as error:
            connection.close()
            if not _may_pass(error.__cause__):
                raise
            if committing and connection.vendor != "sqlite":
                raise  # The commit may have gone through. Recovery will find out.
            logger.error("The database cannot be written, and will be tried again: %s", error)
            time.sleep(1)


def _may_pass(error: BaseException | None) -> bool:
    """False for a fault in the statement itself, which would keep every other run waiting for ever."""
    in_sqlite = getattr(error, "sqlite_errorname", "") == "SQLITE_ERROR"
    return not (in_sqlite or str(getattr(error, "sqlstate", "")).startswith("54"))
