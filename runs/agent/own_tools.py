"""The tools that act on the agent itself: `report`, `read_result` and `delegate`."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import date
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, field_validator

from runs.agent import prompts
from runs.agent.journal import Journal
from runs.agent.state import MAX_DEPTH, AgentState, Setup
from runs.providers.contract import ModelSpec, ToolDefinition
from runs.text import storable
from runs.tools.contract import Tool, ToolResult
from runs.tools.definition import declare, define

LARGEST_PAGE = 12_000

Text = Annotated[str, AfterValidator(storable)]


class Report(BaseModel):
    """Save all your findings so far, in Markdown, replacing the last report. The user sees it if the
    run stops."""

    findings: Text = Field(min_length=1)
    missing: list[Text] = Field([], description="What is still to do")

    @field_validator("missing", mode="before")
    @classmethod
    def _as_list(cls, value: object) -> object:
        # Small models often send one string, and the findings are worth more than the point.
        return (
            [line for line in value.splitlines() if line.strip()] if isinstance(value, str) else value or []
        )


class ReadResult(BaseModel):
    """Read a tool result that was shortened or hidden."""

    id: str = Field(coerce_numbers_to_str=True)
    offset: int = Field(0, ge=0)


class Delegate(BaseModel):
    """Give a self-contained task to a subagent with your tools but none of your context, and get its
    answer. Several in one reply run side by side, on your budget."""

    task: Text = Field(min_length=1)


def page_chars(*specs: ModelSpec) -> int:
    """A page is about a sixth of the smallest context window, at most."""
    return min(LARGEST_PAGE, *(spec.context_tokens * 2 // 3 for spec in specs))


def setup_for(
    depth: int, tools: Iterable[Tool], may_delegate: bool, attachments: Sequence[str], today: date, page: int
) -> Setup:
    own: dict[str, type[BaseModel]] = {"report": Report, "read_result": ReadResult}
    if may_delegate and depth < MAX_DEPTH:
        own["delegate"] = Delegate
    definitions = [ToolDefinition(name, *declare(arguments)) for name, arguments in own.items()]
    definitions += [ToolDefinition(tool.name, tool.description, tool.parameters) for tool in tools]
    return Setup(prompts.system(depth, attachments, today), tuple(definitions), page)


def report_tool(agent: AgentState, journal: Journal) -> Tool:
    async def run(report: Report) -> ToolResult:
        await journal.save_report(agent, report.findings, report.missing)
        agent.report, agent.missing, agent.report_step = report.findings, report.missing, agent.steps_done
        return ToolResult("Saved.")

    return define("report", Report, run)


def read_result_tool(agent: AgentState) -> Tool:
    async def run(wanted: ReadResult) -> ToolResult:
        assert agent.setup
        for step in agent.steps:
            for position, call in enumerate(step.calls, 1):
                if wanted.id == f"{step.number}.{position}" and call.answered:
                    end, length = wanted.offset + agent.setup.page_chars, len(call.result)
                    more = (
                        f'\n[For more: read_result(id="{wanted.id}", offset={end})]' if end < length else ""
                    )
                    return ToolResult(call.result[wanted.offset : end] + more)
        return ToolResult(f'There is no result "{wanted.id}". An id looks like "3.1".', failed=True)

    return define("read_result", ReadResult, run)


def delegate_tool(spawn: Callable[[str], Awaitable[ToolResult]]) -> Tool:
    return define("delegate", Delegate, lambda order: spawn(order.task), local=False)
