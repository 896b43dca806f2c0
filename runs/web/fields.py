"""Form fields that read numbers as people type them, and never guess."""

from decimal import Decimal
from typing import Any

from django import forms
from django.utils.formats import get_format
from django.utils.translation import gettext

from runs.credits import parse_typed
from runs.notices import BadValue, Problem
from runs.web.wording import say

LONGEST = 40


def decimal_mark() -> str:
    return str(get_format("DECIMAL_SEPARATOR"))


def typed(amount: Decimal) -> str:
    """An amount as it would be typed, so that it reads back the same."""
    whole, _, fraction = f"{amount:f}".partition(".")
    fraction = fraction.rstrip("0")
    # Three decimals could be taken for a group of thousands.
    fraction += "0" * (len(fraction) == 3 and whole != "0")
    return f"{whole}{decimal_mark()}{fraction}" if fraction else whole


class AmountField(forms.Field):
    """Cleans to a Decimal, or to None if it is blank and not required."""

    inputmode = "decimal"

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        return {"inputmode": self.inputmode, "autocomplete": "off", "class": "number"}

    def prepare_value(self, value: Any) -> Any:
        return typed(value) if isinstance(value, Decimal) else value

    def to_python(self, value: Any) -> Any:
        text = str(value or "").strip()
        if len(text) > LONGEST:
            raise forms.ValidationError(gettext("This number has too many digits."))
        return self.parse(text) if text else None

    def parse(self, text: str) -> Decimal | int:
        try:
            return parse_typed(text, decimal_mark())
        except Problem as problem:
            raise forms.ValidationError(say(problem.notice)) from None


class WholeNumberField(AmountField):
    """Cleans to an int. With no fraction to confuse it with, `1.000` is a thousand in any language."""

    inputmode = "numeric"

    def parse(self, text: str) -> int:
        try:
            number = parse_typed(text, decimal_mark="")
        except Problem:
            number = None
        if number is None or number != int(number):
            raise forms.ValidationError(gettext("Enter a whole number, such as 20."))
        return int(number)


def add_problem(form: forms.BaseForm, problem: Problem) -> None:
    """Show a refusal on the field that caused it, or above the form if it has no such field."""
    on_field = isinstance(problem, BadValue) and problem.field in form.fields
    form.add_error(problem.field if on_field else None, say(problem.notice))  # type: ignore[attr-defined]
