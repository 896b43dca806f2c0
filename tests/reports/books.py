"""Charges at chosen moments, made through the real ledger with no agent at work."""

from datetime import datetime
from decimal import Decimal
from unittest.mock import patch

from asgiref.sync import async_to_sync
from django.db import transaction
from django.utils import timezone

from runs import ledger, lifecycle
from runs.agent.billing import Bill
from runs.agent.limits import Grant
from runs.credits import from_credits
from runs.locking import changing
from runs.models import Charge, ModelConfig, Run
from runs.orders import Order
from runs.providers.pricing import Rates, Usage

RATES = Rates.load("3 15 0.3 3.75 6")


def micro(credits):
    return from_credits(Decimal(str(credits)))


def ended_run(owner, budget=100_000, **order):
    ModelConfig.objects.get_or_create(name="big", provider="ollama", model="big", rates=RATES.dump())
    usual = {"task": "Look into it.", "model": "big", "max_steps": 9}
    run = lifecycle.launch(owner, Order(budget=Decimal(budget), **usual | order))
    Run.objects.filter(pk=run.pk).update(created_at="2001-01-01T00:00Z")
    return lifecycle.stop(run.pk)


def charge(run, credits=0, at=None, *, name="big", kind="model", usage=None, estimated=False, demo=False):
    """With `usage`, the amount is its cost at RATES."""
    when = datetime.fromisoformat(at) if isinstance(at, str) else at or timezone.now()
    bill = (
        Bill(RATES.cost(usage), estimated, usage, RATES)
        if usage
        else Bill(micro(credits), estimated, Usage())
    )
    clock = patch.object(Charge._meta.get_field("created_at"), "get_default", lambda: when)
    with clock, transaction.atomic(), changing(run.pk) as locked:
        hold = ledger.hold(locked, ledger.Subject(1, None, "main", 1, kind, name, demo), Grant(bill.amount))
        ledger.settle(locked, hold, bill)
        locked.ended_at = max(locked.ended_at, when)
    return Charge.objects.get(hold=hold)


@async_to_sync
async def downloaded(response):
    assert response.status_code == 200
    return b"".join([piece async for piece in response.streaming_content])
