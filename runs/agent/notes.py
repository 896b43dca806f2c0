"""Tells an agent what remains: at half, at four fifths, and before what is probably its last step."""

from runs.agent import prompts
from runs.agent.limits import Balance
from runs.agent.state import AgentState, Remark
from runs.credits import to_credits

HALF, MOSTLY, LAST = 1, 2, 3


def limits_note(agent: AgentState, balance: Balance, needed: int) -> Remark | None:
    """With `needed` or less left of the budget, the coming step is taken to be the last."""
    done = agent.steps_done
    used = max(balance.spent / balance.budget, done / balance.max_steps)
    last = done + 1 >= balance.max_steps or balance.spent + needed >= balance.budget
    level = LAST if last else MOSTLY if used >= 0.8 else HALF if used >= 0.5 else 0
    told = _level_told(agent, balance)
    outdated = told is None or (told == LAST and not last)
    if not outdated and level <= (told or 0):
        return None

    text = prompts.remaining(
        _rough(max(0, balance.budget - balance.spent)),
        _rough(balance.budget),
        balance.max_steps - done,
        balance.max_steps,
    )
    if outdated:
        text = f"{prompts.OUTDATED} {text}"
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
