from django.test import Client
from django.urls import reverse

from runs.models import Call as CallRow
from runs.models import Run
from runs.web import urls
from tests.lab import reply
from tests.scripted import Call
from tests.web.runs.reading import body, words

ACTIONS = {
    "quote_write_up": 204,
    "stop_run": 204,
    "continue_run": 200,
    "relaunch_run": 200,
    "dismiss_run": 204,
    "delete_run": 302,
}


def test_every_address_of_a_run_answers_its_owner_and_nobody_else(lab, browser, outsider, admin):
    write = Call("write_file", {"path": "notes.md", "content": "Private."})
    run = lab.run([reply(10, write)], budget=5)
    Run.objects.filter(pk=run.pk).update(relaunched_from=lab.launch())
    values = {
        "step_id": run.all_steps.get().pk,
        "call_id": CallRow.objects.get().pk,
        "before": 2,
        "name": "notes.md",
    }
    others = [Client(), Client()]
    others[0].force_login(outsider)
    others[1].force_login(admin)
    for route in urls.ONE_RUN:
        url = reverse(
            route.name, kwargs={"pk": run.pk, **{it: values[it] for it in route.pattern.converters}}
        )
        method = "post" if route.name in ACTIONS else "get"
        assert [getattr(other, method)(url).status_code for other in others] == [404, 404], url
        assert getattr(Client(), method)(url).url.startswith("/login/"), url
        if route.name in ACTIONS:
            assert browser.get(url).status_code == 405, url
        answer = getattr(browser, method)(url)
        assert answer.status_code == ACTIONS.get(route.name, 200), url
        assert not answer.streaming or body(answer)
    assert browser.get(run.get_absolute_url()).status_code == 404


def test_ones_own_run_is_no_way_into_anothers_steps(lab, browser, outsider):
    theirs = lab.run([reply(1, "list_files"), reply(1, text="Done.")])
    Run.objects.filter(pk=theirs.pk).update(owner=outsider)
    own, call = lab.launch(), CallRow.objects.get()
    assert browser.get(reverse("step_details", args=[own.pk, call.step_id])).status_code == 404
    assert browser.get(reverse("download_call_result", args=[own.pk, call.pk])).status_code == 404
    Run.objects.filter(pk=theirs.pk).update(owner=lab.owner)


def test_an_outsider_cannot_attach_or_name_someone_elses_upload(lab, client, outsider):
    upload = lab.upload("salaries.txt", "Private.")
    client.force_login(outsider)
    order = {"task": "Read it.", "model": "demo", "budget": "5", "max_steps": "5", "tools": "files"}
    page = words(client.post("/runs/new/", {**order, "files": upload}))
    assert "One of the files was not found" in page
    assert "salaries" not in page
    assert not Run.objects.exists()
