"""The real product, in real processes, on a throwaway data folder and a free port.

    with Site(tmp_path) as site:
        site.api.post("/runs", json={...})
        page.goto(site.login_link())
        site.kill("worker")

With DATABASE_URL set, each site gets a database of its own on that PostgreSQL server.
"""

import contextlib
import functools
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psycopg

from iagenify.folder import DataFolder
from iagenify.variables import NAMES

ROOT = Path(__file__).parent.parent
PARTS = ("broker", "worker", "web")
# Without bytecode, each process would compile all that it imports.
_NOT_INHERITED = (*NAMES, "DJANGO_SETTINGS_MODULE", "PYTHONDONTWRITEBYTECODE")


def wait_until(condition, seconds=60, explain=lambda: ""):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still waiting after {seconds} s.\n{explain()}"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def alive(pid):
    """False for a zombie too: an orphan may wait long to be reaped."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


class Site:
    def __init__(self, folder, env=None, command=(sys.executable, "-m", "iagenify")):
        """`folder` gets the data folder and the log. `env` adds variables, such as IAGENIFY_DEMO_PACE."""
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = self.folder / "data"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self._command = list(command)
        self._log = self.folder / "log.txt"
        self._log.touch()
        self._cleanup = contextlib.ExitStack()
        self.env = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
        self.env |= {"IAGENIFY_DATA_DIR": str(self.data_dir), "PYTHONPATH": str(ROOT), **(env or {})}
        if os.environ.get("DATABASE_URL") and "DATABASE_URL" not in self.env:
            self.env["DATABASE_URL"] = self._cleanup.enter_context(_new_database(os.environ["DATABASE_URL"]))

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    def start(self):
        """Run `iagenify serve`, and wait until it is healthy."""
        self.process = self.spawn("serve", "--port", self.port)
        self.wait_until_healthy()
        if outside := re.fullmatch(r"unix://(/tmp/iagenify-\w+)/broker.sock", self.redis_url):
            # A supervisor that is killed cannot remove the folder that it made for a long path's socket.
            self._cleanup.callback(shutil.rmtree, outside[1], ignore_errors=True)
        return self

    def stop(self, how=signal.SIGTERM):
        """Signal the supervisor, wait until all its children are gone, and return its exit status."""
        children = self.pids().values()
        self.process.send_signal(how)
        status = self.process.wait(60)
        self.wait_until(lambda: not any(map(alive, children)))
        return status

    def restart(self):
        if self.process.poll() is None:
            self.stop()
        return self.start()

    def crash(self):
        """SIGKILL everything at once, as a power cut would. `start` brings it back."""
        children = self.pids().values()
        self.process.send_signal(signal.SIGSTOP)
        for pid in children:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.stop(signal.SIGKILL)

    def close(self):
        """End every process of this site at once, and drop its database."""
        if self.process and self.process.poll() is None:
            self.crash()
        self._cleanup.close()

    def pids(self):
        """The supervisor's children, by the names in PARTS."""
        found = {}
        for part in PARTS:
            with contextlib.suppress(FileNotFoundError, ValueError):
                found[part] = int((DataFolder(self.data_dir).scratch / f"{part}.pid").read_text())
        return found

    def kill(self, part):
        """SIGKILL one child, and wait until the supervisor has started another."""
        old = self.wait_until(lambda: self.pids().get(part))
        os.kill(old, signal.SIGKILL)
        self.wait_until(lambda: self.pids().get(part, old) != old)

    def spawn(self, *arguments):
        """Start a command, such as another `worker`, in the background. It ends with the site."""
        with self._log.open("ab") as log:
            process = subprocess.Popen(
                [*self._command, *map(str, arguments)], env=self.env, cwd=self.folder, stdout=log, stderr=log
            )
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.kill)
        return process

    def run(self, *arguments, check=True):
        """Run a command to its end, as in another shell."""
        command = [*self._command, *map(str, arguments)]
        result = subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=120
        )
        assert not check or result.returncode == 0, result.stdout + result.stderr
        return result

    def login_link(self, user="admin"):
        return self.run("login-link", "--user", user).stdout.splitlines()[-1]

    def new_api_key(self, user="admin"):
        return self.run("api-key", "--user", user).stdout.splitlines()[-1]

    @functools.cached_property
    def api_key(self):
        return self.new_api_key()

    @functools.cached_property
    def api(self):
        """An HTTP client for /api/v1, as the administrator."""
        return self.api_for(self.api_key)

    def api_for(self, key):
        client = httpx2.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {key}"},
            # No connection is kept, so that none is stale after a restart.
            limits=httpx2.Limits(max_keepalive_connections=0),
            timeout=60,
            trust_env=False,
        )
        return self._cleanup.enter_context(client)

    @property
    def redis_url(self):
        return DataFolder(self.data_dir).remembered()["REDIS_URL"]

    def log(self):
        return self._log.read_text(errors="replace")

    def wait_until(self, condition, seconds=60):
        return wait_until(condition, seconds, explain=self.log)

    def wait_until_healthy(self, url=None):
        def healthy():
            assert self.process is None or self.process.poll() is None, self.log()
            with contextlib.suppress(httpx2.TransportError):
                return client.get(f"{url or self.url}/healthz").status_code == 200

        with httpx2.Client(trust_env=False, verify=False) as client:
            self.wait_until(healthy)

    def launch_demo(self, **fields):
        """The id of a new run on the demo model, with a small file to read."""
        notes = ("notes.txt", b"The warehouse lease ends on 30 June.\n\nThe rent is 4,200 a month.\n")
        file = self.api.post("/files", files={"file": notes}).raise_for_status().json()["id"]
        order = {"task": "When does the lease end?", "model": "demo", "budget": "1000", "max_steps": 30}
        return (
            self.api.post("/runs", json={**order, "files": [file], **fields}).raise_for_status().json()["id"]
        )

    def wait_for_run(self, run_id, seconds=60):
        """The run as the API gives it, once it is neither queued nor running."""

        def ended():
            run = self.api.get(f"/runs/{run_id}").raise_for_status().json()
            return run if run["status"] not in ("queued", "running") else None

        return self.wait_until(ended, seconds)


@contextlib.contextmanager
def _new_database(server_url):
    name = f"iagenify_site_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")
