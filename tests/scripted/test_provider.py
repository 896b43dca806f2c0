"""The scripted provider is the judge in other tests, so its own rules are checked here."""

import asyncio

import httpx2
import pytest
from pydantic_ai import Agent
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider

from tests.scripted import KEY, Call, ScriptedProvider, Turn

MARK = {"type": "ephemeral"}


def block(letter, **more):
    """A block of exactly 1,000 tokens."""
    return {"type": "text", "text": letter * 3975, **more}


@pytest.fixture
def provider():
    with ScriptedProvider(lambda _: "Done.") as provider, httpx2.Client(trust_env=False) as provider.client:
        yield provider


def post(provider, content, **body):
    body = {"model": "m", "max_tokens": 99, "messages": [{"role": "user", "content": content}], **body}
    url = provider.fields("anthropic")["base_url"] + "/v1/messages"
    return provider.client.post(url, json=body, headers={"x-api-key": KEY}).status_code


def cached(provider, content, **body):
    """Tokens read, written for five minutes, and written for an hour."""
    assert post(provider, content, **{"cache_control": MARK} | body) == 200
    usage = provider.bill[-1].usage
    return usage.cache_read, usage.cache_write, usage.cache_write_1h


def test_a_prefix_is_cached_from_the_minimum_length_until_it_expires(provider):
    assert cached(provider, [block("a")]) == (0, 0, 0)
    assert cached(provider, [block("a")] * 2) == (0, 2000, 0)
    assert cached(provider, [block("a")] * 3) == (2000, 1000, 0)
    provider.clock_skip += 301
    assert cached(provider, [block("a")] * 3) == (0, 3000, 0)


def test_the_hour_cache_outlives_the_other(provider):
    content = [block("a"), block("b", cache_control=MARK | {"ttl": "1h"}), block("c")]
    assert cached(provider, content) == (0, 1000, 2000)
    provider.clock_skip += 301
    assert cached(provider, content) == (2000, 1000, 0)


@pytest.mark.parametrize(("added", "read"), [(19, 2000), (20, 0)])
def test_the_cache_is_searched_only_twenty_blocks_back(provider, added, read):
    cached(provider, [block("a")] * 2)
    assert cached(provider, [block("a")] * (2 + added))[0] == read


def test_tool_choice_loses_only_the_messages_and_a_new_tool_loses_everything(provider):
    setup = {"system": [block("s"), block("t", cache_control=MARK)], "tools": [{"name": "a"}]}
    written = cached(provider, [block("a")], **setup)[1]
    assert cached(provider, [block("a")], **setup, tool_choice={"type": "none"}) == (written - 1000, 1000, 0)
    assert cached(provider, [block("a")], **setup | {"tools": [{"name": "b"}]}) == (0, written, 0)


def test_what_a_real_provider_rejects_is_rejected_and_not_billed(provider):
    asked = {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "a", "input": {}}]}
    user = {"role": "user", "content": "Go."}
    assert post(provider, " ") == 400
    assert post(provider, [block("a", cache_control=MARK)] * 5) == 400
    assert post(provider, "", messages=[user, asked, user]) == 400
    assert (len(provider.rejected), provider.bill) == (3, [])


@pytest.mark.parametrize(
    ("format", "model", "maker"),
    [
        ("openai", OpenAIResponsesModel, OpenAIProvider),
        ("openai-compatible", OpenAIChatModel, OpenAIProvider),
        ("anthropic", AnthropicModel, AnthropicProvider),
        ("google", GoogleModel, GoogleProvider),
    ],
)
def test_another_agent_runner_can_use_it(provider, format, model, maker):
    def double(number: int) -> int:
        return 2 * number

    async def run(fields):
        built = model(fields["model"], provider=maker(base_url=fields["base_url"], api_key=KEY))
        async with Agent(built, tools=[double]) as agent:
            return await agent.run("Go.")

    provider.script = lambda asked: (
        asked.results[0].text if asked.step else Turn(calls=[Call("double", {"number": 21})])
    )
    assert asyncio.run(run(provider.fields(format))).output == "42"
