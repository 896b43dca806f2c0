"""Inviting and managing members. A sign-in link is in one response only, and is never stored."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import Max, Q
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy

from runs import accounts
from runs.models import User
from runs.notices import BadValue, Problem
from runs.web.access import viewer
from runs.web.accounts.forms import NAME_INPUT
from runs.web.admin.guard import admins_only
from runs.web.fields import add_problem
from runs.web.wording import say

CHANGES = {
    "disable": ({"is_active": False}, gettext_lazy("%(name)s is disabled and signed out.")),
    "enable": ({"is_active": True}, gettext_lazy("%(name)s can sign in again.")),
    "promote": ({"is_staff": True}, gettext_lazy("%(name)s is now an admin.")),
    "demote": ({"is_staff": False}, gettext_lazy("%(name)s is no longer an admin.")),
}


class InvitationForm(forms.Form):
    username = forms.CharField(
        label=gettext_lazy("User name"),
        help_text=gettext_lazy("A short name or an email address. No email is sent: you pass the link on."),
        widget=forms.TextInput({"autocomplete": "off", **NAME_INPUT}),
    )


@admins_only
def members(request: HttpRequest) -> HttpResponse:
    form = InvitationForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return _page_with_link(request, accounts.invite(form.cleaned_data["username"]))
        except BadValue as problem:
            add_problem(form, problem)
    return _page(request, form=form)


@admins_only
def act(request: HttpRequest, pk: int) -> HttpResponse:
    member, action = get_object_or_404(User, pk=pk), request.POST.get("action", "")
    try:
        if action == "link":
            return _page_with_link(request, member)
        if action in CHANGES:
            standing, done = CHANGES[action]
            accounts.change_member(viewer(request), member, **standing)
            messages.success(request, done % {"name": member.username})
    except Problem as problem:
        messages.error(request, say(problem.notice))
    return redirect("members")


def _page_with_link(request: HttpRequest, member: User) -> HttpResponse:
    link = settings.PUBLIC_URL + accounts.invitation_path(member)
    return _page(request, form=InvitationForm(), invited=member, secret=link)


def _page(request: HttpRequest, **context: object) -> HttpResponse:
    link_expiry = Max("login_links__expires_at", filter=Q(login_links__expires_at__gt=timezone.now()))
    people = User.objects.annotate(link_expiry=link_expiry).order_by("-is_active", Lower("username"))
    usual = {"members": people, "days": accounts.INVITATION_LIFE.days}
    return render(request, "admin/members.html", usual | context)
