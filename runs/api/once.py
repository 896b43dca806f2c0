"""A POST with an Idempotency-Key takes effect once."""

import json
from collections.abc import Callable

from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from runs.api.refusals import bad_value
from runs.models import IdempotentCall
from runs.web.access import viewer
from runs.web.once import take_effect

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
        if self.key is None:
            return str(act())
        return self._subject(take_effect(self.user, self.key, self.fingerprint, act))

    def _subject(self, call: IdempotentCall) -> str:
        if call.fingerprint != self.fingerprint:
            raise bad_value(HEADER, "This key was already used for a different request.")
        return call.subject
