"""The forms of signing in and of an account. Every check of a password counts as a guess."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import authenticate
from django.contrib.auth.password_validation import validate_password
from django.http import HttpRequest
from django.utils.translation import gettext, gettext_lazy, ngettext

from runs import accounts
from runs.models import User
from runs.web.access import viewer
from runs.web.accounts.attempts import Guesser, TooManyAttempts
from runs.web.middleware import request_locale, zone_names

NAME_INPUT = {"autocapitalize": "none", "spellcheck": "false"}


def _password(label: Any, autocomplete: str, help_text: Any = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, help_text=help_text, strip=False, widget=widget)


def _owner_of(request: HttpRequest, name: str, password: str) -> User | None:
    guesser = Guesser.of(request, name)
    try:
        guesser.begin()
    except TooManyAttempts as refusal:
        message = ngettext(
            "Too many wrong passwords. Try again in %(minutes)s minute, or use a sign-in link.",
            "Too many wrong passwords. Try again in %(minutes)s minutes, or use a sign-in link.",
            refusal.minutes,
        )
        raise forms.ValidationError(message, "limited", {"minutes": refusal.minutes}) from None
    known = accounts.find_user(name)
    user = authenticate(request, username=known.username if known else name, password=password)
    if user:
        guesser.forgive()
    return user


class SignInForm(forms.Form):
    username = forms.CharField(
        label=gettext_lazy("User name"),
        max_length=150,
        widget=forms.TextInput({"autocomplete": "username", "autofocus": True, **NAME_INPUT}),
    )
    password = _password(gettext_lazy("Password"), "current-password")
    user: User

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.POST if request.method == "POST" else None)
        self.request = request
        if self.data.get("username"):
            self.fields["username"].widget.attrs["autofocus"] = False
            self.fields["password"].widget.attrs["autofocus"] = True

    def clean(self) -> None:
        if self.errors:
            return
        user = _owner_of(self.request, self.cleaned_data["username"], self.cleaned_data["password"])
        if user is None:
            raise forms.ValidationError(gettext("That user name and password do not match an account."))
        self.user = user


class PasswordForm(forms.Form):
    current = _password(gettext_lazy("Current password"), "current-password")
    password = _password(
        gettext_lazy("New password"),
        "new-password",
        gettext_lazy("At least 8 characters. A few unrelated words make a good one."),
    )
    again = _password(gettext_lazy("Type it again"), "new-password")

    def __init__(self, request: HttpRequest, *, ask_current: bool) -> None:
        super().__init__(request.POST if request.method == "POST" else None)
        self.request = request
        if not ask_current:
            del self.fields["current"]
        next(iter(self.fields.values())).widget.attrs["autofocus"] = not self.is_bound

    def clean_current(self) -> None:
        if not _owner_of(self.request, viewer(self.request).username, self.cleaned_data["current"]):
            raise forms.ValidationError(gettext("That is not your current password."))

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        validate_password(password, viewer(self.request))
        return password

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError(gettext("The two passwords differ."))


class PreferencesForm(forms.Form):
    def __init__(self, request: HttpRequest, data: Any = None) -> None:
        user = viewer(request)
        super().__init__(data, initial={"language": user.language, "time_zone": user.time_zone})
        browser = request_locale(request, user=None)
        automatic = gettext("Automatic: %(choice)s")
        languages = dict(settings.LANGUAGES)
        self.fields["language"] = forms.ChoiceField(
            label=gettext("Language"),
            choices={"": automatic % {"choice": languages[browser.language]}, **languages},
            required=False,
            help_text=gettext("Agents answer in the language of the task."),
        )
        zones = {name: name.replace("_", " ") for name in sorted(zone_names())}
        self.fields["time_zone"] = forms.ChoiceField(
            label=gettext("Time zone"),
            choices={"": automatic % {"choice": zones[browser.zone.key]}, **zones},
            required=False,
            help_text=gettext("It decides which day a charge falls on."),
        )


class KeyForm(forms.Form):
    name = forms.CharField(
        label=gettext_lazy("What will use the key?"),
        max_length=80,
        widget=forms.TextInput({"autocomplete": "off", "placeholder": gettext_lazy("Nightly report")}),
    )
