import asyncio
import logging
import time
from email.utils import formatdate

import pytest

from runs.providers import gateway
from runs.providers.clients import connect
from runs.providers.contract import Receipt, UserText
from tests.providers.calling import attempt, call, every_format, prompt
from tests.scripted import KEY, Drop, EndEarly, ErrorEvent, Gate, Hang, Refuse, ScriptedProvider, Turn, Usage


@every_format
@pytest.mark.parametrize(
    ("why", "remedy", "words"),
    [
        ("key", "none", "API key"),
        ("quota", "none", "out of credit"),
        ("model", "none", "does not know this model"),
        ("request", "none", "rejected the request"),
        ("context", "shorten", "too long"),
        ("rate", "retry", "rate of requests"),
        ("overloaded", "retry", "overloaded"),
    ],
)
def test_a_refusal_is_explained_and_free(format, why, remedy, words):
    error, receipt, _ = call(format, Refuse(why=why))
    assert (error.refused, error.remedy, receipt.started, receipt.usage) == (True, remedy, False, None)
    assert words in str(error.notice)


@every_format
def test_the_providers_wait_is_passed_on(format):
    assert call(format, Refuse(429, retry_after=7))[0].retry_after == 7


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": 1500, "retry-after": 2}, 1.5),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "inf"}, None),
    ],
)
def test_a_wait_is_read_in_each_form(headers, seconds):
    assert call("openai", Refuse(503, headers=headers))[0].retry_after == seconds


def test_a_wait_can_be_a_date():
    error, _, _ = call("openai", Refuse(429, retry_after=formatdate(time.time() + 3600, usegmt=True)))
    assert 3000 < error.retry_after <= 3600


@every_format
@pytest.mark.parametrize("fault", [Drop(0.5), EndEarly(0.5), ErrorEvent(0.5)], ids=repr)
def test_a_cut_stream_is_no_answer_and_is_not_free(format, fault):
    error, receipt, _ = call(format, Turn("x" * 1600, chunks=20, fault=fault))
    assert (error.refused, error.remedy) == (False, "retry")
    assert (receipt.started, receipt.output_bytes, receipt.text) == (True, 800, "x" * 800)
    assert not receipt.usage_is_final


def test_a_cut_stream_keeps_the_input_counts_it_began_with():
    _, receipt, _ = call("anthropic", Turn("x" * 800, usage=Usage(1000, 200, 900), fault=Drop()))
    assert (receipt.usage, receipt.usage_is_final, receipt.output_bytes) == (Usage(1000, 1, 900), False, 800)


@every_format
def test_an_overflow_reported_inside_the_stream_asks_for_a_shorter_prompt(format):
    error, _, _ = call(format, Turn("x", fault=ErrorEvent(0, "context")))
    assert (error.refused, error.remedy) == (True, "shorten")


@every_format
def test_a_prompt_beyond_the_window_is_refused(format):
    with ScriptedProvider([], context_tokens=500) as provider:
        error, _ = asyncio.run(attempt(provider.spec(format), prompt(messages=[UserText("x" * 4000)])))
    assert (error.remedy, provider.bill) == ("shorten", [])


@every_format
def test_silence_times_out_as_an_unknown_outcome(format, monkeypatch):
    monkeypatch.setattr(gateway, "SILENCE_SECONDS", 0.2)
    error, receipt, _ = call(format, Turn("x", fault=Hang()))
    assert (error.refused, error.remedy, receipt.started) == (False, "retry", False)
    assert "too long" in str(error.notice)


@every_format
def test_a_filtered_reply_is_no_answer_but_keeps_its_usage(format):
    error, receipt, _ = call(format, Turn("I was about to", filtered=True, usage=Usage(40, 4)))
    assert (error.refused, error.remedy) == (False, "none")
    assert (receipt.usage, receipt.usage_is_final) == (Usage(40, 4), True)


@every_format
def test_a_server_that_is_down_costs_nothing(format):
    with ScriptedProvider([]) as provider:
        spec = provider.spec(format)
    error, _ = asyncio.run(attempt(spec))
    assert (error.refused, error.remedy, str(error.notice)) == (
        True,
        "retry",
        "Could not connect to 127.0.0.1.",
    )


@every_format
def test_a_cancelled_call_leaves_its_receipt(format):
    async def cancel(spec):
        model, arrived = await connect(spec), asyncio.Event()
        receipt = Receipt(on_text=arrived.set)
        task = asyncio.create_task(model.complete(prompt(), receipt))
        await arrived.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return receipt

    with ScriptedProvider([Turn("x" * 100, chunks=2, gate=Gate(0.5))]) as provider:
        receipt = asyncio.run(cancel(provider.spec(format)))
    assert (receipt.text, receipt.output_bytes, receipt.usage_is_final) == ("x" * 50, 50, False)
    assert [billed.finished for billed in provider.bill] == [False]


@every_format
def test_a_key_that_the_server_repeats_is_in_no_error_or_log(format, caplog):
    caplog.set_level(logging.DEBUG)
    error, _, _ = call(format, Refuse(400, message=f"Bad header: {KEY}"))
    assert "Bad header" in str(error.notice)
    assert KEY not in f"{error!r} {error.__context__!r} {caplog.text}"


@every_format
def test_nothing_in_the_environment_reaches_a_server(format, monkeypatch):
    for name in "OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE", "OPENROUTER", "OLLAMA":
        monkeypatch.setenv(f"{name}_API_KEY", "leaked")
        monkeypatch.setenv(f"{name}_CUSTOM_HEADERS", "X-Secret: leaked")
    for name in "ANTHROPIC_AUTH_TOKEN", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "GOOGLE_GENAI_API_VERSION":
        monkeypatch.setenv(name, "leaked")
    with ScriptedProvider(["Done."], key=None) as provider:
        for name in "OPENAI", "ANTHROPIC", "GOOGLE_GEMINI", "OLLAMA":
            monkeypatch.setenv(f"{name}_BASE_URL", f"http://127.0.0.1:{provider.port}/leaked")
        asyncio.run(attempt(provider.spec(format, api_key="")))
    (request,) = provider.requests
    assert request.key == ""
    assert "leaked" not in f"{request.headers} {request.path}"


def test_a_redirect_is_not_followed_with_the_key():
    with ScriptedProvider(["Done."]) as other:
        location = other.fields("anthropic")["base_url"] + "/v1/messages"
        error, _, _ = call("anthropic", Refuse(307, headers={"location": location}))
    assert (error.remedy, other.requests) == ("none", [])


@pytest.mark.parametrize(
    "changes", [{"api_key": "sk-…"}, {"base_url": "ftp://127.0.0.1"}, {"base_url": "http://127.0.0.1:port"}]
)
def test_unusable_settings_fail_before_anything_is_sent(changes):
    with ScriptedProvider([]) as provider:
        error, _ = asyncio.run(attempt(provider.spec(**changes)))
    assert (error.refused, error.remedy, provider.requests) == (True, "none", [])


@pytest.mark.parametrize(
    ("format", "finish"),
    [
        ("openai-compatible", "abort"),
        ("openrouter", "error"),
        ("google", "OTHER"),
        ("google", "MALFORMED_FUNCTION_CALL"),
        ("anthropic", "pause_turn"),
    ],
)
def test_a_reply_that_the_provider_gave_up_on_is_no_answer(format, finish):
    error, receipt, _ = call(format, Turn("The answer is", finish=finish, usage=Usage(40, 4)))
    assert (error.refused, error.remedy) == (False, "retry")
    assert (receipt.usage, receipt.usage_is_final) == (Usage(40, 4), True)
