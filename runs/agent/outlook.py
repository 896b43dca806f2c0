"""What agents' next steps are likely to cost, so that each can be warned in time."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from runs.providers.pricing import Prices, Usage

TYPICAL_REPLY = 400  # Tokens.
TYPICAL_ANSWER = 4000  # Bytes, from a subagent.


@dataclass(frozen=True)
class NextStep:
    cost: int
    closing: int  # Its cost if it is an answer, which is longer than most replies.
    least: int  # What must be free for it to start. Zero unless the run is strict.


@dataclass
class Outlook:
    """One run's agents that are at work or waiting for subagents."""

    agents: dict[int, NextStep] = field(default_factory=dict)
    queued: int = 0  # Subagents that wait for a place.

    def needed(self, agent: int, ancestors: Sequence[int]) -> int:
        """With no more than this left, the agent's coming step should be its last."""
        own = self.agents[agent]
        if not ancestors:
            return own.cost + own.least
        # If not asked now, each subagent at work takes this step and one more, and each queued one takes
        # one. Then each ancestor needs a step of its own, and the main agent's must still be able to start.
        above = [self.agents[ancestor] for ancestor in ancestors]
        working = sum(
            step.cost + step.closing for other, step in self.agents.items() if other not in ancestors
        )
        to_start = max(step.least for step in (own, *above))
        return working + self.queued * own.closing + sum(step.closing for step in above[1:]) + to_start


def likely_cost(prices: Prices, input_tokens: int, output_tokens: int, before: Usage) -> int:
    """`before` is the last call's usage. If the provider cached it, this call reads it from the cache."""
    wrote = before.cache_write + before.cache_write_1h
    read = min(before.input, input_tokens) if wrote or before.cache_read else 0
    usage = Usage(input_tokens, output_tokens, read, input_tokens - read if wrote else 0)
    return prices.rates(input_tokens).cost(usage)
