"""The providers we speak to, and the list prices of their models.

A price is given only for an id that is surely that model, at its provider's own address.
"""

import os
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from runs.providers.pricing import Prices, Rates

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo


@dataclass(frozen=True)
class Provider:
    label: str
    key_variable: str = ""
    base_url: str = ""
    needs_key: bool = False


PROVIDERS = {
    "openai": Provider("OpenAI", "OPENAI_API_KEY", "https://api.openai.com/v1", True),
    "anthropic": Provider("Anthropic", "ANTHROPIC_API_KEY", "https://api.anthropic.com", True),
    "google": Provider("Google Gemini", "GEMINI_API_KEY", "https://generativelanguage.googleapis.com", True),
    "openrouter": Provider("OpenRouter", "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1", True),
    "ollama": Provider("Ollama", base_url="http://127.0.0.1:11434/v1"),
    "openai-compatible": Provider("OpenAI-compatible"),
}

_SNAPSHOT = re.compile(r"-(20\d{6}|20\d\d-\d\d-\d\d|latest)$")
_NOT_FOR_AGENTS = re.compile(
    r"audio|image|live|realtime|search|transcribe|tts|embedding|moderation|banana|omni|decision|robotics"
)
_CURRENT = {
    "openai": r"gpt-(5\.[4-9]|[6-9][\d.]*)(-(?!cyber|rosalind)[a-z]+)?",
    "anthropic": r"claude-[a-z]+-(4-[6-9]|[5-9]).*",
    "google": r"gemini-[3-9].*",
    "openrouter": r"(anthropic|openai|google|deepseek|qwen|mistralai|moonshotai|x-ai|z-ai)/[^:]+",
}
_REASONS = re.compile(
    r"(^|/)(o\d|gpt-([5-9]|oss)|gemini-(2\.5|[3-9])|claude-[a-z]+-[5-9]|grok-[4-9]|qwen3|glm-)|-r1|think|reason"
)


@dataclass(frozen=True)
class Entry:
    id: str  # The entry that matched, for the admin to check.
    prices: Prices
    context_tokens: int | None
    reasons: bool  # It thinks before it answers, even when not asked to.


def address(provider: str, base_url: str = "") -> str:
    """The base URL to call, forgiving the usual ways of pasting one."""
    url = base_url.strip().rstrip("/") or PROVIDERS[provider].base_url
    url = re.sub(r"/(chat/completions|responses|messages)$", "", url)
    if provider in ("anthropic", "google"):
        return re.sub(r"/v1(beta)?$", "", url)  # Their SDKs add the version.
    return f"{url}/v1" if provider == "ollama" and url.count("/") == 2 else url


def is_own_address(provider: str, base_url: str) -> bool:
    return provider in PROVIDERS and address(provider, base_url) == PROVIDERS[provider].base_url


def environment_key(provider: str, base_url: str = "") -> str:
    """The key set in the environment, if this is its own provider at its own address."""
    if not is_own_address(provider, base_url):
        return ""
    return os.environ.get(PROVIDERS[provider].key_variable, "").strip()


def lookup(provider: str, model: str, base_url: str = "") -> Entry | None:
    if not is_own_address(provider, base_url):
        return None
    if provider == "google" and not model.startswith(("gemini", "gemma")):
        return None  # The list also has other makers' models, which only Vertex AI serves.
    return _entry(provider, model, datetime.now(UTC).date())


def suggestions(provider: str) -> list[Entry]:
    """Priced models that suit an agent, with later versions first."""
    ids = [
        info.id
        for info in _listed(provider)
        if re.fullmatch(_CURRENT[provider], info.id)
        and not info.deprecated
        and not _NOT_FOR_AGENTS.search(info.id)
    ]
    ids.sort(key=lambda id: (id.rpartition("/")[0], [-float(n) for n in re.findall(r"\d+\.?\d*", id)] + [0]))
    return [entry for id in ids if (entry := lookup(provider, id)) and entry.id == id]


@lru_cache(maxsize=2048)
def _entry(provider: str, model: str, day: date) -> Entry | None:
    typed = {model, _SNAPSHOT.sub("", model)}
    for info, names in _named(provider):
        # The list's own matching also takes prefixes, which would put a price on a typing mistake.
        if not typed.isdisjoint(names) and info.is_match(model):
            if (prices := _prices(info, day)) is None:
                return None
            return Entry(info.id, prices, info.context_window, bool(_REASONS.search(info.id)))
    return None


@cache
def _named(provider: str) -> "list[tuple[ModelInfo, set[str]]]":
    return [
        (info, {info.id, _SNAPSHOT.sub("", info.id), *_aliases(info.match)}) for info in _listed(provider)
    ]


def _listed(provider: str) -> "list[ModelInfo]":
    if provider not in _CURRENT:
        return []
    from genai_prices.data import providers

    return next(listed.models for listed in providers if listed.id == provider)


def _aliases(clause: Any) -> list[str]:
    if hasattr(clause, "equals"):
        return [clause.equals]
    return [alias for inner in getattr(clause, "or_", []) for alias in _aliases(inner)]


def _prices(info: "ModelInfo", day: date) -> Prices | None:
    # Some prices change with the hour. Each rate is the day's dearest.
    hourly = [info.get_prices(datetime.combine(day, time(hour), UTC)) for hour in range(24)]
    lists = [vars(fees) for fees in {id(fees): fees for fees in hourly}.values()]
    if any(
        fees.get("requests_kcount") or not fees.get("input_mtok") or not fees.get("output_mtok")
        for fees in lists
    ):
        return None  # Rates per token cannot express a fee per request.

    def rates(above: int) -> Rates:
        def rate(*names: str) -> Decimal:
            return max(_at(fees.get(f"{name}_mtok"), above) for fees in lists for name in names)

        plain = rate("input")
        # Where a write is listed below the input rate, it is a storage fee on top of that rate.
        write = rate("cache_write") if rate("cache_write") >= plain else plain + rate("cache_write")
        # We never ask for the 1-hour cache, so its rate matters only where the list states one.
        hour = max(write, rate("cache_write_1h"))
        return Rates(plain, rate("output", "output_reasoning"), rate("cache_read") or plain, write, hour)

    starts = {tier.start for fees in lists for fee in fees.values() for tier in getattr(fee, "tiers", ())}
    return Prices(rates(0), tuple((start, rates(start)) for start in sorted(starts)))


def _at(fee: Any, above: int) -> Decimal:
    if not hasattr(fee, "tiers"):
        return Decimal(fee or 0)
    return Decimal([fee.base, *(tier.price for tier in fee.tiers if tier.start <= above)][-1])
