"""Notices an agent going round in circles: the same calls, with the same results."""

from collections import deque

import orjson

from runs.agent.state import CallState, StepState

NUDGE_AT, STOP_AT = 3, 5
LONGEST_CYCLE = 4


class Repeats:
    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=LONGEST_CYCLE)
        self._matches = [0] * LONGEST_CYCLE  # By cycle length: steps in a row that equal one so far back.
        self.rounds = 0  # How often the current cycle has been gone through.
        self.just_reached = False

    def see(self, step: StepState) -> None:
        mark = hash(frozenset(map(_mark, step.calls)))
        for back in range(LONGEST_CYCLE):
            same = back < len(self._recent) and self._recent[back] == mark
            self._matches[back] = self._matches[back] + 1 if same else 0
        self._recent.appendleft(mark)
        rounds = max(1 + matches // length for length, matches in enumerate(self._matches, 1))
        self.just_reached, self.rounds = rounds > self.rounds, rounds


def _mark(call: CallState) -> tuple[str, bytes, str]:
    arguments = orjson.dumps(call.call.parsed() or call.call.arguments, option=orjson.OPT_SORT_KEYS)
    return call.call.name, arguments, call.result
