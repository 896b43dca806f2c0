"""A person's runs, filtered and paged by key, with those that need a decision first."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Count, F, Lookup, Q, QuerySet, Sum
from django.db.models.functions import Left
from django.utils import timezone

from runs import models
from runs.models import Charge, ModelConfig, Run, User
from runs.models.run import ACTIVE, LONG_FIELDS
from runs.models.services import DEMO
from runs.reports.selection import Period
from runs.totals import FROM_CHARGES

PAGE = 25
MOST_DECISIONS = 8
RECENT_RUNS = 500
TITLE_CHARACTERS = 240

_WESTERN = [chr(code) for code in range(0xC0, 0x100)]  # The accented letters of Latin-1.


@dataclass(frozen=True)
class Filter:
    """Days are the viewer's, and both ends count."""

    words: str = ""
    status: str = ""  # A Status, "active" or "decision".
    label: str = ""
    model: str = ""
    since: date | None = None
    until: date | None = None

    def __bool__(self) -> bool:
        return any(vars(self).values())


@dataclass(frozen=True)
class Page:
    """Runs as their id and version, which say whether a row must be drawn again."""

    decisions: list[tuple[int, int]]
    more_decisions: bool
    others: list[tuple[int, int]]
    next: int | None


@dataclass(frozen=True)
class Total:
    money: int = 0
    estimated: int = 0  # A part of `money`.
    runs: int | None = None  # None, and nothing simulated, in the total of all time.
    simulated: int = 0


def page(owner: User, wanted: Filter, before: int | None = None) -> Page:
    runs = _matching(owner, wanted).order_by("-pk").values_list("pk", "version")
    waiting = [] if wanted.status else list(runs.filter(needs_decision=True)[: MOST_DECISIONS + 1])
    decisions = waiting[:MOST_DECISIONS]
    runs = runs.exclude(pk__in=[pk for pk, _ in decisions])
    others = list((runs.filter(pk__lt=before) if before else runs)[: PAGE + 1])
    after = others[PAGE - 1][0] if len(others) > PAGE else None
    return Page([] if before else decisions, len(waiting) > MOST_DECISIONS, others[:PAGE], after)


def rows(ids: list[int]) -> dict[int, Run]:
    """Each has the start of its task as `title`."""
    runs = Run.objects.select_related("model", "subagent_model").defer(*LONG_FIELDS)
    return {run.pk: run for run in runs.annotate(title=Left("task", TITLE_CHARACTERS)).filter(pk__in=ids)}


def total(owner: User, wanted: Filter, among: list[int] | None = None) -> Total:
    """With no filter, all that was ever spent. `among` spares a search: no other run is read."""
    if not wanted:
        ever = models.Total.objects.filter(grain=models.Total.Grain.EVER, day=0, owner=owner)
        return Total(*ever.values_list("amount", "estimated").first() or ())
    runs = _matching(owner, wanted)
    runs = runs if among is None else runs.filter(pk__in=among)
    sums = runs.aggregate(count=Count("*"), all=Sum("spent", default=0), unsure=Sum("estimated", default=0))
    # A demo run's paid tools are money, so only its charges can say what was simulated.
    demos = runs.filter(model__in=list(ModelConfig.objects.filter(provider=DEMO)))
    simulated = Charge.objects.filter(run__in=demos, simulated=True).aggregate(**FROM_CHARGES)
    return Total(
        money=int(sums["all"] - simulated["sum_amount"]),
        estimated=int(sums["unsure"] - simulated["sum_estimated"]),
        runs=sums["count"],
        simulated=int(simulated["sum_amount"]),
    )


def recent_labels(owner: User) -> list[str]:
    labels = owner.runs.order_by("-pk").values_list("label", flat=True)[:RECENT_RUNS]
    return sorted(set(labels) - {""}, key=str.casefold)


def _matching(owner: User, wanted: Filter) -> QuerySet[Run]:
    runs = Run.objects.filter(owner=owner, deleted=False)
    if wanted.status == "decision":
        runs = runs.filter(needs_decision=True)
    elif wanted.status == "active":
        # Asked apart, or SQLite would walk all the owner's runs to spare itself sorting these few.
        runs = runs.filter(pk__in=owner.runs.filter(status__in=ACTIVE))
    elif wanted.status:
        runs = runs.filter(status=wanted.status)
    if wanted.label:
        runs = runs.filter(label=wanted.label)
    if wanted.model:
        runs = runs.filter(model__in=list(ModelConfig.objects.filter(name=wanted.model)))
    zone = timezone.get_current_timezone()
    if wanted.since:
        runs = runs.filter(created_at__gte=Period(zone, first=wanted.since).start)
    if wanted.until:
        runs = runs.filter(created_at__lt=Period(zone, last=wanted.until).end)
    for word in unicodedata.normalize("NFC", wanted.words).split():
        runs = runs.filter(Q(_Mentions(F("task"), word)) | Q(_Mentions(F("label"), word)))
    return runs


class _Mentions(Lookup):
    """The column holds the word, whatever its letter case and accents."""

    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, _ = self.process_lhs(compiler, connection)
        return f"{column} ~ %s", ["".join(f"[{re.escape(letters)}]" for letters in self._letters())]

    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        column, _ = self.process_lhs(compiler, connection)
        # LIKE knows only ASCII, but throws most rows out many times faster than GLOB would.
        rough = "".join(letters[0] if letters.isascii() else "_" for letters in self._letters())
        exact = "".join("^" if letters == "^" else f"[{letters}]" for letters in self._letters())
        return f"({column} LIKE %s AND {column} GLOB %s)", [f"%{rough.strip('_')}%", f"*{exact}*"]

    def _letters(self) -> list[str]:
        return [_spellings(letter) for letter in self.rhs]


def _spellings(letter: str) -> str:
    cases = {letter, _bare(letter), _bare(letter).upper()[0], letter.lower()[0], letter.upper()[0]}
    return "".join(sorted(cases | {other for other in _WESTERN if _bare(other) == _bare(letter)}))


def _bare(letter: str) -> str:
    return unicodedata.normalize("NFD", letter.lower())[0]
