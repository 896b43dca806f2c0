"""The models that runs may use. One is saved, and called, only if its price is known."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from decimal import Decimal

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from runs.addresses import checked_key, checked_url
from runs.models import ModelConfig
from runs.models.sealing import seal, unseal
from runs.notices import BadValue, Notice, Problem, WrongState, blamed_on
from runs.providers import catalogue
from runs.providers.contract import DEFAULT_OUTPUT_CAP, ModelSpec
from runs.providers.demo import DEMO_SPEC
from runs.providers.pricing import Prices, Rates

# If the window is smaller, the provider says so, and the history is cut to fit.
ASSUMED_CONTEXT, ASSUMED_BY_PROVIDER = 128_000, {"ollama": 32_768}
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh")
DEAREST_RATE = 1_000_000
MOST_TOKENS = 20_000_000


@dataclass(frozen=True)
class ModelOrder:
    name: str
    provider: str
    model: str
    base_url: str = ""
    api_key: str = field(default="", repr=False)  # Blank: the stored key, else the environment's.
    max_output_tokens: int = DEFAULT_OUTPUT_CAP
    context_tokens: int | None = None
    reasoning_effort: str = ""
    prices: Mapping[str, Decimal | None] | None = None  # By the names in Rates. None: the catalogue's.


def available() -> QuerySet[ModelConfig]:
    return ModelConfig.objects.filter(removed=False).order_by("pk")


def spec_of(config: ModelConfig) -> ModelSpec:
    """Raises Problem, naming the fix, if the model cannot be called."""
    if config.is_demo:
        return DEMO_SPEC
    if config.removed:
        raise Problem(Notice("The model %(name)s was removed. Relaunch with another.", name=config.name))
    entry = catalogue.lookup(config.provider, config.model, config.base_url)
    prices = Prices(Rates.load(config.rates)) if config.rates else entry.prices if entry else None
    if prices is None:
        raise Problem(
            Notice(
                "No price is known for “%(model)s”. Check its id, or enter its prices on the Models page "
                "(0 if it is free).",
                model=config.model,
            )
        )
    return ModelSpec(
        name=config.name,
        provider=config.provider,
        model=config.model,
        prices=prices,
        context_tokens=config.context_tokens
        or (entry and entry.context_tokens)
        or ASSUMED_BY_PROVIDER.get(config.provider, ASSUMED_CONTEXT),
        max_output_tokens=config.max_output_tokens,
        base_url=config.base_url,
        api_key=unseal(config.sealed_key) or catalogue.environment_key(config.provider, config.base_url),
        reasoning_effort=config.reasoning_effort,
        reasons=config.reasoning_effort != "none"
        and bool(config.reasoning_effort or (entry and entry.reasons)),
    )


def checked(order: ModelOrder, config: ModelConfig | None = None) -> ModelConfig:
    """`config`, or a new one, with the order's values. Nothing is saved."""
    config = config or ModelConfig()
    if config.is_demo:
        raise WrongState(Notice("The demo model cannot be changed."))
    if order.provider not in catalogue.PROVIDERS:
        raise BadValue("provider", Notice("Choose one of: %(known)s.", known=", ".join(catalogue.PROVIDERS)))
    if order.reasoning_effort not in ("", *EFFORTS):
        raise BadValue("reasoning_effort", Notice("Choose one of: %(known)s.", known=", ".join(EFFORTS)))
    base_url = checked_url("base_url", order.base_url)
    if order.provider == "openai-compatible" and not base_url:
        raise BadValue("base_url", Notice("Enter the server's address."))
    # A stored key never follows a model to another address.
    if order.api_key.strip() or (order.provider, base_url) != (config.provider, config.base_url):
        config.sealed_key = seal(checked_key(order.api_key))
    config.name, config.model = (
        _checked_line("name", order.name, 80),
        _checked_line("model", order.model, 200),
    )
    config.provider, config.base_url, config.reasoning_effort = (
        order.provider,
        base_url,
        order.reasoning_effort,
    )
    config.max_output_tokens = _checked_tokens("max_output_tokens", order.max_output_tokens, 16)
    config.context_tokens = (
        None
        if order.context_tokens is None
        else _checked_tokens("context_tokens", order.context_tokens, 1024)
    )
    config.rates = "" if order.prices is None else _checked_rates(order.prices).dump()
    with blamed_on("api_key"):
        key = unseal(config.sealed_key) or catalogue.environment_key(config.provider, base_url)
    with blamed_on("prices"):
        spec_of(config)
    if (
        catalogue.PROVIDERS[config.provider].needs_key
        and not key
        and catalogue.is_own_address(config.provider, base_url)
    ):
        raise BadValue("api_key", Notice("Enter the API key."))
    return config


def save(order: ModelOrder, config: ModelConfig | None = None) -> ModelConfig:
    config = checked(order, config)
    try:
        with transaction.atomic():
            config.save()
    except IntegrityError:
        raise BadValue(
            "name", Notice("There is already a model named “%(name)s”.", name=config.name)
        ) from None
    return config


def remove(config: ModelConfig) -> None:
    """Forget its key, and offer it no more."""
    if config.is_demo:
        raise WrongState(Notice("The demo model cannot be changed."))
    config.removed, config.sealed_key = True, ""
    config.save()


def _checked_line(field: str, typed: str, longest: int) -> str:
    typed = typed.strip()
    if not (0 < len(typed) <= longest and typed.isprintable()):
        raise BadValue(field, Notice("Enter one line of up to %(most)s characters.", most=longest))
    return typed


def _checked_tokens(field: str, tokens: int, least: int) -> int:
    if not least <= tokens <= MOST_TOKENS:
        notice = Notice("Enter a whole number from %(least)s to %(most)s.", least=least, most=MOST_TOKENS)
        raise BadValue(field, notice)
    return tokens


def _checked_rates(prices: Mapping[str, Decimal | None]) -> Rates:
    rates = []
    for name in (rate.name for rate in fields(Rates)):
        rate = prices.get(name)
        rate = prices.get("input") if rate is None and name != "output" else rate
        if rate is None:
            raise BadValue("prices", Notice("Enter both the input and the output price (0 if it is free)."))
        if not (rate.is_finite() and 0 <= rate <= DEAREST_RATE and rate == round(rate, 10)):
            notice = Notice(
                "A price is from 0 to %(most)s, with up to ten decimal places.", most=DEAREST_RATE
            )
            raise BadValue("prices", notice)
        rates.append(abs(rate))
    return Rates(*rates)
