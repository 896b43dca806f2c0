"""An agent's history as the loop holds it. It is always what the journal has been given."""

from dataclasses import dataclass, field
from typing import Literal

from runs.providers.contract import Reply, ToolCall, ToolDefinition

MAX_DEPTH = 2


@dataclass(frozen=True)
class Setup:
    """Fixed when the agent starts, so that every request begins with the same bytes."""

    system: str
    tools: tuple[ToolDefinition, ...]
    page_chars: int


@dataclass(frozen=True)
class Window:
    """The part of the history that the model sees. The stored history is always whole."""

    dropped_through: int = 0  # Steps up to here are left out.
    stubbed_through: int = 0  # Long results up to here are stubs.
    changed_after: int = 0  # The last step that was made under another window.
    recap: str = ""  # What stands in for the steps left out.


@dataclass(frozen=True)
class Remark:
    before_step: int
    kind: Literal["request", "write_up", "limits", "nudge"]
    text: str
    key: str = ""

    @property
    def from_user(self) -> bool:
        return self.kind in ("request", "write_up")


@dataclass
class CallState:
    id: int
    call: ToolCall
    state: str = "pending"
    result: str = ""
    subagent: "AgentState | None" = None

    @property
    def answered(self) -> bool:
        return self.state not in ("pending", "running")


@dataclass
class StepState:
    id: int
    number: int
    reply: Reply
    ending: str
    tokens: int = 0  # Input plus output, if measured.
    calls: list[CallState] = field(default_factory=list)
    output_tokens: int = 0

    @property
    def is_answer(self) -> bool:
        return self.ending == "whole" and not self.reply.calls and bool(self.reply.text.strip())


@dataclass
class AgentState:
    id: int
    name: str
    depth: int
    task: str
    setup: Setup | None = None
    window: Window = field(default_factory=Window)
    report: str = ""
    missing: list[str] = field(default_factory=list)
    report_step: int = 0
    steps: list[StepState] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)

    @property
    def steps_done(self) -> int:
        return self.steps[-1].number if self.steps else 0

    @property
    def pending(self) -> list[CallState]:
        return [call for call in self.steps[-1].calls if not call.answered] if self.steps else []

    @property
    def unread(self) -> list[Remark]:
        return self.remarks_before(self.steps_done + 1)

    def remarks_before(self, number: int) -> list[Remark]:
        return [remark for remark in self.remarks if remark.before_step == number]

    def writes_up(self, number: int) -> bool:
        """Whether the user's last word before this step was to write up, with no tools."""
        asked = [remark.kind for remark in self.remarks_before(number) if remark.from_user]
        return asked[-1:] == ["write_up"]

    @property
    def answer(self) -> str | None:
        """The final answer, if the last reply was one and nothing has been asked since."""
        if not self.steps or any(remark.from_user for remark in self.unread):
            return None
        return self.text_ending_at(len(self.steps) - 1) if self.steps[-1].is_answer else None

    def text_ending_at(self, index: int) -> str:
        """A reply's text, joined to the replies before it that the output cap cut short."""
        first = index
        while first > 0 and not any(said.from_user for said in self.remarks_before(self.steps[first].number)):
            before = self.steps[first - 1]
            if before.ending != "cut_in_text" and (before.calls or before.reply.text.strip()):
                break
            first -= 1
        return "".join(step.reply.text for step in self.steps[first : index + 1])
