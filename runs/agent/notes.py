"""Tells an agent what remains: at half, at four fifths, and before what is probably its last step."""

from dataclasses import dataclass

from runs.agent import prompts
from runs.agent.limits import Balance
from runs.agent.state import AgentState, Remark
from runs.credits import to_credits

HALF, MOSTLY, LAST = 1, 2, 3


@dataclass(frozen=True)
class Outlook:
    """What the coming step is expected to cost, and what must be left over after it."""

    step_cost: int
    reserve: int


def limits_note(agent: AgentState, balance: Balance, outlook: Outlook) -> Remark | None:
    done = agent.steps_done
    used = max(balance.spent / balance.budget, done / balance.max_steps)
    last = (
        done + 1 >= balance.max_steps or balance.spent + outlook.step_cost + outlook.reserve >= balance.budget
    )
    level = LAST if last else MOSTLY if used >= 0.8 else HALF if used >= 0.5 else 0
    told = _level_told(agent, balance)
    if told is not None and level <= told:
        return None

    text = prompts.remaining(
        _rough(max(0, balance.budget - balance.spent)),
        _rough(balance.budget),
        balance.max_steps - done,
        balance.max_steps,
    )
    if told is None:
        text = prompts.limits_changed(text)
    if level == LAST:
        text = f"{text} {prompts.LAST_STEP}"
    return Remark(done + 1, "limits", text, f"{_limits(balance)}{level}")


def asked_to_wrap_up(agent: AgentState, balance: Balance) -> bool:
    return _level_told(agent, balance) == LAST


def _level_told(agent: AgentState, balance: Balance) -> int | None:
    """None if the last note was about other limits, and so no longer holds."""
    key = next((remark.key for remark in reversed(agent.remarks) if remark.kind == "limits"), None)
    if key is None:
        return 0
    return int(key[-1]) if key[:-1] == _limits(balance) else None


def _limits(balance: Balance) -> str:
    return f"{balance.budget} {balance.max_steps} "


def _rough(micro: int) -> str:
    return f"{round(to_credits(micro), 2).normalize():f}"
