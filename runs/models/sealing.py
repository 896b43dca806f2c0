"""Provider keys at rest, encrypted under the installation's secret key."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

from runs.notices import Notice, Problem


def seal(secret: str) -> str:
    return _fernet().encrypt(secret.encode()).decode() if secret else ""


def unseal(sealed: str) -> str:
    try:
        return _fernet().decrypt(sealed).decode() if sealed else ""
    except InvalidToken:
        raise Problem(
            Notice(
                "A stored API key cannot be read, because the secret key has changed. "
                "Enter the API key again on the Models page."
            )
        ) from None


def _fernet() -> Fernet:
    key = salted_hmac("iagenify.sealing", "provider keys", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
