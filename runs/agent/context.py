"""Decides when to hide old history: when the window needs it, or when it pays.

Every change rewrites the provider's cache, so changes come seldom and in batches.
"""

from bisect import bisect_left
from dataclasses import replace

from runs.agent import prompts
from runs.agent.conversation import BYTES_PER_TOKEN, STUB_FROM, Conversation
from runs.agent.findings import best_so_far
from runs.agent.state import Window
from runs.providers.contract import ModelSpec
from runs.providers.pricing import Rates

RECENT_STEPS = 10  # Their results are hidden only for want of room.
SMALLEST_BATCH = 4000  # Tokens.


def room_for_input(spec: ModelSpec) -> int:
    """Leaves space for the reply, and for the error in estimating."""
    return (spec.context_tokens - min(spec.max_output_tokens, spec.context_tokens // 4)) * 4 // 5


def fitted(conversation: Conversation, room: int) -> Conversation:
    """The conversation, or the mildest cut of it that leaves space for many more steps."""
    if conversation.input_estimate <= room:
        return conversation
    old, agent = conversation.window, conversation.agent
    last = agent.steps_done
    report = best_so_far(agent).text if agent.report else ""
    stubbed = replace(old, stubbed_through=max(old.stubbed_through, last - 1), changed_after=last)

    def dropping(window: Window, through: int) -> Window:
        return replace(window, dropped_through=through, recap=prompts.recap(through, report[:room]))

    # The last step's results have not been read yet, so they go last of all.
    windows = [replace(stubbed, stubbed_through=n) for n in range(old.stubbed_through + 1, last)]
    windows += [dropping(stubbed, n) for n in range(old.dropped_through + 1, last)]
    # Tokens to a byte differ by language, so sizes are scaled to what the provider measured.
    scale = conversation.input_estimate / conversation.under(replace(old, changed_after=last)).input_estimate

    def fits(window: Window, tokens: int) -> bool:
        return conversation.under(window).input_estimate * scale <= tokens

    roomy = bisect_left(windows, True, key=lambda window: fits(window, room * 3 // 5))
    if roomy < len(windows):
        return conversation.under(windows[roomy])
    tightest = windows[-1] if windows else old
    for window in (tightest, replace(tightest, stubbed_through=last, changed_after=last)):
        if window != old and fits(window, room):
            return conversation.under(window)
    if old.dropped_through == last:
        return conversation
    return conversation.under(dropping(stubbed, last))


class Thrift:
    """Hides old results once carrying them has cost as much as rewriting the cache would."""

    def __init__(self) -> None:
        self._through = 0
        self._stale = 0  # Tokens that hiding would remove.
        self._carried = 0  # Tokens of those that have been sent again so far.

    def trimmed(self, conversation: Conversation, rates: Rates, steps_left: int) -> Conversation:
        """Call it once before each step."""
        agent, window = conversation.agent, conversation.window
        if window.stubbed_through >= self._through:
            self._through, self._stale, self._carried = window.stubbed_through, 0, 0
        through = max(self._through, agent.steps_done - RECENT_STEPS)
        for step in agent.steps[self._through : through]:
            for position, call in enumerate(step.calls, 1):
                size = len(conversation.shown(step, position, call))
                self._stale += (size - STUB_FROM // 4) // BYTES_PER_TOKEN if size > STUB_FROM else 0
        self._through = through
        self._carried += self._stale

        if self._stale < SMALLEST_BATCH or not rates.cache_read:
            return conversation
        rest = conversation.input_estimate - self._stale - conversation.fixed_bytes // BYTES_PER_TOKEN
        rewrite = max(rest, 0) * (max(rates.cache_write, rates.input) - rates.cache_read)
        # A run is taken to go on for half as long again, if its limits allow.
        ahead = min(steps_left, agent.steps_done // 2)
        if min(self._carried, self._stale * ahead) * rates.cache_read <= rewrite:
            return conversation
        return conversation.under(replace(window, stubbed_through=through, changed_after=agent.steps_done))
