"""What holds for every page: a signed-in viewer, their language and time zone, and the security headers.

Pages get the viewer's language and zone activated for them. A socket asks for its own:

    with socket_locale(self.scope).active():
        html = render_to_string(...)

The content security policy allows no inline script, no `style` attribute or element, and no `eval`.
"""

import zoneinfo
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit, urlunsplit

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone, translation
from django.utils.cache import patch_vary_headers
from django.utils.translation.trans_real import parse_accept_lang_header

Handler = Callable[[HttpRequest], HttpResponseBase]

API_PREFIX = "/api/v1/"
ZONE_COOKIE = "iagenify_zone"
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; "
    "connect-src 'self'; manifest-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), geolocation=(), microphone=(), payment=()",
    "X-Frame-Options": "DENY",
}


@dataclass(frozen=True)
class Locale:
    language: str
    zone: zoneinfo.ZoneInfo

    @contextmanager
    def active(self) -> Iterator[None]:
        with translation.override(self.language), timezone.override(self.zone):
            yield


def viewer_locale(user: object, cookies: Mapping[str, str], accept_language: str) -> Locale:
    """The user's own choices, else their browser's, else English and UTC."""
    offered = {code.partition("-")[0]: code for code, _ in settings.LANGUAGES}
    wanted = [getattr(user, "language", "")]
    wanted += [tag for tag, weight in parse_accept_lang_header(accept_language) if weight]
    languages = (offered.get(tag.partition("-")[0]) for tag in wanted)
    zones = (getattr(user, "time_zone", ""), cookies.get(ZONE_COOKIE, ""))
    return Locale(
        next(filter(None, languages), settings.LANGUAGE_CODE),
        zoneinfo.ZoneInfo(next((zone for zone in zones if zone and zone in zone_names()), "UTC")),
    )


def request_locale(request: HttpRequest, user: object) -> Locale:
    return viewer_locale(user, request.COOKIES, request.headers.get("Accept-Language", ""))


def socket_locale(scope: Mapping[str, Any]) -> Locale:
    """`viewer_locale` for a scope that has been through Channels' AuthMiddlewareStack."""
    accept_language = dict(scope.get("headers", ())).get(b"accept-language", b"")
    return viewer_locale(scope.get("user"), scope.get("cookies", {}), accept_language.decode("latin-1"))


@cache
def zone_names() -> frozenset[str]:
    return frozenset(zoneinfo.available_timezones() - {"Factory", "localtime"})


def localize(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        locale = request_locale(request, request.user)
        request.LANGUAGE_CODE = locale.language
        with locale.active():
            response = get_response(request)
        response.headers.setdefault("Content-Language", locale.language)
        patch_vary_headers(response, ["Accept-Language"])
        return response

    return middleware


def protect(get_response: Handler) -> Handler:
    """Adds each of HEADERS that the view has not set itself."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return middleware


class SignInRequired(LoginRequiredMiddleware):
    """Every view needs a signed-in user, unless it is `login_not_required`. The API checks its own keys."""

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponseBase | None:
        return None if request.path_info.startswith(API_PREFIX) else super().process_view(request, *view)

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        if request.htmx:  # type: ignore[attr-defined]
            # htmx would follow a redirect, and put the sign-in page inside the page that asked.
            page = request.headers.get("HX-Current-URL", "/")
            return HttpResponse(status=401, headers={"HX-Redirect": _sign_in_then(page).url})
        # An address that takes a form cannot be opened afterwards, but the page that held the form can.
        posted = request.method not in ("GET", "HEAD")
        return _sign_in_then(request.headers.get("Referer", "/") if posted else request.get_full_path())


def _sign_in_then(url: str) -> Any:
    try:
        page = urlunsplit(urlsplit(url)._replace(scheme="", netloc=""))
    except ValueError:
        page = "/"
    return redirect_to_login(page)
