"""Makes a small data folder with this version, as a backup that later versions must open and continue.

python -m tests.stored.make        # writes tests/stored/VERSION.tar.gz
"""

import os
import socket
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

import django

FOLDER = Path(__file__).parent
ON_SQLITE = {"DATABASE_URL": ""}


def make(file, scratch):
    from tests.faults.rig import Rig
    from tests.scripted import KEY, ScriptedProvider
    from tests.site import ROOT
    from tests.stored import story

    with ScriptedProvider(story.script) as provider, Rig(scratch, ON_SQLITE) as site:
        site.add_model(provider, "anthropic")
        upload = site.api.post("/files", files={"file": ("lease.txt", story.LEASE.encode())})
        files = [upload.raise_for_status().json()["id"]]
        stopped = site.launch(story.STOPPED_TASK, budget=str(story.BUDGET), files=files, label="Acme")
        assert site.wait_for_run(stopped)["stop_reason"] == "budget"
        assert site.wait_for_run(site.launch(story.COMPLETED_TASK))["status"] == "completed"
        site.stop()
        site.sql("VACUUM")  # Free pages still hold deleted rows, and a worker's row names its machine.
        site.run("backup", file)

    with tarfile.open(file) as archive:
        content = b"".join(archive.extractfile(member).read() for member in archive if member.isfile())
    for private in (scratch, ROOT, sys.prefix, f"{socket.gethostname()}:", KEY):
        assert str(private).encode() not in content, f"The data folder holds {private}."


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    kept = FOLDER / f"{version('iagenify')}.tar.gz"
    if kept.exists():
        sys.exit(f"{kept} is kept as it was made. Raise the version first.")
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch, kept.name), Path(scratch))
        kept.write_bytes(Path(scratch, kept.name).read_bytes())
    print(f"Wrote {kept}, {kept.stat().st_size:,} bytes.")
