"""What the forms for outside services share: an address, and a key that is never sent back to the browser."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext, gettext_lazy
from django_htmx.http import HttpResponseClientRedirect

VERBATIM = {"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}


def address_field() -> forms.CharField:
    widget = forms.TextInput({"inputmode": "url", **VERBATIM})
    return forms.CharField(label=gettext_lazy("Server address"), required=False, widget=widget)


class ServiceForm(forms.Form):
    api_key = forms.CharField(
        label=gettext_lazy("API key"),
        required=False,
        # With any other `autocomplete`, browsers fill in this site's password, which we would then send.
        widget=forms.PasswordInput({"autocomplete": "new-password", "data-1p-ignore": True}),
    )

    def key(self) -> forms.BoundField:
        """The key's field. What was typed stays in the browser while other faults are fixed."""
        if self.data.get("api_key") and "api_key" not in self.errors:
            self.fields["api_key"].widget.attrs["hx-preserve"] = True
        return self["api_key"]

    def explain_saved_key(self) -> None:
        field = self.fields["api_key"]
        field.widget.attrs["placeholder"] = gettext("Keep the saved key")
        field.help_text = gettext("Leave it blank to keep the saved key. A new address needs it again.")


def saved(request: HttpRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    response = redirect("models")
    return HttpResponseClientRedirect(response.url) if request.htmx else response  # type: ignore[attr-defined]
