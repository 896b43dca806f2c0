"""Log lines, tracebacks included, with keys, passwords and sign-in tokens taken out."""

import logging
import os
import re

from iagenify.variables import PROVIDER_KEYS

_HIDDEN = "[hidden]"
_SECRETS = re.compile(
    r"""
      (?P<url>://[^/\s:@]*:) [^/\s]+ (?=@)
    | (?P<label>(?i:
          /login/ (?=[\w-]{20})
        | bearer\s
        | (?: api[-_]?key | [?&]key | token | password ) ['"]? (?: = | :\s? ) ['"]?
      )) [^\s'"&,]{8,}
    | \bsk-[\w-]{8,}
    # Whatever looks random: long, in both letter cases, and not just letters.
    | (?<![\w-]) (?=[\w-]*[a-z]) (?=[\w-]*[A-Z]) (?=[\w-]*[\d_-]) [\w-]{32,}
    """,
    re.VERBOSE,
)


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if record.name == "django.security.DisallowedHost":
            # Django's own advice names a setting that our users do not have.
            refusal = record.getMessage().partition(" You may need")[0]
            advice = f"{refusal} To serve that address, set IAGENIFY_PUBLIC_URL to it."
            record = logging.makeLogRecord(vars(record) | {"msg": advice, "args": (), "exc_info": None})
        line = super().format(record)
        for name in (*PROVIDER_KEYS, "IAGENIFY_SECRET_KEY"):
            if secret := os.environ.get(name, "").strip():
                line = line.replace(secret, _HIDDEN)
        return _SECRETS.sub(lambda found: (found["url"] or found["label"] or "") + _HIDDEN, line)
