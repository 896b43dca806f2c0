"""Whose runs a request may touch: its user's own. Anyone else's, and a deleted one, is not found."""

from typing import cast

from django.db.models import QuerySet
from django.http import Http404, HttpRequest

from runs.models import ModelConfig, Run, User, rows


def viewer(request: HttpRequest) -> User:
    return cast(User, request.user)


def runs_of(user: User) -> QuerySet[Run]:
    return Run.objects.filter(owner=user, deleted=False).select_related("model", "subagent_model")


def own_run(request: HttpRequest, pk: int) -> Run:
    run = rows.find(Run, pk) if pk < 2**63 else None
    if run is None or run.deleted or run.owner_id != viewer(request).pk:
        raise Http404
    run.model = cast(ModelConfig, rows.find(ModelConfig, run.model_id))
    return run
