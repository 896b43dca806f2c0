"""Limits on guessing passwords, which a stranger cannot turn into a lock on everybody.

A browser that has signed in under a name keeps an allowance of its own for that name. A private address
may be a proxy that everybody shares, so only a public one is limited across names.
"""

import ipaddress
import math
import secrets
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from runs.accounts import folded
from runs.models import SignInAttempt

WINDOW = timedelta(minutes=15)
PER_NAME_AND_SOURCE, PER_NAME, PER_ADDRESS = 5, 20, 30
BROWSER_COOKIE = "iagenify_browser"
BROWSER_MEMORY = timedelta(days=365)


class TooManyAttempts(Exception):
    def __init__(self, wait: timedelta) -> None:
        self.minutes = math.ceil(wait / timedelta(minutes=1))


@dataclass(frozen=True)
class Guesser:
    name: str
    source: str
    is_known: bool = False
    is_public: bool = False

    @classmethod
    def of(cls, request: HttpRequest, typed_name: str) -> "Guesser":
        name = folded(typed_name)[:150]
        if browser := request.get_signed_cookie(BROWSER_COOKIE, "", salt=name, max_age=BROWSER_MEMORY):
            return cls(name, browser, is_known=True)
        try:
            address = ipaddress.ip_address(request.META.get("REMOTE_ADDR", ""))
        except ValueError:
            return cls(name, "")
        address = getattr(address, "ipv4_mapped", None) or address
        # One IPv6 subscriber has a whole /64.
        network = ipaddress.ip_network((address, 64 if address.version == 6 else 32), strict=False)
        return cls(name, str(network), is_public=address.is_global)

    def begin(self) -> None:
        """Count a guess before it is checked, so that guesses sent together cannot pass the limit."""
        self._check()
        SignInAttempt.objects.filter(created_at__lt=timezone.now() - WINDOW).delete()
        attempt = SignInAttempt.objects.create(username=self.name, address=self.source)
        try:
            self._check(apart_from=attempt.pk)
        except TooManyAttempts:
            attempt.delete()
            raise

    def forgive(self) -> None:
        SignInAttempt.objects.filter(username=self.name, address=self.source).delete()

    def _check(self, apart_from: int = 0) -> None:
        limits = [(Q(username=self.name, address=self.source), PER_NAME_AND_SOURCE)]
        if not self.is_known:
            limits.append((Q(username=self.name), PER_NAME))
        if self.is_public:
            limits.append((Q(address=self.source), PER_ADDRESS))
        since = timezone.now() - WINDOW
        recent = SignInAttempt.objects.filter(created_at__gt=since).exclude(pk=apart_from)
        times = recent.order_by("-created_at").values_list("created_at", flat=True)
        if full := [time for scope, most in limits for time in times.filter(scope)[most - 1 : most]]:
            raise TooManyAttempts(max(full) - since)


def remember_browser(response: HttpResponseBase, name: str) -> None:
    response.set_signed_cookie(
        BROWSER_COOKIE,
        secrets.token_hex(16),
        salt=folded(name),
        max_age=BROWSER_MEMORY,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
