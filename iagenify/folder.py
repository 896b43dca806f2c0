"""The data folder: private to its owner, with one secret key however many processes start at once."""

import contextlib
import errno
import fcntl
import json
import os
import secrets
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import platformdirs

from iagenify.errors import SetupError

_DAY_SECONDS = 24 * 60 * 60


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @classmethod
    def default(cls) -> "DataFolder":
        return cls(platformdirs.user_data_path("iagenify").resolve())

    @classmethod
    def open(cls) -> "DataFolder":
        """The folder that the environment names. It, and all that this process writes, are made private."""
        named = os.environ.get("IAGENIFY_DATA_DIR")
        folder = cls(Path(named).expanduser().resolve()) if named else cls.default()
        os.umask(0o077)
        try:
            folder._make_private()
        except OSError as error:
            raise SetupError(
                f"Cannot keep private data in {folder.path} ({error.strerror}). "
                "Set IAGENIFY_DATA_DIR to a folder of your own."
            ) from error
        return folder

    def _make_private(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        mode = self.path.stat().st_mode
        if mode & stat.S_ISVTX:
            raise OSError(errno.EPERM, "all users share it")
        if mode & 0o077:
            self.path.chmod(0o700)
        self.spool.mkdir(parents=True, exist_ok=True)

    @property
    def database(self) -> Path:
        return self.path / "db.sqlite3"

    @property
    def scratch(self) -> Path:
        """What only running processes need. Backups leave it out."""
        return self.path / "run"

    @property
    def spool(self) -> Path:
        return self.scratch / "spool"

    @property
    def broker_socket(self) -> Path:
        return self.scratch / "broker.sock"

    def tidy_spool(self) -> None:
        """Remove what killed uploads and backups left. Anything recent may belong to a live process."""
        for entry in self.spool.iterdir():
            with contextlib.suppress(FileNotFoundError):
                if time.time() - entry.stat().st_mtime > _DAY_SECONDS:
                    (shutil.rmtree if entry.is_dir() else os.unlink)(entry)

    def secret_key(self) -> str:
        file = self.path / "secret_key"
        if not file.exists():
            with self.lock("secret_key"):
                if not file.exists():
                    with replacing(file) as draft:
                        draft.write(secrets.token_urlsafe(50).encode())
        return file.read_text().strip()

    def remember(self, variables: Mapping[str, str]) -> None:
        """Record the server's addresses, so that commands in other shells reach the same ones."""
        if variables != self.remembered():
            with replacing(self.scratch / "server.json") as draft:
                draft.write(json.dumps(dict(variables)).encode())

    def remembered(self) -> dict[str, str]:
        try:
            return dict(json.loads((self.scratch / "server.json").read_text()))
        except FileNotFoundError:
            return {}

    def lock(self, name: str, *, wait: bool = True) -> contextlib.AbstractContextManager[None]:
        return locked(self.scratch / f"{name}.lock", wait=wait)


@contextlib.contextmanager
def locked(file: Path, *, wait: bool = True) -> Iterator[None]:
    """Exclude other processes until the block or this process ends; BlockingIOError if not waiting."""
    with file.open("w") as handle:
        fcntl.flock(handle, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


@contextlib.contextmanager
def replacing(file: Path) -> Iterator[IO[bytes]]:
    """A private draft that takes the place of `file` once it is whole and on the disk, or else vanishes."""
    handle, name = tempfile.mkstemp(dir=file.parent, prefix=f".{file.name}.")
    try:
        with os.fdopen(handle, "wb") as draft:
            yield draft
            draft.flush()
            os.fsync(handle)
        Path(name).replace(file)
    finally:
        Path(name).unlink(missing_ok=True)
