import csv
import io
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs.models import Run
from tests.api.conftest import refused
from tests.lab import delegate, endless, reply, report
from tests.reports.books import charge, downloaded, ended_run
from tests.scripted import Call, Refuse, Turn


def work(lab, api, response):
    assert response.status_code in (200, 201), response.content
    return api.get(f"/runs/{lab.work(Run.objects.get(pk=response.json()['id'])).pk}").json()


def has(found, **wanted):
    return {name: found[name] for name in wanted} == wanted


def test_a_new_run_has_safe_defaults(api):
    response = api.launch(tools=None, files=None, strict=None, label=None, subagent_model=None, notes=None)
    assert response.status_code == 201
    assert has(response.json(), status="queued", stop_reason=None, error=None, relaunched_from=None)
    assert has(response.json(), budget="50", spent="0", held="0", steps=0, max_steps=5, result="", missing=[])
    assert has(response.json(), tools=["files", "subagents"], strict=False, notes=True, demo=True)


def test_a_run_stops_continues_and_is_relaunched(lab, api):
    lab.model()
    lab.provider.script = [
        reply(12, report("Half.", "The rest")),
        reply(3, text="All."),
        reply(1, text="Again."),
    ]
    run = work(lab, api, api.launch(model="scripted", budget=10, label="Acme"))
    assert has(run, status="stopped", stop_reason="budget", spent="12", overshoot="2", demo=False)
    assert has(run, result="Half.", missing=["The rest"])
    path = f"/runs/{run['id']}"

    too_low = api.post(f"{path}/continue", {"budget": "11"})
    assert (refused(too_low), "above the 12 credits" in too_low.json()["detail"]) == ("budget", True)
    assert refused(api.post(f"{path}/continue")) == "budget"
    going = api.post(f"{path}/continue", {"budget": "30"})
    assert has(going.json(), id=run["id"], status="queued", budget="30", spent="12")
    assert api.post(f"{path}/continue", {"budget": "40"}).status_code == 409
    assert has(work(lab, api, going), status="completed", spent="15", result="All.", steps=2)
    assert refused(api.post(f"{path}/continue", {})) == "request"

    again = work(lab, api, api.post(f"{path}/relaunch", {"budget": "5", "max_steps": 1}))
    assert has(again, relaunched_from=run["id"], label="Acme", spent="1", answered_at_limit=True)


def test_continue_takes_files_and_a_write_up(lab, api):
    run = lab.run(endless(10), budget=10)
    lab.provider.script = lambda request: reply(1, text="What I have.")
    file = api.upload("more.txt", b"More to read.").json()["id"]
    done = work(lab, api, api.post(f"/runs/{run.pk}/continue", {"write_up": True}))
    assert has(done, status="completed", result="What I have.", spent="11")
    work(lab, api, api.post(f"/runs/{run.pk}/continue", {"files": [file], "request": "Read it."}))
    assert downloaded(api.get(f"/runs/{run.pk}/files/more.txt")) == b"More to read."


def test_a_strict_run_stays_within_its_budget(lab, api):
    lab.model()
    lab.provider.script = endless(10)
    run = work(lab, api, api.launch(model="scripted", budget="45", max_steps=20, strict=True))
    assert has(run, strict=True, stop_reason="budget", spent="40")


def test_parent_child_and_grandchild_give_one_total_everywhere(lab, api):
    script = [reply(0.5, delegate("a")), reply(3, delegate("b")), reply(2, text="B."), reply(1, text="A.")]
    path = f"/runs/{lab.run([*script, reply(0.5, text='Done.')]).pk}"
    exported = csv.DictReader(io.StringIO(downloaded(api.get("/charges.csv")).decode()))
    assert api.get(path).json()["spent"] == api.items("/runs")[0]["spent"] == "7"
    assert api.get("/spend").json()["total"] == "7"
    for rows in (api.items(f"{path}/charges"), api.items(f"{path}/steps"), api.items("/charges"), exported):
        assert sum(Decimal(row["credits"]) for row in rows) == 7
    assert [(it["agent"], it["depth"]) for it in api.items(f"{path}/steps")[:3]] == [
        ("main", 0),
        ("1", 1),
        ("2", 2),
    ]
    assert api.items(f"{path}/steps")[0]["calls"][0]["subagent"] == "1"


def test_steps_show_calls_with_arguments_results_and_errors(lab, api):
    page = {"path": "a #1.html", "content": "<script>alert(1)</script>"}
    calls = Call("write_file", page), Call("read_file", {"path": "absent"}), Call("list_files", "{broken")
    path = f"/runs/{lab.run([reply(2, *calls), Turn(fault=Refuse(why='quota'))]).pk}"

    done, unanswered = api.items(f"{path}/steps")
    wrote, missed, broken = done["calls"]
    assert has(wrote, arguments=page, state="done", error=None, result="Saved a #1.html (25 bytes).")
    assert (missed["state"], "no file named" in missed["error"]) == ("failed", True)
    assert (broken["arguments"], broken["state"]) == ("{broken", "failed")
    assert has(unanswered, finished=False, credits="0", error=api.get(path).json()["error"])
    [paid] = api.items(f"{path}/charges")
    assert has(paid, step=1, agent="main", kind="model", name="scripted", credits="2", estimated=False)
    assert has(paid, input_tokens=100, output_tokens=200, hold="20", over_hold=False)
    assert paid["rates"]["output"] == "100"

    [file] = api.items(f"{path}/files")
    download = api.get(file["url"].removeprefix("/api/v1"))
    assert downloaded(download).decode() == page["content"]
    assert download["Content-Type"] == "application/octet-stream"
    assert download["Content-Disposition"].startswith("attachment")


@pytest.mark.parametrize("body", ["", "null", {}, {"now": True}, {"now": None}])
def test_stop_needs_no_body_and_an_ended_run_cannot_be_stopped(api, body):
    path = f"/runs/{api.launch().json()['id']}/stop"
    assert has(api.post(path, body).json(), status="stopped", stop_reason="user")
    assert api.post(path, body).status_code == 409


def test_a_deleted_run_is_gone_and_its_spend_stays(api, owner):
    assert api.call("DELETE", f"/runs/{api.launch().json()['id']}").status_code == 409
    run = ended_run(owner)
    charge(run, 4)
    assert api.call("DELETE", f"/runs/{run.pk}").status_code == 204
    assert (api.get(f"/runs/{run.pk}").status_code, len(api.items("/runs"))) == (404, 1)
    assert api.get("/spend").json()["total"] == "4"


def test_the_list_is_filtered_and_paged_newest_first(api, owner):
    ids = [api.launch(label="Acme").json()["id"] for _ in range(4)]
    old = ended_run(owner).pk
    first = api.get("/runs?label=Acme&limit=2").json()
    api.launch(label="Acme")
    second = api.get(f"/runs?label=Acme&limit=2&after={first['next']}").json()
    assert ([run["id"] for run in first["items"] + second["items"]], second["next"]) == (ids[::-1], None)
    for query in ("status=stopped", "model=big", "label=", "to=2001-01-01", "needs_decision=true"):
        assert [run["id"] for run in api.items(f"/runs?{query}")] == [old]


def test_a_longer_list_takes_no_more_queries(lab, api):
    def queries(run):
        counts = []
        for path in ("/runs", f"/runs/{run.pk}/steps", f"/runs/{run.pk}/charges", "/charges", "/spend"):
            with CaptureQueriesContext(connection) as made:
                assert api.get(path).status_code == 200
            counts.append(len([query for query in made if query["sql"].startswith("SELECT")]))
        return counts

    assert (
        queries(lab.run(endless(1), budget=1)) == queries(lab.run(endless(1), budget=12)) == [2, 7, 4, 3, 10]
    )
