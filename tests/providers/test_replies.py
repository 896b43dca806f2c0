import asyncio
import json
import threading
from decimal import Decimal

import pytest

from runs.credits import MICRO
from runs.providers.contract import UserText
from runs.providers.pricing import Rates
from tests.providers.calling import attempt, call, every_format, prompt
from tests.scripted import Call, Gate, NoUsage, ScriptedProvider, Turn, Usage

# In credits a token: 1 for input, 0.1 for a cache read, and 1.25 and 2 for the two cache writes.
RATES = Rates(*map(Decimal, (10_000, 0, 1000, 12_500, 20_000)))


@every_format
def test_a_streamed_reply_arrives_whole(format):
    calls = [Call("read", {"path": "ação.txt"}), Call("read", {"path": "b"})]
    done, receipt, request = call(format, Turn("Olá, mundo. 🙂", calls, "Let me see.", chunks=5))
    assert (done.ending, done.reply.text, receipt.text) == ("whole", "Olá, mundo. 🙂", "Olá, mundo. 🙂")
    assert [json.loads(made.arguments) for made in done.reply.calls] == [{"path": "ação.txt"}, {"path": "b"}]
    assert receipt.usage_is_final
    assert (request.system, request.task, request.tools) == ("Be brief.", "The task.", ["read"])
    assert (request.output_cap, request.streams) == (4000, True)
    assert "mundo" not in json.dumps(done.reply.native)


@every_format
def test_cached_input_is_charged_at_its_own_rate(format):
    _, receipt, _ = call(format, Turn("Done.", usage=Usage(1000, 5, cache_read=900)))
    assert RATES.cost(receipt.usage) == 190 * MICRO


def test_the_two_cache_writes_are_charged_apart():
    _, receipt, _ = call("anthropic", Turn("Done.", usage=Usage(200, 5, cache_write=100, cache_write_1h=100)))
    assert RATES.cost(receipt.usage) == 325 * MICRO


@every_format
def test_reasoning_counts_as_output_once(format):
    _, receipt, _ = call(format, Turn("Done.", usage=Usage(50, 120), reasoning_tokens=100))
    assert receipt.usage == Usage(50, 120)


@pytest.mark.parametrize(("stated", "micro"), [(0.0123, 1_230_000), (0, 0), (-1, None), (None, None)])
def test_openrouters_own_cost_is_kept_when_it_is_an_amount(stated, micro):
    assert call("openrouter", Turn("Done.", cost=stated))[1].cost == micro


@every_format
def test_a_reply_with_no_usage_is_delivered_but_not_measured(format):
    done, receipt, _ = call(format, Turn("x" * 800, fault=NoUsage()))
    assert (done.reply.text, receipt.usage, receipt.usage_is_final) == ("x" * 800, None, False)
    assert (receipt.started, receipt.output_bytes) == (True, 800)


@every_format
def test_text_cut_by_the_cap_is_kept_and_marked(format):
    done, receipt, _ = call(format, Turn("x" * 800, chunks=4), prompt(output_cap=100))
    assert (done.ending, done.reply.text, receipt.usage.output) == ("cut_in_text", "x" * 400, 100)


@every_format
def test_half_a_tool_call_is_never_returned(format):
    turn = Turn("Reading.", [Call("read", {"path": "a"}), Call("read", {"path": "x" * 900})], chunks=3)
    done, _, _ = call(format, turn, prompt(output_cap=100))
    assert (done.ending, done.reply.text, done.reply.calls) == ("cut_in_call", "Reading.", ())


@every_format
def test_an_empty_reply_is_returned_empty_with_its_usage(format):
    done, receipt, _ = call(format, Turn(usage=Usage(70, 0)))
    assert (done.reply.text, done.reply.calls) == ("", ())
    assert (receipt.usage, receipt.usage_is_final) == (Usage(70, 0), True)


@every_format
def test_a_reply_can_always_be_stored(format):
    done, receipt, _ = call(format, Turn("a\0b\ud800c", [Call("read", {"path": "a"})], "\0\ud800", chunks=2))
    assert done.reply.text == receipt.text == "ab\ufffdc"
    assert b"\\u0000" not in json.dumps([done.reply.native], ensure_ascii=False).encode()


@pytest.mark.parametrize("format", ["anthropic", "openrouter", "ollama", "openai-compatible"])
def test_malformed_arguments_come_back_as_written_but_storable(format):
    done, _, _ = call(format, Turn(calls=[Call("read", '{"path": \0\ud800')]))
    assert done.reply.calls[0].arguments == '{"path": \ufffd'


@every_format
def test_forbidding_tools_keeps_their_definitions(format):
    _, _, request = call(format, "Done.", prompt(forbid_tools=True))
    assert (request.tool_choice, request.tools) == ("none", ["read"])


@every_format
def test_forbidding_tools_when_there_are_none_is_accepted(format):
    assert call(format, "Done.", prompt(forbid_tools=True, tools=[]))[0].reply.text == "Done."


@pytest.mark.parametrize(("cap", "budget"), [(16_000, 8000), (4096, 2048), (1024, None)])
def test_anthropics_thinking_budget_fits_the_cap(cap, budget):
    _, _, request = call(
        "anthropic", "Done.", prompt(output_cap=cap), reasoning_effort="high", model="claude-haiku-4-5"
    )
    assert (request.output_cap, request.body.get("thinking", {}).get("budget_tokens")) == (cap, budget)


@every_format
@pytest.mark.parametrize("effort", ["none", "low"])
def test_a_reasoning_effort_never_raises_the_cap(format, effort):
    assert call(format, "Done.", reasoning_effort=effort)[2].output_cap == 4000


def test_openai_is_asked_to_cache_but_not_to_store():
    body = call("openai", "Done.")[2].body
    assert (body["prompt_cache_key"], body["store"]) == ("a1", False)
    assert "reasoning.encrypted_content" in body["include"]


def test_claude_on_openrouter_is_asked_to_cache():
    assert call("openrouter", "Done.")[2].body["cache_control"] == {"type": "ephemeral"}
    assert b"cache_control" not in call("openrouter", "Done.", model="openai/gpt-5")[2].raw


@pytest.mark.parametrize(("finish", "ending"), [("eos", "whole"), ("model_length", "cut_in_text")])
def test_a_servers_own_word_for_the_ending_is_understood(finish, ending):
    assert call("openai-compatible", Turn("Done", finish=finish))[0].ending == ending


@pytest.mark.parametrize("format", ["ollama", "openai-compatible"])
def test_thinking_in_tags_is_not_part_of_the_answer(format):
    assert call(format, Turn("<think>Hmm.</think>Done.", chunks=6))[0].reply.text == "Done."


def test_many_streams_at_once_each_get_their_own_reply():
    async def together(spec):
        return await asyncio.gather(*(attempt(spec, prompt(messages=[UserText(f"{n} ")])) for n in range(24)))

    gate = Gate()
    with ScriptedProvider(lambda asked: Turn(asked.task * 20, chunks=20, seconds=0.2, gate=gate)) as provider:
        threading.Thread(target=lambda: (gate.wait(24), gate.open())).start()
        outcomes = asyncio.run(together(provider.spec()))
    assert [done.reply.text for done, _ in outcomes] == [f"{n} " * 20 for n in range(24)]


def as_llama_cpp_responses(event):
    if event.get("item", {}).get("type") == "function_call":
        del event["item"]["id"]
    if event["type"] == "response.function_call_arguments.delta":
        event["item_id"] = "c1"
    if event["type"] in ("response.completed", "response.incomplete"):
        event["type"], event["response"]["status"] = "response.completed", "completed"
        del event["response"]["incomplete_details"]


def test_a_responses_server_with_no_item_ids_and_no_word_for_a_cut_is_understood():
    turn = Turn(calls=[Call("read", {"path": "x" * 200}, "c1")], chunks=3, edit=as_llama_cpp_responses)
    assert json.loads(call("openai", turn)[0].reply.calls[0].arguments) == {"path": "x" * 200}
    assert call("openai", turn, prompt(output_cap=20))[0].ending == "cut_in_call"


def test_a_connection_with_no_tls_is_not_reused():
    assert call("openai-compatible", "Done.")[2].headers["connection"] == "close"
