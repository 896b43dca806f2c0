"""What every format's reader returns, and the reasons for which a file is refused."""

from dataclasses import dataclass

from runs.notices import Notice, Problem
from runs.tools.documents import limits


@dataclass(frozen=True)
class Reading:
    text: str
    title: str = ""
    warning: Notice | None = None


@dataclass(frozen=True)
class Extracted:
    characters: int
    title: str = ""
    warning: Notice | None = None  # The file is usable, but its owner should know this.


def empty(name: str) -> Problem:
    return Problem(Notice("%(name)s is empty.", name=name))


def damaged(name: str) -> Problem:
    return Problem(
        Notice("%(name)s is damaged, or is not what its name says. Open it and save it again.", name=name)
    )


def encrypted(name: str) -> Problem:
    return Problem(Notice("%(name)s is encrypted. Save a copy with no password.", name=name))


def scanned(name: str) -> Problem:
    return Problem(
        Notice(
            "%(name)s is scanned: it has pictures and no text. Run text recognition (OCR) on it.", name=name
        )
    )


def unsupported(name: str) -> Problem:
    return Problem(
        Notice(
            "%(name)s is in an unsupported format. Save it as PDF, .docx, .xlsx, CSV, HTML or text.",
            name=name,
        )
    )


def reader_failed(name: str) -> Problem:
    return Problem(
        Notice(
            "%(name)s could not be read, because of a fault on the server. Its log has the cause.", name=name
        )
    )


def too_large(name: str) -> Problem:
    most = limits.MAX_FILE_BYTES >> 20
    return Problem(Notice("%(name)s is too large: the limit is %(most)s MB.", name=name, most=most))


def too_large_unpacked(name: str) -> Problem:
    return Problem(Notice("%(name)s is too large once unpacked. Split it into smaller files.", name=name))


def too_slow(name: str, seconds: float) -> Problem:
    return Problem(
        Notice(
            "%(name)s is too slow to read: it took over %(seconds)s seconds. Split it into smaller files.",
            name=name,
            seconds=round(seconds),
        )
    )
