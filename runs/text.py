"""Text that every database and encoder accepts: no NUL and no lone surrogate."""


def storable(text: str) -> str:
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "")
