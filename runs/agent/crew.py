"""What all the agents of one run share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from runs.agent.gate import Gate
from runs.agent.journal import Journal
from runs.agent.outlook import Outlook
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
    outlook: Outlook = field(default_factory=Outlook)
