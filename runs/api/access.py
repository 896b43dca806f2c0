"""Who is calling. Only an API key counts, never a browser's session."""

from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security import HttpBearer

from runs.accounts import user_for_key
from runs.api.refusals import bad_value
from runs.models import User
from runs.tools.documents.limits import MAX_FILE_BYTES

LARGEST_UPLOAD = MAX_FILE_BYTES + 2**20  # With room for the multipart wrapping.


class ApiKey(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := user_for_key(token.strip()):
            request.user = user
            _refuse_before_reading(request)
        return user


class AdminKey(ApiKey):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        user = super().authenticate(request, token)
        if user and not user.is_staff:
            raise HttpError(403, "Only an admin can do this.")
        return user


def _refuse_before_reading(request: HttpRequest) -> None:
    if request.method != "GET" and request.GET:
        raise bad_value(next(iter(request.GET)), "Send this in the JSON body, not in the address.")
    size = request.headers.get("Content-Length", "")
    if request.content_type == "multipart/form-data" and size.isdecimal() and int(size) > LARGEST_UPLOAD:
        raise bad_value("file", f"The file is too large: the limit is {MAX_FILE_BYTES >> 20} MB.")
