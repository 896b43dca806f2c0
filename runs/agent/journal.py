"""What the loop needs from storage. Each call is one transaction, durable once it returns.

Any of them raises Halt("lost") if the run has passed to another worker.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from runs.agent.billing import Bill
from runs.agent.limits import Balance, Grant, ModelNeed
from runs.agent.state import AgentState, CallState, Remark, Setup, StepState, Window
from runs.notices import Notice
from runs.providers.contract import Completion, ModelSpec
from runs.tools.contract import Tool, ToolResult


@dataclass(frozen=True)
class StepPlan:
    number: int
    need: ModelNeed
    remarks: Sequence[Remark]
    retry: bool


@dataclass(frozen=True)
class Ticket:
    """Leave to start one operation."""

    step_id: int
    hold_id: int | None
    grant: Grant


class Journal(Protocol):
    @property
    def balance(self) -> Balance:
        """As of the last transaction."""

    def save_setup(self, agent: AgentState, setup: Setup) -> None:
        """It waits for the next transaction."""

    async def begin_step(self, agent: AgentState, spec: ModelSpec, plan: StepPlan) -> Ticket | None:
        """Take the hold and store the plan. None: other holds are in the way. Raises Halt."""

    async def end_step(
        self, agent: AgentState, ticket: Ticket, completion: Completion, bill: Bill, window: Window
    ) -> StepState:
        """The window is stored only now, so that one cut in vain does not outlive the fault."""

    async def fail_step(
        self, ticket: Ticket, bill: Bill | None, error: Notice, retry_in: float | None
    ) -> None: ...

    async def begin_call(self, agent: AgentState, call: CallState, tool: Tool) -> Ticket | None:
        """Mark the call as running, with a hold unless it is free. None and Halt as for a step."""

    async def end_call(
        self, agent: AgentState, call: CallState, ticket: Ticket | None, result: ToolResult, bill: Bill | None
    ) -> str:
        """Returns the call's new state.

        A call with no ticket and no bill is free and safe to repeat, so its result waits for the next
        transaction instead of costing a commit.
        """

    async def flush(self) -> None:
        """Commit what is waiting."""

    async def save_report(self, agent: AgentState, findings: str, missing: list[str]) -> None: ...

    async def add_subagent(
        self, parent: AgentState, call: CallState, task: str, setup: Setup
    ) -> AgentState | None:
        """None: the run has had all the subagents it may have. Raises Halt if none could start."""

    def show_draft(self, ticket: Ticket, text: Callable[[], str]) -> None:
        """Pass on text that is still arriving. Nothing is stored."""
