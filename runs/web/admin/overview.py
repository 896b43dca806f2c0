"""The Models page: what runs can use, and at what price. It shows no key and no MCP settings."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from runs import model_setup, tool_setup
from runs.models import ModelConfig, SearchConfig
from runs.notices import Notice, Problem
from runs.providers import catalogue
from runs.providers.pricing import Prices


@dataclass(frozen=True)
class Listing:
    config: ModelConfig
    provider: catalogue.Provider | None  # The demo has none.
    prices: Prices | None = None
    context_tokens: int = 0
    fault: Notice | None = None

    @property
    def uses_environment(self) -> bool:
        config = self.config
        return not config.sealed_key and bool(catalogue.environment_key(config.provider, config.base_url))


def models(request: HttpRequest) -> HttpResponse:
    # The demo comes last once there is a real model.
    configs = sorted(model_setup.available(), key=lambda config: config.is_demo)
    context = {
        "listings": [_listing(config) for config in configs],
        "search": SearchConfig.objects.defer("sealed_key").first(),
        "mcp_path": tool_setup.mcp_config(),
    }
    return render(request, "admin/models.html", context | _mcp())


def _listing(config: ModelConfig) -> Listing:
    provider = catalogue.PROVIDERS.get(config.provider)
    try:
        spec = model_setup.spec_of(config)
    except Problem as problem:
        return Listing(config, provider, fault=problem.notice)
    lacks_key = provider and provider.needs_key and not (spec.api_key or config.base_url)
    fault = Notice("This provider needs an API key.") if lacks_key else None
    return Listing(config, provider, spec.prices, spec.context_tokens, fault)


def _mcp() -> dict[str, object]:
    try:
        servers = tool_setup.mcp_servers().values()
    except Problem as problem:
        return {"mcp_fault": problem.notice}
    # A command or an address can hold a key too.
    shown = [
        {"name": it.name, "is_local": bool(it.command), "terms": it.terms, "tools": list(it.tools.items())}
        for it in servers
    ]
    return {"servers": shown}
