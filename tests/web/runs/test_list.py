import re
from datetime import UTC, datetime

import pytest

from runs.reports import listing
from tests.reports import books
from tests.web.runs.reading import ended_run, model_named, words


def listed(page):
    return [int(pk) for pk in re.findall(r'id="run-(\d+)"', page.text)]


def test_decisions_come_first_and_pages_hold_each_run_once(browser, owner, outsider):
    waiting = [ended_run(owner, status="stopped", needs_decision=True).pk for _ in range(10)]
    others = [ended_run(owner).pk for _ in range(30)]
    ended_run(outsider, needs_decision=True)
    ended_run(owner, deleted=True)
    first = browser.get("/")
    ended_run(owner)
    second = browser.get("/", {"before": first.context["page"].next})
    assert listed(first) + listed(second) == waiting[:1:-1] + others[::-1] + waiting[1::-1]
    assert listed(browser.get("/", {"status": "decision"})) == waiting[::-1]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("sao paulo", True),
        ("SÃO", True),
        ("ЦЕНА", True),
        ("acme precos", True),
        ("50%", True),
        ("[a^b]\\*?", True),
        ("5_%", False),
        ("s*o", False),
        ("rio", False),
    ],
)
def test_search_ignores_case_and_accents_and_takes_marks_as_text(browser, owner, query, found):
    run = ended_run(owner, "Preços em São Paulo, цена 50% [a^b]\\*?", label="Acme")
    assert listed(browser.get("/", {"q": query})) == [run.pk] * found


def test_filters_combine_and_days_are_the_viewers(browser, owner):
    owner.time_zone = "America/Sao_Paulo"
    owner.save()
    late = {"created_at": datetime(2026, 2, 1, 2, 30, tzinfo=UTC), "label": "Acme"}
    run = ended_run(owner, **late)
    ended_run(owner, model="other", **late)
    ended_run(owner, status="failed", **late)
    ended_run(owner, label="Acme")
    query = {
        "from": "2026-01-31",
        "to": "2026-01-31",
        "label": "Acme",
        "model": "real",
        "status": "completed",
    }
    page = browser.get("/", query)
    assert listed(page) == [run.pk]
    assert "31 Jan 2026, 23:30" in words(page)


def test_a_filter_that_makes_no_sense_is_an_error_on_its_field(browser, owner):
    ended_run(owner)
    page = browser.get("/", {"to": "9999-12-31", "from": "soon", "q": "\0", "before": "9" * 30})
    assert set(page.context["form"].errors) == {"to", "from", "q", "before"}
    assert "Enter a valid date." in words(page)


def test_the_total_follows_the_filter_and_counts_only_what_is_money(browser, owner, outsider):
    books.charge(books.ended_run(owner, label="Acme"), 10)
    books.charge(books.ended_run(owner), 1, estimated=True)
    demo = books.ended_run(owner, model="demo", label="Acme")
    books.charge(demo, 7, demo=True, estimated=True)
    books.charge(demo, 2, kind="tool", name="web_search")
    books.charge(books.ended_run(outsider, label="Acme"), 900)
    for query, total in [
        ({"label": "Acme"}, "2 runs · 12.00 credits (US$ 0.12) · 7.00 simulated credits left out"),
        ({"model": "big"}, "2 runs · ≈ 11.00 credits (US$ 0.11)"),
        ({}, "All time, with deleted runs and without simulated credits · ≈ 13.00 credits (US$ 0.13)"),
    ]:
        assert words(browser.get("/runs/total/", query)) == total


def test_a_list_longer_than_a_page_has_a_total(browser, owner):
    for _ in range(listing.PAGE + 1):
        ended_run(owner)
    assert 'id="total"' in browser.get("/").text
    assert words(browser.get("/runs/total/")).endswith("· 0.00 credits (US$ 0.00)")


def test_the_total_of_a_whole_list_reads_only_its_rows_and_only_ones_own(browser, owner, outsider):
    mine, _, theirs = (ended_run(user, spent=4) for user in (owner, owner, outsider))
    for shown, total in [(f"{mine.pk},{theirs.pk},x", "1 run · 4.00"), ("", "0 runs · 0.00")]:
        assert words(browser.get("/runs/total/", {"q": "look", "shown": shown})).startswith(total)


@pytest.mark.parametrize("runs", [1, 60])
def test_the_list_and_the_form_take_a_fixed_number_of_queries(
    browser, owner, django_assert_num_queries, runs
):
    for number in range(runs):
        ended_run(owner, label=str(number), needs_decision=number % 2, subagent_model=model_named("other"))
    for address, queries in [("/", 7), ("/runs/total/", 3), ("/runs/total/?q=look", 5), ("/runs/new/", 9)]:
        with django_assert_num_queries(queries):
            assert browser.get(address).status_code == 200
