import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from iagenify.errors import SetupError
from iagenify.folder import DataFolder, replacing


@pytest.fixture
def path(monkeypatch, tmp_path):
    monkeypatch.setenv("IAGENIFY_DATA_DIR", str(tmp_path))
    return tmp_path


def test_a_folder_that_others_could_read_is_made_private(path):
    path.chmod(0o755)
    DataFolder.open()
    assert path.stat().st_mode & 0o777 == 0o700


def test_a_folder_that_all_users_share_is_refused_and_left_alone(path):
    path.chmod(0o1777)
    with pytest.raises(SetupError, match="Set IAGENIFY_DATA_DIR"):
        DataFolder.open()
    assert path.stat().st_mode & 0o7777 == 0o1777


def test_all_who_start_at_once_get_the_same_secret_key(path):
    barrier = threading.Barrier(16)

    def start(_):
        barrier.wait()
        return DataFolder.open().secret_key()

    with ThreadPoolExecutor(16) as pool:
        (key,) = set(pool.map(start, range(16)))
    assert len(key) >= 50
    assert (path / "secret_key").stat().st_mode & 0o777 == 0o600


def test_a_write_that_fails_keeps_the_old_file_and_leaves_no_draft(tmp_path):
    file = tmp_path / "file"
    file.write_text("old")
    with pytest.raises(TypeError), replacing(file) as draft:
        draft.write("not bytes")
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["old"]


def test_only_old_leftovers_are_cleared_from_the_spool(path):
    folder = DataFolder.open()
    (folder.spool / "old-backup").mkdir()
    for name in ("old-backup/db", "old-upload", "new-upload"):
        (folder.spool / name).touch()
    for name in ("old-backup", "old-upload"):
        os.utime(folder.spool / name, (0, 0))
    folder.tidy_spool()
    assert [entry.name for entry in folder.spool.iterdir()] == ["new-upload"]
