"""Who is looking at a page, and whether they may."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, cast

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse

from runs.models import User

Arguments = ParamSpec("Arguments")
View = Callable[Concatenate[HttpRequest, Arguments], HttpResponse]


def viewer(request: HttpRequest) -> User:
    """The middleware has already turned away anyone who is not signed in."""
    return cast(User, request.user)


def admins_only(view: View[Arguments]) -> View[Arguments]:
    @wraps(view)
    def guarded(request: HttpRequest, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> HttpResponse:
        if not viewer(request).is_staff:
            raise PermissionDenied
        return view(request, *args, **kwargs)

    return guarded
