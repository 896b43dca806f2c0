"""Decides when to hide old history: when the window needs it, or when it pays.

Every change rewrites the provider's cache, so changes come seldom and in batches.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace

from runs.agent import prompts
from runs.agent.conversation import BYTES_PER_TOKEN, STUB_FROM, Conversation
from runs.agent.findings import best_so_far
from runs.agent.state import StepState, Window
from runs.providers.contract import ModelSpec
from runs.providers.pricing import Rates

RECENT_STEPS = 5  # Their results are hidden only for want of room.
FEWEST_STEPS = 6  # In a batch. So more than ten steps are in view before any result is hidden.
SMALLEST_BATCH = 2000  # Tokens.
SMALLEST_CACHED = 1024  # Tokens. Providers cache no shorter prefix.
_STUB_BYTES = len(prompts.stub("10.1", 1000))


@dataclass(frozen=True)
class Room:
    """For input, in tokens."""

    ample: int  # Leaves space for a long reply, and for the error in estimating.
    most: int

    @classmethod
    def of(cls, spec: ModelSpec) -> "Room":
        window = spec.context_tokens
        return cls((window - min(spec.max_output_tokens, window // 4)) * 4 // 5, window - spec.useful_reply)

    def below(self, refused: int) -> "Room":
        return Room(min(self.ample, refused) * 3 // 4, min(self.most, refused) * 9 // 10)


def fitted(conversation: Conversation, space: Room) -> Conversation:
    """The conversation, or the mildest cut of it that leaves space for many more steps."""
    if conversation.input_estimate <= space.ample:
        return conversation
    old, agent = conversation.window, conversation.agent
    last = agent.steps_done
    # Tokens to a byte differ by language, so sizes are scaled to what the provider measured.
    scale = conversation.input_estimate / conversation.under(replace(old, changed_after=last)).input_estimate
    # The task and the tools cannot be left out. Where they are long, the rest gets what they leave.
    fixed = int(conversation.under(Window(last, last, last)).input_estimate * scale)
    room = space.ample if fixed < space.ample // 2 else max(space.ample, (fixed + 4 * space.most) // 5)
    if conversation.input_estimate <= room or fixed >= room:
        return conversation
    report = best_so_far(agent).text if agent.report else ""
    stubbed = replace(old, stubbed_through=max(old.stubbed_through, last - 1), changed_after=last)

    def dropping(window: Window, through: int) -> Window:
        return replace(window, dropped_through=through, recap=prompts.recap(through, report[: room - fixed]))

    # The last step's results have not been read yet, so they go last of all.
    windows = [replace(stubbed, stubbed_through=n) for n in range(old.stubbed_through + 1, last)]
    windows += [dropping(stubbed, n) for n in range(old.dropped_through + 1, last)]

    def fits(window: Window, tokens: int) -> bool:
        return conversation.under(window).input_estimate * scale <= tokens

    roomy = bisect_left(windows, True, key=lambda window: fits(window, (2 * fixed + 3 * room) // 5))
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
    """Hides old results once carrying them has cost as much as rewriting the cache would.

    That is the cheapest rhythm for a long run. A run that ends just after a batch loses one rewrite, so
    a batch must also be expected to earn it back. A run that is resumed decides as it would have.
    """

    def __init__(self) -> None:
        self._restart(0)

    def _restart(self, hidden: int) -> None:
        self._hidden = self._through = hidden
        self._stale = 0  # Tokens that hiding would remove.
        self._carried = 0  # Tokens of those that have been sent again so far.

    def trimmed(self, conversation: Conversation, rates: Rates, steps_left: int) -> Conversation:
        """Call it before each step."""
        agent, window = conversation.agent, conversation.window
        if window.stubbed_through != self._hidden:
            self._restart(window.stubbed_through)
        while self._through < agent.steps_done - RECENT_STEPS:
            self._stale += _hideable(conversation, agent.steps[self._through])
            self._carried += self._stale
            self._through += 1
        if self._stale < SMALLEST_BATCH or self._through - self._hidden < FEWEST_STEPS:
            return conversation

        surcharge = max(rates.cache_write, rates.input, rates.cache_read) - rates.cache_read
        rewrite = self._rewritten(conversation) * surcharge
        # A run is taken to go on for half as long again, if its limits allow.
        ahead = min(steps_left, agent.steps_done // 2)
        if min(self._carried, self._stale * ahead) * rates.cache_read <= rewrite:
            return conversation
        hiding = replace(window, stubbed_through=self._through, changed_after=agent.steps_done)
        return conversation.under(hiding)

    def _rewritten(self, conversation: Conversation) -> int:
        """Tokens that are in the cache now, and would have to be written to it again."""
        *recent, newest = (_hideable(conversation, step) for step in conversation.agent.steps[-RECENT_STEPS:])
        fixed = conversation.fixed_bytes // BYTES_PER_TOKEN
        spared = fixed if fixed >= SMALLEST_CACHED else 0
        # The newest results are not cached yet. The floor is for text with few tokens to a byte.
        return max(conversation.input_estimate - self._stale - newest - spared, sum(recent))


def _hideable(conversation: Conversation, step: StepState) -> int:
    """The tokens that stubs would save on a step's results."""
    saved = sum(
        len(conversation.shown(step, position, call).encode()) - _STUB_BYTES
        for position, call in enumerate(step.calls, 1)
        if len(call.result) > STUB_FROM
    )
    return saved // BYTES_PER_TOKEN
