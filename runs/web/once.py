"""A request that is sent twice takes effect once: its key and its effect commit together."""

import hashlib
import secrets
from collections.abc import Callable

from django.db import transaction
from django.http import HttpRequest

from runs.models import IdempotentCall, Run, User
from runs.web.access import viewer


def new_token() -> str:
    """For a hidden field, which tells one showing of a form from the next."""
    return secrets.token_urlsafe(12)


def launch_once(request: HttpRequest, launch: Callable[[], Run]) -> int:
    """The id of the run that this very form launched, now or before."""
    digest = hashlib.sha256(repr((request.path, sorted(request.POST.lists()))).encode()).hexdigest()
    return int(take_effect(viewer(request), f"form {digest}", digest, lambda: launch().pk).subject)


@transaction.atomic
def take_effect(user: User, key: str, fingerprint: str, act: Callable[[], object]) -> IdempotentCall:
    """`act` returns the id of what it made or changed. If it raises, the key stays unused."""
    # A duplicate waits here for the first to commit or fail.
    call, new = IdempotentCall.objects.get_or_create(
        user=user, key=key, defaults={"fingerprint": fingerprint}
    )
    if new:
        call.subject = str(act())
        call.save(update_fields=["subject"])
    return call
