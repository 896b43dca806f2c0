"""Backups: one private .tar.gz, consistent while the server runs, and never restored over data.

The database is copied first, as of one instant. Files are saved before the rows that name them,
so the files copied afterwards include all that those rows need.
"""

import contextlib
import gzip
import io
import os
import shutil
import sqlite3
import subprocess
import tarfile
import tempfile
import zlib
from pathlib import Path

import environ
from psycopg import conninfo

from iagenify.errors import SetupError
from iagenify.folder import DataFolder, replacing
from iagenify.variables import Variables

_POSTGRESQL_DUMP = "postgresql.dump"


def write(folder: DataFolder, file: Path) -> None:
    if file.is_relative_to(folder.path):
        raise SetupError(f"A backup cannot be kept inside {folder.path}. Name a file elsewhere.")
    database = _database(folder)
    try:
        with (
            tempfile.TemporaryDirectory(dir=folder.spool) as spool,
            replacing(file) as draft,
            tarfile.open(fileobj=draft, mode="w:gz", compresslevel=3) as archive,
        ):
            if isinstance(database, Path):
                snapshot = Path(spool, folder.database.name)
                _copy_sqlite(database, snapshot)
            else:
                snapshot = Path(spool, _POSTGRESQL_DUMP)
                _postgresql("pg_dump", database, "--format=custom", "--compress=0", f"--file={snapshot}")
            archive.add(snapshot, snapshot.name)
            live = (folder.database.name, database.name if isinstance(database, Path) else _POSTGRESQL_DUMP)
            for entry in sorted(folder.path.iterdir()):
                if entry != folder.scratch and not entry.name.startswith(live):
                    _add(archive, entry, folder)
    except (OSError, sqlite3.Error) as error:
        raise SetupError(f"Cannot write the backup {file}: {error}.") from error


def restore(folder: DataFolder, file: Path) -> None:
    database = _database(folder)
    in_the_way = {entry.name for entry in folder.path.iterdir()} - {folder.scratch.name, "lost+found"}
    if in_the_way or (isinstance(database, Path) and database.exists()):
        raise SetupError(f"{folder.path} already holds data. Set IAGENIFY_DATA_DIR to a new folder.")
    with tempfile.TemporaryDirectory(dir=folder.spool) as spool:
        try:
            _unpack(file, Path(spool))
        except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
            cause = str(error).partition("\n")[0].rstrip(":")
            raise SetupError(f"Cannot unpack {file}: {cause}.") from error
        sqlite, dump = Path(spool, folder.database.name), Path(spool, _POSTGRESQL_DUMP)
        if sqlite.exists() and isinstance(database, Path):
            shutil.move(sqlite, database)
        elif dump.exists() and isinstance(database, str):
            # One transaction: a database that already has our tables is left as it was.
            _postgresql("pg_restore", database, "--single-transaction", "--no-owner", "--no-acl", str(dump))
            dump.unlink()
        elif sqlite.exists():
            raise SetupError(f"{file} holds a SQLite database. Unset DATABASE_URL to restore it.")
        elif dump.exists():
            raise SetupError(f"{file} holds a PostgreSQL database. Set DATABASE_URL to an empty one.")
        else:
            raise SetupError(f"{file} is not a backup made by iagenify: it holds no database.")
        for entry in Path(spool).iterdir():
            entry.rename(folder.path / entry.name)
    folder.remember(Variables.read({}).addresses())


def _database(folder: DataFolder) -> Path | str:
    """A SQLite file, or a PostgreSQL URL."""
    url = Variables.read(folder.remembered()).database_url
    if url.startswith("sqlite"):
        return Path(environ.Env.db_url_config(url)["NAME"])
    return url or folder.database


def _copy_sqlite(database: Path, copy: Path) -> None:
    if not database.exists():
        raise SetupError(f"There is no database at {database}. Check IAGENIFY_DATA_DIR and DATABASE_URL.")
    with (
        contextlib.closing(sqlite3.connect(database, timeout=30)) as source,
        contextlib.closing(sqlite3.connect(copy)) as target,
    ):
        source.backup(target)


def _postgresql(program: str, url: str, *arguments: str) -> None:
    if not shutil.which(program):
        raise SetupError(f"{program} is not on PATH. Install PostgreSQL's client programs.")
    # The password goes in the environment, because other users can read a command line.
    parameters = {name: str(value) for name, value in conninfo.conninfo_to_dict(url).items()}
    password = parameters.pop("password", None)
    result = subprocess.run(
        [program, "--no-password", f"--dbname={conninfo.make_conninfo(**parameters)}", *arguments],
        env=os.environ | ({"PGPASSWORD": password} if password else {}),
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise SetupError(result.stderr.partition("\n")[0])


def _add(archive: tarfile.TarFile, path: Path, folder: DataFolder) -> None:
    """Each file is read whole, since a run may rewrite or delete it at any moment."""
    with contextlib.suppress(FileNotFoundError):
        if path.is_dir():
            for entry in sorted(path.iterdir()):
                _add(archive, entry, folder)
        elif path.is_file():
            content = path.read_bytes()
            member = tarfile.TarInfo(path.relative_to(folder.path).as_posix())
            status = path.stat()
            member.size, member.mtime, member.mode = len(content), status.st_mtime, status.st_mode & 0o700
            archive.addfile(member, io.BytesIO(content))


def _unpack(file: Path, into: Path) -> None:
    """Only plain files, and only inside `into`. Python has no filter for that before 3.11.4."""
    with gzip.open(file) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
        for member in archive:
            path = into / member.name
            if not path.resolve().is_relative_to(into.resolve()):
                raise tarfile.TarError(f"{member.name} lies outside the data folder")
            if member.isfile() and (content := archive.extractfile(member)):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as target:
                    shutil.copyfileobj(content, target)
                path.chmod(member.mode & 0o700 | 0o600)
        stream.read()  # The checksum is at the very end.
