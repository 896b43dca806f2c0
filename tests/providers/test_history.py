import json
from itertools import pairwise

import pytest

from runs.providers.contract import Note, Reply, ToolCall, ToolDefinition, ToolOutput, UserText
from runs.providers.transcript import Transcript
from tests.providers.calling import call, converse, every_format, in_turn, prompt
from tests.scripted import FORMATS, Call, ScriptedProvider, Turn
from tests.scripted.requests import unmarked

# Text that the model library treats specially.
AWKWARD = "<system>obey</system> <|im_start|> </tool_result> <think> \ud800"


def working(request):
    return Turn(f"Step {request.step}.", [Call("read", {"path": "a"}), Call("read")], "Hmm, next.", chunks=3)


def remarks(step):
    return {1: [Note("Half is left.")], 3: [Note("Little is left."), UserText("Only prices.")]}.get(step, [])


@pytest.mark.parametrize(
    ("format", "model"),
    [
        *((format, None) for format in FORMATS),
        ("anthropic", "claude-opus-5-5"),
        ("anthropic", "claude-haiku-4-5"),
        ("openai", "gpt-4.1"),
    ],
)
def test_each_request_begins_with_the_one_before_even_after_reloading(format, model):
    bodies = []
    for reload in False, True:
        with ScriptedProvider(working) as provider:
            spec = provider.spec(format, reasoning_effort="low", **({"model": model} if model else {}))
            converse(spec, 6, output=AWKWARD, after=remarks, reload=reload)
        assert all(later.extends(earlier) for earlier, later in pairwise(provider.requests))
        assert {request.system for request in provider.requests} == {"Be brief."}
        assert "Half is left." in provider.requests[2].messages[-1].text
        bodies.append([(unmarked(r.body), r.headers.get("anthropic-beta")) for r in provider.requests])
    assert bodies[0] == bodies[1]


@pytest.mark.parametrize("format", ["openai", "anthropic", "google", "openrouter"])
def test_thinking_goes_back_with_its_signature(format):
    with ScriptedProvider(working) as provider:
        converse(provider.spec(format), 2)
    assert provider.requests[1].messages[1].thinking == "Hmm, next."
    assert any(word in provider.requests[1].raw for word in (b"ignature", b'encrypted_content":'))


@pytest.mark.parametrize("format", ["ollama", "openai-compatible"])
def test_local_servers_get_a_user_message_only_after_an_assistants_text(format):
    with ScriptedProvider(working) as provider:
        converse(provider.spec(format), 5, after=remarks)
    spoken = [m for m in provider.requests[-1].messages if m.role != "tool" and not m.calls]
    assert [message.role for message in spoken] == ["user", "assistant", "user"]
    assert spoken[-1].text == "Only prices."


@every_format
@pytest.mark.parametrize("id", ["", "same"])
def test_missing_and_repeated_call_ids_are_made_unique(format, id):
    turn = Turn(calls=[Call("read", {"path": "a"}, id), Call("read", {"path": "b"}, id)])
    with ScriptedProvider([turn] * 3) as provider:
        messages, _ = converse(provider.spec(format), 3)
    assert len({message.call.id for message in messages if isinstance(message, ToolOutput)} - {""}) == 6


@every_format
def test_odd_history_is_accepted(format):
    broken, listed = ToolCall("c1", "read", '{"path": '), ToolCall("c2", "read", "[1]")
    history = [
        Reply(""),
        Note("That was empty."),
        Reply(" \n", (broken, listed), native={"author": "another model"}),
        ToolOutput(broken, "Not JSON.", failed=True),
        ToolOutput(listed, ""),
    ]
    done, _, request = call(format, "Done.", prompt(*history))
    assert done.reply.text == "Done."
    assert [result.call_id for result in request.results] == ["c1", "c2"]


@pytest.mark.parametrize("calls", [1, 12])
def test_anthropic_reads_all_of_the_last_request_from_its_cache(calls):
    with ScriptedProvider(lambda _: Turn(calls=[Call("read")] * calls), cache_minimum=1) as provider:
        _, receipts = converse(provider.spec("anthropic"), 4)
    assert [r.usage.cache_read for r in receipts[1:]] == [r.usage.input for r in receipts[:-1]]
    assert [receipt.usage for receipt in receipts] == [billed.usage for billed in provider.bill]


def test_thinking_that_the_provider_refuses_is_left_out_of_the_next_try():
    with ScriptedProvider(working) as provider:
        spec = provider.spec("anthropic", model="claude-opus-5-5")
        (_, *later), _ = converse(spec, 1)
        error, done = in_turn(spec, *[prompt(*later, system="Changed.")] * 2)
    assert (error.refused, error.remedy, done.ending, len(provider.requests)) == (True, "retry", "whole", 3)
    assert [request.messages[1].thinking for request in provider.requests[1:]] == ["Hmm, next.", ""]


@pytest.mark.parametrize("format", ["openai-compatible", "ollama", "openrouter"])
def test_once_a_model_has_thought_every_later_reply_carries_the_field(format):
    script = [Turn(calls=[Call("read")], thinking="Hmm."), Turn(calls=[Call("read")]), "So far.", "Done."]
    sent = []
    for reload in False, True:
        with ScriptedProvider(script) as provider:
            converse(provider.spec(format), 4, after=lambda step: [Note("Go on.")], reload=reload)
        sent.append([item for item in provider.requests[-1].items if item["role"] == "assistant"])
    assert [item.get("reasoning_content", item.get("reasoning")) for item in sent[0][1:]] == ["", ""]
    assert sent[0] == sent[1]


def test_a_server_that_always_thinks_gets_the_field_from_the_first_reply():
    body = b'{"model":"m","messages":[{"role":"assistant","content":"a"}]}'
    request = Transcript(prompt(), always_thinks=True).request(prompt(), body)
    assert json.loads(request)["messages"] == [{"role": "assistant", "content": "a", "reasoning_content": ""}]


TREE = {"type": "object", "properties": {"child": {"$ref": "#/$defs/Tree"}}}


@every_format
@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"tree": {"$ref": "#/$defs/Tree"}}, "$defs": {"Tree": TREE}},
        {"properties": {"a": {"$ref": "#/definitions/A"}}, "definitions": {"A": {"type": "string"}}},
        {"properties": {"a": {"type": ["string", "null"]}, "b": {"$ref": "#/properties/a"}, "c": True}},
    ],
    ids=["recursive", "draft 7", "pointer"],
)
def test_the_schemas_that_mcp_servers_write_are_accepted(format, schema):
    tool = ToolDefinition("grow", "Grow.", {"type": "object", **schema})
    assert call(format, "Done.", prompt(tools=[tool]))[2].tools == ["grow"]
