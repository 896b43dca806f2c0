"""The most that a run's next model call can cost, worked out as the loop itself will."""

from collections.abc import Sequence

from django.utils import timezone

from runs import history, model_setup, tool_setup
from runs.agent import prompts
from runs.agent.conversation import Conversation
from runs.agent.findings import interrupt
from runs.agent.own_tools import page_chars, setup_for
from runs.agent.state import AgentState, CallState, Remark, Setup
from runs.models import Run
from runs.models.history import MAIN
from runs.providers.contract import ModelSpec, ToolDefinition

TOOL_SET_BYTES = 1200  # Stands in for a set's definitions, which are known only once it is opened.


def first_step(spec: ModelSpec, task: str, tools: Sequence[str]) -> Conversation:
    agent = AgentState(0, MAIN, 0, task, _likely_setup(spec, tools))
    return Conversation(agent, agent.window)


def next_step(run: Run, agent: AgentState) -> Conversation:
    agent.setup = agent.setup or _likely_setup(model_setup.spec_of(run.model), run.tools)
    return Conversation(agent, agent.window)


def least_budget(run: Run, agent: AgentState) -> int:
    """The smallest budget under which something could start."""
    return run.spent + max(1, _least_hold(run, agent) if run.strict else 0)


def _least_hold(run: Run, agent: AgentState) -> int:
    if agent.pending:
        return min(_least_for_call(run, agent, call) for call in agent.pending)
    config = (agent.depth and run.subagent_model) or run.model
    return next_step(run, agent).need(model_setup.spec_of(config)).least


def _least_for_call(run: Run, agent: AgentState, call: CallState) -> int:
    if call.call.name != "delegate":
        return run.shortfall or tool_setup.ceiling_of(call.call.name)
    unborn = AgentState(0, "", agent.depth + 1, call.call.arguments, agent.setup)
    return _least_hold(run, call.subagent or unborn)


def write_up_price(run: Run, agent: AgentState | None = None, request: str = "") -> int:
    """The highest price of writing up now. It changes `agent` as the write-up would."""
    agent = agent or history.load_main(run.pk)
    interrupt(agent)
    agent.remarks.append(write_up_remark(agent, request))
    return next_step(run, agent).need(model_setup.spec_of(run.model)).most


def write_up_remark(agent: AgentState, request: str) -> Remark:
    return Remark(agent.steps_done + 1, "write_up", f"{prompts.WRITE_UP}\n\n{request}".strip())


def _likely_setup(spec: ModelSpec, tools: Sequence[str]) -> Setup:
    own = setup_for(0, (), "subagents" in tools, (), timezone.localdate(), page_chars(spec))
    others = [ToolDefinition(name, " " * TOOL_SET_BYTES, {}) for name in tools if name != "subagents"]
    return Setup(own.system, (*own.tools, *others), own.page_chars)
