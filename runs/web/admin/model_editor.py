"""Adding, testing, changing and removing models. A server is asked only when the admin presses for it."""

import asyncio
from collections.abc import Callable

from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from runs import model_setup
from runs.models import ModelConfig, Run
from runs.models.run import ACTIVE
from runs.models.services import DEMO
from runs.notices import BadValue, Problem
from runs.providers import catalogue
from runs.providers.contract import ModelSpec
from runs.web.admin.guard import admins_only
from runs.web.admin.model_form import ModelForm
from runs.web.admin.service_form import saved
from runs.web.fields import add_problem
from runs.web.wording import say


@admins_only
def choose_provider(request: HttpRequest) -> HttpResponse:
    providers = [
        (name, it, bool(catalogue.environment_key(name))) for name, it in catalogue.PROVIDERS.items()
    ]
    return render(request, "admin/providers.html", {"providers": providers})


@admins_only
def add(request: HttpRequest, provider: str) -> HttpResponse:
    if provider not in catalogue.PROVIDERS:
        raise Http404
    return _editor(request, ModelConfig(provider=provider))


@admins_only
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    return _editor(request, _changeable(pk))


@require_POST
@admins_only
def test(request: HttpRequest, pk: int) -> HttpResponse:
    config = _changeable(pk)
    return _tested(request, lambda: model_setup.spec_of(config))


@admins_only
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    config = _changeable(pk)
    if request.method != "POST":
        in_use = Run.objects.filter(Q(model=config) | Q(subagent_model=config), status__in=ACTIVE).count()
        return render(request, "admin/remove_model.html", {"config": config, "in_use": in_use})
    model_setup.remove(config)
    return saved(request, gettext("The model “%(name)s” is removed.") % {"name": config.name})


def _changeable(pk: int) -> ModelConfig:
    return get_object_or_404(model_setup.available().exclude(provider=DEMO), pk=pk)


@sensitive_post_parameters("api_key")
def _editor(request: HttpRequest, config: ModelConfig) -> HttpResponse:
    form = ModelForm(config, request.POST if request.method == "POST" else None)
    match request.GET.get("ask") if form.is_bound else None:
        case "catalogue":
            return render(request, "admin/catalogue_entry.html", _catalogue_match(form))
        case "models":
            return _listed(request, form)
        case "test":
            return _tested(request, form.connection)
    heading = config.name
    if form.is_valid():
        try:
            config = model_setup.save(form.order(), config)
        except Problem as problem:
            add_problem(form, problem)
        else:
            return saved(request, gettext("The model “%(name)s” is saved.") % {"name": config.name})
    context = {"form": form, "heading": heading, "suggestions": catalogue.suggestions(config.provider)}
    return render(request, "admin/model.html", context | _catalogue_match(form))


def _catalogue_match(form: ModelForm) -> dict[str, object]:
    provider = form.config.provider
    model, base_url = (str(form[name].value() or "").strip() for name in ("model", "base_url"))
    return {
        "model": model,
        "entry": catalogue.lookup(provider, model, base_url) if model else None,
        "is_catalogued": form.provider.needs_key and catalogue.is_own_address(provider, base_url),
    }


def _listed(request: HttpRequest, form: ModelForm) -> HttpResponse:
    from runs.providers.probe import list_models

    try:
        spec = form.connection(model="-")
        names = asyncio.run(list_models(spec.provider, spec.base_url, spec.api_key))
    except Problem as problem:
        return _failed(request, problem)
    return render(request, "admin/server_models.html", {"names": names})


def _tested(request: HttpRequest, spec: Callable[[], ModelSpec]) -> HttpResponse:
    from runs.providers.probe import probe

    try:
        asyncio.run(probe(spec()))
    except Problem as problem:
        return _failed(request, problem)
    return render(request, "admin/connection.html")


def _failed(request: HttpRequest, problem: Problem) -> HttpResponse:
    field = ModelForm.base_fields.get(problem.field) if isinstance(problem, BadValue) else None
    return render(request, "admin/connection.html", {"fault": say(problem.notice), "field": field})
