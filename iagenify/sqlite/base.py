"""Django's SQLite backend, with transactions that queue for their turn.

SQLite's own waiters sleep and try again, so under load a page can lose to the worker until it times out.
A file lock wakes the next one at once, in any thread or process, and a killed holder gives it up.
"""

import fcntl
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    Base = Any  # The stubs leave out the methods that backends override.
else:
    from django.db.backends.sqlite3.base import DatabaseWrapper as Base


class DatabaseWrapper(Base):  # type: ignore[misc]
    _turn: IO[bytes] | None = None

    def _start_transaction_under_autocommit(self) -> None:
        self._turn = Path(self.settings_dict["QUEUE_FILE"]).open("ab", buffering=0)  # noqa: SIM115
        try:
            fcntl.flock(self._turn, fcntl.LOCK_EX)
            super()._start_transaction_under_autocommit()
        except BaseException:
            self._end_turn()
            raise

    def _commit(self) -> None:
        super()._commit()  # If it fails, a rollback follows.
        self._end_turn()

    def _rollback(self) -> None:
        super()._rollback()  # If it fails, the connection is closed.
        self._end_turn()

    def _close(self) -> None:
        try:
            super()._close()
        finally:
            self._end_turn()

    def _end_turn(self) -> None:
        if self._turn:
            # Closing is not enough while a child that is just starting still shares the file.
            fcntl.flock(self._turn, fcntl.LOCK_UN)
            self._turn.close()
            self._turn = None
