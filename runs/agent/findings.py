"""The best result that an agent has, read from what is already paid for."""

from collections.abc import Iterable
from dataclasses import dataclass

from runs.agent import prompts
from runs.agent.state import AgentState, CallState

MOST_RESULTS = 8
EXCERPT_CHARS = 2000


@dataclass(frozen=True)
class Findings:
    text: str = ""
    missing: tuple[str, ...] = ()
    step: int = 0


def best_so_far(agent: AgentState) -> Findings:
    """The answer, else the latest report, else the latest text, else subagents' and tools' results."""
    last = agent.steps_done
    if (answer := agent.answer) is not None:
        # A write-up settles nothing that the last report left open.
        return Findings(answer, tuple(agent.missing) if agent.writes_up(last) else (), last)

    written = [i for i, step in enumerate(agent.steps) if step.reply.text.strip()]
    prose = [i for i in written if not agent.steps[i].calls and agent.steps[i].ending != "cut_in_call"]
    missing = tuple(agent.missing)
    if prose and (step := agent.steps[prose[-1]]).number > agent.report_step:
        # An earlier answer replaces the report. Half of one only adds to it.
        text = agent.text_ending_at(prose[-1])
        if step.ending == "whole":
            return Findings(text, (), step.number)
        return Findings("\n\n---\n\n".join(filter(None, [agent.report, text])), missing, step.number)
    if agent.report:
        return Findings(agent.report, missing, agent.report_step)
    if written:
        return Findings(agent.text_ending_at(written[-1]), missing, agent.steps[written[-1]].number)

    calls = [call for step in agent.steps for call in step.calls]
    answers = _sections(call for call in calls if call.call.name == "delegate")
    sections = answers + _sections(call for call in calls if call.call.name != "delegate")[-MOST_RESULTS:]
    return Findings("\n\n".join(sections), missing, last if sections else 0)


def handover(agent: AgentState, why: str) -> str:
    """What the parent is told by a subagent that ends with no answer."""
    found = best_so_far(agent)
    if not found.text:
        return f"{why} It had found nothing yet."
    missing = "".join(f"\n- {item}" for item in found.missing)
    return f"{why} What it had:\n\n{found.text}" + (f"\n\nStill missing:{missing}" if missing else "")


def interrupt(agent: AgentState) -> list[CallState]:
    """Answer the pending calls as not run, in memory, and return all the calls that this changed."""
    changed = []
    for call in agent.pending:
        call.result = (
            handover(call.subagent, prompts.SUBAGENT_INTERRUPTED) if call.subagent else prompts.NOT_RUN
        )
        call.state = "skipped"
        changed += [call, *(interrupt(call.subagent) if call.subagent else ())]
    return changed


def _sections(calls: Iterable[CallState]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_section, calls))))


def _section(call: CallState) -> str:
    if call.call.name == "delegate":
        if call.subagent and not call.answered:
            return best_so_far(call.subagent).text
        return call.result if call.state != "failed" and call.result != prompts.NOT_RUN else ""
    if call.state != "done" or not call.result.strip():
        return ""
    excerpt = call.result[:EXCERPT_CHARS] + ("…" if len(call.result) > EXCERPT_CHARS else "")
    # An indented block keeps the result as text, whatever it holds.
    return f"`{call.call.name}`\n\n" + "\n".join(f"    {line}" for line in excerpt.splitlines())
