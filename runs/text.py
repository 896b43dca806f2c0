"""Text that every database can store."""


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and UTF-8 has no lone surrogates."""
    return text.replace("\0", "").encode(errors="replace").decode()
