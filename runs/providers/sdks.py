"""Builds the library's model for each provider, and the settings for a call to it.

Building imports that provider's SDK, which takes seconds, so it belongs on a thread. Every address is
passed explicitly, so that no variable in the environment can redirect a call.
"""

import os
from typing import Any, cast

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from runs.providers.contract import ModelSpec, Prompt
from runs.providers.gateway import CALL_SECONDS, Gateway

os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"

_NO_KEY = "set-by-the-gateway"
_LEAST_THINKING = 1024
_THINKING_BUDGETS = {"minimal": _LEAST_THINKING, "low": 2048, "medium": 8192}


def build(provider: str, model: str, base_url: str, gateway: Gateway) -> Model:
    built = {"anthropic": _anthropic, "google": _google}.get(provider, _openai)(
        provider, model, base_url, gateway
    )
    # The library loads both on first use, which would stall the event loop.
    from genai_prices.data_snapshot import get_snapshot

    get_snapshot()
    _ = built.profile
    return built


def settings_for(spec: ModelSpec, model: Model, prompt: Prompt) -> ModelSettings:
    settings: dict[str, Any] = {
        "max_tokens": prompt.output_cap,
        "timeout": CALL_SECONDS,
        "framing_announcement": "never",  # It would rewrite the system prompt in mid-conversation.
    }
    if prompt.forbid_tools and prompt.tools:
        settings["tool_choice"] = "none"
    effort = spec.reasoning_effort
    if spec.provider == "ollama":
        effort = {"minimal": "low", "xhigh": "high"}.get(effort, effort)  # The nearest that it has.
    if effort and spec.provider in ("ollama", "openai-compatible"):
        settings["openai_reasoning_effort"] = effort  # The library cannot know what these models can do.
    elif effort:
        settings["thinking"] = effort != "none" and effort

    # Forbidding tools starts a separate cache of the messages, which no later step would read.
    caches_messages = "tool_choice" not in settings
    if spec.provider == "openai":
        settings |= {"max_tokens": max(16, prompt.output_cap), "openai_store": False}
        if prompt.cache_key:
            settings["openai_prompt_cache_key"] = prompt.cache_key[-64:]
    elif spec.provider == "anthropic":
        settings |= {"anthropic_cache_instructions": True, "anthropic_cache_tool_definitions": True}
        settings["anthropic_cache"] = caches_messages
        if settings.get("thinking") and not model.profile.get("anthropic_supports_adaptive_thinking"):
            del settings["thinking"]
            budget = min(_THINKING_BUDGETS.get(effort, 16_384), prompt.output_cap // 2)
            if budget >= _LEAST_THINKING:
                settings["anthropic_thinking"] = {"type": "enabled", "budget_tokens": budget}
    elif spec.provider == "openrouter":
        # It would otherwise fall back on upstreams that cost more than the hold allows for.
        rates = spec.prices.rates(spec.context_tokens)
        most = {"prompt": float(rates.input), "completion": float(rates.output)}
        settings["extra_body"] = {"provider": {"max_price": most}}
        if spec.model.lstrip("~").startswith("anthropic/"):
            settings["openrouter_cache_instructions"] = True
            if caches_messages:
                settings["extra_body"]["cache_control"] = {"type": "ephemeral"}
    return cast(ModelSettings, settings)


def _anthropic(provider: str, model: str, base_url: str, gateway: Gateway) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(api_key=_NO_KEY, base_url=base_url, http_client=gateway, max_retries=0)
    _ = client.beta.messages  # Imported on first use.
    return AnthropicModel(model, provider=AnthropicProvider(anthropic_client=client))


def _google(provider: str, model: str, base_url: str, gateway: Gateway) -> Model:
    from google.genai import Client, types
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    options = types.HttpOptions(base_url=base_url, api_version="v1beta", httpx_async_client=gateway)
    client = Client(vertexai=False, api_key=_NO_KEY, http_options=options)
    return GoogleModel(model, provider=GoogleProvider(client=client))


def _openai(provider: str, model: str, base_url: str, gateway: Gateway) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    client = AsyncOpenAI(api_key=_NO_KEY, base_url=base_url, http_client=gateway, max_retries=0)
    _ = client.responses if provider == "openai" else client.chat.completions  # Imported on first use.
    if provider == "openai":
        return OpenAIResponsesModel(model, provider=OpenAIProvider(openai_client=client))
    if provider == "openrouter":
        from pydantic_ai.models.openrouter import OpenRouterModel
        from pydantic_ai.providers.openrouter import OpenRouterProvider

        return OpenRouterModel(model, provider=OpenRouterProvider(openai_client=client))
    if provider == "ollama":
        from pydantic_ai.models.ollama import OllamaModel
        from pydantic_ai.providers.ollama import OllamaProvider

        return OllamaModel(model, provider=OllamaProvider(openai_client=client))
    # Other servers may ignore the cap's newer name, and OpenAI's reasoning models refuse the older.
    is_openai = httpx2.URL(base_url).host.endswith((".openai.com", ".azure.com"))
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=is_openai)
    return OpenAIChatModel(model, provider=OpenAIProvider(openai_client=client), profile=profile)
