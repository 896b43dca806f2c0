"""What a list or a report takes in its address, and how a list is paged."""

from collections.abc import Callable, Sequence
from datetime import UTC
from typing import Any, Generic, TypeVar
from zoneinfo import ZoneInfo

from django.db.models import Model, QuerySet
from pydantic import BaseModel, Field, ValidationInfo, model_validator

from runs.api.refusals import bad_value
from runs.api.values import LARGEST_WHOLE, Day
from runs.models import User
from runs.orders import checked_label
from runs.reports.selection import Period
from runs.web.middleware import zone_names

Row = TypeVar("Row", bound=Model)
Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="Pass it as `after` for the next page. Null on the last.")


class Parameters(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _refuse_what_would_be_ignored(cls, values: Any, info: ValidationInfo) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for name, sent in (info.context or {})["request"].GET.lists():
            if name not in known:
                raise bad_value(name, f"There is no such parameter. There are: {', '.join(known)}.")
            if len(sent) > 1:
                raise bad_value(name, "Send it once.")
        return values


class Paging(Parameters):
    after: int | None = Field(None, ge=0, le=LARGEST_WHOLE, description="The `next` of the page before.")
    limit: int = Field(100, ge=1, le=500)

    def rows(self, rows: QuerySet[Row], *, newest_first: bool = False) -> list[Row]:
        """A page of them by id, and one more if there is one."""
        if self.after is not None:
            rows = rows.filter(pk__lt=self.after) if newest_first else rows.filter(pk__gt=self.after)
        return list(rows.order_by("-pk" if newest_first else "pk")[: self.limit + 1])

    def page(self, rows: Sequence[Row], describe: Callable[[Row], object]) -> dict[str, Any]:
        shown = rows[: self.limit]
        return {
            "items": list(map(describe, shown)),
            "next": str(shown[-1].pk) if rows[self.limit :] else None,
        }


class Dated(Parameters):
    first: Day | None = Field(None, alias="from", description="The first day. By default there is none.")
    last: Day | None = Field(None, alias="to", description="The last day, which is included.")
    time_zone: str | None = Field(None, description="Where days are cut. By default yours, else UTC.")
    label: str | None = Field(None, description="A blank means the runs that have no label.")

    def period(self, user: User) -> Period:
        if self.time_zone is not None and self.time_zone not in zone_names():
            raise bad_value("time_zone", "Send a zone's name, such as America/Sao_Paulo.")
        name = self.time_zone or user.time_zone
        return Period(ZoneInfo(name) if name in zone_names() else UTC, self.first, self.last)

    def clean_label(self) -> str | None:
        return self.label and checked_label(self.label)
