"""The policy for hiding old results, played against the scripted provider's cache with no server."""

from dataclasses import replace
from decimal import Decimal
from functools import cache
from itertools import accumulate

import orjson
import pytest

from runs.agent.context import RECENT_STEPS, Room, Thrift, fitted
from runs.agent.conversation import Conversation
from runs.agent.state import AgentState, CallState, Setup, StepState, Window
from runs.providers.contract import Reply, ToolCall, ToolOutput
from tests.scripted import Request
from tests.scripted.rules import Prefix, PrefixCache
from tests.scripted.server import PRICES

CLAUDE = PRICES.base
NO_DISCOUNT = replace(CLAUDE, cache_read=CLAUDE.input, cache_write=CLAUDE.input)
FAR = 10_000
SIZES = {
    "tiny": (450,),
    "small": (1500,),
    "large": (11_000,),
    "mixed": (30, 9000, 600, 30, 30, 2500, 12_000),
}


class Played:
    """An agent that reads results of these sizes in turn. With no step limit, it never hides any."""

    def __init__(self, sizes, steps, limit, rates=CLAUDE, resumed=False, letter="r"):
        self.agent = AgentState(1, "main", 0, "Look into it.", Setup("Rules. " * 400, (), 12_000))
        self.conversation, self.thrift = Conversation(self.agent, Window()), Thrift()
        self.windows, costs, provider = [], [], PrefixCache(1024)
        for done in range(steps):
            if limit:
                self.thrift = Thrift() if resumed else self.thrift
                self.conversation = self.thrift.trimmed(self.conversation, rates, limit - done)
            self.windows.append(self.conversation.window)
            usage = replace(provider.use(self._prefix(), now=0), output=30)
            costs.append(rates.cost(usage))
            call = ToolCall(f"call_{done}", "read_file", "{}")
            answered = CallState(done, call, "done", letter * sizes[done % len(sizes)])
            reply = Reply("On to the next one.", (call,))
            self.agent.steps.append(StepState(done, done + 1, reply, "whole", usage.input + 30, [answered]))
        self.totals = list(accumulate(costs))  # The bill, had the run ended at each step.
        self.batches = sorted({window.changed_after for window in self.windows} - {0})

    def _prefix(self):
        frame = " " * 80  # What the wire adds for a call or its result.
        messages = [{"role": "user", "content": frame + said.text} for said in self.conversation.messages]
        body = {
            "system": self.agent.setup.system,
            "messages": messages,
            "cache_control": {"type": "ephemeral"},
        }
        return Prefix(Request("anthropic", "/", {}, orjson.dumps(body), 0))


@cache
def whole_history(sizes):
    return Played(sizes, 100, limit=None).totals


@pytest.fixture(params=SIZES)
def sizes(request):
    return SIZES[request.param]


@pytest.mark.parametrize("rates", [CLAUDE, NO_DISCOUNT], ids=["cached", "no discount"])
def test_ten_steps_stay_untouched_and_then_the_newest_stay_in_view(sizes, rates):
    played = Played(sizes, 60, FAR, rates)
    assert played.windows[:11] == [Window()] * 11
    assert played.batches
    for done, window in enumerate(played.windows[11:], 11):
        assert done - window.stubbed_through >= RECENT_STEPS
        assert window.dropped_through == 0


def test_ending_at_the_worst_moment_costs_a_sixth_more_at_most_and_a_long_run_gains(sizes):
    shares = [
        ours / whole for ours, whole in zip(Played(sizes, 100, FAR).totals, whole_history(sizes), strict=True)
    ]
    assert max(shares) < 7 / 6
    assert shares[-1] < 1


@pytest.mark.parametrize("steps", [13, 18, 22, 27, 34, 45])
def test_a_run_that_goes_on_to_its_limit_never_pays_for_hiding(sizes, steps):
    assert Played(sizes, steps, limit=steps).totals[-1] <= whole_history(sizes)[steps - 1]


def test_large_results_cost_half_as_much_over_a_hundred_steps():
    assert Played(SIZES["large"], 100, FAR).totals[-1] < whole_history(SIZES["large"])[-1] / 2


def test_results_too_short_to_hide_never_change_the_window():
    assert Played((400,), 100, FAR).batches == []


def test_nothing_is_hidden_where_reading_the_cache_is_free():
    assert Played(SIZES["large"], 40, FAR, replace(CLAUDE, cache_read=Decimal(0))).batches == []


def test_with_no_cache_discount_results_still_go_in_batches():
    assert Played(SIZES["large"], 30, FAR, NO_DISCOUNT).batches == [11, 17, 23, 29]


def test_a_run_that_is_resumed_at_every_step_hides_at_the_same_moments(sizes):
    assert Played(sizes, 60, FAR, resumed=True).batches == Played(sizes, 60, FAR).batches


def test_results_are_weighed_by_their_bytes_in_any_script():
    assert Played((2000,), 40, FAR, letter="語").batches == Played((6000,), 40, FAR).batches


def test_results_that_the_window_has_hidden_are_not_counted_as_savings_again():
    played = Played(SIZES["large"], 15, FAR)
    played.thrift.trimmed(played.conversation, CLAUDE, steps_left=1)
    cut = played.conversation.under(Window(stubbed_through=8, changed_after=15))
    assert played.thrift.trimmed(cut, NO_DISCOUNT, FAR) is cut


def test_a_full_window_hides_the_oldest_results_and_leaves_space_to_go_on():
    whole = Played(SIZES["large"], 20, limit=None).conversation
    assert fitted(whole, Room(whole.input_estimate, most=10**6)) is whole
    cut = fitted(whole, Room(40_000, most=10**6))
    lengths = [len(said.text) for said in cut.messages if isinstance(said, ToolOutput)]
    assert [length == 11_000 for length in lengths] == [False] * 12 + [True] * 8
    assert cut.input_estimate <= 24_000
