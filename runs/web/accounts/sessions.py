"""Signing in and out. Opening a link uses nothing up, so a chat's preview of it does no harm."""

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext
from django.views.decorators.debug import sensitive_post_parameters

from runs import accounts
from runs.models import User
from runs.web.accounts.attempts import remember_browser
from runs.web.accounts.forms import SignInForm

BY_LINK = "signed_in_by_link"


@login_not_required
@sensitive_post_parameters()
def sign_in(request: HttpRequest) -> HttpResponse:
    wanted = request.GET.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    onward = HttpResponseRedirect(wanted if is_ours else settings.LOGIN_REDIRECT_URL)
    if request.method != "POST" and request.user.is_authenticated:
        return onward
    form = SignInForm(request)
    if form.is_valid():
        return _begin(request, form.user, onward)
    context = {"form": form, "command": _recovery_command(), "passwords_exist": accounts.anyone_can_sign_in()}
    status = 429 if form.has_error("__all__", "limited") else 200
    return render(request, "accounts/login.html", context, status=status)


@login_not_required
def sign_in_by_link(request: HttpRequest, token: str) -> HttpResponse:
    if request.method == "POST" and (user := accounts.use_link(token)):
        response = _begin(request, user, redirect("welcome"))
        request.session[BY_LINK] = True
    elif link := accounts.find_link(token):
        response = render(request, "accounts/link.html", {"invited": link.user})
    else:
        response = render(request, "accounts/link_spent.html", {"command": _recovery_command()}, status=410)
    # This keeps the token out of Referer. "no-referrer" would also blank the Origin that CSRF checks.
    response["Referrer-Policy"] = "strict-origin"
    return response


@login_not_required
def sign_out(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect("account")
    _end(request)
    messages.success(request, gettext("You are signed out."))
    return redirect("login")


def _begin(request: HttpRequest, user: User, response: HttpResponse) -> HttpResponse:
    _end(request)
    auth.login(request, user)
    request.session.clear_expired()
    remember_browser(response, user.username)
    return response


def _end(request: HttpRequest) -> None:
    user_id = request.user.pk
    auth.logout(request)
    if user_id is not None:
        accounts.recheck_sockets(user_id)


def _recovery_command() -> str:
    return f"{settings.COMMAND} login-link"
