import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.template.loader import render_to_string

from runs import tool_setup
from runs.models import Run, Upload
from tests.web.runs.reading import ended_run, model_named, words

ORDER = {
    "token": "a",
    "task": "Look.",
    "model": "demo",
    "budget": "50",
    "max_steps": "20",
    "tools": ["files"],
}


def upload(browser, name, content):
    return browser.post("/uploads/", {"file": SimpleUploadedFile(name, content)})


def test_the_form_launches_what_was_chosen(browser):
    model_named("cheap"), model_named("dear")
    upload(browser, "Preços.txt", b"Ten.")
    chosen = {
        "budget": "1.234,50",
        "max_steps": "1 000",
        "strict": "on",
        "label": " Acme ",
        "subagent_model": "cheap",
        "model": "dear",
    }
    answer = browser.post("/runs/new/", ORDER | chosen | {"files": Upload.objects.get().pk})
    run = Run.objects.get()
    assert answer.url == run.get_absolute_url()
    assert (run.budget, run.max_steps, run.strict, run.notes) == (1_234_500_000, 1000, True, False)
    assert (run.label, run.subagent_model.name, run.tools) == ("Acme", "cheap", ["files"])
    assert run.attachments.get().name == "Preços.txt"


def test_a_new_form_has_the_web_off_and_a_real_model_with_its_price(browser):
    model_named("real")
    page = browser.get("/runs/new/").text
    assert 'value="files" checked' in page
    assert 'value="web">' in page
    assert 'value="real" selected>real · US$ 3 in, 15 out per million tokens' in page


def test_a_form_sent_twice_launches_once_and_a_new_one_launches_again(browser):
    first, second, third = (browser.post("/runs/new/", ORDER | {"token": token}).url for token in "aab")
    assert first == second != third
    assert Run.objects.count() == 2


@pytest.mark.parametrize("field", ["budget", "max_steps"])
@pytest.mark.parametrize("value", ["0", "", "-5", "NaN"])
def test_a_bad_limit_is_an_error_on_its_field_and_the_rest_is_kept(browser, field, value):
    upload(browser, "lease.txt", b"Rent.")
    answer = browser.post("/runs/new/", ORDER | {field: value, "files": Upload.objects.get().pk})
    assert list(answer.context["form"].errors) == [field]
    assert "Look." in words(answer)
    assert "lease.txt" in words(answer)
    assert not Run.objects.exists()


def test_a_bad_file_is_named(browser):
    answer = upload(browser, "scan.pdf", b"%PDF-1.4 and no more")
    assert (answer.status_code, answer["Content-Type"]) == (422, "text/plain; charset=utf-8")
    assert "scan.pdf" in answer.text
    assert not Upload.objects.exists()


def test_the_form_foresees_the_cost_from_this_users_runs_alone(browser, owner, outsider):
    for user, spent in [(owner, 10), (owner, 20), (owner, 70), (outsider, 900)]:
        ended_run(user, spent=spent)
    outlook = words(browser.post("/runs/new/outlook/", ORDER | {"model": "real", "budget": "1,5"}))
    assert "1.5 credits = US$ 0.015" in outlook
    assert "The first step alone can cost up to 2" in outlook
    assert "57.60 at the very most" in outlook  # 112,000 tokens at 3 and 16,000 at 15.
    assert "last 3 completed runs on this model usually cost 20.00 credits, and 70.00 at most" in outlook
    assert "will not pass its budget" in words(browser.post("/runs/new/outlook/", ORDER | {"strict": "on"}))


def test_an_mcp_server_with_no_ceiling_is_offered_with_a_warning(browser):
    tool_setup.mcp_config().write_text(json.dumps({"mcpServers": {"shop": {"command": "shop"}}}))
    assert 'value="shop">' in browser.get("/runs/new/").text
    assert "No ceiling is set for shop" in words(
        browser.post("/runs/new/outlook/", ORDER | {"tools": "shop"})
    )


def test_a_broken_mcp_file_is_named_and_the_form_still_works(browser):
    tool_setup.mcp_config().write_text("{")
    assert "mcp.json is not valid JSON" in words(browser.get("/runs/new/"))
    assert browser.post("/runs/new/", ORDER).status_code == 302


def test_the_example_stops_at_its_budget_with_something_to_read(lab, browser):
    assert "Run the example" in words(browser.get("/"))
    assert len({browser.post("/runs/example/", {"token": "a"}).url for _ in range(2)}) == 1
    page = words(browser.get(lab.work(Run.objects.get()).get_absolute_url()))
    for expected in (
        "The budget ran out",
        "Partial result",
        "Still missing",
        "Demo: no AI, simulated prices",
    ):
        assert expected in page
    assert "Run the example" not in words(browser.get("/"))


@pytest.mark.parametrize(("tool", "free"), [("files", True), ("web", False), ("shop", False)])
def test_the_demo_is_called_free_only_if_none_of_its_tools_can_have_a_price(browser, owner, tool, free):
    outlook = words(browser.post("/runs/new/outlook/", ORDER | {"tools": [tool]}))
    assert ("you pay nothing" in outlook, "costs real money" in outlook) == (free, not free)
    run = ended_run(owner, model="demo", tools=[tool])
    meter = render_to_string("run/meter.html", {"run": run})
    assert f"<small>simulated{'' if free else ', except paid tools'}</small>" in meter


def test_the_demo_is_not_offered_for_subagents_and_takes_no_real_ones(browser):
    model_named("real")
    page = browser.post("/runs/new/", ORDER | {"subagent_model": "real"})
    assert [name for name, _ in page.context["form"].fields["subagent_model"].widget.choices] == ["", "real"]
    assert "The demo model cannot work together with a real one." in words(page)
    assert not Run.objects.exists()
