"""Launching: the form, what it foresees while someone types, and the example run."""

from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext
from django.views.decorators.http import require_http_methods, require_POST

from runs import lifecycle, model_setup, orders, tool_setup, uploads
from runs.models import User
from runs.models.services import DEMO
from runs.notices import Problem
from runs.providers.example import example
from runs.reports import forecast, listing
from runs.tools.documents import limits
from runs.web import captions
from runs.web.access import viewer
from runs.web.fields import AmountField, add_problem
from runs.web.once import launch_once
from runs.web.run_forms import PRESETS, LaunchForm
from runs.web.wording import say

UPLOADS = {
    "accept": ",".join(limits.ACCEPTED_EXTENSIONS),
    "most_bytes": limits.MAX_FILE_BYTES,
    "most_files": limits.MAX_FILES_PER_RUN,
    "most_megabytes": limits.MAX_FILE_BYTES >> 20,
}


@dataclass
class Outlook:
    """What the choices on the form are likely to cost. Amounts are micro-credits."""

    budget: int | None = None
    budget_fault: str = ""
    model_fault: str = ""
    demo: bool = False
    free_tools: bool = False
    strict: bool = False
    first_step: int = 0
    overshoot: int = 0
    unbounded: list[str] = field(default_factory=list)  # MCP servers that may cost anything.
    usual: forecast.UsualCost | None = None


@require_http_methods(["GET", "HEAD", "POST"])
def new_run(request: HttpRequest) -> HttpResponse:
    user = viewer(request)
    form = LaunchForm(request.POST) if request.method == "POST" else LaunchForm(initial=_defaults(user))
    if form.is_valid():
        try:
            return redirect("run", launch_once(request, lambda: lifecycle.launch(user, form.order())))
        except Problem as problem:
            add_problem(form, problem)
    context = {
        "form": form,
        "outlook": _outlook(user, form),
        "presets": PRESETS,
        "uploads": form.uploads_of(user),
        "upload_limits": UPLOADS,
        "labels": listing.recent_labels(user),
    }
    return render(request, "launch/page.html", context, status=422 if form.is_bound else 200)


@require_POST
def foresee(request: HttpRequest) -> HttpResponse:
    return render(
        request, "launch/outlook.html", {"outlook": _outlook(viewer(request), LaunchForm(request.POST))}
    )


@require_POST
def launch_example(request: HttpRequest) -> HttpResponse:
    user = viewer(request)
    task, documents, budget = example(request.LANGUAGE_CODE)
    try:
        files = [uploads.store(user, name, [content]).pk for name, content in documents]
        order = orders.Order(task, DEMO, Decimal(budget), 20, files=files, label=gettext("Example"))
        return redirect("run", launch_once(request, lambda: lifecycle.launch(user, order)))
    except Problem as problem:
        messages.error(request, say(problem.notice))
        return redirect("runs")


def understood(typed: Any) -> tuple[int | None, str]:
    """A typed budget in micro-credits, or why it is not one. Nothing is said of a blank."""
    try:
        amount = AmountField(required=False).clean(typed)
        return None if amount is None else orders.checked_budget(amount), ""
    except forms.ValidationError as error:
        return None, error.messages[0]
    except Problem as problem:
        return None, say(problem.notice)


def _defaults(user: User) -> dict[str, object]:
    """The real model that this user chose last, else the first real one, else the demo."""
    real = dict(model_setup.available().exclude(provider=DEMO).values_list("pk", "name"))
    lately = user.runs.order_by("-pk").values_list("model_id", flat=True)[: forecast.RECENT_RUNS]
    model = next((real[pk] for pk in [*lately, *real] if pk in real), DEMO)
    return {"model": model, "budget": PRESETS[1].budget, "max_steps": PRESETS[1].max_steps}


def _outlook(user: User, form: LaunchForm) -> Outlook:
    tools, task = form["tools"].value() or (), form["task"].value() or ""
    outlook = Outlook(*understood(form["budget"].value()), strict=bool(form["strict"].value()))
    try:
        config = orders.checked_model("model", form["model"].value() or "")
        for_subagents = orders.checked_model("subagent_model", form["subagent_model"].value() or config.name)
    except Problem as problem:
        outlook.model_fault = say(problem.notice)
        return outlook
    spec = model_setup.spec_of(config)
    ceilings = [forecast.call_ceiling(spec)]
    if "subagents" in tools:
        ceilings.append(forecast.call_ceiling(model_setup.spec_of(for_subagents)))
    with suppress(Problem):
        for name, server in tool_setup.mcp_servers().items():
            if name in tools:
                outlook.unbounded += [name] * server.unbounded
                ceilings += [terms.ceiling or 0 for terms in (server.terms, *server.tools.values())]
    outlook.demo, outlook.overshoot = config.is_demo, max(ceilings)
    outlook.free_tools = captions.all_free(tools)
    outlook.first_step = forecast.first_step_ceiling(spec, task, tools)
    outlook.usual = forecast.usual_cost(user, config)
    return outlook
