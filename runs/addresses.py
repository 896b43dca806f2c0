"""The addresses of servers and their keys, as admins type them."""

from pydantic import HttpUrl, ValidationError

from runs.notices import BadValue, Notice

LONGEST = 500


def checked_url(field: str, typed: str) -> str:
    if not (typed := typed.strip().rstrip("/")):
        return ""
    try:
        url = HttpUrl(typed)
    except ValidationError:
        url = None
    if url is None or len(typed) > LONGEST or not typed.isprintable():
        raise BadValue(field, Notice("Enter a full address, such as http://localhost:8080/v1."))
    if url.username or url.password or url.query:
        # They would be stored unencrypted, and shown.
        raise BadValue(field, Notice("Leave passwords and keys out of the address."))
    return typed


def checked_key(typed: str) -> str:
    typed = typed.strip()
    if not (typed.isascii() and typed.isprintable()):
        raise BadValue("api_key", Notice("The key holds a character that no API key has. Copy it again."))
    return typed
