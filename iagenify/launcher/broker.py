"""The embedded broker: Valkey or Redis on a private socket, with no port and nothing on disk."""

import asyncio
import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import click
import platformdirs

from iagenify.errors import SetupError
from iagenify.folder import DataFolder, locked

_SOCKET_PATH_BYTES = 100
_FETCH_SECONDS = 300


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
    cache = platformdirs.user_cache_path("iagenify")
    prefix = cache / "valkey"
    complete = prefix / "complete"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with locked(cache / "valkey.lock"):
            if not complete.exists():
                click.echo("Fetching Valkey from conda-forge. This happens once.")
                asyncio.run(asyncio.wait_for(_install(prefix), _FETCH_SECONDS))
                complete.touch()
    except Exception as error:  # rattler's errors share no base class.
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise SetupError(
            f"Cannot fetch Valkey ({cause}). Install valkey-server or redis-server, or set REDIS_URL."
        ) from error
    return prefix / "bin" / "valkey-server"


async def _install(prefix: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    with tempfile.TemporaryDirectory(dir=prefix.parent) as downloads:
        records = await solve(
            ["conda-forge"],
            ["valkey-server"],
            gateway=Gateway(cache_dir=Path(downloads, "index")),
            virtual_packages=VirtualPackage.detect(),
        )
        await install(records, prefix, cache_dir=Path(downloads, "packages"), show_progress=False)
