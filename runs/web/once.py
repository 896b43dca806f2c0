"""A form that is sent twice launches one run."""

import hashlib
import secrets
from collections.abc import Callable

from django.db import IntegrityError, transaction
from django.http import HttpRequest

from runs.models import IdempotentCall, Run
from runs.web.access import viewer


def new_token() -> str:
    """For a hidden field, which tells one showing of a form from the next."""
    return secrets.token_urlsafe(12)


def launch_once(request: HttpRequest, launch: Callable[[], Run]) -> int:
    """The id of the run that this very form launched, now or before."""
    digest = hashlib.sha256(repr((request.path, sorted(request.POST.lists()))).encode()).hexdigest()
    mark = {"user": viewer(request), "key": f"form {digest}"}
    try:
        with transaction.atomic():
            call = IdempotentCall.objects.create(**mark, fingerprint=digest)
            call.subject = str(launch().pk)
            call.save()
    except IntegrityError:
        call = IdempotentCall.objects.get(**mark)
    return int(call.subject)
