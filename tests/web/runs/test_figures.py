"""What the run page says of its amounts: how sure they are, and how far they go."""

import re

import pytest
from django.template.loader import render_to_string

from runs import ledger, lifecycle
from runs.providers.pricing import Usage
from runs.reports.timeline import Timeline
from tests.lab import busywork, reply
from tests.reports import books
from tests.scripted import Gate
from tests.web.runs.reading import ended_run, words


def test_an_estimate_marks_every_total_that_holds_it_until_it_is_corrected(lab, browser, admin):
    gate = Gate(after=0.5)
    cut = reply(9, text="Some words. " * 20, chunks=10, gate=gate)
    run = lab.launch([reply(1, "list_files"), cut])
    ended = lab.start(run)
    gate.wait()
    lifecycle.stop(run.pk, now=True)
    ended()
    lab.provider.script = lambda request: reply(2, busywork(request))
    gate.open()
    run = lab.resume(run, budget=run.budget // 10**6, max_steps=4)

    def marks():
        page = browser.get(run.get_absolute_url())
        totals = re.findall(r'class="sum">(.)', page.text)
        return "".join("≈" if it == "≈" else "=" for it in totals), "and spent ≈" in words(page)

    assert marks() == ("=≈≈≈", True)
    assert [branch.row.total_estimated for branch in Timeline(first=4).refresh(run).tree()] == [True]
    ledger.correct(run.charges.get(estimated=True), books.micro(3), admin)
    assert marks() == ("====", False)


def test_a_correction_is_named_on_the_statement(browser, owner, admin):
    run = books.ended_run(owner)
    ledger.correct(books.charge(run, usage=Usage(10_000, 1000), estimated=True), books.micro(3), admin)
    statement = words(browser.get(f"{run.get_absolute_url()}statement/"))
    assert "big correction to the estimates listed below – -1.50 Total 3.00" in statement
    assert "big, step 1 4.50 4.50 3.00" in statement


def test_a_running_run_says_how_many_steps_its_budget_leaves(lab, browser):
    gate = Gate()
    run = lab.launch([reply(10, "list_files"), reply(1, text="Done.", gate=gate)], budget=75)
    ended = lab.start(run)
    gate.wait()
    page = words(browser.get(run.get_absolute_url()))
    gate.open()
    assert "about 7 steps left" in page
    assert '<p id="steps-left"></p>' in browser.get(ended().get_absolute_url()).text


@pytest.mark.parametrize(
    ("spent", "status", "said"),
    [
        (49, "running", ""),
        (50, "running", "Half of the budget is spent."),
        (79, "running", "Half of the budget is spent."),
        (80, "running", "Four fifths of the budget are spent."),
        (100, "running", "The budget is spent."),
        (100, "completed", "Completed"),
    ],
)
def test_the_meter_is_announced_only_at_its_thresholds(owner, spent, status, said):
    run = ended_run(owner, spent=spent, status=status)
    meter = render_to_string("run/meter.html", {"run": run})
    assert re.findall(r'role="status">([^<]*)', meter) == [said]
