"""Sentences for people, kept untranslated until the reader's language is known."""

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any


class Notice:
    """An English sentence with `%(name)s` gaps, which is also its key in the translations."""

    def __init__(self, template: str, /, **values: str | int | Decimal) -> None:
        self.template = template
        self.values = values

    def __str__(self) -> str:
        return self.template % self.values

    def __repr__(self) -> str:
        return f"Notice({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Notice) and self.dump() == other.dump()

    def __hash__(self) -> int:
        return hash(self.template)

    def dump(self) -> dict[str, Any]:
        values = {k: str(v) if isinstance(v, Decimal) else v for k, v in self.values.items()}
        return {"template": self.template, "values": values}

    @classmethod
    def load(cls, stored: dict[str, Any]) -> "Notice":
        return cls(stored["template"], **stored["values"])


class Problem(Exception):
    """A failure that a person can act on."""

    def __init__(self, notice: Notice) -> None:
        super().__init__(notice)
        self.notice = notice


class BadValue(Problem):
    """Input that is refused, with the field that holds it."""

    def __init__(self, field: str, notice: Notice) -> None:
        super().__init__(notice)
        self.field = field


class WrongState(Problem):
    """An action that the run's status does not allow."""


@contextmanager
def blamed_on(field: str) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise BadValue(field, problem.notice) from None
