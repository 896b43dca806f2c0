"""What the run page shows. The page and its socket draw the same templates from it, so they agree."""

from datetime import timedelta
from functools import cached_property

from django.utils import timezone

from runs.models import Charge, Heartbeat, Run
from runs.models.prepared import Prepared, Rows
from runs.reports import details, forecast
from runs.reports.timeline import Branch, StepRow, Timeline
from runs.tools.workspace import Workspace
from runs.web import drawing

SILENCE = timedelta(seconds=8)  # Three missed heartbeats.


def worker_is_up() -> bool:
    return any(timezone.now() - seen < SILENCE for (seen,) in _heartbeats())


class Scene:
    """Each part is read only if a template asks for it."""

    def __init__(self, run: Run, timeline: Timeline) -> None:
        self.run = run
        self.timeline = timeline.refresh(run)

    @cached_property
    def tree(self) -> list[Branch]:
        return self.timeline.tree()

    @cached_property
    def waiting(self) -> StepRow | None:
        """A step that will be tried again, if any. Only the newest of the main agent's can lead to one."""
        rows = self.tree[-1].rows() if self.tree and self.run.is_active else ()
        return next((row for row in rows if isinstance(row, StepRow) and row.state == "waiting"), None)

    @cached_property
    def chart(self) -> drawing.Chart | None:
        return drawing.chart(self.timeline.costs(), self.timeline.limits)

    @property
    def dearest_estimated(self) -> bool:
        return self.chart is not None and self.timeline.estimated(self.chart.dearest)

    @cached_property
    def steps_left(self) -> int | None:
        return forecast.steps_left(self.run) if self.run.is_active else None

    @cached_property
    def crossing(self) -> Charge | None:
        return details.crossing_charge(self.run)

    @cached_property
    def ended_on_write_up(self) -> bool:
        last = self.tree[-1].row if self.tree else None
        return isinstance(last, StepRow) and any(kind == "write_up" for kind, _ in last.remarks)

    @cached_property
    def files_written(self) -> int:
        return len(Workspace(self.run.workspace_root, {}).written())

    @cached_property
    def origin(self) -> int | None:
        origin = self.run.relaunched_from_id
        return origin if origin and Run.objects.filter(pk=origin, deleted=False).exists() else None

    @cached_property
    def relaunches(self) -> list[int]:
        return [pk for (pk,) in _relaunches(self.run.pk)]


@Prepared
def _heartbeats() -> Rows:
    return Heartbeat.objects.values_list("seen_at")


@Prepared
def _relaunches(run: int) -> Rows:
    return Run.objects.filter(relaunched_from=run, deleted=False).order_by("pk").values_list("pk")
