"""A POST with an Idempotency-Key takes effect once: the key and the effect commit together."""

import json
from collections.abc import Callable

from django.db import transaction
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from runs.api.refusals import bad_value
from runs.models import IdempotentCall
from runs.web.access import viewer

HEADER = "Idempotency-Key"
LONGEST_KEY = 255
# For an operation's `openapi_extra`.
DOCUMENTED = {"parameters": [{"in": "header", "name": HEADER, "schema": {"type": "string"}}]}


class Once:
    def __init__(self, request: HttpRequest, content: object) -> None:
        """`content` is what was asked for, which a repeat must ask for too."""
        self.user, self.key = viewer(request), request.headers.get(HEADER)
        if self.key is not None and not (0 < len(self.key) <= LONGEST_KEY and self.key.isprintable()):
            raise bad_value(HEADER, f"Send from 1 to {LONGEST_KEY} printable characters.")
        asked = json.dumps([request.path, content], sort_keys=True, default=str)
        # Keyed, because a body can hold a provider's key.
        self.fingerprint = salted_hmac("iagenify.once", asked, algorithm="sha256").hexdigest()

    def earlier(self) -> str | None:
        """The id that this call has already answered with, if it has."""
        call = IdempotentCall.objects.filter(user=self.user, key=self.key).first() if self.key else None
        return self._subject(call) if call else None

    def do(self, act: Callable[[], object]) -> str:
        """`act` returns the id of what it made or changed. If it raises, the key stays unused."""
        if self.key is None:
            return str(act())
        with transaction.atomic():
            # A duplicate waits here for the first to commit or fail.
            call, new = IdempotentCall.objects.get_or_create(
                user=self.user, key=self.key, defaults={"fingerprint": self.fingerprint}
            )
            if new:
                call.subject = str(act())
                call.save(update_fields=["subject"])
        return self._subject(call)

    def _subject(self, call: IdempotentCall) -> str:
        if call.fingerprint != self.fingerprint:
            raise bad_value(HEADER, "This key was already used for a different request.")
        return call.subject
