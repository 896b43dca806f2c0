"""The form for one model. It turns typing into an order, and leaves the rules to runs/model_setup.py."""

from dataclasses import asdict
from decimal import Decimal
from typing import Any

from django import forms
from django.utils.translation import gettext, gettext_lazy

from runs import model_setup
from runs.models import ModelConfig
from runs.providers import catalogue
from runs.providers.contract import DEFAULT_OUTPUT_CAP, ModelSpec
from runs.providers.pricing import Rates
from runs.web import captions
from runs.web.admin.service_form import VERBATIM, ServiceForm, address_field
from runs.web.fields import AmountField, WholeNumberField
from runs.web.wording import number

RATES = {
    "input": gettext_lazy("Input"),
    "output": gettext_lazy("Output"),
    "cache_read": gettext_lazy("Cache read"),
    "cache_write": gettext_lazy("Cache write"),
    "cache_write_1h": gettext_lazy("1-hour cache"),
}


class ModelForm(ServiceForm):
    base_url = address_field()
    model = forms.CharField(label=gettext_lazy("Model id"), widget=forms.TextInput(VERBATIM))
    name = forms.CharField(
        label=gettext_lazy("Name"),
        required=False,
        help_text=gettext_lazy("What people and scripts call it. Left blank, it is the model id."),
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    prices = forms.Field(required=False)  # Holds the errors that concern the rates together.
    max_output_tokens = WholeNumberField(
        label=gettext_lazy("Output cap"),
        required=False,
        help_text=gettext_lazy("Tokens in one reply. It bounds how far one call can pass a budget."),
    )
    context_tokens = WholeNumberField(label=gettext_lazy("Context window"), required=False)
    reasoning_effort = forms.ChoiceField(
        label=gettext_lazy("Reasoning effort"),
        required=False,
        choices={"": gettext_lazy("The model’s default")}
        | {effort: captions.EFFORTS[effort] for effort in model_setup.EFFORTS},
        help_text=gettext_lazy("Reasoning is charged as output. Not every model takes every level."),
    )

    def __init__(self, config: ModelConfig, data: Any = None) -> None:
        initial = {name: getattr(config, name) for name in self.base_fields if hasattr(config, name)}
        super().__init__(data, initial=initial | _own_rates(config))
        self.config, self.provider = config, catalogue.PROVIDERS[config.provider]
        for name, label in RATES.items():
            self.fields[name] = AmountField(label=label, required=False)
        assumed = model_setup.ASSUMED_BY_PROVIDER.get(config.provider, model_setup.ASSUMED_CONTEXT)
        self.fields["context_tokens"].help_text = gettext(
            "Tokens. Left blank, it is the catalogue’s figure, or else %(assumed)s."
        ) % {"assumed": number(assumed)}
        self._explain_address()
        self._explain_key()

    def rates(self) -> list[forms.BoundField]:
        return [self[name] for name in RATES]

    def order(self) -> model_setup.ModelOrder:
        given = self.cleaned_data
        rates, cap = {name: given[name] for name in RATES}, given["max_output_tokens"]
        return model_setup.ModelOrder(
            name=given["name"] or given["model"][-80:],
            provider=self.config.provider,
            model=given["model"],
            base_url=given["base_url"],
            api_key=given["api_key"],
            max_output_tokens=DEFAULT_OUTPUT_CAP if cap is None else cap,
            context_tokens=given["context_tokens"],
            reasoning_effort=given["reasoning_effort"],
            prices=rates if any(rate is not None for rate in rates.values()) else None,
        )

    def connection(self, model: str = "") -> ModelSpec:
        """Enough to reach the server, whatever is still wrong with the rest of the form."""
        order = model_setup.ModelOrder(
            name="-",
            provider=self.config.provider,
            model=model or self.data.get("model", ""),
            base_url=self.data.get("base_url", ""),
            api_key=self.data.get("api_key", ""),
            prices={"input": Decimal(0), "output": Decimal(0)},
        )
        return model_setup.spec_of(model_setup.checked(order, self.config))

    def _explain_address(self) -> None:
        field = self.fields["base_url"]
        field.widget.attrs["placeholder"] = self.provider.base_url or "http://localhost:8080/v1"
        if self.provider.needs_key:
            field.help_text = gettext("Only for a gateway or proxy. It needs its own key and prices.")
        elif self.provider.base_url:
            field.help_text = gettext("Leave it blank if it runs on the same machine as this server.")
        else:
            field.required = True
            field.help_text = gettext("The base of its Chat Completions API, which usually ends in /v1.")

    def _explain_key(self) -> None:
        field, variable = self.fields["api_key"], self.provider.key_variable
        if self.config.sealed_key:
            self.explain_saved_key()
        elif catalogue.environment_key(self.config.provider, self.config.base_url):
            field.widget.attrs["placeholder"] = gettext("Use %(variable)s") % {"variable": variable}
            field.help_text = gettext(
                "%(variable)s is set on this server. Leave this blank to use it, or paste another key."
            ) % {"variable": variable}
        elif self.provider.needs_key:
            field.help_text = gettext("It is stored encrypted, and never shown again.")
        else:
            field.help_text = gettext("Only if the server asks for one. It is stored encrypted.")


def _own_rates(config: ModelConfig) -> dict[str, Decimal]:
    """Cache rates that follow the input rate stay blank, so that they still follow it when it is changed."""
    rates = asdict(Rates.load(config.rates)) if config.rates else {}
    return {name: rate for name, rate in rates.items() if "cache" not in name or rate != rates["input"]}
