"""A supervised process. It is restarted when it dies, and it never outlives its supervisor."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click

from iagenify.errors import SetupError

# Waits for its input to close, which happens however the supervisor ends. It then sends the child
# signal $1, gives it $3 tenths of a second, and kills whatever is left of its process group.
_GUARD = """
read -r _
kill -s "$1" "$2"
left=$3
while [ $((left -= 1)) -ge 0 ] && kill -0 "$2"; do sleep 0.1; done
kill -s KILL -- "-$2"
"""
_SETTLED_SECONDS = 20
_LONGEST_PAUSE_SECONDS = 3


@dataclass
class Child:
    name: str
    command: Sequence[str]
    records: Path
    """The folder for its pid file and, if it is quiet, its log."""
    grace_seconds: int
    """How long it has after SIGTERM. With none, it is simply killed."""
    environment: Mapping[str, str] | None = None
    sockets: Sequence[int] = ()
    quiet: bool = False

    _process: subprocess.Popen[bytes] | None = field(default=None, init=False)
    _guard: subprocess.Popen[bytes] | None = field(default=None, init=False)
    _starts: int = field(default=0, init=False)
    _started_at: float = field(default=0, init=False)
    _due_at: float = field(default=0, init=False)
    _pause: float = field(default=0, init=False)

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def keep_alive(self) -> None:
        """Start it when due. One that fails at its first start has a fault that restarts will not cure."""
        now = time.monotonic()
        if self._process is None:
            if now >= self._due_at:
                self._start()
        elif (status := self._process.poll()) is not None:
            self.kill()
            settled = now - self._started_at > _SETTLED_SECONDS
            if status > 0 and self._starts == 1 and not settled:
                reason = f"in {self._log}" if self.quiet else "above"
                raise SetupError(f"The {self.name} could not start. The reason is {reason}.")
            failing = status > 0 and not settled
            self._pause = min(self._pause * 2 + 0.25, _LONGEST_PAUSE_SECONDS) if failing else 0
            self._due_at = now + self._pause
            with contextlib.suppress(OSError):  # The log may be on the disk that is full.
                click.echo(f"The {self.name} ended with status {status}. Restarting it.", err=True)

    def ask_to_stop(self) -> None:
        if self._guard and self._guard.stdin:
            self._guard.stdin.close()

    def kill(self) -> None:
        """End it now, with its guard and whatever it started."""
        for process in (self._guard, self._process):
            if process:
                # macOS answers PermissionError for a group that holds only zombies.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        self.ask_to_stop()
        self._process = self._guard = None
        self._pid_file.unlink(missing_ok=True)

    @property
    def _log(self) -> Path:
        return self.records / f"{self.name}.log"

    @property
    def _pid_file(self) -> Path:
        return self.records / f"{self.name}.pid"

    def _start(self) -> None:
        # Sessions of their own keep Ctrl-C from the children, so that they stop in order.
        with self._log.open("wb") if self.quiet else contextlib.nullcontext() as log:
            self._process = subprocess.Popen(
                self.command,
                env=self.environment,
                pass_fds=self.sockets,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        orders = [
            "TERM" if self.grace_seconds else "KILL",
            str(self._process.pid),
            str(self.grace_seconds * 10),
        ]
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, f"iagenify-{self.name}-guard", *orders],
            env={"PATH": os.defpath},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._starts += 1
        self._started_at = time.monotonic()
        # A full disk must not end the supervisor.
        with contextlib.suppress(OSError):
            self._pid_file.write_text(str(self._process.pid))
