"""What one viewer has not yet seen, as HTML. A new feed begins with the whole current state.

Each piece is an element with an id, which static/js/patch.js makes the page's own equal to.
"""

import time
from typing import Any, Protocol

from django.db.models.functions import Length
from django.http import QueryDict
from django.template.loader import render_to_string

from runs import wakeups
from runs.models import Run, User
from runs.models.prepared import Prepared, Rows
from runs.models.run import LONG_FIELDS
from runs.reports import listing
from runs.reports.timeline import AgentRow, StepRow, Timeline
from runs.web.run_list import FilterForm, list_context
from runs.web.scene import Scene, worker_is_up

WORKER_CHECK_SECONDS = 2
SEARCH_SECONDS = 60  # A search may read every run, so it is repeated this seldom unless one has changed.

_SHORT_FIELDS = [it.attname for it in Run._meta.concrete_fields if it.name not in LONG_FIELDS]


class Gone(Exception):
    """The viewer may not see this, or no longer."""


class Feed(Protocol):
    group: str
    admitted: bool  # Whether the viewer has been found to be the owner.
    behind: bool  # Whether `rest` has something to say.

    def urgent(self) -> str: ...

    def rest(self) -> str:
        """What takes longer to draw, and can wait when the server is busy."""


class _Regions:
    """Draws a template only when what it depends on has changed."""

    def __init__(self) -> None:
        self._seen: dict[str, object] = {}
        self._worker_checked = 0.0

    def draw(self, template: str, depends_on: object, context: dict[str, Any]) -> str:
        if template in self._seen and self._seen[template] == depends_on:
            return ""
        self._seen[template] = depends_on
        return render_to_string(template, context)

    def worker(self, needed: bool) -> str:
        if needed and time.monotonic() - self._worker_checked < WORKER_CHECK_SECONDS:
            return ""
        self._worker_checked = time.monotonic() if needed else 0.0
        missing = needed and not worker_is_up()
        return self.draw("components/no_worker.html", missing, {"no_worker": missing})


class RunFeed:
    def __init__(self, user: User, run_id: int, first_step: int, page_version: int) -> None:
        self.group = wakeups.run_group(run_id)
        self.admitted = self.behind = False
        self._user, self._run_id, self._page_version = user, run_id, page_version
        self._run: Run | None = None
        self._timeline = Timeline(first_step)
        self._regions = _Regions()
        self._rows: dict[str, StepRow | AgentRow] = {}

    def urgent(self) -> str:
        if not (found := _glance(self._run_id, self._user.pk)):
            raise Gone
        run = Run.from_db("default", _SHORT_FIELDS, found[0][:-1])
        vars(run)["result_length"] = found[0][-1]
        self.admitted = True
        html = self._regions.worker(run.is_active)
        if self._run is None or self._run.version != run.version:
            if self._run:
                run.model, run.subagent_model = self._run.model, self._run.subagent_model
            self._run, self.behind = run, True
            state = run.status, run.stop_reason, run.stop_now, run.epoch
            money = run.budget, run.spent, run.held, run.open_holds > 0, run.estimated, run.cache_saving
            html += self._regions.draw("run/meter.html", (money, run.is_active), {"run": run})
            html += self._regions.draw("run/status.html", (state, run.steps), {"run": run})
            html += self._regions.draw("run/controls.html", state, {"run": run})
        return html

    def rest(self) -> str:
        self.behind, run = False, self._run
        assert run
        scene = Scene(run, self._timeline)
        context = {"run": run, "scene": scene}
        state = run.status, run.epoch, run.needs_decision
        ended = None if run.is_active else run.version
        regions = {
            "run/decision.html": (state, ended),
            "run/lineage.html": ended,
            "run/result.html": (state, run.result_step, vars(run)["result_length"]),
            "run/unread.html": (self._timeline.unread(), bool(scene.tree), run.is_active),
            "run/waiting.html": scene.waiting,
            "run/steps_left.html": (state, run.spent, run.steps),
            "run/chart.html": (run.spent, run.epoch),
            "run/file_count.html": scene.files_written,
        }
        html = "".join(self._regions.draw(template, key, context) for template, key in regions.items())
        return html + self._changed_rows(scene) + f'<data id="version" value="{run.version}" hidden></data>'

    def _changed_rows(self, scene: Scene) -> str:
        if scene.run.version == self._page_version:
            return ""
        rows = {row.key: row for branch in scene.tree for row in branch.rows()}
        changed = [row for key, row in rows.items() if self._rows.get(key) != row]
        self._rows = rows
        if not changed:
            return ""
        return render_to_string(
            "run/branches.html", {"run": scene.run, "branches": [(row, ()) for row in changed]}
        )


class ListFeed:
    admitted = behind = True

    def __init__(self, user: User, query: QueryDict) -> None:
        self.group = wakeups.list_group(user.pk)
        self._user, self._form = user, FilterForm(query)
        self._regions = _Regions()
        self._page: listing.Page | None = None
        self._active: set[int] = set()
        self._search_due = 0.0

    def wake(self) -> None:
        self._search_due = 0.0

    def urgent(self) -> str:
        return ""

    def rest(self) -> str:
        due = not self._form.wanted.words or time.monotonic() >= self._search_due
        return (self._changed_rows() if due else "") + self._regions.worker(bool(self._active))

    def _changed_rows(self) -> str:
        self._search_due = time.monotonic() + SEARCH_SECONDS
        seen, page = self._page, listing.page(self._user, self._form.wanted, self._form.cursor)
        self._page = page
        if seen and _layout(seen) == _layout(page):
            changed = set(page.decisions + page.others) - set(seen.decisions + seen.others)
            runs = list(listing.rows([pk for pk, _ in changed]).values())
            html = "".join(render_to_string("list/row.html", {"run": run}) for run in runs)
        else:
            context = list_context(self._form, page)
            # A run that ends may leave the filter, and its owner still wants to be told.
            left = self._active - {pk for pk, _ in page.decisions + page.others}
            context["left"] = [run for run in listing.rows(list(left)).values() if not run.deleted]
            runs, html = context["others"], render_to_string("list/runs.html", context)
            self._active.clear()
        self._active -= {run.pk for run in runs}
        self._active |= {run.pk for run in runs if run.is_active}
        return html


def _layout(page: listing.Page) -> object:
    return [pk for pk, _ in page.decisions], [pk for pk, _ in page.others], page.next, page.more_decisions


@Prepared
def _glance(run: int, owner: int) -> Rows:
    found = Run.objects.filter(pk=run, owner=owner, deleted=False)
    return found.values_list(*_SHORT_FIELDS, Length("result"))
