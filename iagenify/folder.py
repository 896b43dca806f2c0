"""The data folder: private to its owner, with one secret key however many processes start at once."""

import contextlib
import fcntl
import json
import os
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import platformdirs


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
        folder.spool.mkdir(parents=True, exist_ok=True)
        if folder.path.stat().st_mode & 0o077:
            folder.path.chmod(0o700)
        return folder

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

    def secret_key(self) -> str:
        file = self.path / "secret_key"
        if not file.exists():
            with self.lock("secret_key"):
                if not file.exists():
                    self._write_whole(file, secrets.token_urlsafe(50))
        return file.read_text().strip()

    def remember(self, variables: Mapping[str, str]) -> None:
        """Record the server's addresses, so that commands in other shells reach the same ones."""
        self._write_whole(self.scratch / "server.json", json.dumps(dict(variables)))

    def remembered(self) -> dict[str, str]:
        try:
            return dict(json.loads((self.scratch / "server.json").read_text()))
        except FileNotFoundError:
            return {}

    @contextlib.contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[None]:
        """Exclude other processes until the block or this process ends; BlockingIOError if not waiting."""
        with (self.scratch / f"{name}.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield

    def _write_whole(self, file: Path, text: str) -> None:
        with tempfile.NamedTemporaryFile("w", dir=self.spool, delete=False) as draft:
            draft.write(text)
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(file)
