"""The forms that launch, continue and relaunch. They only read what was typed: `orders` judges it."""

from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from django import forms
from django.utils.functional import Promise
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from runs import model_setup, orders, tool_setup
from runs.models import ModelConfig, Run, Upload, User
from runs.models.services import DEMO
from runs.notices import Problem
from runs.web.fields import AmountField, WholeNumberField
from runs.web.once import new_token
from runs.web.wording import number, say


class Preset(NamedTuple):
    name: Promise
    budget: int  # Credits.
    max_steps: int


class ToolChoice(NamedTuple):
    value: str
    name: Promise | str
    help: Promise | str


PRESETS = (Preset(_("Quick look"), 25, 8), Preset(_("Standard"), 100, 20), Preset(_("Deep"), 500, 60))
BUILT_IN_TOOLS = (
    ToolChoice("files", _("Files"), _("Search and read the attachments, and write files for you.")),
    ToolChoice("subagents", _("Subagents"), _("Split the work and do it side by side, on the same budget.")),
    ToolChoice("python", _("Python"), _("Calculate, in a sandbox that reaches only this run's files.")),
    ToolChoice("web", _("Web"), _("Read web pages. What the agent knows may reach the sites it visits.")),
)


class _List(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[str]:
        return [str(item) for item in value or ()]


class _RunForm(forms.Form):
    use_required_attribute = False

    def uploads_of(self, owner: User) -> list[Upload]:
        """The files that the form came with, to show them again."""
        ids = []
        for value in self["files"].value() or ():
            with suppress(ValueError):
                ids.append(UUID(value))
        found = owner.uploads.in_bulk(ids)
        return [found[pk] for pk in ids if pk in found]


def _budget(label: Any) -> AmountField:
    return AmountField(label=label, error_messages={"required": _("Enter an amount above zero.")})


def _steps(label: Any) -> WholeNumberField:
    return WholeNumberField(label=label, error_messages={"required": _("Enter a whole number, such as 20.")})


class LaunchForm(_RunForm):
    token = forms.CharField(widget=forms.HiddenInput, initial=new_token, required=False)
    task = forms.CharField(
        label=_("What should the agent do?"),
        required=False,
        widget=forms.Textarea(
            {
                "rows": 5,
                "placeholder": _("Compare these three proposals on price and terms, and recommend one."),
            }
        ),
    )
    files = _List(required=False)  # type: ignore[assignment]
    model = forms.CharField(label=_("Model"), required=False, widget=forms.Select)
    subagent_model = forms.CharField(label=_("Model for subagents"), required=False, widget=forms.Select)
    tools = _List(required=False, initial=orders.DEFAULT_TOOLS)
    budget = _budget(_("Budget, in credits"))
    max_steps = _steps(_("Step limit"))
    strict = forms.BooleanField(
        label=_("Never go over"),
        help_text=_("A call starts only if its highest price fits. The run may stop with credit left."),
        required=False,
    )
    notes = forms.BooleanField(
        label=_("Tell the agent what remains"),
        help_text=_("So that it can answer before a limit. Some models give up early when told."),
        required=False,
        initial=True,
    )
    label = forms.CharField(
        label=_("Label"),
        help_text=_("Optional. A client or a project, to add up its spend."),
        required=False,
        widget=forms.TextInput({"list": "labels", "autocomplete": "off", "maxlength": orders.LONGEST_LABEL}),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        models = _model_choices()
        real = [choice for choice in models if choice[0] != DEMO]
        self.fields["model"].widget.choices = models
        self.fields["subagent_model"].widget.choices = [("", _("The same model")), *real]
        self.tool_choices, self.mcp_fault = list(BUILT_IN_TOOLS), ""
        try:
            servers = tool_setup.mcp_servers()
        except Problem as problem:
            servers, self.mcp_fault = {}, say(problem.notice)
        for name, server in servers.items():
            about = (
                _("An MCP server, with no ceiling on its cost.") if server.unbounded else _("An MCP server.")
            )
            self.tool_choices.append(ToolChoice(name, name, about))

    def order(self) -> orders.Order:
        return orders.Order(**{name: value for name, value in self.cleaned_data.items() if name != "token"})


class ContinueForm(_RunForm):
    epoch = forms.IntegerField(widget=forms.HiddenInput)
    focus = _List(required=False)
    request = forms.CharField(required=False, widget=forms.Textarea({"rows": 2}))
    files = _List(required=False)  # type: ignore[assignment]
    budget = _budget(_("New budget, in credits"))
    max_steps = _steps(_("New step limit"))

    def __init__(self, *args: Any, write_up: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.write_up = write_up
        if write_up:
            # A write-up sets its own limits, whatever these hold.
            del self.fields["budget"], self.fields["max_steps"]

    def change(self, run: Run) -> orders.Continuation:
        typed = self.cleaned_data
        ticked = "".join(f"\n- {item}" for at, item in enumerate(run.missing) if str(at) in typed["focus"])
        focus = gettext("Focus on what is still missing:") + ticked if ticked else ""
        return orders.Continuation(
            budget=typed.get("budget"),
            max_steps=typed.get("max_steps"),
            request=f"{focus}\n\n{typed['request']}".strip(),
            files=typed["files"],
            write_up=self.write_up,
            epoch=typed["epoch"],
        )


class RelaunchForm(_RunForm):
    prefix = "relaunch"

    token = forms.CharField(widget=forms.HiddenInput, initial=new_token, required=False)
    model = forms.CharField(label=_("Model"), required=False, widget=forms.Select)
    budget = _budget(_("Budget, in credits"))
    max_steps = _steps(_("Step limit"))
    reuse_findings = forms.BooleanField(
        label=_("Start from what this run found"), required=False, initial=True
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["model"].widget.choices = _model_choices()

    def change(self) -> orders.Relaunch:
        typed = self.cleaned_data
        return orders.Relaunch(typed["budget"], typed["max_steps"], typed["model"], typed["reuse_findings"])


def _model_choices() -> list[tuple[str, str]]:
    """Real models first."""
    configs = sorted(model_setup.available(), key=lambda config: config.is_demo)
    return [(config.name, f"{config.name} · {_price(config)}") for config in configs]


def _price(config: ModelConfig) -> str:
    if config.is_demo:
        return gettext("no AI, simulated prices")
    try:
        rates = model_setup.spec_of(config).prices.base
    except Problem:
        return gettext("needs attention on the Models page")
    return gettext("US$ %(input)s in, %(output)s out per million tokens") % {
        "input": _rate(rates.input),
        "output": _rate(rates.output),
    }


def _rate(rate: Decimal) -> str:
    return number(rate, 0 if rate == int(rate) else 2)
