"""What the Spend pages read from their address, and an admin's correction."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.http import HttpRequest, QueryDict
from django.utils import timezone
from django.utils.translation import gettext, gettext_lazy

from runs.models import Charge
from runs.notices import Problem
from runs.orders import checked_label
from runs.reports.selection import MARKS, Period, Selection, user_named
from runs.web.access import viewer
from runs.web.fields import AmountField, add_problem

USUAL_DAYS = 30
LARGEST_ID = 2**62


class SelectionForm(forms.Form):
    """With no date or run in the address, the period is the last USUAL_DAYS. A blank leaves an end open."""

    label = forms.CharField(required=False)
    user = forms.CharField(required=False)

    def __init__(self, request: HttpRequest) -> None:
        data = QueryDict(mutable=True)
        if not {"from", "to", "run"} & request.GET.keys():
            data.update({"from": str(_usual_start()), "to": str(timezone.localdate())})
        data.update(request.GET)
        super().__init__(data)
        self.viewer = viewer(request)
        for name, label in (("from", gettext("From")), ("to", gettext("To"))):
            self.fields[name] = forms.DateField(
                label=label,
                required=False,
                input_formats=["%Y-%m-%d"],
                widget=forms.DateInput({"type": "date"}),
            )

    def selection(self) -> Selection | None:
        """None if the address cannot be understood. The form then has the reason."""
        if not self.is_valid():
            return None
        sent = self.cleaned_data
        try:
            return Selection(
                self.viewer,
                Period(timezone.get_current_timezone(), sent["from"], sent["to"]),
                checked_label(sent["label"]) if "label" in self.data else None,
                user_named(self.viewer, sent["user"]),
                sent.get("kind", ""),
                sent.get("name", ""),
                sent.get("run"),
                sent.get("only", ""),
            )
        except Problem as problem:
            add_problem(self, problem)
            return None

    @property
    def query(self) -> QueryDict:
        """The address as understood, for links to build on."""
        query = QueryDict(mutable=True)
        query.update({name: self.data[name] for name in self.fields if name in self.data and name != "after"})
        return query


class PagedForm(SelectionForm):
    after = forms.IntegerField(required=False, min_value=0, max_value=LARGEST_ID)


class ChargesForm(PagedForm):
    kind = forms.ChoiceField(required=False, choices=Charge.Kind.choices)
    name = forms.CharField(required=False)
    run = forms.IntegerField(required=False, min_value=0, max_value=LARGEST_ID)
    only = forms.ChoiceField(required=False, choices=[(mark, mark) for mark in MARKS])


class CorrectionForm(forms.Form):
    credits = AmountField(
        label=gettext_lazy("What it really cost, in credits"),
        help_text=gettext_lazy("One credit is one US cent. Enter 0 if the provider did not bill it."),
    )


def usual_periods(selection: Selection | None) -> list[dict[str, Any]]:
    today = timezone.localdate()
    month_before = today.replace(day=1) - timedelta(days=1)
    periods: list[tuple[str, date | None, date | None]] = [
        (gettext("30 days"), _usual_start(), today),
        (gettext("This month"), today.replace(day=1), today),
        (gettext("Last month"), month_before.replace(day=1), month_before),
        (gettext("All time"), None, None),
    ]
    chosen = selection and (selection.period.first, selection.period.last)
    return [
        {"name": name, "query": {"from": first or "", "to": last or ""}, "chosen": (first, last) == chosen}
        for name, first, last in periods
    ]


def _usual_start() -> date:
    return timezone.localdate() - timedelta(days=USUAL_DAYS - 1)
