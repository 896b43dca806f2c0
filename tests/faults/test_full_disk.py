"""The disk really fills: a small tmpfs where one can be mounted, and else a limit on the size of files."""

import errno
import os
import resource
import subprocess
from contextlib import contextmanager

import pytest

from tests.faults.rig import Rig
from tests.lab import reply
from tests.scripted import Gate, ScriptedProvider

LONG_ANSWER = "A finding that was paid for. " * 20_000


@pytest.fixture
def data_dir_is_small(tmp_path):
    (folder := tmp_path / "data").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m,mode=700", "tmpfs", folder]
    mounted = subprocess.run(mount, capture_output=True).returncode == 0
    if not (mounted or hasattr(resource, "prlimit")):
        pytest.skip("This system can neither mount a tmpfs nor limit another process's files.")
    yield mounted
    if mounted:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(site):
    ballast = site.data_dir / "ballast"
    with ballast.open("wb", buffering=0) as file, pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):  # noqa: PT012
        while True:
            file.write(bytes(4096))
    yield
    ballast.unlink()


@contextmanager
def limited(site):
    worker = site.pids()["worker"]
    usual = resource.prlimit(worker, resource.RLIMIT_FSIZE)
    resource.prlimit(worker, resource.RLIMIT_FSIZE, (len(LONG_ANSWER) // 4, usual[1]))
    yield
    resource.prlimit(worker, resource.RLIMIT_FSIZE, usual)


def test_a_full_disk_loses_nothing_and_the_run_goes_on_when_there_is_room(tmp_path, data_dir_is_small):
    gate = Gate()
    script = [reply(7, "list_files"), reply(10, text=LONG_ANSWER, gate=gate)]
    with ScriptedProvider(script) as provider, Rig(tmp_path, {"DATABASE_URL": ""}) as site:
        site.add_model(provider)
        run_id = site.launch("Fill the disk")
        gate.wait()
        site.sql("PRAGMA wal_checkpoint(TRUNCATE)")  # The log must not have room to spare.
        with filled(site) if data_dir_is_small else limited(site):
            gate.open()
            site.wait_until(lambda: "The database cannot be written" in site.log())
            run = site.get_run(run_id)
            assert (run["status"], run["spent"], run["held"], run["steps"]) == ("running", "7", "20", 1)

        assert site.wait_for_run(run_id)["result"] == LONG_ANSWER
        assert (site.charges(run_id), len(provider.requests)) == ([(7, False), (10, False)], 2)
        assert site.sql("PRAGMA integrity_check") == [("ok",)]
        site.run("audit")
