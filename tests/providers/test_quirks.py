"""What particular providers say and do, where it differs from the rest."""

import json

import pytest

from runs.providers import faults
from runs.providers.contract import UserText
from runs.providers.pricing import Usage
from tests.providers.calling import call, every_format, in_turn, prompt
from tests.providers.test_streams import chunk, metered, stream
from tests.scripted import Call, Refuse, ScriptedProvider, Turn


def fault(status, message, **more):
    return faults.from_answer(status, {}, json.dumps({"error": {"message": message, **more}}), "", 16_000)


@pytest.mark.parametrize(
    ("status", "message", "remedy", "words"),
    [
        (429, "credit_balance_exhausted", "none", "out of credit"),
        (429, "organization_usage_limit_exceeded", "none", "out of credit"),
        (429, "rate_limit_error enforced_spend_limit_reached", "none", "out of credit"),
        (429, "RESOURCE_EXHAUSTED: Your prepayment credits are depleted.", "none", "out of credit"),
        (429, "GenerateRequestsPerMinutePerProjectPerModel-FreeTier", "retry", "rate of requests"),
        (402, "This request requires more credits, or fewer max_tokens.", "none", "out of credit"),
        (402, "in_flight_budget_exhausted", "retry", "calls at once"),
        (404, "No endpoints found that satisfy the max price for this request", "none", "prices"),
        (404, "No endpoints found that support tool use.", "none", "cannot call tools"),
        (400, "gemma3:4b does not support tools", "none", "cannot call tools"),
        (400, "Please reduce the length of the messages or completion.", "shorten", "too long"),
        (400, "Your request exceeded model token limit: 131072", "shorten", "too long"),
        (400, "The number of tokens to keep is greater than the context length", "shorten", "too long"),
        (400, "max_tokens is too large. The maximum context length is 64000 tokens", "shorten", "too long"),
        (400, "invalid_encrypted_content", "none", "earlier thinking"),
    ],
)
def test_each_providers_wording_gets_the_right_remedy(status, message, remedy, words):
    error = fault(status, message)
    assert (error.refused, error.remedy) == (True, remedy)
    assert words in str(error.notice)


@pytest.mark.parametrize(
    ("status", "message", "lower"),
    [
        (400, "max_tokens is too large: 16000. This model supports at most 4096 completion tokens", 8000),
        (400, "`max_tokens` must be less than or equal to `8192`, less than the `context_window`", 8000),
        (
            400,
            "'max_completion_tokens' is too large: 16000. The maximum context length is 16384 tokens",
            4096,
        ),
        (400, "This model's maximum context length is 8192 tokens. However, you requested 17000", 2048),
        (413, "Request too large on tokens per minute (TPM): Limit 8000, Requested 17000", 2000),
    ],
)
def test_a_refusal_caused_by_the_cap_is_not_blamed_on_the_conversation(status, message, lower):
    assert fault(status, message).lower == lower


@every_format
def test_a_cap_that_the_model_refuses_is_lowered_for_free(format):
    with ScriptedProvider(["One.", "Two."], output_limit=8192) as provider:
        error, *done = in_turn(provider.spec(format), *[prompt(output_cap=16_000)] * 3)
    assert (error.refused, error.remedy, error.retry_after) == (True, "retry", 0)
    assert [completion.reply.text for completion in done] == ["One.", "Two."]
    assert [request.output_cap for request in provider.requests] == [16_000, 8000, 8000]


def test_a_cap_too_low_to_halve_fails_and_names_the_setting():
    error, _, _ = call("openai-compatible", Refuse(why="cap"), prompt(output_cap=2000))
    assert error.remedy == "none"
    assert "max_output_tokens" in str(error.notice)


def test_a_tool_call_that_groq_could_not_parse_is_retried_and_is_not_free():
    error = fault(
        400, "Failed to call a function.", code="tool_use_failed", failed_generation="context window"
    )
    assert (error.refused, error.remedy) == (False, "retry")


def test_groqs_own_place_for_usage_is_read():
    last = chunk("stop") | {"x_groq": {"usage": {"prompt_tokens": 10, "completion_tokens": 2}}}
    receipt = metered(stream(chunk(content="a"), last)).receipt
    assert (receipt.usage, receipt.usage_is_final) == (Usage(10, 2), True)


@pytest.mark.parametrize("raw", ["Bad schema.", '{"error": {"message": "Bad schema."}}'])
def test_openrouter_errors_quote_the_upstream(raw):
    assert "(Bad schema.)" in str(fault(400, "Provider returned error", metadata={"raw": raw}).notice)


@pytest.mark.parametrize("model", ["anthropic/claude-sonnet-4.6", "qwen/qwen3-max"])
def test_openrouter_may_not_route_above_the_prices_that_are_held(model):
    body = call("openrouter", "Done.", model=model)[2].body
    assert body["provider"] == {"max_price": {"prompt": 3, "completion": 15}}


@pytest.mark.parametrize(("context", "remedy"), [(4096, "none"), (32_768, "shorten")])
def test_a_prompt_that_ollama_would_cut_is_no_answer_and_is_not_sent_again(context, remedy):
    long = prompt(messages=[UserText("x" * 4 * context)])
    with ScriptedProvider(["About what?", "Done."], ollama_context=context) as provider:
        first, second, done = in_turn(provider.spec("ollama"), long, long, prompt())
    assert [(error.refused, error.remedy) for error in (first, second)] == [(False, remedy), (True, remedy)]
    assert str(context) in str(second.notice)
    assert (done.reply.text, len(provider.requests)) == ("Done.", 2)


@pytest.mark.parametrize(("effort", "sent"), [("none", "none"), ("minimal", "low"), ("xhigh", "high")])
def test_ollama_gets_only_the_efforts_that_it_has(effort, sent):
    assert call("ollama", "Done.", reasoning_effort=effort)[2].body["reasoning_effort"] == sent


def test_gemini_is_asked_again_after_a_recitation():
    error, _, _ = call("google", Turn("It was the best of", finish="RECITATION"))
    assert (error.refused, error.remedy) == (False, "retry")


def test_a_gemini_call_garbled_by_the_cap_counts_as_cut():
    turn = Turn(calls=[Call("read", {"path": "x" * 900})], finish="MALFORMED_FUNCTION_CALL")
    assert call("google", turn, prompt(output_cap=100))[0].ending == "cut_in_call"


def test_a_claude_reply_that_fills_the_window_counts_as_cut():
    assert call("anthropic", Turn("So", finish="model_context_window_exceeded"))[0].ending == "cut_in_text"


@pytest.mark.parametrize("thinks", [False, True])
def test_an_overload_before_claude_generates_anything_is_a_known_outcome(thinks):
    start = {"type": "message_start", "message": {"usage": {"input_tokens": 900, "output_tokens": 1}}}
    hidden = [{"type": "content_block_start", "content_block": {"type": "thinking"}}] * thinks
    error = {"type": "error", "error": {"type": "overloaded_error"}}
    receipt = metered(stream(start, *hidden, error), "anthropic").receipt
    assert (receipt.started, receipt.usage, receipt.usage_is_final) == (not thinks, Usage(900, 1), False)
