"""The embedded broker: Valkey or Redis on a private socket, with no port and nothing on disk."""

import contextlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import click
import platformdirs

from iagenify.errors import SetupError
from iagenify.folder import DataFolder, locked

_SOCKET_PATH_BYTES = 100


def command(socket: Path) -> list[str]:
    options = {
        "port": "0",
        "unixsocket": str(socket),
        "unixsocketperm": "700",
        "save": "",
        "appendonly": "no",
    }
    # Its own directory, so that it never loads a dump.rdb that lies where the user stands.
    options |= {"dir": str(socket.parent), "loglevel": "warning"}
    return [_program(), *(word for name, value in options.items() for word in (f"--{name}", value))]


@contextlib.contextmanager
def socket_path(folder: DataFolder) -> Iterator[Path]:
    """In the data folder, unless that path is too long for a socket or cannot stand in a URL."""
    path = str(folder.broker_socket)
    if len(path) <= _SOCKET_PATH_BYTES and quote(path) == path:
        yield folder.broker_socket
    else:
        with tempfile.TemporaryDirectory(prefix="iagenify-", dir="/tmp") as private:
            yield Path(private, "broker.sock")


def _program() -> str:
    return shutil.which("valkey-server") or shutil.which("redis-server") or str(_fetched())


def _fetched() -> Path:
    prefix = platformdirs.user_cache_path("iagenify") / "valkey"
    complete = prefix / "complete"
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with locked(prefix.with_suffix(".lock")):
            if not complete.exists():
                click.echo("Fetching Valkey from conda-forge. This happens once.")
                # In a process of its own, or the supervisor would keep the solver's memory for good.
                fetch = [sys.executable, "-P", str(Path(__file__).with_name("fetch_valkey.py")), str(prefix)]
                result = subprocess.run(fetch, capture_output=True, text=True)
                if result.returncode:
                    raise OSError(result.stdout.strip() or f"status {result.returncode}")
                complete.touch()
    except OSError as error:
        raise SetupError(
            f"Cannot fetch Valkey ({error}). Install valkey-server or redis-server, or set REDIS_URL."
        ) from error
    return prefix / "bin" / "valkey-server"
