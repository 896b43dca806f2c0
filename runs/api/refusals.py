"""Every refusal is JSON with a `detail`. A 422 also names the `field`, and never repeats what was sent."""

from typing import Any

from django.conf import settings
from django.core.exceptions import BadRequest, RequestDataTooBig, SuspiciousOperation
from django.http import Http404, HttpRequest, JsonResponse
from django.http.multipartparser import MultiPartParserError
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError

from runs.notices import BadValue, WrongState

# In place of pydantic's words for these kinds of error.
WORDING = {
    "missing": "This field is required.",
    "extra_forbidden": "There is no such field.",
    "model_type": "Send a JSON object.",
    "model_attributes_type": "Send a JSON object.",
}


def bad_value(field: str, message: str) -> ValidationError:
    return ValidationError([{"loc": (field,), "type": "value_error", "msg": message}])


def handle_refusals(api: NinjaAPI) -> None:
    handlers: dict[type[Exception], Any] = {
        AuthenticationError: _no_key,
        Http404: not_found,
        HttpError: _http_error,
        ValidationError: lambda _, error: _unprocessable(*map(_described, error.errors)),
        BadValue: lambda _, error: _unprocessable((error.field, str(error.notice))),
        WrongState: lambda _, error: JsonResponse({"detail": str(error.notice)}, status=409),
        **dict.fromkeys((BadRequest, MultiPartParserError, SuspiciousOperation), _unreadable),
    }
    for kind, handler in handlers.items():
        api.add_exception_handler(kind, handler)


def not_found(request: HttpRequest, error: Exception | None = None) -> JsonResponse:
    return JsonResponse({"detail": "Not found."}, status=404)


def _no_key(request: HttpRequest, error: Exception) -> JsonResponse:
    detail = "Send a valid API key, as `Authorization: Bearer KEY`."
    return JsonResponse({"detail": detail}, status=401, headers={"WWW-Authenticate": "Bearer"})


def _http_error(request: HttpRequest, error: HttpError) -> JsonResponse:
    if isinstance(error.__cause__, Exception):  # Only a body that could not be parsed has a cause.
        return _unprocessable(("body", "It is not valid JSON."))
    return JsonResponse({"detail": error.message}, status=error.status_code)


def _unreadable(request: HttpRequest, error: Exception) -> JsonResponse:
    if isinstance(error, RequestDataTooBig):
        return _unprocessable(("body", f"Send at most {settings.DATA_UPLOAD_MAX_MEMORY_SIZE} bytes."))
    return _unprocessable(("body", "The request could not be read."))


def _described(error: dict[str, Any]) -> tuple[str, str]:
    where, *inside = error["loc"]
    if where == "body":
        inside = inside[1:]  # The view's own name for the body.
    elif where == "query":
        inside = inside[-1:]
    field = ".".join(part for part in inside if isinstance(part, str)) or where
    return field, WORDING.get(error["type"]) or error["msg"].removeprefix("Value error, ")


def _unprocessable(*errors: tuple[str, str]) -> JsonResponse:
    body = {
        "detail": " ".join(f"{field}: {message}" for field, message in errors[:10]),
        "field": errors[0][0],
        "errors": [{"field": field, "message": message} for field, message in errors[:100]],
    }
    return JsonResponse(body, status=422)
