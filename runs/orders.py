"""What a person asks for, and the one validation that the form and the API share."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from uuid import UUID

from runs import credits, model_setup, tool_setup
from runs.models import ModelConfig, Upload, User
from runs.notices import BadValue, Notice, blamed_on
from runs.text import storable
from runs.tools.documents.limits import MAX_FILES_PER_RUN

DEFAULT_TOOLS = ("files", "subagents")
MOST_STEPS = 10_000
LONGEST_TASK = 100_000
LONGEST_LABEL = 80


@dataclass(frozen=True)
class Order:
    task: str
    model: str
    budget: Decimal  # Credits.
    max_steps: int
    tools: Sequence[str] = DEFAULT_TOOLS
    files: Sequence[str | UUID] = ()
    strict: bool = False
    notes: bool = True
    label: str = ""
    subagent_model: str = ""


@dataclass(frozen=True)
class Continuation:
    """Limits are the new totals. None leaves one as it is."""

    budget: Decimal | None = None
    max_steps: int | None = None
    request: str = ""
    files: Sequence[str | UUID] = ()
    write_up: bool = False  # One step with no tools. The limits rise just enough to allow it.
    epoch: int | None = None  # The run's, as the person saw it. A second click finds it changed.


@dataclass(frozen=True)
class Relaunch:
    budget: Decimal
    max_steps: int | None = None
    model: str = ""
    reuse_findings: bool = False


def checked_budget(budget: Decimal) -> int:
    with blamed_on("budget"):
        micro = credits.exact_micro(budget)
    if not micro:
        raise BadValue("budget", Notice("Enter an amount above zero."))
    return micro


def checked_steps(max_steps: int) -> int:
    if not 1 <= max_steps <= MOST_STEPS:
        raise BadValue("max_steps", Notice("Enter a whole number from 1 to %(most)s.", most=MOST_STEPS))
    return max_steps


def checked_text(field: str, text: str, longest: int = LONGEST_TASK) -> str:
    # One spelling for each accent, or a label pasted from a Mac would split a client's bill in two.
    text = unicodedata.normalize("NFC", storable(text)).replace("\r\n", "\n").strip()
    if len(text) > longest:
        notice = Notice("Use at most %(most)s characters. This has %(count)s.", most=longest, count=len(text))
        raise BadValue(field, notice)
    return text


def checked_task(task: str) -> str:
    if task := checked_text("task", task):
        return task
    raise BadValue("task", Notice("Say what the agent should do."))


def checked_label(label: str) -> str:
    return checked_text("label", " ".join(label.split()), LONGEST_LABEL)


def checked_model(field: str, name: str) -> ModelConfig:
    config = model_setup.available().filter(name=storable(name).strip()).first()
    if config is None:
        notice = Notice(
            "There is no model named “%(name)s”. An admin can add it on the Models page.", name=name
        )
        raise BadValue(field, notice)
    return usable_model(field, config)


def usable_model(field: str, config: ModelConfig) -> ModelConfig:
    with blamed_on(field):
        model_setup.spec_of(config)
    return config


def checked_tools(tools: Sequence[str], strict: bool) -> list[str]:
    with blamed_on("tools"):
        tool_setup.check_sets(tools, strict)
    return list(dict.fromkeys(tools))


def checked_files(
    owner: User, ids: Sequence[str | UUID], tools: Sequence[str], attached: int = 0
) -> list[Upload]:
    if len(set(ids)) + attached > MAX_FILES_PER_RUN:
        raise BadValue("files", Notice("A run takes at most %(most)s files.", most=MAX_FILES_PER_RUN))
    if ids and not {"files", "python"} & set(tools):
        raise BadValue("files", Notice("The agent needs the files tool to read attachments."))
    try:
        wanted = list(dict.fromkeys(UUID(str(value)) for value in ids))
        found = owner.uploads.in_bulk(wanted)
        return [found[pk] for pk in wanted]
    except (ValueError, KeyError):
        raise BadValue("files", Notice("One of the files was not found. Upload it again.")) from None
