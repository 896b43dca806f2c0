import asyncio

import pytest

from runs.notices import Problem
from runs.providers.probe import list_models, probe
from tests.providers.calling import every_format
from tests.scripted import FORMATS, KEY, ScriptedProvider


@pytest.fixture(scope="module")
def provider():
    with ScriptedProvider([]) as provider:
        yield provider


@every_format
def test_testing_a_connection_asks_for_no_reply(provider, format):
    spec = provider.spec(format)
    asyncio.run(probe(spec))
    assert asyncio.run(list_models(format, spec.base_url, KEY)) == [spec.model]
    assert provider.requests == []


@every_format
def test_a_wrong_key_is_named(provider, format):
    with pytest.raises(Problem, match="did not accept the API key"):
        asyncio.run(probe(provider.spec(format, api_key="wrong")))


@pytest.mark.parametrize("format", [format for format in FORMATS if format != "openai-compatible"])
def test_a_wrong_model_is_named(provider, format):
    with pytest.raises(Problem, match=r"does not know this model|no model called typo"):
        asyncio.run(probe(provider.spec(format, model="typo")))


def test_a_server_that_is_down_is_named():
    with ScriptedProvider([]) as gone:
        spec = gone.spec("ollama")
    with pytest.raises(Problem, match="Could not connect"):
        asyncio.run(probe(spec))
