"""The list of runs. Its filter lives in the URL, so that it can be shared and come back to."""

import re
from datetime import date
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from runs import model_setup
from runs.models.services import DEMO
from runs.reports import listing
from runs.web.access import viewer
from runs.web.once import new_token
from runs.web.scene import worker_is_up

MOST_SHOWN = listing.MOST_DECISIONS + listing.PAGE
STATUSES = [
    ("", _("Any status")),
    ("decision", _("Needs a decision")),
    ("active", _("Running")),
    ("completed", _("Completed")),
    ("stopped", _("Stopped")),
    ("failed", _("Failed")),
]


def _day(label: Any) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=False,
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        validators=[MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(9000, 1, 1))],
    )


class FilterForm(forms.Form):
    q = forms.CharField(
        label=_("Search"),
        required=False,
        max_length=200,
        widget=forms.SearchInput({"placeholder": _("Search tasks and labels"), "autocomplete": "off"}),
    )
    status = forms.ChoiceField(label=_("Status"), required=False, choices=STATUSES)
    label = forms.CharField(label=_("Label"), required=False, widget=forms.Select)
    model = forms.CharField(label=_("Model"), required=False, widget=forms.Select)
    before = forms.IntegerField(required=False, min_value=1, max_value=2**62)

    def __init__(self, query: QueryDict) -> None:
        super().__init__(query)
        # Named as in the API, and `from` cannot be an attribute.
        self.fields |= {"from": _day(_("From")), "to": _day(_("To"))}
        self.is_valid()

    @property
    def wanted(self) -> listing.Filter:
        """A part that makes no sense is left out, and shown as an error."""
        words = (self.cleaned_data.get(name, "") for name in ("q", "status", "label", "model"))
        return listing.Filter(*words, since=self.cleaned_data.get("from"), until=self.cleaned_data.get("to"))  # type: ignore[misc]

    @property
    def cursor(self) -> int | None:
        return self.cleaned_data.get("before")

    @property
    def query(self) -> str:
        """The filter alone, for links to its other pages."""
        kept = QueryDict(mutable=True)
        kept.update(
            {name: str(value) for name, value in self.cleaned_data.items() if value and name != "before"}
        )
        return kept.urlencode()

    def offer(self, name: str, anything: Any, values: list[str]) -> None:
        chosen = self.cleaned_data.get(name)
        values = [*values, chosen] if chosen and chosen not in values else values
        self.fields[name].widget.choices = [("", anything), *((value, value) for value in values)]


@require_safe
def run_list(request: HttpRequest) -> HttpResponse:
    user, form = viewer(request), FilterForm(request.GET)
    models = list(model_setup.available().values_list("name", flat=True))
    form.offer("label", _("Any label"), listing.recent_labels(user))
    form.offer("model", _("Any model"), models)
    context = list_context(form, listing.page(user, form.wanted, form.cursor))
    context |= {
        "token": new_token(),
        "only_demo": models == [DEMO],
        "first_visit": not (
            context["decisions"] or context["others"] or form.wanted or form.cursor or form.errors
        ),
        "no_worker": any(run.is_active for run in context["others"]) and not worker_is_up(),
    }
    return render(request, "list/page.html", context)


@require_safe
def filter_total(request: HttpRequest) -> HttpResponse:
    """It may have to read every run, so the list does not wait. A list that is whole says what it shows."""
    shown = request.GET.get("shown")
    among = None if shown is None else [int(pk) for pk in re.findall(r"[0-9]{1,18}", shown)[:MOST_SHOWN]]
    total = listing.total(viewer(request), FilterForm(request.GET).wanted, among)
    return render(request, "list/total.html", {"total": total})


def list_context(form: FilterForm, page: listing.Page) -> dict[str, Any]:
    runs = listing.rows([pk for pk, _ in page.decisions + page.others])
    return {
        "form": form,
        "page": page,
        "decisions": [runs[pk] for pk, _ in page.decisions],
        "others": [runs[pk] for pk, _ in page.others],
    }
