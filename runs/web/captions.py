"""A few words for where a run stands, and for what a step did."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext, gettext_lazy, gettext_noop, ngettext, pgettext, pgettext_lazy

from runs.models import Call, Run, Status, StopReason
from runs.reports.timeline import CallBrief, StepRow

_SUBJECT = re.compile(r'"(?:path|query|url)"\s*:\s*("(?:[^"\\]|\\.)*")')
_MARKUP = re.compile(r"^[#>\s]+|\*\*|`", re.MULTILINE)

ROW_STATES = {
    "writing": gettext_lazy("Running"),
    "working": gettext_lazy("Running"),
    "waiting": gettext_lazy("Waiting"),
    "paused": gettext_lazy("Not finished"),
    "interrupted": gettext_lazy("Interrupted"),
    "failed": gettext_lazy("Failed"),
    "done": gettext_lazy("Done"),
}
CALL_STATES = {
    "pending": gettext_lazy("Not finished"),
    "running": gettext_lazy("Running"),
    "failed": gettext_lazy("Failed"),
    "unknown": gettext_lazy("Outcome unknown"),
    "skipped": gettext_lazy("Skipped"),
}
TOKEN_KINDS = {
    "input": gettext_lazy("Input"),
    "cache_read": gettext_lazy("Read from the cache"),
    "cache_write": gettext_lazy("Written to the cache"),
    "cache_write_1h": gettext_lazy("Written to the 1-hour cache"),
    "output": gettext_lazy("Output"),
}
EFFORTS = {
    "none": pgettext_lazy("reasoning", "None"),
    "minimal": pgettext_lazy("reasoning", "Minimal"),
    "low": pgettext_lazy("reasoning", "Low"),
    "medium": pgettext_lazy("reasoning", "Medium"),
    "high": pgettext_lazy("reasoning", "High"),
    "xhigh": pgettext_lazy("reasoning", "Extra high"),
}


class Standing(NamedTuple):
    words: str
    tone: str  # A badge's colour.


def standing(run: Run) -> Standing:
    if run.is_active:
        if run.stop_reason:
            return Standing(gettext("Stopping"), "accent")
        return Standing(gettext("Running") if run.status == Status.RUNNING else gettext("Queued"), "accent")
    if run.status == Status.FAILED:
        return Standing(gettext("Failed"), "red")
    if run.status == Status.COMPLETED:
        if run.answered_at_limit:
            return Standing(gettext("Answered at the limit"), "amber")
        return Standing(gettext("Completed"), "done")
    if run.stop_reason == StopReason.BUDGET:
        return Standing(gettext("Stopped at the budget"), "amber")
    if run.stop_reason == StopReason.STEPS:
        return Standing(gettext("Stopped at the step limit"), "amber")
    if run.stop_reason == StopReason.LOOP:
        return Standing(gettext("Stopped in a loop"), "amber")
    return Standing(gettext("Stopped"), "")


def all_free(tools: Iterable[str]) -> bool:
    """Whether none of these tool sets can have a price. If one does, even a demo run pays it."""
    return set(tools) <= {"files", "subagents", "python"}


def announcement(run: Run) -> str:
    """For screen readers. It changes only at a threshold, or when the run ends."""
    if not run.is_active:
        return standing(run).words
    if run.spent >= run.budget:
        return gettext("The budget is spent.")
    if run.spent * 5 >= run.budget * 4:
        return gettext("Four fifths of the budget are spent.")
    return gettext("Half of the budget is spent.") if run.spent * 2 >= run.budget else ""


def step_title(row: StepRow) -> str:
    step = row.step
    if step.calls:
        by_tool = defaultdict(list)
        for call in step.calls:
            by_tool[call.name].append(call)
        return " · ".join(_action(name, calls) for name, calls in by_tool.items())
    if step.ending == "whole":
        return pgettext("step", "Answer") if step.text.strip() else gettext("Empty reply")
    if step.ending:
        return gettext("Reply cut short by the output limit")
    if row.state in ("writing", "waiting"):
        return gettext("Waiting for the provider…")
    return gettext("No reply")


def step_flags(row: StepRow) -> list[Standing]:
    states = {call.state for call in row.step.calls}
    flags = [
        (row.state == "paused", gettext_noop("Not finished"), ""),
        (Call.State.FAILED in states, gettext_noop("A tool failed"), "red"),
        (Call.State.UNKNOWN in states, gettext_noop("Outcome unknown"), ""),
        (Call.State.SKIPPED in states, gettext_noop("Skipped"), ""),
        (any(call.cost_error for call in row.step.calls), gettext_noop("Unusable cost"), "red"),
        (row.over_hold, gettext_noop("Above its hold"), "amber"),
    ]
    return [Standing(gettext(words), tone) for raised, words, tone in flags if raised]


def excerpt(markdown: str) -> str:
    return " ".join(_MARKUP.sub("", markdown).split())


def day(at: datetime) -> str:
    return date_format(timezone.localtime(at), pgettext("date format", "j M Y"))


def moment(at: datetime, seconds: bool = False) -> str:
    local = timezone.localtime(at)
    return f"{day(at)}, {local:%H:%M}" + f":{local:%S}" * seconds


def duration(seconds: int) -> str:
    """The units are the same in each language. static/js/run.js counts on in the same way."""
    minutes, seconds = divmod(max(0, seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


def _action(tool: str, calls: Sequence[CallBrief]) -> str:
    count = len(calls)
    subjects = {_subject(call) for call in calls}
    gaps = {"count": count, "name": subjects.pop() if len(subjects) == 1 else ""}
    match tool, bool(gaps["name"]):
        case "read_file" | "fetch_url", True:
            words = gettext("Read %(name)s")
        case "read_file", _:
            words = ngettext("Read %(count)s file", "Read %(count)s files", count)
        case "fetch_url", _:
            words = ngettext("Read %(count)s web page", "Read %(count)s web pages", count)
        case "search_files", True:
            words = gettext("Search the files for “%(name)s”")
        case "search_files", _:
            words = gettext("Search the files")
        case "web_search", True:
            words = gettext("Search the web for “%(name)s”")
        case "web_search", _:
            words = gettext("Search the web")
        case "write_file", True:
            words = gettext("Write %(name)s")
        case "write_file", _:
            words = ngettext("Write %(count)s file", "Write %(count)s files", count)
        case "delegate", _:
            words = ngettext("Delegate %(count)s task", "Delegate %(count)s tasks", count)
        case "list_files", _:
            words = gettext("List the files")
        case "report", _:
            words = gettext("Save the findings")
        case "run_python", _:
            words = gettext("Run Python")
        case "read_result", _:
            words = gettext("Reread a result")
        case _:
            return tool[:80].replace("__", ": ") + f" × {count}" * (count > 1)
    return words % gaps


def _subject(call: CallBrief) -> str:
    """The arguments may be cut short, so they cannot be parsed whole."""
    if match := _SUBJECT.search(call.arguments):
        with suppress(ValueError):
            subject = json.loads(match[1]).encode(errors="replace").decode()
            return re.sub(r"^https?://(www\.)?", "", subject)
    return ""
