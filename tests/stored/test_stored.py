from contextlib import closing

import pytest

from tests.faults.rig import Rig
from tests.scripted import ScriptedProvider
from tests.stored import story
from tests.stored.make import FOLDER, ON_SQLITE, make


@pytest.fixture(params=[*sorted(file.name for file in FOLDER.glob("*.tar.gz")), "made now"])
def stored(request, tmp_path):
    if request.param != "made now":
        return FOLDER / request.param
    make(tmp_path / "now.tar.gz", tmp_path / "maker")
    return tmp_path / "now.tar.gz"


def test_a_stored_data_folder_opens_and_its_runs_go_on(stored, tmp_path):
    with ScriptedProvider(story.script) as provider, closing(Rig(tmp_path / "opener", ON_SQLITE)) as site:
        site.run("restore", stored)
        site.run("audit")  # It migrates first.
        # Not through the product, which forgets a key when its address changes.
        address = provider.fields("anthropic")["base_url"]
        site.sql(f"UPDATE runs_modelconfig SET base_url = '{address}' WHERE name = 'scripted'")
        completed, stopped = site.start().items("/runs")
        assert (completed["status"], completed["result"], completed["spent"]) == ("completed", "Hello.", "1")
        assert (stopped["stop_reason"], stopped["spent"], stopped["steps"]) == ("budget", "30", 2)

        site.api.post(f"/runs/{stopped['id']}/continue", json={"budget": "100"}).raise_for_status()
        run = site.wait_for_run(stopped["id"])
        assert (run["status"], run["result"], run["spent"]) == ("completed", story.ANSWER, "36")
        site.api.post(f"/runs/{completed['id']}/continue", json={"request": "Again."}).raise_for_status()
        assert site.wait_for_run(completed["id"])["result"] == "Hello again."
        site.run("audit")

    # The provider checks the key, and that each thinking block follows the bytes that it was signed on.
    assert provider.rejected == []
    asked = [(request.task, request.step) for request in provider.requests]
    assert asked[:3] == [(story.SUBTASK, 1), (story.STOPPED_TASK, 2), (story.STOPPED_TASK, 3)]
    last = provider.requests[2]
    thinking = [message.thinking for message in last.messages if message.role == "assistant"]
    assert thinking == [turn.thinking for turn in story.TURNS[story.STOPPED_TASK][:3]]
    assert story.LEASE in last.results[-2].text
    assert story.NOTES in last.results[-1].text
