import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from runs import ledger, lifecycle, totals
from runs.models import Charge
from runs.providers.pricing import Usage
from runs.reports import charges
from runs.reports.selection import Period, Selection
from runs.reports.spend import CANDIDATES, DEAREST, figures, spend
from tests.reports.books import charge, ended_run, micro

SAO_PAULO = ZoneInfo("America/Sao_Paulo")
JANUARY, FEBRUARY = (date(2026, 1, 1), date(2026, 1, 31)), (date(2026, 2, 1), date(2026, 2, 28))


def amounts(shares):
    return {share.name: share.amount for share in shares}


def test_late_on_31_january_in_sao_paulo_is_january_there(owner):
    run = ended_run(owner)
    charge(run, 5, "2026-01-31T23:30-03:00")
    charge(run, 2, "2026-01-01T00:00-03:00")
    charge(run, 9, "2026-02-01T00:00-03:00")

    january = spend(Selection(owner, Period(SAO_PAULO, *JANUARY)))
    assert january.total == micro(7)
    assert january.days == {date(2026, 1, 1): micro(2), date(2026, 1, 31): micro(5)}
    assert spend(Selection(owner, Period(SAO_PAULO, *FEBRUARY))).total == micro(9)
    assert spend(Selection(owner, Period(UTC, *FEBRUARY))).total == micro(14)


@pytest.mark.parametrize(
    ("zone", "around"),
    [
        ("UTC", "2026-01-31"),
        ("Asia/Kathmandu", "2026-01-31"),
        ("Pacific/Chatham", "2026-04-05"),
        ("Pacific/Kiritimati", "2026-01-31"),
        ("Pacific/Auckland", "2026-09-27"),
        ("Etc/GMT+12", "2026-01-31"),
        ("Europe/London", "2026-03-29"),
        ("America/St_Johns", "2026-11-01"),
        ("America/Sao_Paulo", "2018-11-04"),  # That midnight never came.
        ("America/Havana", "2026-11-01"),  # That one came twice.
        ("Pacific/Apia", "2011-12-30"),  # That whole day never came.
    ],
)
def test_any_period_in_any_zone_equals_its_rows(admin, owner, zone, around):
    zone, middle, chance = ZoneInfo(zone), datetime.fromisoformat(f"{around}T00:00Z"), random.Random(zone)
    runs = [ended_run(who, label=label) for who in (admin, owner) for label in ("", "Acme")]
    for _ in range(50):
        quarters = chance.choice([chance.randint(-150, 150), chance.randint(-5000, 5000)])
        when = middle + timedelta(minutes=15 * quarters, microseconds=chance.choice([0, -1]))
        charge(chance.choice(runs), chance.randint(1, 99), when, name=chance.choice(["big", "small"]))
    rows = list(Charge.objects.select_related("run").order_by("-created_at", "-pk"))
    assert totals.violations() == []

    for _ in range(10):
        first, last = sorted(middle.date() + timedelta(chance.choice([-45, -1, 0, 1, 45])) for _ in "ab")
        viewer, label = chance.choice([admin, owner]), chance.choice([None, "", "Acme"])
        selection = Selection(viewer, Period(zone, first, last), label)
        days, models, expected = Counter(), Counter(), []
        for row in rows:
            day = row.created_at.astimezone(zone).date()
            if first <= day <= last and label in (None, row.run.label) and viewer in (admin, row.run.owner):
                days[day] += row.amount
                models[row.name] += row.amount
                expected.append(row)

        report = spend(selection)
        assert (report.days, amounts(report.models)) == (days, models)
        assert report.total == days.total() == sum(run.amount for run in report.dearest)
        listed = []
        while page := charges.newest(selection, listed[-1].pk if listed else None, 7):
            listed += page
            assert len(page) == 7 or len(listed) == len(expected)
        assert listed == expected


def test_a_member_sees_their_own_spend_and_an_admin_everyones_but_no_task(admin, owner, outsider):
    charge(ended_run(owner, task="Private", label="Acme"), 3)
    charge(ended_run(outsider), 4, name="web_search", kind="tool")

    own = spend(Selection(owner, user=outsider))
    assert (amounts(own.users), own.dearest[0].title.task) == ({"owner": micro(3)}, "Private")
    everyones = spend(Selection(admin))
    assert amounts(everyones.users) == {"outsider": micro(4), "owner": micro(3)}
    assert amounts(everyones.labels) == {"": micro(4), "Acme": micro(3)}
    assert amounts(everyones.tools) == {"web_search": micro(4)}
    assert [run.title.task for run in everyones.dearest] == ["", ""]


def test_the_demo_is_not_money_but_a_tool_that_it_paid_for_is(owner):
    run = ended_run(owner, budget=10, model="demo")
    charge(run, 50, name="demo", demo=True)
    charge(run, 2, name="web_search", kind="tool")
    report = spend(Selection(owner))
    assert (report.total, report.models, report.overshoot) == (micro(2), [], 0)
    assert [run.amount for run in report.dearest] == [micro(2)]


def test_a_correction_counts_on_the_day_of_its_estimate(admin, owner):
    estimate = charge(ended_run(owner), 20, "2026-01-31T23:30-03:00", estimated=True)
    january = Selection(owner, Period(SAO_PAULO, *JANUARY))
    assert spend(january).estimated == micro(20)

    ledger.correct(estimate, micro(4), admin)
    ledger.correct(estimate, micro(6), admin)
    for selection in (january, Selection(owner)):
        assert figures(selection) == {"amount": micro(6), "calls": 1, "estimated": 0, "cache_saving": 0}
    assert totals.violations() == []


def test_overshoot_and_cache_savings_add_up(owner):
    charge(ended_run(owner, budget=45), 50)
    charge(ended_run(owner, budget=10), 12)
    charge(ended_run(owner), usage=Usage(10_000, 0, cache_read=9_000))
    report = spend(Selection(owner))
    assert (report.overshoot, report.runs_over, report.cache_saving) == (micro(7), 2, micro(2.43))


def test_a_deleted_run_keeps_its_charges(owner):
    run = ended_run(owner, label="Acme")
    charge(run, 8)
    lifecycle.delete(run.pk)
    report = spend(Selection(owner))
    assert (amounts(report.labels), report.dearest[0].title.task) == ({"Acme": micro(8)}, "")


def test_the_dearest_runs_are_the_dearest_in_the_period(owner):
    for number in range(CANDIDATES + 5):
        run = ended_run(owner)
        charge(run, 1000 - 2 * number, "2026-01-10T12:00Z")
        charge(run, 1 + number, "2026-02-10T12:00Z")
    dearest = spend(Selection(owner, Period(UTC, *FEBRUARY))).dearest
    assert [run.amount for run in dearest] == [micro(CANDIDATES + 5 - place) for place in range(DEAREST)]


def test_the_ends_of_the_calendar_are_ordinary_periods(owner):
    charge(ended_run(owner), 3)
    assert spend(Selection(owner, Period(SAO_PAULO, date.min, date.max))).total == micro(3)
    assert spend(Selection(owner, Period(SAO_PAULO, date.max, date.max))).total == 0
    assert spend(Selection(owner, Period(SAO_PAULO, date.min, date.min))).days == {}
