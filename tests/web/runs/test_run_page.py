import io
import zipfile

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from runs import ledger, lifecycle
from runs.credits import MICRO
from runs.models import Run, User
from runs.reports.timeline import Timeline
from runs.web import drawing, run_page
from tests.lab import credits, delegate, endless, reply, report
from tests.scripted import Call, Drop, Refuse, Turn, Usage
from tests.web.runs.reading import body, words


def family(request):
    """The parent spends 1, its child 4 and its grandchild 2."""
    turns = {
        "Look into it.": [reply(0.5, delegate("Child")), reply(0.5, text="All done.")],
        "Child": [reply(3, delegate("Grandchild")), reply(1, text="Child done.")],
        "Grandchild": [reply(2, text="Grandchild done.")],
    }
    return turns[request.task][request.step]


def page_of(browser, run, part=""):
    return words(browser.get(run.get_absolute_url() + part))


def test_a_steps_cost_includes_its_subagents_at_any_depth(lab, browser):
    run = lab.run(family)
    first, last = Timeline().refresh(run).tree()
    assert [credits(row.cost) for row in first.rows()] == [6.5, 6, 5, 2, 2, 1]
    assert [credits(branch.row.total) for branch in (first, last)] == [6.5, 7]
    assert 'aria-valuenow="7"' in browser.get(run.get_absolute_url()).text
    assert "Model 1.00 Tools 0.00 Subagents 6.00" in page_of(browser, run)


def test_a_run_over_its_budget_says_by_how_much_and_why(lab, browser):
    page = page_of(browser, lab.run(endless(10), budget=45))
    assert "50.00 of 45 credits US$ 0.50 5.00 over" in page
    assert "The budget ran out" in page
    assert "It is 5.00 over because a call that has started always finishes" in page
    assert "(scripted) cost 10.00" in page


@pytest.mark.parametrize(
    ("script", "order", "verdict"),
    [
        (endless(1), {"max_steps": 3}, "It took all 3 steps it was allowed, and spent 3.00 of 1,000"),
        (endless(10), {"budget": 25, "strict": True}, "Stopped so as not to go over the budget"),
        (lambda _: reply(1, "list_files"), {}, "The agent was going in circles"),
        ([Turn(fault=Refuse(401))], {}, "The run failed"),
        ([reply(10, text="Done.")], {"budget": 5}, "The agent answered at its limit"),
    ],
)
def test_each_stop_has_its_own_words_and_offers_to_go_on(lab, browser, script, order, verdict):
    page = page_of(browser, lab.run(script, **order))
    assert verdict in page
    assert page.index("Continue") < page.index("Relaunch")


def test_a_completed_run_offers_a_follow_up_quietly(lab, browser):
    run = lab.run([reply(1, text="Done.")])
    assert "Ask a follow-up" in page_of(browser, run)
    assert "New budget" not in page_of(browser, run)
    assert "What should it do next?" in page_of(browser, run, "choices/")


def test_a_run_whose_model_was_removed_can_still_be_read_and_relaunched(lab, browser):
    run = lab.run(endless(10), budget=5)
    type(run.model).objects.filter(pk=run.model_id).update(removed=True)
    assert "The model scripted was removed. Relaunch with another." in page_of(browser, run)


def test_a_step_opens_to_its_tokens_rates_arguments_and_results(lab, browser):
    lab.model(
        prices={"input": credits(10 * MICRO), "output": credits(50 * MICRO), "cache_read": credits(MICRO)}
    )
    calls = [Call("read_file", {"path": "<b>.txt"}), Call("list_files", "{broken")]
    run = lab.run([Turn("Let me see.", calls, usage=Usage(1000, 20, cache_read=900)), reply(1, text="Done.")])
    step = page_of(browser, run, f"steps/{run.all_steps.earliest('pk').pk}/")
    assert "scripted 0.29 " in step
    assert "Input 100 10.00 Read from the cache 900 1.00 Output 20 50.00 Caching saved 0.81" in step
    assert "read_file Failed path <b>.txt There is no file named" in step
    assert "{broken" in step
    assert "A tool failed" in page_of(browser, run)


def test_an_estimate_is_marked_until_an_admin_corrects_it(lab, browser, admin):
    run = lab.run([Turn("word " * 200, chunks=4, fault=Drop()), reply(1, text="Done.")])
    estimate, step = run.charges.get(estimated=True), f"steps/{run.all_steps.get().pk}/"
    assert "of it estimated" in page_of(browser, run)
    assert "at most its hold of 20.00" in page_of(browser, run, step)
    assert "Correct it" not in page_of(browser, run, step)
    User.objects.filter(pk=lab.owner.pk).update(is_staff=True)
    assert reverse("correct_charge", args=[estimate.pk]) in browser.get(run.get_absolute_url() + step).text

    ledger.correct(estimate, 3 * MICRO, admin)
    assert "≈" not in page_of(browser, run)
    assert "4.00 4.00" in page_of(browser, run)
    assert "scripted try 1 3.00" in page_of(browser, run, step)
    assert "Total 4.00 In dollars One credit is US$ 0.01. US$ 0.04" in page_of(browser, run, "statement/")


def test_files_leave_only_as_downloads_and_previews_are_text(lab, browser):
    script = "<script>alert(1)</script>"
    written = {"página #1.html": script, "sums.csv": "name;price\nA;1,5\n"}
    calls = [Call("write_file", {"path": name, "content": text}) for name, text in written.items()]
    turns = [reply(1, *calls, Call("read_file", {"path": "read.txt"})), reply(1, text="**Done.**")]
    run = lab.run(turns, files=[lab.upload("read.txt", "Rent."), lab.upload("unread.txt", "Tax.")])

    def get(view, *name):
        return browser.get(reverse(view, args=[run.pk, *name]))

    download = get("download", "página #1.html")
    assert (body(download).decode(), download["Content-Type"]) == (script, "application/octet-stream")
    assert download["Content-Disposition"].startswith("attachment")
    assert "sandbox" in download["Content-Security-Policy"]
    assert "&lt;script&gt;" in get("preview", "página #1.html").text
    assert "<td>1,5</td>" in get("preview", "sums.csv").text
    assert zipfile.ZipFile(io.BytesIO(body(get("download_all")))).namelist() == list(written)
    assert (body(get("download", "read.txt")), body(get("download_result"))) == (b"Rent.", b"**Done.**")
    assert get("download", "..").status_code == get("preview", "absent").status_code == 404
    assert "read.txt" in words(get("sources_tab"))
    assert "unread.txt" not in words(get("sources_tab"))


def test_a_long_run_opens_on_its_latest_steps_with_no_more_queries(lab, browser, monkeypatch):
    monkeypatch.setattr(run_page, "SHOWN_STEPS", 4)
    counts = []
    for steps in (5, 25):
        run = lab.run(endless(1), max_steps=steps)
        with CaptureQueriesContext(connection) as queries:
            page = browser.get(run.get_absolute_url())
        counts.append(len(queries))
    assert counts == [12, 12]
    assert page.text.count('class="step ') == 4
    assert "Show the 21 earlier steps" in words(page)
    assert "1.00 22.00" in words(page)
    assert browser.get(reverse("earlier_steps", args=[run.pk, 22])).text.count('class="step ') == 21


def test_the_chart_marks_a_raise_where_it_was_made(lab):
    run = lab.resume(lab.run(endless(10), budget=15), budget=40)
    timeline = Timeline().refresh(run)
    levels = drawing.chart(timeline.costs(), timeline.limits).levels
    assert [(credits(it.budget), it.x, it.y, it.raised) for it in levels] == [
        (40, "25.00%", "0.00%", True),
        (15, "0.00%", "62.50%", False),
    ]


def test_a_queued_run_says_when_no_worker_is_running(browser, owner):
    order = {"task": "Look.", "model": "demo", "budget": "5", "max_steps": "5"}
    assert "No worker is running." in words(browser.post("/runs/new/", order, follow=True))
    assert "No worker is running." in words(browser.get("/"))
    assert "You stopped this run" in page_of(browser, lifecycle.stop(Run.objects.get().pk))


def test_the_result_is_the_report_until_there_is_an_answer(lab, browser):
    run = lab.run([reply(10, report("Rent is **high**.", "Taxes")), reply(1, text="Buy.")], budget=5)
    assert "Partial result, saved at step 1 Copy Download Rent is high" in page_of(browser, run)
    assert "Final answer Copy Download Buy." in page_of(browser, lab.resume(run, budget=500))
