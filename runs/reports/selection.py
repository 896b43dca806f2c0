"""Which charges a report is about. A member is never given anyone else's."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from runs.accounts import find_user
from runs.models import Charge, Run, User
from runs.notices import BadValue, Notice

# Nothing is charged outside these, and the calendar does not end near them.
EARLIEST, LATEST = date(2000, 1, 1), date(2999, 12, 31)

MARKS = {
    "estimated": Q(estimated=True, correction=None),
    "cached": ~Q(cache_saving=0),
}


@dataclass(frozen=True)
class Period:
    """Whole days in one time zone, both ends included. None leaves an end open."""

    zone: tzinfo = UTC
    first: date | None = None
    last: date | None = None

    def __post_init__(self) -> None:
        if self.first and self.last and self.last < self.first:
            raise BadValue("to", Notice("The period ends before it begins."))

    @property
    def start(self) -> datetime:
        return self.midnight(min(max(self.first or EARLIEST, EARLIEST), LATEST))

    @property
    def end(self) -> datetime:
        """The first moment after it."""
        return self.midnight(min(max(self.last or LATEST, EARLIEST), LATEST) + timedelta(days=1))

    def midnight(self, day: date) -> datetime:
        return datetime.combine(day, time(), self.zone).astimezone(UTC)

    def covers(self, field: str) -> Q:
        return Q(**{f"{field}__gte": self.start, f"{field}__lt": self.end})


@dataclass(frozen=True)
class Selection:
    """Real charges: the demo model's are left out. None, or a blank, narrows nothing."""

    viewer: User
    period: Period = Period()
    label: str | None = None  # Here a blank does narrow: to the runs that have no label.
    user: User | None = None
    kind: str = ""
    name: str = ""
    run_id: int | None = None
    mark: str = ""  # One of MARKS.

    @property
    def of_runs(self) -> dict[str, Any]:
        """The filter on owner and label, which fits both runs and totals."""
        owner = self.user if self.viewer.is_staff else self.viewer
        wanted = {"owner_id": owner and owner.pk, "label": self.label}
        return {field: value for field, value in wanted.items() if value is not None}

    @property
    def of_operations(self) -> dict[str, str]:
        """The filter on kind and name, which fits both charges and totals."""
        return {field: value for field, value in (("kind", self.kind), ("name", self.name)) if value}

    def charges(self, during: Q | None = None) -> QuerySet[Charge]:
        """`during` takes the place of the period."""
        during = self.period.covers("created_at") if during is None else during
        charges = Charge.objects.filter(during, simulated=False, **self.of_operations)
        if self.of_runs:
            # With a join, SQLite would gather all of the owner's charges and sort them, for every page.
            charges = charges.filter(Exists(Run.objects.filter(pk=OuterRef("run_id"), **self.of_runs)))
        if self.run_id is not None:
            charges = charges.filter(run__pk=self.run_id)
        return charges.filter(MARKS[self.mark]) if self.mark else charges


def user_named(viewer: User, name: str) -> User | None:
    """The person whose spend `viewer` asks for. To a member, other people do not exist."""
    if not name:
        return None
    if (user := find_user(name)) and (viewer.is_staff or user == viewer):
        return user
    raise BadValue("user", Notice("There is no such user, or you may not see their spend."))
