"""Reads an agent's stored history into the state that the loop works on."""

import orjson

from runs.agent.state import AgentState, CallState, Remark, Setup, StepState, Window
from runs.models import Agent, Call, Step
from runs.models import Remark as RemarkRow
from runs.models.history import MAIN
from runs.models.prepared import Prepared, Rows
from runs.providers.contract import Reply, ToolCall, ToolDefinition


def load_main(run_id: int) -> AgentState:
    return load(Agent.objects.get(run_id=run_id, name=MAIN))


def load(row: Agent) -> AgentState:
    """The agent, with the subagents that it is still waiting for."""
    calls: dict[int, list[CallState]] = {}
    for step_id, pk, provider_id, name, arguments, state, result in _calls(row.pk):
        calls.setdefault(step_id, []).append(
            CallState(pk, ToolCall(provider_id, name, arguments), state, result)
        )

    agent = bare(row)
    for pk, number, text, native, ending, tokens, output_tokens in _steps(row.pk):
        made = calls.get(pk, [])
        reply = Reply(text, tuple(call.call for call in made), orjson.loads(native) if native else None)
        agent.steps.append(StepState(pk, number, reply, ending, tokens, made, output_tokens))
    agent.remarks = [Remark(*remark) for remark in _remarks(row.pk)]

    if pending := {call.id: call for call in agent.pending}:
        for subagent in Agent.objects.filter(parent_call__in=pending):
            pending[subagent.parent_call_id or 0].subagent = load(subagent)
    return agent


def bare(row: Agent) -> AgentState:
    """The agent without its steps and remarks."""
    return AgentState(
        id=row.pk,
        name=row.name,
        depth=row.depth,
        task=row.task,
        setup=_setup(row.setup) if row.setup else None,
        window=Window(**row.window),
        report=row.report,
        missing=row.missing,
        report_step=row.report_step,
    )


def _setup(text: str) -> Setup:
    stored = orjson.loads(text)
    return Setup(
        stored["system"], tuple(ToolDefinition(**tool) for tool in stored["tools"]), stored["page_chars"]
    )


@Prepared
def _calls(agent: int) -> Rows:
    made = Call.objects.filter(step__agent=agent)
    return made.values_list("step_id", "pk", "provider_id", "name", "arguments", "state", "result")


@Prepared
def _steps(agent: int) -> Rows:
    finished = Step.objects.filter(agent=agent).exclude(ending="").order_by("number")
    return finished.values_list("pk", "number", "text", "native", "ending", "tokens", "output_tokens")


@Prepared
def _remarks(agent: int) -> Rows:
    return RemarkRow.objects.filter(agent=agent).values_list("before_step", "kind", "text", "key")
