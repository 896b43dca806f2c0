"""What a person can do to a run: stop it, continue it, relaunch it, leave it or delete it.

These answer with nothing, and the run's socket shows the outcome. A refusal comes back as its form.
"""

from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from runs import lifecycle, quotes
from runs.credits import MICRO, to_credits
from runs.lifecycle.continuing import needs_request
from runs.models import Run
from runs.notices import Problem, WrongState
from runs.reports import forecast
from runs.web.access import own_run, viewer
from runs.web.fields import add_problem, typed
from runs.web.launch import UPLOADS, understood
from runs.web.once import launch_once
from runs.web.run_forms import ContinueForm, RelaunchForm
from runs.web.wording import say

ROUND_SUMS = [digit * 10**power for power in range(4, 14) for digit in (1, 2, 5)]


@require_safe
def choices(request: HttpRequest, pk: int) -> HttpResponse:
    run = own_run(request, pk)
    return _done() if run.is_active else render(request, "run/choices.html", choices_context(run))


@require_safe
def echo_budget(request: HttpRequest, pk: int) -> HttpResponse:
    run, relaunch = own_run(request, pk), "relaunch-budget" in request.GET
    budget, fault = understood(request.GET.get("relaunch-budget" if relaunch else "budget"))
    return render(request, "components/echo.html", _echo(budget, 0 if relaunch else run.spent, fault))


@require_POST
def quote_write_up(request: HttpRequest, pk: int) -> HttpResponse:
    """What is typed on the stop card goes with a write-up, and so adds to its highest price."""
    run, form = own_run(request, pk), ContinueForm(request.POST, write_up=True)
    with suppress(Problem):
        if form.is_valid():
            price = quotes.write_up_price(run, request=form.change(run).request)
            return render(request, "run/quote.html", {"price": price})
    return _done()


@require_POST
def stop(request: HttpRequest, pk: int) -> HttpResponse:
    with suppress(WrongState):
        lifecycle.stop(own_run(request, pk).pk, now="now" in request.POST)
    return _done()


@require_POST
def continue_run(request: HttpRequest, pk: int) -> HttpResponse:
    run = own_run(request, pk)
    sent = ContinueForm(request.POST, write_up="write_up" in request.POST)
    form = ContinueForm(request.POST)  # What goes back has every field, which a write-up has not.
    try:
        if sent.is_valid():
            lifecycle.continue_run(pk, viewer(request), sent.change(run))
            return _done()
    except WrongState:
        return _done()  # A second click, or another tab: the first one took effect.
    except Problem as problem:
        add_problem(form, problem)
    return render(request, "run/continue_form.html", choices_context(run, form))


@require_POST
def relaunch(request: HttpRequest, pk: int) -> HttpResponse:
    run, form = own_run(request, pk), RelaunchForm(request.POST)
    if form.is_valid():
        try:
            new = launch_once(request, lambda: lifecycle.relaunch(run, form.change()))
            return HttpResponseClientRedirect(reverse("run", args=[new]))
        except Problem as problem:
            add_problem(form, problem)
    return render(request, "run/relaunch_form.html", {"run": run, **_relaunch_context(form)})


@require_POST
def dismiss(request: HttpRequest, pk: int) -> HttpResponse:
    lifecycle.dismiss(own_run(request, pk).pk)
    return _done()


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        lifecycle.delete(own_run(request, pk).pk)
    except Problem as problem:
        messages.error(request, say(problem.notice))
        return redirect("run", pk)
    messages.success(request, gettext("The run was deleted. Its charges stay in your totals."))
    return redirect("runs")


def choices_context(run: Run, form: ContinueForm | None = None) -> dict[str, Any]:
    try:
        advice, fault = forecast.advice(run), ""
    except Problem as problem:
        advice, fault = None, say(problem.notice)
    budget, max_steps = (advice.budget, advice.max_steps) if advice else (run.budget, run.max_steps)
    form = form or ContinueForm(
        initial={"epoch": run.epoch, "budget": to_credits(budget), "max_steps": max_steps}
    )
    again = RelaunchForm(
        initial={"model": run.model.name, "budget": to_credits(budget), "max_steps": max_steps}
    )
    return {
        "run": run,
        "advice": advice,
        "fault": fault,
        "form": form,
        "echo": _echo(understood(form["budget"].value())[0], run.spent),
        "needs_request": needs_request(run),
        "top_ups": _top_ups(run, advice.top_up) if advice else [],
        "uploads": form.uploads_of(run.owner) if form.is_bound else [],
        "upload_limits": UPLOADS if {"files", "python"} & set(run.tools) else None,
        **_relaunch_context(again),
    }


def _relaunch_context(form: RelaunchForm) -> dict[str, Any]:
    return {"relaunch_form": form, "relaunch_echo": _echo(understood(form["budget"].value())[0], 0)}


def _echo(budget: int | None, spent: int, fault: str = "") -> dict[str, Any]:
    return {"budget": budget, "budget_fault": fault, "spent": spent, "left": (budget or 0) - spent}


def _top_ups(run: Run, likely: int) -> list[tuple[int, str]]:
    """Three round sums to add to the budget, each with the new total as it would be typed."""
    least = max(likely // 2, run.budget // 5, run.overshoot + 1, MICRO // 100)
    return [(more, typed(to_credits(run.budget + more))) for more in ROUND_SUMS if more >= least][:3]


def _done() -> HttpResponse:
    return HttpResponse(status=204)
