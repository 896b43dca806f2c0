"""A backup of a running server restores whole, on the database that the suite runs on."""

import sqlite3
import tarfile

import psycopg
import pytest

from iagenify import backups
from iagenify.errors import SetupError
from iagenify.folder import DataFolder
from tests.site import Site


def test_a_backup_taken_while_running_restores_and_its_stopped_run_continues(tmp_path):
    backup = tmp_path / "backup.tar.gz"
    with Site(tmp_path / "old", {"IAGENIFY_DEMO_PACE": "0"}) as old:
        stopped = old.wait_for_run(old.launch_demo(max_steps=1))
        assert stopped["status"] == "stopped"
        (old.data_dir / "mcp.json").write_text('{"mcpServers": {}}')
        old.run("backup", backup)
    assert backup.stat().st_mode & 0o777 == 0o600

    new = Site(tmp_path / "new", {"IAGENIFY_DEMO_PACE": "0"})
    new.run("restore", backup)
    with new:
        new.api_key = old.api_key
        assert new.wait_for_run(stopped["id"]) == stopped
        new.api.post(f"/runs/{stopped['id']}/continue", json={"max_steps": 30}).raise_for_status()
        assert "30 June" in new.wait_for_run(stopped["id"])["result"]
        for name in ("secret_key", "mcp.json"):
            assert (new.data_dir / name).read_text() == (old.data_dir / name).read_text()

        url = new.env.get("DATABASE_URL")
        database = psycopg.connect(url) if url else sqlite3.connect(new.data_dir / "db.sqlite3")
        database.execute("UPDATE runs_run SET spent = spent + 1")
        database.commit()
        database.close()
        audit = new.run("audit", check=False)
        assert audit.returncode == 1
        assert f"Run {stopped['id']}: `spent` differs from its rows" in audit.stdout


@pytest.fixture
def open_folder(monkeypatch, tmp_path):
    def open_folder(name):
        monkeypatch.setenv("IAGENIFY_DATA_DIR", str(tmp_path / name))
        return DataFolder.open()

    monkeypatch.delenv("DATABASE_URL", raising=False)
    return open_folder


@pytest.fixture
def backup(open_folder, tmp_path):
    """Taken with one row committed but only in the write-ahead log, and one not committed."""
    folder = open_folder("old")
    database = sqlite3.connect(folder.database)
    database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE paid (n); INSERT INTO paid VALUES (7)")
    database.execute("INSERT INTO paid VALUES (8)")
    backups.write(folder, tmp_path / "backup.tar.gz")
    database.close()
    return tmp_path / "backup.tar.gz"


def test_a_backup_holds_all_that_was_committed_and_nothing_else(backup, open_folder):
    with tarfile.open(backup) as archive:
        assert archive.getnames() == ["db.sqlite3"]
    folder = open_folder("new")
    backups.restore(folder, backup)
    database = sqlite3.connect(folder.database)
    assert database.execute("SELECT n FROM paid").fetchall() == [(7,)]
    database.close()


def test_a_restore_never_overwrites_data(backup, open_folder):
    with pytest.raises(SetupError, match="already holds data"):
        backups.restore(open_folder("old"), backup)


@pytest.mark.parametrize("lost_bytes", [4, 100])
def test_a_backup_that_was_cut_short_restores_nothing(backup, open_folder, lost_bytes):
    backup.write_bytes(backup.read_bytes()[:-lost_bytes])
    folder = open_folder("new")
    with pytest.raises(SetupError, match="Cannot unpack"):
        backups.restore(folder, backup)
    assert list(folder.path.iterdir()) == [folder.scratch]


def test_a_restore_writes_nothing_outside_the_data_folder(open_folder, tmp_path):
    with tarfile.open(tmp_path / "odd.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo(str(tmp_path / "elsewhere")))
    with pytest.raises(SetupError, match="lies outside the data folder"):
        backups.restore(open_folder("new"), tmp_path / "odd.tar.gz")
    assert not (tmp_path / "elsewhere").exists()


def test_a_backup_of_the_wrong_folder_fails_and_keeps_the_earlier_backup(backup, open_folder):
    earlier = backup.read_bytes()
    with pytest.raises(SetupError, match="There is no database"):
        backups.write(open_folder("mistyped"), backup)
    assert backup.read_bytes() == earlier


def test_a_backup_cannot_replace_the_data_itself(open_folder):
    folder = open_folder("data")
    with pytest.raises(SetupError, match="Name a file elsewhere"):
        backups.write(folder, folder.database)
