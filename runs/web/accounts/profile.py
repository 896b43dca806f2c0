"""A person's own account. A new API key is in one response only, and is never stored."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import translation
from django.utils.translation import gettext
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from runs import accounts
from runs.web.access import viewer
from runs.web.accounts.forms import KeyForm, PasswordForm, PreferencesForm
from runs.web.accounts.sessions import BY_LINK
from runs.web.middleware import request_locale


def account(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _page(request)
    form, user = PreferencesForm(request, request.POST), viewer(request)
    if not form.is_valid():
        return _page(request, preferences=form)
    user.language, user.time_zone = form.cleaned_data["language"], form.cleaned_data["time_zone"]
    user.save(update_fields=["language", "time_zone"])
    with translation.override(request_locale(request, user).language):
        messages.success(request, gettext("Your preferences are saved."))
    return redirect("account")


@sensitive_post_parameters()
def password(request: HttpRequest, template: str, onward: str) -> HttpResponse:
    user = viewer(request)
    ask_current = user.has_usable_password() and not request.session.get(BY_LINK)
    form = PasswordForm(request, ask_current=ask_current)
    if not form.is_valid():
        return render(request, template, {"form": form})
    user.set_password(form.cleaned_data["password"])
    user.save(update_fields=["password"])
    user.login_links.all().delete()
    request.session.pop(BY_LINK, None)
    update_session_auth_hash(request, user)
    accounts.recheck_sockets(user.pk)
    saved = gettext("Your password is saved. Next time, sign in as %(name)s.")
    messages.success(request, saved % {"name": user.username})
    return redirect(onward)


def new_key(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect("account")
    form = KeyForm(request.POST)
    if not form.is_valid():
        return _page(request, key_form=form)
    return _page(request, secret=accounts.new_api_key(viewer(request), form.cleaned_data["name"]))


@require_POST
def revoke_key(request: HttpRequest, pk: int) -> HttpResponse:
    key = get_object_or_404(viewer(request).api_keys, pk=pk)
    key.delete()
    messages.success(request, gettext("The key “%(name)s” no longer works.") % {"name": key.name})
    return redirect("account")


def _page(request: HttpRequest, **context: object) -> HttpResponse:
    usual = {
        "preferences": PreferencesForm(request),
        "key_form": KeyForm(),
        "keys": viewer(request).api_keys.order_by("-pk"),
    }
    return render(request, "accounts/account.html", usual | context)
