"""What tokens cost: exact arithmetic, rounded up once."""

import math
from dataclasses import astuple, dataclass
from decimal import Decimal

from runs.credits import CREDITS_PER_USD


@dataclass(frozen=True)
class Usage:
    """Token counts. `input` includes the three cache counts, and `output` includes reasoning."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0


@dataclass(frozen=True)
class Rates:
    """US dollars per million tokens, which is also cents per ten thousand."""

    input: Decimal
    output: Decimal
    cache_read: Decimal
    cache_write: Decimal
    cache_write_1h: Decimal

    def cost(self, usage: Usage) -> int:
        plain = max(0, usage.input - usage.cache_read - usage.cache_write - usage.cache_write_1h)
        return _micro(
            plain * self.input
            + usage.output * self.output
            + usage.cache_read * self.cache_read
            + usage.cache_write * self.cache_write
            + usage.cache_write_1h * self.cache_write_1h
        )

    def saving(self, usage: Usage) -> int:
        """What caching saved on this call. It is negative while the cache is being written."""
        return self.cost(Usage(usage.input, usage.output)) - self.cost(usage)

    def ceiling(self, input_tokens: int, output_tokens: int) -> int:
        dearest = max(self.input, self.cache_read, self.cache_write, self.cache_write_1h)
        return _micro(input_tokens * dearest + output_tokens * self.output)

    def dump(self) -> str:
        return " ".join(f"{rate.normalize():f}" for rate in astuple(self))

    @classmethod
    def load(cls, stored: str) -> "Rates":
        return cls(*map(Decimal, stored.split()))


@dataclass(frozen=True)
class Prices:
    """A model's rates. A tier's rates apply to the whole call once its input is above the threshold."""

    base: Rates
    tiers: tuple[tuple[int, Rates], ...] = ()

    def rates(self, input_tokens: int) -> Rates:
        return self._reachable(input_tokens)[-1]

    def ceiling(self, input_bound: int, output_cap: int) -> int:
        """The most that a call within these bounds can cost."""
        return max(rates.ceiling(input_bound, output_cap) for rates in self._reachable(input_bound))

    def _reachable(self, input_tokens: int) -> list[Rates]:
        return [self.base, *(rates for above, rates in self.tiers if input_tokens > above)]


def _micro(tokens_times_rate: Decimal) -> int:
    # The million in "per million tokens" cancels the million in "micro".
    return math.ceil(tokens_times_rate * CREDITS_PER_USD)
