import subprocess
import sys
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from runs.providers import catalogue
from runs.providers.catalogue import address, environment_key, lookup, suggestions


def test_a_known_model_has_its_rates_and_its_long_context_tier():
    entry = lookup("anthropic", "claude-sonnet-4-5-20250929")
    assert entry.id == "claude-sonnet-4-5"
    assert entry.prices.rates(200_000).dump() == "3 15 0.3 3.75 6"
    assert entry.prices.rates(200_001).dump() == "6 22.5 0.6 7.5 12"


def test_missing_cache_rates_are_the_input_rate():
    entry = lookup("openai", "gpt-4o")
    assert (entry.prices.base.dump(), entry.context_tokens, entry.reasons) == (
        "2.5 10 1.25 2.5 2.5",
        128_000,
        False,
    )
    assert lookup("openai", "gpt-5").reasons


@pytest.mark.parametrize(
    "unknown",
    [
        ("anthropic", "claude-sonnet-4-55"),
        ("anthropic", "claude-sonet-4-5"),
        ("google", "gemini-2.5-proo"),
        ("openai", "gpt-4o-mni"),
        ("openai", "claude-sonnet-4-5"),
        ("openai", "moderation"),
        ("openai", "gpt-4o", "http://127.0.0.1:9/v1"),
        ("openai-compatible", "gpt-4o"),
        ("ollama", "deepseek-r1:8b"),
        ("demo", "demo"),
    ],
)
def test_a_doubtful_model_has_no_price(unknown):
    assert lookup(*unknown) is None


@pytest.mark.parametrize("provider", ["openai", "anthropic", "google", "openrouter"])
def test_every_suggestion_costs_something(provider):
    entries = suggestions(provider)
    assert len(entries) >= 5
    assert all(entry.prices.base.cache_write >= entry.prices.base.input > 0 for entry in entries)


@pytest.mark.parametrize(
    ("provider", "typed", "called"),
    [
        ("ollama", "http://127.0.0.1:11434/", "http://127.0.0.1:11434/v1"),
        ("openai-compatible", " http://127.0.0.1/v1/chat/completions", "http://127.0.0.1/v1"),
        ("anthropic", "http://127.0.0.1/v1/", "http://127.0.0.1"),
    ],
)
def test_a_base_url_works_as_people_paste_it(provider, typed, called):
    assert address(provider, typed) == called


def test_a_remembered_price_lasts_only_for_its_day(monkeypatch):
    def output_rate(*day):
        clock = SimpleNamespace(now=lambda _: datetime(*day, tzinfo=UTC), combine=datetime.combine)
        monkeypatch.setattr(catalogue, "datetime", clock)
        return lookup("openai", "o3").prices.base.output

    assert (output_rate(2025, 6, 1), output_rate(2025, 7, 1)) == (40, 8)


def test_an_environment_key_is_for_its_own_provider_alone(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "mine")
    assert environment_key("openai") == "mine"
    assert environment_key("openai", "http://127.0.0.1:9/v1") == environment_key("openai-compatible") == ""


def test_no_heavy_library_loads_until_it_is_needed():
    code = "import sys, runs.providers.clients, runs.providers.demo; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"pydantic_ai", "genai_prices", "openai", "anthropic", "httpx2"}.isdisjoint(loaded)
