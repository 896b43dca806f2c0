"""What the agent loop asks of a tool, and what it may cost."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

from runs.notices import Notice


@dataclass(frozen=True)
class Source:
    """Something that was really read."""

    kind: Literal["file", "web"]
    location: str  # A file's name, or a URL.
    detail: str = ""  # The page or sheet, or a web page's title.


@dataclass(frozen=True)
class ToolResult:
    text: str
    failed: bool = False
    sources: tuple[Source, ...] = ()
    cost: int | None = None  # Micro-credits, as reported. It wins over the tool's price.
    cost_error: Notice | None = None  # A cost was reported, but is not a usable amount.
    outcome_unknown: bool = False  # The request left and no answer came, so it may have been billed.


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema.
    run: Callable[[dict[str, Any]], Awaitable[ToolResult]]
    price: int | None = None  # Micro-credits a call, charged when it reports no cost.
    ceiling: int | None = 0  # The most a call can cost, at least its price. None: anything.
    repeatable: bool = True  # Safe to run again when a crash leaves its outcome unknown.
    built_in: bool = True
    local: bool = True  # Works on the workspace alone, so calls keep their order.

    @property
    def free(self) -> bool:
        return self.ceiling == 0
