"""The run page, and the parts of it that are fetched only when someone looks at them."""

import json
from contextlib import suppress

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from runs.models import Call, Run
from runs.reports import details
from runs.reports.statement import statement
from runs.reports.timeline import Timeline
from runs.web.access import own_run
from runs.web.decision import choices_context
from runs.web.scene import Scene, worker_is_up

SHOWN_STEPS = 100
SHOWN_CHARACTERS = 20_000


@require_safe
def run_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = own_run(request, pk)
    scene = Scene(run, Timeline(first=max(1, run.steps + 1 - SHOWN_STEPS)))
    context = {"run": run, "scene": scene, "no_worker": run.is_active and not worker_is_up()}
    # The advice reads the whole history, which a long run's page should not wait for.
    if run.needs_decision and run.steps <= SHOWN_STEPS:
        context |= choices_context(run)
    return render(request, "run/page.html", context)


@require_safe
def earlier_steps(request: HttpRequest, pk: int, before: int) -> HttpResponse:
    run = own_run(request, pk)
    return render(
        request, "run/branches.html", {"run": run, "branches": Timeline().refresh(run).tree()[: before - 1]}
    )


@require_safe
def step_details(request: HttpRequest, pk: int, step_id: int) -> HttpResponse:
    run = own_run(request, pk)
    step = get_object_or_404(run.all_steps.defer("native"), pk=step_id)
    costs = details.step_costs(pk, step_id)
    calls = [(call, _arguments(call), costs[call.pk]) for call in step.calls.all()]
    context = {"run": run, "step": step, "tries": costs[None], "calls": calls, "most": SHOWN_CHARACTERS}
    return render(request, "run/step_details.html", context)


@require_safe
def sources_tab(request: HttpRequest, pk: int) -> HttpResponse:
    run = own_run(request, pk)
    return render(request, "run/sources.html", {"run": run, "sources": details.sources(run)})


@require_safe
def statement_tab(request: HttpRequest, pk: int) -> HttpResponse:
    run = own_run(request, pk)
    bill = statement(run)
    context = {"run": run, "statement": bill, "money": bill.total - bill.simulated}
    return render(request, "run/statement.html", context)


@require_safe
def comparison(request: HttpRequest, pk: int) -> HttpResponse:
    """A relaunch beside the run that it came from."""
    run = own_run(request, pk)
    if run.relaunched_from_id is None:
        raise Http404
    pair: list[Run] = [own_run(request, run.relaunched_from_id), run]
    difference = run.spent - pair[0].spent
    context = {"run": run, "pair": pair, "difference": difference, "gap": abs(difference)}
    context["estimated"] = any(each.estimated for each in pair)
    return render(request, "run/comparison.html", context)


def _arguments(call: Call) -> list[tuple[str, str]]:
    """By name, with text as it reads. What is not a JSON object is shown as the model sent it."""
    with suppress(ValueError, AttributeError, RecursionError):
        return [
            (_readable(name), _readable(value)) for name, value in json.loads(call.arguments or "{}").items()
        ]
    return [("", call.arguments)]


def _readable(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
    return text.encode(errors="replace").decode()
