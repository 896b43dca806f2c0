"""An admin sets an estimate to what the invoice says. The page shows nothing of the run's content."""

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext, gettext_lazy
from django.views.decorators.http import require_http_methods

from runs import credits, ledger
from runs.models import Charge
from runs.notices import Problem, blamed_on
from runs.reports.details import step_costs
from runs.web.access import viewer
from runs.web.fields import AmountField, add_problem


class CorrectionForm(forms.Form):
    amount = AmountField(
        label=gettext_lazy("What it really cost, in credits"),
        help_text=gettext_lazy("One credit is US$ 0.01. Enter 0 if the provider did not bill it."),
    )


@require_http_methods(["GET", "HEAD", "POST"])
def correct(request: HttpRequest, pk: int) -> HttpResponse:
    admin = viewer(request)
    if not admin.is_staff:
        raise PermissionDenied
    charge = get_object_or_404(Charge.objects.select_related("run__owner"), pk=pk, estimated=True)
    own = charge.run.owner_id == admin.pk and not charge.run.deleted
    back = f"{charge.run.get_absolute_url()}#step-{charge.step_id}" if own else "/spend/"
    form = CorrectionForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            with blamed_on("amount"):
                ledger.correct(charge, credits.exact_micro(form.cleaned_data["amount"]), admin)
        except Problem as problem:
            add_problem(form, problem)
        else:
            messages.success(request, gettext("The estimate was corrected."))
            return redirect(back)
    costs = step_costs(charge.run_id, charge.step_id)[charge.call_id]
    cost = next(cost for cost in costs if cost.charge == charge)
    return render(
        request, "run/correction.html", {"form": form, "cost": cost, "charge": charge, "back": back}
    )
