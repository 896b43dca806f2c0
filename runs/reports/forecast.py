"""What a run is likely to cost, from the ledger and the price list, never from the model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high

from runs import history, model_setup, quotes
from runs.agent import prompts
from runs.agent.conversation import Conversation
from runs.agent.outlook import TYPICAL_REPLY
from runs.models import Charge, ModelConfig, Run, Status, User
from runs.models.history import MAIN
from runs.models.prepared import Prepared, Rows
from runs.orders import MOST_STEPS
from runs.providers.contract import ModelSpec
from runs.providers.pricing import Usage

RECENT_STEPS = 5
RECENT_RUNS = 50


@dataclass(frozen=True)
class Advice:
    """For the stop card. Amounts are micro-credits."""

    steps: int  # How many more steps the suggestion buys.
    first_step: int  # Priced uncached: the provider's cache has probably expired.
    top_up: int  # What those steps are likely to cost.
    budget: int  # The suggested new total.
    max_steps: int
    least_budget: int
    write_up: int  # The highest price of "write up what you have".
    relaunch: int  # The same number of steps in a new run that starts from the findings.


@dataclass(frozen=True)
class UsualCost:
    runs: int
    median: int
    highest: int


def steps_left(run: Run) -> int | None:
    """About how many more steps the limits allow. None until a step has been paid for."""
    if not (cost := _recent_step_cost(run)):
        return None
    return max(0, min(run.max_steps - run.steps, math.ceil((run.budget - run.spent) / cost)))


def advice(run: Run) -> Advice:
    """Raises Problem if the run's model can no longer be used."""
    spec, agent = model_setup.spec_of(run.model), history.load_main(run.pk)
    resumed = quotes.next_step(run, agent)
    fresh = quotes.first_step(spec, prompts.with_findings(run.task, run.result, run.missing), run.tools)
    steps = max(3, run.steps // 2, min(10, 2 * len(run.missing) + 1))
    first_step = _uncached(spec, resumed)
    later = _recent_step_cost(run) or first_step
    least = quotes.least_budget(run, agent)
    top_up = first_step + (steps - 1) * later
    # A new run's steps carry less history, at the rate that history is read at.
    lighter = max(0, resumed.input_estimate - fresh.input_estimate)
    later_if_new = max(later // 4, later - spec.prices.base.cost(Usage(lighter, cache_read=lighter)))
    return Advice(
        steps=steps,
        first_step=first_step,
        top_up=top_up,
        budget=max(run.budget, _tidy(least + top_up + later)),  # So that the last of them is not the limit.
        max_steps=min(MOST_STEPS, max(run.max_steps, run.steps + steps)),
        least_budget=least,
        write_up=quotes.write_up_price(run, agent),
        relaunch=_uncached(spec, fresh) + (steps - 1) * later_if_new,
    )


def usual_cost(user: User, model: ModelConfig) -> UsualCost | None:
    done = user.runs.filter(model=model, status=Status.COMPLETED).order_by("-pk")
    costs = list(done.values_list("spent", flat=True)[:RECENT_RUNS])
    return UsualCost(len(costs), median_high(costs), max(costs)) if costs else None


def first_step_ceiling(spec: ModelSpec, task: str, tools: Sequence[str]) -> int:
    return quotes.first_step(spec, task, tools).need(spec).most


def call_ceiling(spec: ModelSpec) -> int:
    """The most that any one call can cost, with a full window: the bound on the overshoot."""
    cap = min(spec.max_output_tokens, spec.context_tokens)
    return spec.prices.ceiling(spec.context_tokens - cap, cap)


def _recent_step_cost(run: Run) -> int:
    """The mean of the main agent's latest steps, with their tools and subagents."""
    recent = _latest_replies(run.pk)
    return (
        max(0, sum(amount for (amount,) in _charges_from(run.pk, recent[-1][0]))) // len(recent)
        if recent
        else 0
    )


@Prepared
def _latest_replies(run: int) -> Rows:
    replies = Charge.objects.filter(run=run, agent=MAIN, kind=Charge.Kind.MODEL, corrects=None)
    return replies.order_by("-pk").values_list("pk")[:RECENT_STEPS]


@Prepared
def _charges_from(run: int, first: int) -> Rows:
    return Charge.objects.filter(run=run, pk__gte=first).values_list("amount")


def _uncached(spec: ModelSpec, conversation: Conversation) -> int:
    tokens = conversation.input_estimate
    reply = min(TYPICAL_REPLY, spec.max_output_tokens)
    return spec.prices.rates(tokens).cost(Usage(tokens, reply, cache_write=tokens))


def _tidy(micro: int) -> int:
    """Rounded up to two significant digits."""
    unit = int(10 ** max(4, len(str(micro)) - 2))
    return -(-micro // unit) * unit
