"""What all the agents of one run share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from runs.agent.gate import Gate
from runs.agent.journal import Journal
from runs.providers.contract import Model
from runs.tools.contract import Tool


@dataclass
class Crew:
    journal: Journal
    gate: Gate
    model: Model
    subagent_model: Model
    tools: Mapping[str, Tool]
    may_delegate: bool
    attachments: Sequence[str]
    notes: bool
    today: date
    # What each agent at work expects its next step to cost, and the least that step needs to start.
    outlooks: dict[int, tuple[int, int]] = field(default_factory=dict)
