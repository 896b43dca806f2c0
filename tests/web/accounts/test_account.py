import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone, translation

from runs import accounts
from runs.models import ApiKey, User
from runs.web.middleware import ZONE_COOKIE, socket_locale, viewer_locale
from tests.web.accounts.visitors import browser_of, shown_once


@pytest.mark.parametrize(
    ("header", "language"),
    [
        ("pt-BR,pt;q=0.9,en;q=0.8", "pt-br"),
        ("pt-PT", "pt-br"),
        ("pt", "pt-br"),
        ("fr, pt-AO;q=0.5, en;q=0.4", "pt-br"),
        ("en-GB, pt;q=0.5", "en"),
        ("pt;q=0", "en"),
        ("de", "en"),
        (";;nonsense", "en"),
    ],
)
def test_the_language_follows_the_browser(client, db, header, language):
    assert f'<html lang="{language}">' in client.get("/login/", headers={"Accept-Language": header}).text
    assert translation.get_language() == "en"


@pytest.mark.parametrize(
    ("cookie", "zone"),
    [("America/Sao_Paulo", "America/Sao_Paulo"), ("America", "UTC"), ("../UTC", "UTC"), ("", "UTC")],
)
def test_the_zone_follows_the_browser_if_it_is_a_real_one(cookie, zone):
    assert viewer_locale(None, {ZONE_COOKIE: cookie}, "").zone.key == zone


def test_own_choices_win_over_the_browser_until_they_are_cleared(owner):
    client = browser_of(owner, headers={"Accept-Language": "en"})
    client.cookies[ZONE_COOKIE] = "Asia/Tokyo"
    ApiKey.objects.create(user=owner, name="old", created_at="2026-02-01T02:30Z")
    client.post("/account/", {"language": "pt-br", "time_zone": "America/Sao_Paulo"})
    assert "Criada em 31/01/2026" in client.get("/account/").text
    client.post("/account/", {"language": "", "time_zone": ""})
    assert "Created 1 Feb 2026" in client.get("/account/").text


def test_an_unknown_language_or_zone_is_refused(owner):
    response = browser_of(owner).post("/account/", {"language": "xx", "time_zone": "Mars/Olympus"})
    assert set(response.context["preferences"].errors) == {"language", "time_zone"}
    assert User.objects.get(pk=owner.pk).time_zone == ""


def test_a_socket_gets_the_same_locale_as_its_page():
    scope = {"user": User(time_zone="Asia/Tokyo"), "cookies": {}, "headers": [(b"accept-language", b"pt")]}
    with socket_locale(scope).active():
        assert (translation.get_language(), timezone.get_current_timezone_name()) == ("pt-br", "Asia/Tokyo")


def test_an_api_key_is_shown_once_stored_nowhere_and_can_be_revoked(owner):
    client = browser_of(owner)
    key = shown_once(client.post("/account/keys/", {"name": "<b>nightly</b>"}))
    assert accounts.user_for_key(key) == owner
    page = client.get("/account/").text
    assert "&lt;b&gt;nightly" in page
    stored = [list(ApiKey.objects.values()), [session.get_decoded() for session in Session.objects.all()]]
    assert key not in page + str(stored)
    client.post(f"/account/keys/{owner.api_keys.get().pk}/revoke/")
    assert accounts.user_for_key(key) is None


def test_not_even_an_admin_sees_or_revokes_anothers_key(admin, owner, outsider):
    key = accounts.new_api_key(owner, "payroll")
    for client in (browser_of(admin), browser_of(outsider)):
        assert "payroll" not in client.get("/account/").text
        assert client.post(f"/account/keys/{owner.api_keys.get().pk}/revoke/").status_code == 404
    assert accounts.user_for_key(key) == owner
