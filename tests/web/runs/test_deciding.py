from decimal import Decimal

import pytest

from runs.models import Remark, Run
from tests.lab import credits, reply, report
from tests.web.runs.reading import words


@pytest.fixture
def stopped(lab):
    """At 12 of 10."""
    return lab.run(
        [reply(12, report("Rent is high.", "Taxes", "Insurance")), reply(3, text="Buy.")], budget=10
    )


def go_on(browser, run, **fields):
    form = {"epoch": run.epoch, "budget": "100", "max_steps": "50", **fields}
    return browser.post(f"{run.get_absolute_url()}continue/", form)


def test_continue_carries_the_ticked_items_the_request_and_new_files(lab, browser, stopped):
    answer = go_on(
        browser, stopped, focus="1", request="Be brief.", files=lab.upload("policy.txt", "Covered.")
    )
    assert answer.status_code == 204
    assert list(Remark.objects.filter(kind="request").values_list("text", flat=True)) == [
        "Attached files:\n- policy.txt",
        "Focus on what is still missing:\n- Insurance\n\nBe brief.",
    ]
    assert "Your request · Focus on what" in words(browser.get(stopped.get_absolute_url()))
    assert credits(lab.work(stopped).spent) == 15


def test_a_second_click_does_nothing_even_after_the_run_has_stopped_again(lab, browser, stopped):
    go_on(browser, stopped, budget="13")
    lab.work(stopped)
    assert go_on(browser, stopped, budget="90", request="More.").status_code == 204
    assert [credits(change.budget) for change in stopped.limit_changes.all()] == [10, 13]


def test_a_budget_that_is_already_spent_is_refused_and_the_form_kept(browser, stopped):
    answer = go_on(browser, stopped, budget="11", request="Be brief.", focus="0")
    assert "The budget must be above the 12 credits already spent." in words(answer)
    assert "Be brief." in words(answer)
    assert 'value="0" checked' in answer.text
    assert Run.objects.get().status == "stopped"


def test_the_budget_is_echoed_with_what_it_leaves(browser, stopped):
    echo = browser.get(f"{stopped.get_absolute_url()}echo/", {"budget": "30,5"})
    assert words(echo) == "30.5 credits = US$ 0.31 · 18.50 left to spend"


def test_a_write_up_costs_at_most_its_quote_whatever_the_fields_hold(lab, browser, stopped):
    assert "Write up what you have at most 20.00" in words(browser.get(stopped.get_absolute_url()))
    assert go_on(browser, stopped, write_up="1", budget="").status_code == 204
    run = lab.work(stopped)
    assert (credits(run.budget), run.result) == (32, "Buy.")


def test_a_write_up_with_no_answer_is_not_blamed_on_the_user(lab, browser, stopped):
    lab.provider.script = lambda request: reply(1, "list_files")
    go_on(browser, stopped, write_up="1")
    page = words(browser.get(lab.work(stopped).get_absolute_url()))
    assert "The write-up gave no answer" in page
    assert "It has spent 13.00 of 32 credits." in page
    assert "You stopped" not in page


def test_the_quote_for_a_write_up_covers_what_is_typed_with_it(lab, browser, stopped):
    lab.model(prices={"input": Decimal(100), "output": Decimal(100)})
    typed = {"epoch": stopped.epoch, "request": "Be thorough. " * 100, "focus": "0", "write_up": "1"}
    quoted = Decimal(words(browser.post(f"{stopped.get_absolute_url()}quote/", typed)).split()[-1])
    go_on(browser, stopped, **typed)
    assert credits(Run.objects.get().budget) == 12 + quoted


def test_a_relaunch_happens_once_and_links_to_its_origin(lab, browser, stopped):
    form = {"token": "a", "budget": "40", "max_steps": "9", "model": "scripted", "reuse_findings": "on"}
    form = {f"relaunch-{name}": value for name, value in form.items()}
    answers = {browser.post(f"{stopped.get_absolute_url()}relaunch/", form)["HX-Redirect"] for _ in range(2)}
    new = lab.work(stopped.relaunches.get())
    assert answers == {new.get_absolute_url()}
    assert "Rent is high." in lab.requests[-1].task
    assert f"Relaunched as #{new.pk}" in words(browser.get(stopped.get_absolute_url()))
    assert f"Relaunch of #{stopped.pk}" in words(browser.get(new.get_absolute_url()))
    comparison = words(browser.get(f"{new.get_absolute_url()}compare/"))
    for expected in ("9.00 credits less than the original", "Rent is high.", "Buy."):
        assert expected in comparison

    browser.post(f"{stopped.get_absolute_url()}delete/")
    assert "Relaunch of" not in words(browser.get(new.get_absolute_url()))


def test_an_active_run_is_not_deleted(lab, browser):
    answer = browser.post(f"{lab.launch().get_absolute_url()}delete/", follow=True)
    assert "Stop the run before deleting it." in words(answer)


@pytest.mark.parametrize("fault", [{"request": "Be\0brief."}, {"epoch": ""}])
def test_a_write_up_that_is_not_valid_comes_back_as_the_whole_form(browser, stopped, fault):
    answer = go_on(browser, stopped, write_up="1", **fault)
    assert set(answer.context["form"].errors) == set(fault)
    assert 'name="budget" value="100"' in answer.text
    assert Run.objects.get().status == "stopped"


def test_the_card_suggests_a_top_up_and_prices_a_relaunch(browser, stopped):
    page = browser.get(stopped.get_absolute_url())
    # A typical reply costs 4, and four more steps like the last cost 48.
    assert "5 more steps should cost about 52.00." in words(page)
    assert 'name="budget" value="77"' in page.text
    assert "+50 +100 +200" in words(page)
    assert "From the findings, 5 steps would cost about 52.00." in words(page)
