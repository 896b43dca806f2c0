"""Fills an empty database with a year of finished runs, as a ledger that passes the audit.

Rows go in by the thousand, past the ORM: launching them one by one would take hours.
"""

import random
from collections import defaultdict
from datetime import timedelta
from decimal import Decimal

from django.core.management.color import no_style
from django.db import connection, transaction
from django.utils import timezone

from runs import totals
from runs.accounts import ensure_user
from runs.credits import MICRO
from runs.models import Agent, Call, Charge, Hold, LimitChange, ModelConfig, Run, Step, Total
from runs.providers.pricing import Rates, Usage

STEPS, PAID_CALLS = 14, 6  # Of each run, so 20 charges.
LONG_RUN_STEPS = 1000  # The last run, which is the admin's.
CLIENTS = ["", "Acme", "Borealis", "Cobalto", "Duna", "Estrela", "Fjord", "Gaivota"]
TOOLS = ["web_search", "registry__lookup", "maps__route"]
MODELS = {
    "large": "5 25 0.5 6.25 10",
    "medium": "3 15 0.3 3.75 6",
    "small": "1 5 0.1 1.25 2",
    "tiny": "0.25 2 0.025 0.25 0.25",
}
TOPICS = ["warehouse leases", "freight tariffs", "supplier contracts", "port delays", "fuel surcharges"]
FINDING = "The contract renews each June, and the rent follows the price index. "


class Rows:
    def __init__(self):
        self.waiting = defaultdict(list)
        self.count = defaultdict(int)

    def add(self, table, /, **values):
        """Returns the new row's id. A column that is not given gets its default."""
        self.count[table] += 1
        self.waiting[table, ("id", *values)].append((self.count[table], *values.values()))
        return self.count[table]

    def write(self):
        with transaction.atomic(), connection.cursor() as cursor:
            for (table, given), rows in self.waiting.items():
                rest = [field for field in table._meta.concrete_fields if field.column not in given]
                defaults = tuple(field.get_db_prep_save(field.get_default(), connection) for field in rest)
                columns = [connection.ops.quote_name(name) for name in (*given, *(f.column for f in rest))]
                marks = ", ".join(["%s"] * len(columns))
                statement = f"INSERT INTO {table._meta.db_table} ({', '.join(columns)}) VALUES ({marks})"
                cursor.executemany(statement, [row + defaults for row in rows])
        self.waiting.clear()


def fill(runs):
    """`admin` has half of the runs and `member` a quarter. Eighteen others share the rest."""
    chance, rows = random.Random(1), Rows()
    people = [ensure_user(name)[0].pk for name in ("admin", "member", *(f"user{n}" for n in range(18)))]
    models = [
        ModelConfig.objects.create(name=name, provider="ollama", model=name, rates=rates)
        for name, rates in MODELS.items()
    ]
    start, gap = timezone.now() - timedelta(days=365, hours=3), timedelta(days=365) / runs
    for number in range(runs - 1):
        owner = chance.choices(people, [36, 18, *[1] * 18])[0]
        _add_run(rows, chance, owner, chance.choice(models), start + number * gap, STEPS)
        if number % 2000 == 0:
            rows.write()
    _add_run(rows, chance, people[0], models[-1], start + runs * gap, LONG_RUN_STEPS)
    rows.write()

    counted = (key + figures for owner in people for key, figures in totals.recount(owner).items())
    for total in sorted(counted, key=lambda total: total[1]):
        rows.add(Total, **dict(zip(totals.KEY + totals.FIGURES, total, strict=True)))
    rows.write()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(rows.count)):
            cursor.execute(statement)


def _add_run(rows, chance, owner, model, began, steps):
    stamp = connection.ops.adapt_datetimefield_value
    run, rates = rows.count[Run] + 1, Rates.load(model.rates)
    task = f"Compare the {chance.choice(TOPICS)} of case {run}, and list what changed since last year."
    agent = rows.add(Agent, run_id=run, task=task)
    size, spent = int(chance.lognormvariate(6.5, 0.7)) + 50, defaultdict(int)

    operations = []
    for number in range(1, steps + 1):
        when = stamp(began + timedelta(seconds=8 * number))
        said = {"ending": "whole", "text": FINDING, "created_at": when}
        step = rows.add(Step, run_id=run, agent_id=agent, number=number, version=number, **said)
        subject = {"run_id": run, "step_id": step, "agent": "main", "step_number": number}
        if 1 < number <= PAID_CALLS + 1:
            tool = chance.choice(TOOLS)
            made = {"provider_id": f"c{number}", "state": "done", "arguments": "{}", "result": FINDING}
            call = rows.add(Call, step_id=step, name=tool, **made)
            paid = subject | {"call_id": call, "kind": "tool", "name": tool}
            operations.append((paid, when, int(Decimal("0.8") * MICRO), Usage(), "", 0))
        usage = Usage(size * min(number, 40), size // 3, size * min(number - 1, 39), size)
        reply = subject | {"call_id": None, "kind": "model", "name": model.name}
        operations.append((reply, when, rates.cost(usage), usage, model.rates, rates.saving(usage)))

    total, last = sum(operation[2] for operation in operations), operations[-1][2]
    stopped = chance.random() < 0.2
    budget = total - last // 2 if stopped else (total // (50 * MICRO) + 1) * 50 * MICRO
    for subject, when, amount, usage, priced, saving in operations:
        estimated = chance.random() < 0.001
        held = {"outcome": "settled", "budget": budget, "committed": spent["spent"]}
        rows.add(
            Charge,
            **subject,
            hold_id=rows.add(Hold, **subject, amount=3 * amount, **held),
            amount=amount,
            estimated=estimated,
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            rates=priced,
            cache_saving=saving,
            created_at=when,
        )
        spent["spent"] += amount
        spent["spent_on_tools"] += amount * (subject["kind"] == "tool")
        spent["estimated"] += amount * estimated
        spent["cache_saving"] += saving

    limits = {"budget": budget, "max_steps": steps + 6, "created_at": stamp(began)}
    rows.add(LimitChange, run_id=run, user_id=owner, spent=0, steps=0, **limits)
    rows.add(
        Run,
        owner_id=owner,
        model_id=model.pk,
        label=chance.choice(CLIENTS),
        status="stopped" if stopped else "completed",
        stop_reason="budget" if stopped else "",
        needs_decision=stopped and chance.random() < 0.01,
        steps=steps,
        version=steps,
        resumed_at=stamp(began),
        ended_at=when,
        task=task,
        result=FINDING * 12,
        **limits,
        **spent,
    )
