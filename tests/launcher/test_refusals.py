"""What is in the way of a start gets one line that names the fix."""

import shutil
import socket
import subprocess

import pytest

from iagenify.errors import SetupError
from iagenify.launcher.child import Child
from tests.site import ROOT, Site, free_port, wait_until


def refusal(site, *arguments):
    result = site.run(*arguments, check=False)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    return line


def test_a_busy_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        line = refusal(Site(tmp_path, {"DATABASE_URL": ""}), "serve", "--port", port)
    assert f"Port {port} is in use. Choose another with --port" in line


def test_a_database_that_does_not_answer(tmp_path):
    site = Site(tmp_path, {"DATABASE_URL": f"postgresql://me:hunter2@127.0.0.1:{free_port()}/name"})
    line = refusal(site, "worker")
    assert line.endswith("Check DATABASE_URL.")
    assert "hunter2" not in line


def test_a_broker_that_cannot_be_fetched(tmp_path):
    nowhere = f"http://127.0.0.1:{free_port()}"
    offline = {"HTTPS_PROXY": nowhere, "https_proxy": nowhere, "NO_PROXY": "", "no_proxy": ""}
    bare = {"PATH": str(tmp_path), "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "DATABASE_URL": ""}
    line = refusal(Site(tmp_path, offline | bare), "serve", "--port", 0)
    assert line.startswith("Error: Cannot fetch Valkey (")
    assert line.endswith("). Install valkey-server or redis-server, or set REDIS_URL.")


def test_an_old_python(tmp_path):
    for name in ("Makefile", "pyproject.toml", "requirements.txt"):
        shutil.copy(ROOT / name, tmp_path)
    result = subprocess.run(["make", "run", "PYTHON=false"], cwd=tmp_path, capture_output=True, text=True)
    assert result.stderr.startswith("iagenify needs Python 3.11 or newer. Install it, or name it:")
    assert not (tmp_path / ".venv").exists()


def test_a_child_that_fails_at_its_first_start_is_not_restarted(tmp_path):
    child = Child("broker", ["sh", "-c", "echo bad option; exit 1"], tmp_path, 0, quiet=True)
    with pytest.raises(SetupError, match=r"The broker could not start. The reason is in .*broker.log"):
        wait_until(child.keep_alive)
    assert (tmp_path / "broker.log").read_text() == "bad option\n"
