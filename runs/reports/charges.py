"""The rows behind a figure, newest first, a page at a time."""

from dataclasses import replace
from datetime import datetime
from functools import reduce
from operator import or_

from django.db.models import Q, QuerySet, Sum

from runs.models import Charge, Total
from runs.models.totals import DAY_SECONDS
from runs.notices import BadValue, Notice
from runs.reports.selection import Selection
from runs.reports.spend import moment


def in_full(charges: QuerySet[Charge]) -> QuerySet[Charge]:
    """With each one's hold, its correction and who made it, in the same query."""
    return charges.select_related("hold", "correction", "corrected_by")


def newest(selection: Selection, after: int | None, count: int) -> list[Charge]:
    """Up to `count` charges that follow the one whose id is `after`."""
    start, end = selection.period.start, selection.period.end
    until = Q(created_at__lt=end)
    if after is not None:
        # An estimate that has since been corrected still marks its place.
        place = replace(selection, mark="").charges().filter(pk=after)
        if (last := place.values_list("created_at", flat=True).first()) is None:
            raise BadValue("after", Notice("This is not a place in this list. Start from its first page."))
        end, until = last, Q(created_at__lte=last) & ~Q(created_at=last, pk__gte=after)
    if selection.run_id is None and not selection.mark:
        during = _busy_days(selection, start, end, until, count)
    else:
        during = Q(created_at__gte=start) & until
    return list(in_full(selection.charges(during)).order_by("-created_at", "-pk")[:count])


def _busy_days(selection: Selection, start: datetime, end: datetime, until: Q, count: int) -> Q:
    """Just the days that can fill the page, so that a rare label or tool is not sought in every charge."""
    first, last = (int(when.timestamp()) // DAY_SECONDS for when in (start, end))
    totals = Total.objects.filter(
        grain=Total.Grain.DAY_IN_DETAIL,
        day__range=(first, last),
        **selection.of_runs,
        **selection.of_operations,
    )
    spans: list[list[int]] = []
    wanted = count
    for day, calls in totals.values_list("day").annotate(Sum("calls")).order_by("-day")[: count + 1]:
        if spans and spans[-1][0] == day + 1:
            spans[-1][0] = day
        else:
            spans.append([day, day + 1])
        wanted -= calls if day < last else 0  # Only a part of the last day is in the list.
        if wanted <= 0:
            break
    ranges = (
        Q(created_at__gte=max(start, moment(since)))
        & (until if after > last else Q(created_at__lt=moment(after)))
        for since, after in spans
    )
    return reduce(or_, ranges, Q(pk__in=[]))
