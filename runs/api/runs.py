"""Launching runs, reading them, and deciding what becomes of them."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field, StrictBool

from runs import lifecycle
from runs.api.once import DOCUMENTED, Once
from runs.api.queries import Dated, Page, Paging
from runs.api.values import Body, Credits, Number, Text, Whole
from runs.models import ModelConfig, Run
from runs.notices import Notice
from runs.orders import Continuation, Order, Relaunch
from runs.web.access import own_run, runs_of, viewer

router = Router(tags=["Runs"])

RunStatus = Literal["queued", "running", "completed", "stopped", "failed"]
Reason = Literal["budget", "steps", "user", "loop"]


class NewRun(Body):
    task: str
    model: str = Field(description="Its name.")
    budget: Number = Field(description="In credits. One credit is US$ 0.01.")
    max_steps: Whole
    tools: list[str] | None = Field(None, description='Tool sets. By default `["files", "subagents"]`.')
    files: list[str] | None = Field(None, description="Ids from `POST /files`.")
    strict: StrictBool | None = Field(None, description="Never go over the budget. By default false.")
    notes: StrictBool | None = Field(None, description="Tell the agent what remains. By default true.")
    label: str | None = None
    subagent_model: str | None = None


class Stop(Body):
    now: StrictBool | None = Field(None, description="Also cut off the calls in flight.")


class Continue(Body):
    budget: Number | None = Field(None, description="The new total.")
    max_steps: Whole | None = Field(None, description="The new total.")
    request: str | None = None
    files: list[str] | None = None
    write_up: StrictBool | None = Field(
        None, description="One step with no tools. The limits rise just enough to allow it."
    )


class NewRelaunch(Body):
    budget: Number
    max_steps: Whole | None = None
    model: str | None = None
    reuse_findings: StrictBool | None = None


class RunFilter(Dated, Paging):
    status: RunStatus | None = None
    model: Text | None = None
    needs_decision: bool | None = None


class RunOut(BaseModel):
    id: int
    status: RunStatus
    stop_reason: Reason | None = Field(description="Null unless the status is `stopped`.")
    stopping: bool = Field(description="It starts nothing new, and waits for what is in flight.")
    error: str | None
    budget: Credits
    spent: Credits
    held: Credits
    estimated: Credits = Field(description="The part of `spent` that is an estimate.")
    overshoot: Credits
    cache_saving: Credits
    steps: int = Field(description="The main agent's.")
    max_steps: int
    result: str = Field(description="Markdown: the final answer, or the best partial result.")
    missing: list[str]
    answered_at_limit: bool = Field(description="The answer came on the last step that a limit allowed.")
    relaunched_from: int | None
    task: str
    label: str
    model: str
    subagent_model: str | None
    demo: bool = Field(description="It uses the demo model, whose charges are not money.")
    tools: list[str]
    strict: bool
    notes: bool
    created_at: datetime
    ended_at: datetime | None


def said(notice: dict[str, Any] | None) -> str | None:
    return str(Notice.load(notice)) if notice else None


def describe(run: Run) -> RunOut:
    reworded = {
        "stop_reason": None if run.is_active else run.stop_reason or None,
        "stopping": run.is_active and bool(run.stop_reason),
        "error": said(run.error),
        "overshoot": run.overshoot,
        "relaunched_from": run.relaunched_from_id,
        "model": run.model.name,
        "subagent_model": run.subagent_model and run.subagent_model.name,
        "demo": any(model and model.is_demo for model in (run.model, run.subagent_model)),
    }
    return RunOut.model_validate(vars(run) | reworded)


def _once(request: HttpRequest, body: Body, act: Callable[[], Run]) -> RunOut:
    return describe(own_run(request, int(Once(request, body.given()).do(lambda: act().pk))))


@router.post("/runs", response={201: RunOut}, openapi_extra=DOCUMENTED)
def launch_run(request: HttpRequest, body: NewRun) -> RunOut:
    return _once(request, body, lambda: lifecycle.launch(viewer(request), Order(**body.given())))


@router.get("/runs", response=Page[RunOut])
def list_runs(request: HttpRequest, query: Query[RunFilter]) -> dict[str, Any]:
    """Your own, newest first. The dates are those of the launch."""
    wanted = {"status": query.status, "label": query.clean_label(), "needs_decision": query.needs_decision}
    runs = runs_of(viewer(request)).filter(**{k: value for k, value in wanted.items() if value is not None})
    period = query.period(viewer(request))
    if period.first or period.last:
        # By id, so that the newest come straight from an index, with no sorting of whole rows.
        ids = Run.objects.filter(period.covers("created_at"), owner=viewer(request)).values("pk")
        runs = runs.filter(pk__in=ids)
    if query.model is not None:
        runs = runs.filter(model__in=list(ModelConfig.objects.filter(name=query.model)))
    return query.page(query.rows(runs, newest_first=True), describe)


@router.get("/runs/{int:run_id}", response=RunOut)
def get_run(request: HttpRequest, run_id: int) -> RunOut:
    return describe(own_run(request, run_id))


@router.delete("/runs/{int:run_id}", response={204: None})
def delete_run(request: HttpRequest, run_id: int) -> None:
    """Removes its content. Its charges stay in the totals."""
    lifecycle.delete(own_run(request, run_id).pk)


@router.post("/runs/{int:run_id}/stop", response=RunOut, openapi_extra=DOCUMENTED)
def stop_run(request: HttpRequest, run_id: int, body: Stop | None = None) -> RunOut:
    run, body = own_run(request, run_id), body or Stop.model_construct()
    return _once(request, body, lambda: lifecycle.stop(run.pk, **body.given()))


@router.post("/runs/{int:run_id}/continue", response=RunOut, openapi_extra=DOCUMENTED)
def continue_run(request: HttpRequest, run_id: int, body: Continue | None = None) -> RunOut:
    """The same run goes on, with its spend and its history."""
    run, body = own_run(request, run_id), body or Continue.model_construct()
    change = Continuation(**body.given())
    return _once(request, body, lambda: lifecycle.continue_run(run.pk, viewer(request), change))


@router.post("/runs/{int:run_id}/relaunch", response={201: RunOut}, openapi_extra=DOCUMENTED)
def relaunch_run(request: HttpRequest, run_id: int, body: NewRelaunch) -> RunOut:
    """A new run from zero, with the same task, attachments and settings."""
    run = own_run(request, run_id)
    return _once(request, body, lambda: lifecycle.relaunch(run, Relaunch(**body.given())))
