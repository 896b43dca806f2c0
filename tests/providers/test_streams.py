import json

import pytest

from runs.providers.contract import Receipt
from runs.providers.pricing import Usage
from runs.providers.streams import meter_for


def stream(*events):
    return "".join(f"data: {json.dumps(event, ensure_ascii=False)}\r\n\r\n" for event in events).encode()


def chunk(finish=None, usage=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}], "usage": usage}


def metered(data, provider="openai-compatible", size=10_000):
    meter = meter_for(provider, Receipt())
    for start in range(0, len(data), size):
        meter.feed(data[start : start + size])
    return meter


@pytest.mark.parametrize("size", [1, 7, 10_000])
def test_deltas_are_joined_wherever_the_network_splits_them(size):
    pieces = [chunk(reasoning="a"), chunk(reasoning="b"), chunk(content="çã"), chunk(content="o\u2028")]
    meter = metered(stream(*pieces, chunk("stop")), size=size)
    events = [json.loads(line[5:]) for line in meter.condensed().split(b"\n") if line]
    assert events == [chunk(reasoning="ab"), chunk(content="ção\u2028"), chunk("stop")]
    assert (meter.receipt.text, meter.receipt.output_bytes) == ("ção\u2028", 10)


def test_two_identical_whole_calls_stay_two():
    whole = chunk(tool_calls=[{"index": 0, "function": {"name": "read", "arguments": "{}"}}])
    assert metered(stream(whole, whole)).condensed().count(b"data:") == 2


@pytest.mark.parametrize(
    ("stated", "usage", "final"),
    [
        ({"prompt_tokens": 10, "completion_tokens": 20, "total_tokens": 130}, Usage(10, 120), True),
        ({"prompt_tokens": 10, "completion_tokens": 0}, Usage(10, 0), False),
        ({"prompt_tokens": 0, "completion_tokens": 0}, None, False),
        ({"prompt_tokens": -1, "completion_tokens": -1}, None, False),
    ],
)
def test_usage_is_final_only_when_it_makes_sense(stated, usage, final):
    receipt = metered(stream(chunk(content="Done."), chunk("stop", stated))).receipt
    assert (receipt.usage, receipt.usage_is_final) == (usage, final)


def test_running_totals_are_not_added_up():
    totals = [{"prompt_tokens": 10, "completion_tokens": n} for n in (1, 2)]
    receipt = metered(
        stream(chunk(usage=totals[0], content="a"), chunk("stop", totals[1], content="b"))
    ).receipt
    assert receipt.usage == Usage(10, 2)


def test_with_the_users_own_upstream_key_both_costs_count():
    usage = {"cost": 0.0005, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.01}}
    assert metered(stream(chunk("stop", usage)), "openrouter").receipt.cost == 1_050_000
