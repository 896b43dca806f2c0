"""The Spend pages. A member sees their own spend. An admin sees everyone's, but no one else's task."""

from typing import Any

from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext
from django.views.decorators.http import require_http_methods, require_safe

from runs import ledger
from runs.credits import exact_micro
from runs.models import Charge
from runs.notices import Problem, blamed_on
from runs.providers.pricing import Rates
from runs.reports import charges, export, spend
from runs.reports.selection import Selection
from runs.web import wording
from runs.web.access import viewer
from runs.web.admin.guard import admins_only
from runs.web.fields import add_problem
from runs.web.spend.chart import chart, percent
from runs.web.spend.forms import ChargesForm, CorrectionForm, PagedForm, SelectionForm, usual_periods

PAGE = 50
SHOWN_SHARES = 8  # The rest are folded away.
MOST_SHARES = 200  # The rest are one row.


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    form = SelectionForm(request)
    if (selection := form.selection()) is None:
        return _show(request, "overview", form, None)
    report = spend.spend(selection)
    breakdowns = [
        _breakdown(gettext("By model"), report.models, report.total, "name", kind="model"),
        _breakdown(gettext("By tool"), report.tools, report.total, "name", kind="tool"),
        _breakdown(gettext("By label"), report.labels, report.total, "label"),
    ]
    if selection.viewer.is_staff:
        breakdowns.append(_breakdown(gettext("By user"), report.users, report.total, "user"))
    bars = chart(report.days, selection.period) if report.days else None
    return _show(request, "overview", form, selection, report=report, chart=bars, breakdowns=breakdowns)


@require_safe
def charge_list(request: HttpRequest) -> HttpResponse:
    form = ChargesForm(request)
    if (selection := form.selection()) is None:
        return _show(request, "charges", form, None)
    try:
        found = charges.newest(selection, form.cleaned_data["after"], PAGE + 1)
    except Problem as problem:
        add_problem(form, problem)
        return _show(request, "charges", form, None)
    titles = spend.titles(selection.viewer, {charge.run_id for charge in found})
    rows = [(it, titles[it.run_id], Rates.load(it.rates) if it.rates else None) for it in found[:PAGE]]
    after = found[PAGE - 1].pk if found[PAGE:] else None
    return _show(request, "charges", form, selection, rows=rows, after=after, sums=spend.figures(selection))


@require_safe
def overshoot(request: HttpRequest) -> HttpResponse:
    form = PagedForm(request)
    if (selection := form.selection()) is None:
        return _show(request, "overshoot", form, None)
    skipped = form.cleaned_data["after"] or 0
    runs = spend.runs_over_budget(selection).order_by("-ended_at")
    found = list(
        runs.values("pk", "ended_at", "budget", "spent", "estimated", over=F("spent") - F("budget"))[
            skipped:
        ][: PAGE + 1]
    )
    titles = spend.titles(selection.viewer, [run["pk"] for run in found])
    rows = [(run, titles[run["pk"]]) for run in found[:PAGE]]
    return _show(
        request, "overshoot", form, selection, rows=rows, after=skipped + PAGE if found[PAGE:] else None
    )


@require_safe
def download(request: HttpRequest) -> HttpResponseBase:
    form = ChargesForm(request)
    if (selection := form.selection()) is None:
        return _show(request, "charges", form, None)
    return export.download(selection, export.for_reader())


@require_http_methods(["GET", "HEAD", "POST"])
@admins_only
def correct(request: HttpRequest, pk: int) -> HttpResponse:
    """The address keeps the query of the list that it was opened from, to lead back there."""
    admin = viewer(request)
    estimate = get_object_or_404(charges.in_full(Charge.objects.filter(estimated=True)), pk=pk)
    back = f"{reverse('charges')}?{request.GET.urlencode()}"
    form = CorrectionForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            with blamed_on("credits"):
                amount = exact_micro(form.cleaned_data["credits"])
        except Problem as problem:
            add_problem(form, problem)
        else:
            ledger.correct(estimate, amount, admin)
            figures = {"credits": wording.credits(amount), "dollars": wording.usd(amount)}
            messages.success(
                request, gettext("The call now costs %(credits)s credits (%(dollars)s).") % figures
            )
            return redirect(back)
    title = spend.titles(admin, [estimate.run_id])[estimate.run_id]
    context = {"form": form, "charge": estimate, "title": title, "back": back}
    return render(request, "spend/correct.html", context, status=422 if form.errors else 200)


def _breakdown(title: str, shares: list[spend.Share], total: int, field: str, **fixed: str) -> dict[str, Any]:
    rows = [
        {"share": share, "query": {**fixed, field: share.name}, "width": percent(share.amount, total or 1)}
        for share in shares[:MOST_SHARES]
    ]
    rest = shares[MOST_SHARES:]
    return {
        "title": title,
        "narrows": not fixed,  # The whole page can be about one label or user.
        "rows": rows[:SHOWN_SHARES],
        "folded": rows[SHOWN_SHARES:],
        "more": len(shares[SHOWN_SHARES:]),
        "rest": rest
        and {
            "count": len(rest),
            "amount": sum(share.amount for share in rest),
            "estimated": sum(share.estimated for share in rest),
        },
    }


def _show(
    request: HttpRequest, page: str, form: SelectionForm, selection: Selection | None, **context: Any
) -> HttpResponse:
    context |= {
        "form": form,
        "query": form.query,
        "selection": selection,
        "periods": usual_periods(selection),
    }
    return render(request, f"spend/{page}.html", context, status=200 if selection else 422)
