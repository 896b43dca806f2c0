"""The models that runs may use. A provider's key goes in, and never comes out."""

from dataclasses import fields
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import BaseModel, Field

from runs import model_setup
from runs.api.access import AdminKey
from runs.api.once import DOCUMENTED, Once
from runs.api.queries import Page, Paging
from runs.api.values import Body, Number, Rate, Whole
from runs.model_setup import ModelOrder
from runs.models import ModelConfig
from runs.notices import Problem
from runs.providers.pricing import Rates
from runs.text import storable
from runs.web.access import viewer

router = Router(tags=["Models"])


class NewPrices(Body):
    """US dollars per million tokens. The cache rates default to `input`."""

    input: Number
    output: Number
    cache_read: Number | None = None
    cache_write: Number | None = None
    cache_write_1h: Number | None = None


class ModelSettings(Body):
    base_url: str | None = None
    api_key: str | None = Field(None, description="By default the server's environment variable.")
    max_output_tokens: Whole | None = Field(None, description="The output cap sent with each call.")
    context_tokens: Whole | None = None
    reasoning_effort: str | None = None
    prices: NewPrices | None = Field(None, description="By default the provider's list prices.")


class NewModel(ModelSettings):
    name: str
    provider: str = Field(description="openai, anthropic, google, openrouter, ollama or openai-compatible.")
    model: str = Field(description="The provider's id for it.")


class ModelChange(ModelSettings):
    name: str | None = None
    provider: str | None = None
    model: str | None = None


class RatesOut(BaseModel, from_attributes=True):
    """US dollars per million tokens."""

    input: Rate
    output: Rate
    cache_read: Rate
    cache_write: Rate
    cache_write_1h: Rate


class ModelOut(BaseModel):
    name: str
    provider: str
    model: str
    base_url: str | None = Field(description="Shown to admins.")
    has_key: bool = Field(description="A key is stored, or is in the server's environment.")
    max_output_tokens: int
    context_tokens: int | None
    reasoning_effort: str | None
    prices: RatesOut | None
    demo: bool
    error: str | None = Field(description="Why it cannot be used now.")


def _describe(request: HttpRequest, config: ModelConfig) -> ModelOut:
    try:
        spec, error = model_setup.spec_of(config), None
    except Problem as problem:
        spec, error = None, str(problem.notice)
    reworded = {
        "base_url": (viewer(request).is_staff and config.base_url) or None,
        "has_key": bool(spec.api_key if spec else config.sealed_key),
        "max_output_tokens": (spec or config).max_output_tokens,
        "context_tokens": (spec or config).context_tokens,
        "reasoning_effort": config.reasoning_effort or None,
        "prices": spec and spec.prices.base,
        "demo": config.is_demo,
        "error": error,
    }
    return ModelOut.model_validate(vars(config) | reworded)


def _named(name: str) -> ModelConfig:
    return get_object_or_404(model_setup.available(), name=storable(name))


@router.post("/models", response={201: ModelOut}, auth=AdminKey(), openapi_extra=DOCUMENTED)
def add_model(request: HttpRequest, body: NewModel) -> ModelOut:
    """For admins."""
    model_id = Once(request, body.given()).do(lambda: model_setup.save(ModelOrder(**body.given())).pk)
    return _describe(request, ModelConfig.objects.get(pk=model_id))


@router.get("/models", response=Page[ModelOut])
def list_models(request: HttpRequest, query: Query[Paging]) -> dict[str, Any]:
    return query.page(query.rows(model_setup.available()), lambda config: _describe(request, config))


@router.get("/models/{path:name}", response=ModelOut)
def get_model(request: HttpRequest, name: str) -> ModelOut:
    return _describe(request, _named(name))


@router.patch("/models/{path:name}", response=ModelOut, auth=AdminKey())
def change_model(request: HttpRequest, name: str, body: ModelChange) -> ModelOut:
    """For admins. A null sets an optional field back to its default. A new address needs its key again."""
    config = _named(name)
    prices = vars(Rates.load(config.rates)) if config.rates else None
    stored: dict[str, Any] = {**vars(config), "prices": prices}
    cleared = (body.model_fields_set - body.given().keys()) & ModelSettings.model_fields.keys()
    kept = {f.name: stored[f.name] for f in fields(ModelOrder) if f.name in stored.keys() - cleared}
    if "api_key" in cleared:
        config.sealed_key = ""
    return _describe(request, model_setup.save(ModelOrder(**kept | body.given()), config))


@router.delete("/models/{path:name}", response={204: None}, auth=AdminKey())
def remove_model(request: HttpRequest, name: str) -> None:
    """For admins. Its key is forgotten, and its runs and charges stay."""
    model_setup.remove(_named(name))
