"""What a run's agents said and did."""

from datetime import datetime
from typing import Any, Literal

from django.db.models import Sum
from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field

from runs.api.queries import Page, Paging
from runs.api.runs import said
from runs.api.values import Credits
from runs.models import Agent, Call, Step
from runs.providers.contract import ToolCall
from runs.web.access import own_run

router = Router(tags=["Runs"])


class CallOut(BaseModel):
    id: int
    name: str
    arguments: dict[str, Any] | str = Field(description="A string if the model sent no JSON object.")
    state: Literal["pending", "running", "done", "failed", "unknown", "skipped"]
    result: str = Field(description="What the model was told.")
    error: str | None = Field(description="Why the call failed, or why its cost was not believed.")
    credits: Credits
    subagent: str | None = Field(description="The `agent` of the steps that this call delegated.")


class StepOut(BaseModel):
    id: int
    agent: str = Field(description='"main", or a subagent\'s number.')
    depth: int
    number: int = Field(description="Each agent counts its own, from 1.")
    finished: bool = Field(description="False while there is no reply. Such a step does not count.")
    cut_short: bool = Field(description="The reply reached the output cap.")
    text: str
    error: str | None = Field(description="Why the last try gave no reply.")
    retry_at: datetime | None
    credits: Credits = Field(description="The reply and its tools, without its subagents' steps.")
    calls: list[CallOut]
    created_at: datetime


@router.get("/runs/{int:run_id}/steps", response=Page[StepOut])
def list_steps(request: HttpRequest, run_id: int, query: Query[Paging]) -> dict[str, Any]:
    """The steps of the main agent and of its subagents, in the order that they began."""
    run = own_run(request, run_id)
    steps = query.rows(run.all_steps.defer("native").prefetch_related("calls"))
    agents = {agent.pk: agent for agent in Agent.objects.filter(run=run).only("name", "depth", "parent_call")}
    subagents = {agent.parent_call_id: agent.name for agent in agents.values()}
    charges = run.charges.filter(step_id__in=[step.pk for step in steps]).values_list("step_id", "call_id")
    costs = {(step_id, call_id): cost for step_id, call_id, cost in charges.annotate(Sum("amount"))}

    def describe_call(call: Call) -> dict[str, Any]:
        failed = call.state in (Call.State.FAILED, Call.State.UNKNOWN)
        return vars(call) | {
            "arguments": _arguments(call.arguments),
            "error": said(call.cost_error) or (call.result if failed else None),
            "credits": costs.get((call.step_id, call.pk), 0),
            "subagent": subagents.get(call.pk),
        }

    def describe(step: Step) -> StepOut:
        calls = [describe_call(call) for call in step.calls.all()]
        reworded = {
            "agent": agents[step.agent_id].name,
            "depth": agents[step.agent_id].depth,
            "finished": bool(step.ending),
            "cut_short": step.ending.startswith("cut"),
            "error": said(step.error),
            "credits": costs.get((step.pk, None), 0) + sum(call["credits"] for call in calls),
            "calls": calls,
        }
        return StepOut.model_validate(vars(step) | reworded)

    return query.page(steps, describe)


def _arguments(sent: str) -> dict[str, Any] | str:
    parsed = ToolCall("", "", sent).parsed()
    return sent if parsed is None else parsed
