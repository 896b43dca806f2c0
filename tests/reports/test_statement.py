from decimal import Decimal

from runs import ledger, lifecycle
from runs.orders import Continuation
from runs.providers.pricing import Usage
from runs.reports.statement import statement
from tests.reports.books import RATES, charge, ended_run, micro


def test_the_lines_add_up_to_the_run_with_its_corrections_and_raises(admin, owner):
    run = ended_run(owner, budget=50)
    for _ in range(2):
        charge(run, usage=Usage(10_000, 1000))
    guess = charge(run, 8, name="maps__route", kind="tool", estimated=True)
    charge(run, 1, name="maps__route", kind="tool", estimated=True)
    ledger.correct(guess, micro(2), admin)
    ledger.correct(guess, micro(3), admin)
    run = lifecycle.continue_run(run.pk, owner, Continuation(budget=Decimal(80)))

    bill = statement(run)
    assert [(line.name, line.calls, line.usage, line.rates, line.amount) for line in bill.lines] == [
        ("big", 2, Usage(20_000, 2000), RATES, micro(9)),
        ("maps__route", 2, Usage(), None, micro(4)),
    ]
    assert (bill.total, bill.estimated) == (run.spent, run.estimated) == (micro(13), micro(1))
    assert [(it.charge.amount, it.amount) for it in bill.estimates] == [
        (micro(8), micro(3)),
        (micro(1), micro(1)),
    ]
    assert [(it.corrected_by.username, it.amount) for it in bill.estimates[0].corrections] == [
        ("admin", -micro(6)),
        ("admin", micro(1)),
    ]
    assert [(it.by, it.budget, it.spent) for it in bill.limits] == [
        ("owner", micro(50), 0),
        ("owner", micro(80), micro(13)),
    ]
