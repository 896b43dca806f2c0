"""Whose runs a request may touch: its user's own. Anyone else's, and a deleted one, is not found."""

from typing import cast

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from runs.models import Run, User


def viewer(request: HttpRequest) -> User:
    return cast(User, request.user)


def runs_of(user: User) -> QuerySet[Run]:
    return Run.objects.filter(owner=user, deleted=False).select_related("model", "subagent_model")


def own_run(request: HttpRequest, pk: int) -> Run:
    return get_object_or_404(runs_of(viewer(request)), pk=pk)
