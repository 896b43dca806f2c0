import html
import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from runs import ledger, lifecycle
from runs.accounts import ensure_user
from runs.providers.pricing import Usage
from runs.web.spend import pages
from tests.reports.books import charge, downloaded, ended_run, micro

PAGES = ["/spend/", "/spend/charges/", "/spend/overshoot/"]


@pytest.fixture
def visit(client):
    def visit(user, path):
        client.force_login(user)
        return client.get(path)

    return visit


def links(page, to):
    return {
        html.unescape(url): text.removeprefix("≈\xa0")
        for url, text in re.findall(rf'href="({to}[^"]*)"[^>]*>([^<]*)', page.text)
    }


def test_every_figure_leads_to_rows_that_add_up_to_it(visit, admin, owner):
    acme, plain = ended_run(owner, label="A&B"), ended_run(admin, budget=10)
    charge(acme, 7, timezone.now() - timedelta(days=3), estimated=True)
    charge(acme, 2, name="web_search", kind="tool")
    charge(acme, usage=Usage(100_000, 0, cache_read=100_000))
    charge(plain, 11)
    charge(acme, 500, timezone.now() - timedelta(days=40))

    page = visit(admin, "/spend/")
    figures = links(page, r"/spend/charges/\?")
    assert len(figures) == 13
    for url, shown in figures.items():
        rows = [row for row, *_ in visit(admin, url).context["rows"]]
        added = sum(row.cache_saving if "cached" in url else row.amount for row in rows)
        assert added == micro(shown) if shown.strip() else added in (micro(7), micro(16))
    [(url, shown)] = links(page, "/spend/overshoot/").items()
    assert [run["over"] for run, _ in visit(admin, url).context["rows"]] == [micro(shown)] == [micro(1)]


@pytest.mark.parametrize("path", PAGES)
def test_labels_and_tasks_stay_text(visit, owner, path):
    charge(ended_run(owner, budget=1, label="<script>a", task="<script>b"), 2, name="<script>c")
    page = visit(owner, f"{path}?label=<script>a").text
    assert ("<script>" in page, "&lt;script&gt;a" in page, "&lt;script&gt;b" in page) == (False, True, True)


@pytest.mark.parametrize("path", PAGES)
def test_only_its_owner_is_shown_a_task_and_led_to_its_run(visit, admin, owner, outsider, path):
    run = ended_run(owner, budget=1, task="Private", label="Acme")
    charge(run, 2)

    def sees(user):
        page = visit(user, path).text
        return "Acme" in page, "Private" in page, f"/runs/{run.pk}/" in page

    assert [sees(owner), sees(admin), sees(outsider)] == [(True,) * 3, (True, False, False), (False,) * 3]
    lifecycle.delete(run.pk)
    assert sees(owner) == (True, False, False)


def test_the_page_and_its_download_follow_the_viewers_zone_and_language(visit, owner):
    owner.time_zone, owner.language = "America/Sao_Paulo", "pt-br"
    owner.save()
    charge(ended_run(owner), 1234.5, "2026-01-31T23:30-03:00")
    page = visit(owner, "/spend/?from=2026-01-01&to=2026-01-31")
    assert ">1.234,50<" in page.text
    assert [bar.amount for bar in page.context["chart"].bars] == [0] * 30 + [micro(1234.5)]
    assert not re.search(r'(x|y|width|height)="\d+,', page.text)
    [url] = links(page, "/spend/charges.csv")
    assert ";2026-01-31 23:30:00;" in (text := downloaded(visit(owner, url)).decode())
    assert ";1234,5;" in text


def test_a_long_period_has_a_bar_for_each_month(visit, owner):
    run = ended_run(owner)
    for day in ("2026-01-14", "2026-01-15", "2026-01-31", "2026-05-10", "2026-05-11"):
        charge(run, 1, f"{day}T12:00Z")
    bars = visit(owner, "/spend/?from=2026-01-15&to=2026-05-10").context["chart"].bars
    assert [bar.amount for bar in bars] == [micro(2), 0, 0, 0, micro(1)]
    assert (str(bars[0].query["from"]), str(bars[-1].query["to"])) == ("2026-01-15", "2026-05-10")
    assert len(visit(owner, "/spend/?from=0001-01-01&to=9999-12-31").context["chart"].bars) == 5


def test_a_bad_address_gets_its_reason(visit, owner, outsider):
    for path in [*PAGES, "/spend/charges.csv"]:
        for query in ("from=soon", "from=2026-02-01&to=2026-01-01", "user=outsider", "label=%00"):
            page = visit(owner, f"{path}?{query}")
            assert (page.status_code, "banner error" in page.text) == (422, True)
    for query in ("after=1", f"run={'9' * 30}", "only=other"):
        assert visit(owner, f"/spend/charges/?{query}").status_code == 422


@pytest.mark.parametrize("path", PAGES[1:])
def test_older_rows_are_on_the_next_page(visit, owner, monkeypatch, path):
    monkeypatch.setattr(pages, "PAGE", 2)
    runs = [charge(ended_run(owner, budget=1), 2).run_id for _ in range(3)]
    first = visit(owner, path)
    second = visit(owner, path + html.unescape(re.search(r'rel="next" href="([^"]+)', first.text)[1]))
    assert [row[1].id for page in (first, second) for row in page.context["rows"]] == runs[::-1]
    assert 'rel="next"' not in second.text


@pytest.mark.parametrize("path", PAGES)
def test_more_charges_take_no_more_queries(client, admin, path):
    client.force_login(admin)
    counts = set()
    for label in "abc":
        charge(ended_run(admin, budget=1, label=label), 2, estimated=True)
        with CaptureQueriesContext(connection) as made:
            client.get(path)
        counts.add(len(made))
    assert len(counts) == 1


def test_an_admin_corrects_an_estimate_and_a_member_cannot(client, visit, admin, owner):
    run = ended_run(owner)
    charge(run, 20, estimated=True)
    [url] = links(visit(admin, "/spend/charges/?only=estimated"), r"/spend/charges/\d+/")
    assert visit(owner, url).status_code == client.post(url, {"credits": "0"}).status_code == 403

    assert visit(admin, url).status_code == 200
    assert "Did you mean" in client.post(url, {"credits": "1.500"}).text
    assert "now costs 1.50 credits" in client.post(url, {"credits": "1,5"}, follow=True).text
    run.refresh_from_db()
    assert (run.spent, run.estimated) == (micro(1.5), 0)


def test_each_figure_that_holds_an_estimate_is_marked(visit, admin, owner):
    unsure = charge(ended_run(owner, label="Acme", budget=5), 7, estimated=True)
    charge(ended_run(owner), 2, name="web_search", kind="tool")

    def marked(path):
        return re.findall(r"≈\xa0([\d.]+)", visit(owner, path).text)

    # The total, then the model, the label and the run.
    assert marked("/spend/") == ["9.00", "7.00", "7.00", "7.00"]
    assert marked("/spend/overshoot/") == ["7.00", "2.00"]
    ledger.correct(unsure, micro(6), admin)
    assert [marked(path) for path in PAGES] == [[], [], []]


def test_a_name_is_found_however_it_is_typed(visit, admin):
    charge(ended_run(ensure_user("João")[0]), 3)
    assert visit(admin, "/spend/?user=JOA\N{COMBINING TILDE}O").context["report"].total == micro(3)
