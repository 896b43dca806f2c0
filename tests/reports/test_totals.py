from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction
from django.db.models import F

from runs import ledger, totals
from runs.audit import audit
from runs.locking import changing
from runs.models import Charge, Total
from runs.reports.selection import Selection
from runs.reports.spend import moment, spend
from tests.reports.books import charge, ended_run, micro


@pytest.mark.parametrize("figure", totals.FIGURES)
def test_the_audit_finds_any_total_that_is_wrong(owner, figure):
    charge(ended_run(owner), 3)
    assert audit() == []
    for pk in Total.objects.values_list("pk", flat=True):
        Total.objects.filter(pk=pk).update(**{figure: F(figure) + 1})
        assert totals.violations() == [f"Total {pk}: it differs from its charges"]
        Total.objects.filter(pk=pk).update(**{figure: F(figure) - 1})


def test_the_audit_finds_totals_that_are_missing(owner):
    charge(ended_run(owner), 3)
    Total.objects.filter(grain=Total.Grain.DAY).delete()
    assert audit() == [f"User {owner.pk}: some running totals are missing"]


def test_a_charge_adds_one_statement_and_a_like_one_adds_no_row(owner, django_assert_num_queries):
    run = ended_run(owner)
    first, rows = charge(run, 3), Total.objects.count()
    with django_assert_num_queries(1):
        totals.add(run, first, 0)
    assert Total.objects.count() == rows


def test_workers_never_deadlock_and_readers_see_one_moment(transactional_db, owner):
    tool_call = {"step_id": 1, "step_number": 1, "kind": "tool", "name": "t", "amount": micro(1)}

    def work(run, days):
        for _ in range(25):
            with transaction.atomic(), changing(run.pk) as locked:
                for day in days:  # As corrections do, one transaction reaches several days.
                    ledger._append(locked, Charge(**tool_call, run=run, created_at=moment(20_000 + day)), 0)
        connection.close()

    with ThreadPoolExecutor() as pool:
        runs = {days: ended_run(owner) for days in ((0, 40, 80), (80, 40, 0), (40, 0, 80), (0, 80, 40))}
        workers = [pool.submit(work, run, days) for days, run in runs.items()]
        while not all(worker.done() for worker in workers):
            report = spend(Selection(owner))
            assert report.total == sum(report.days.values())
            assert totals.violations() == []
        assert [worker.exception() for worker in workers] == [None] * 4
    assert spend(Selection(owner)).total == micro(300)
