"""Setting up the web search service. Its price is always typed, so a search is never free by accident."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext, gettext_lazy
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from runs import tool_setup
from runs.credits import to_credits
from runs.models import SearchConfig
from runs.notices import Problem
from runs.web.admin.guard import admins_only
from runs.web.admin.service_form import ServiceForm, address_field, saved
from runs.web.fields import AmountField, add_problem


class SearchForm(ServiceForm):
    kind = forms.ChoiceField(
        label=gettext_lazy("Service"),
        widget=forms.RadioSelect,
        initial="tavily",
        choices={
            "tavily": gettext_lazy("Tavily, a hosted service that needs an API key"),
            "searxng": gettext_lazy("SearXNG, which you run yourself, with its JSON format turned on"),
        },
    )
    url = address_field()
    price = AmountField(
        label=gettext_lazy("Price of a search, in credits"),
        help_text=gettext_lazy(
            "One credit is US$ 0.01. For Tavily, enter what one of its API credits costs on your plan. "
            "Enter 0 if searches are free."
        ),
    )

    def __init__(self, config: SearchConfig | None, data: Any) -> None:
        initial = (
            {"kind": config.kind, "url": config.url, "price": to_credits(config.price)} if config else {}
        )
        super().__init__(data, initial=initial)
        self.fields["url"].help_text = gettext("Needed for SearXNG. Leave it blank for Tavily.")
        self.fields["api_key"].help_text = gettext("Needed for Tavily. It is stored encrypted.")
        if config and config.sealed_key:
            self.explain_saved_key()


@admins_only
@sensitive_post_parameters("api_key")
def edit(request: HttpRequest) -> HttpResponse:
    config = SearchConfig.objects.first()
    form = SearchForm(config, request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            tool_setup.save_search(**form.cleaned_data)
        except Problem as problem:
            add_problem(form, problem)
        else:
            return saved(request, gettext("Web search is set up."))
    return render(request, "admin/search.html", {"form": form, "is_set_up": config is not None})


@require_POST
@admins_only
def remove(request: HttpRequest) -> HttpResponse:
    SearchConfig.objects.all().delete()
    return saved(request, gettext("Web search is turned off."))
