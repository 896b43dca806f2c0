"""Charges and their totals. An admin sees everyone's, but never another person's task."""

from datetime import date, datetime
from typing import Any, Literal

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import BaseModel, Field

from runs import ledger
from runs.api.access import AdminKey
from runs.api.models import RatesOut
from runs.api.once import DOCUMENTED, Once
from runs.api.queries import Dated, Page, Paging
from runs.api.values import Body, Credits, Number, Text
from runs.credits import exact_micro
from runs.models import Charge
from runs.notices import blamed_on
from runs.providers.pricing import Rates
from runs.reports import charges, export
from runs.reports.selection import Selection, user_named
from runs.reports.spend import Share, spend
from runs.web.access import own_run, viewer

router = Router(tags=["Spend"])


class SpendFilter(Dated):
    user: str = Field("", description="One person's spend. By default an admin gets everyone's.")

    def selection(self, request: HttpRequest, **narrower: Any) -> Selection:
        caller = viewer(request)
        whose = user_named(caller, self.user)
        return Selection(caller, self.period(caller), self.clean_label(), whose, **narrower)


class ChargeFilter(SpendFilter):
    kind: Literal["model", "tool"] | None = None
    name: Text = Field("", description="A model's or a tool's.")
    only: Literal["estimated", "cached"] | None = Field(
        None, description="Estimates that are not yet corrected, or calls that used the cache."
    )

    def selection(self, request: HttpRequest, **narrower: Any) -> Selection:
        return super().selection(request, kind=self.kind or "", name=self.name, mark=self.only or "")


class ChargePaging(ChargeFilter, Paging):
    pass


class Invoiced(Body):
    credits: Number = Field(description="What the call really cost.")


class ChargeOut(BaseModel):
    id: int
    run: int
    step: int = Field(description="Its number among that agent's steps.")
    step_id: int
    agent: str
    kind: Literal["model", "tool"]
    name: str
    credits: Credits = Field(description="On a correction, the difference that it makes.")
    estimated: bool
    hold: Credits | None = Field(description="The most that it was expected to cost.")
    over_hold: bool
    correction: int | None = Field(description="The charge that corrects this one.")
    corrects: int | None
    corrected_by: str | None = Field(description="Null if the provider's own figures arrived late.")
    corrected_at: datetime | None
    input_tokens: int = Field(description="With the three cache counts.")
    output_tokens: int = Field(description="With reasoning.")
    cache_read_tokens: int
    cache_write_tokens: int
    cache_write_1h_tokens: int
    rates: RatesOut | None
    cache_saving: Credits
    demo: bool = Field(description="It is simulated, and stays out of spend and the export.")
    created_at: datetime


class DayOut(BaseModel):
    date: date
    credits: Credits


class ShareOut(BaseModel):
    name: str
    credits: Credits
    calls: int


class DearRunOut(BaseModel):
    id: int
    user: str
    label: str
    credits: Credits = Field(description="In the period.")


class SpendOut(BaseModel):
    total: Credits
    calls: int
    estimated: Credits
    cache_saving: Credits
    overshoot: Credits = Field(description="Of the runs that ended in the period, over their budgets.")
    time_zone: str
    by_day: list[DayOut] = Field(description="Days with nothing spent are left out.")
    by_label: list[ShareOut]
    by_model: list[ShareOut]
    by_tool: list[ShareOut]
    by_user: list[ShareOut]
    dearest_runs: list[DearRunOut]


def _describe(charge: Charge) -> ChargeOut:
    correction = getattr(charge, "correction", None)
    reworded = {
        "run": charge.run_id,
        "step": charge.step_number,
        "credits": charge.amount,
        "hold": charge.hold and charge.hold.ceiling,
        "correction": correction and correction.pk,
        "corrects": charge.corrects_id,
        "corrected_by": charge.corrected_by and charge.corrected_by.username,
        "rates": Rates.load(charge.rates) if charge.rates else None,
        "demo": charge.simulated,
    }
    return ChargeOut.model_validate(vars(charge) | reworded)


def _shares(shares: list[Share]) -> list[dict[str, Any]]:
    return [{**vars(share), "credits": share.amount} for share in shares]


@router.get("/spend", response=SpendOut)
def get_spend(request: HttpRequest, query: Query[SpendFilter]) -> SpendOut:
    selection = query.selection(request)
    report = spend(selection)
    reworded = {
        "time_zone": str(selection.period.zone),
        "by_day": [{"date": day, "credits": amount} for day, amount in report.days.items()],
        "by_label": _shares(report.labels),
        "by_model": _shares(report.models),
        "by_tool": _shares(report.tools),
        "by_user": _shares(report.users),
        "dearest_runs": [{**run.title._asdict(), "credits": run.amount} for run in report.dearest],
    }
    return SpendOut.model_validate(vars(report) | reworded)


@router.get("/runs/{int:run_id}/charges", response=Page[ChargeOut])
def list_charges_of_run(request: HttpRequest, run_id: int, query: Query[Paging]) -> dict[str, Any]:
    """Oldest first. They add up to the run's `spent`."""
    return query.page(query.rows(charges.in_full(own_run(request, run_id).charges.all())), _describe)


@router.get("/charges", response=Page[ChargeOut])
def list_charges(request: HttpRequest, query: Query[ChargePaging]) -> dict[str, Any]:
    """The rows behind `GET /spend`, newest first."""
    return query.page(charges.newest(query.selection(request), query.after, query.limit + 1), _describe)


@router.get("/charges.csv")
def export_charges(request: HttpRequest, query: Query[ChargeFilter]) -> HttpResponseBase:
    """The rows behind `GET /spend`, oldest first: UTF-8, with commas and decimal points."""
    return export.download(query.selection(request), export.FOR_PROGRAMS)


@router.post(
    "/charges/{int:charge_id}/correct", response={201: ChargeOut}, auth=AdminKey(), openapi_extra=DOCUMENTED
)
def correct_estimate(request: HttpRequest, charge_id: int, body: Invoiced) -> ChargeOut:
    """For admins. Adds a charge for the difference, and answers with it."""
    estimate = get_object_or_404(Charge, pk=charge_id)
    with blamed_on("credits"):
        amount = exact_micro(body.credits)
    added = Once(request, amount).do(lambda: ledger.correct(estimate, amount, viewer(request)).pk)
    return _describe(charges.in_full(Charge.objects.all()).get(pk=added))
