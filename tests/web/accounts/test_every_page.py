import pytest
from django.http import HttpResponse
from django.urls import reverse

from runs import accounts
from runs.models import ModelConfig
from runs.web.accounts import urls as account_urls
from runs.web.admin import urls as admin_urls
from runs.web.middleware import POLICY, protect
from tests.web.accounts.visitors import browser_of

SIGN_IN = "sent to sign in"
# The view, its method, and the answers to a stranger, a member and an admin.
ACCESS = [
    ("login", "get", 200, 302, 302),
    ("login_link", "get", 200, 200, 200),
    ("logout", "post", 302, 302, 302),
    ("welcome", "get", SIGN_IN, 200, 200),
    ("account", "get", SIGN_IN, 200, 200),
    ("account", "post", SIGN_IN, 302, 302),
    ("password", "post", SIGN_IN, 200, 200),
    ("new_key", "post", SIGN_IN, 200, 200),
    ("revoke_key", "post", SIGN_IN, 404, 404),
    ("models", "get", SIGN_IN, 200, 200),
    ("member", "post", SIGN_IN, 403, 302),
    ("test_model", "post", SIGN_IN, 403, 200),
    ("remove_model", "post", SIGN_IN, 403, 302),
    ("remove_search", "post", SIGN_IN, 403, 302),
    ("remove_model", "get", SIGN_IN, 403, 200),
    ("new_model", "get", SIGN_IN, 403, 200),
    *[
        (name, method, SIGN_IN, 403, 200)
        for name in ("members", "add_model", "edit_model", "edit_search")
        for method in ("get", "post")
    ],
]


def test_the_table_of_access_covers_every_view():
    views = {pattern.name for pattern in account_urls.urlpatterns + admin_urls.urlpatterns}
    assert {row[0] for row in ACCESS} == views


@pytest.mark.parametrize("row", ACCESS, ids=lambda row: f"{row[1]} {row[0]}")
def test_each_view_answers_a_stranger_a_member_and_an_admin_as_it_should(admin, owner, outsider, row):
    name, method, *expected = row
    # With no price, it is refused before any connection.
    model = ModelConfig.objects.create(name="local", provider="openai-compatible", model="unpriced")
    accounts.new_api_key(outsider, "theirs")
    arguments = {
        "login_link": [accounts.login_path(outsider).split("/")[2]],
        "revoke_key": [outsider.api_keys.get().pk],
        "member": [outsider.pk],
        "add_model": ["ollama"],
    }.get(name, [model.pk] if name in ("edit_model", "test_model", "remove_model") else [])
    answers = []
    for user in (None, owner, admin):
        response = getattr(browser_of(user), method)(reverse(name, args=arguments))
        assert (response["Content-Security-Policy"], response["Cache-Control"]) == (POLICY, "no-store")
        to_sign_in = response.get("Location", "").startswith("/login/?next=")
        answers.append(SIGN_IN if to_sign_in else response.status_code)
    assert answers == expected


def test_htmx_from_an_ended_session_moves_the_whole_page_to_sign_in(db):
    headers = {"HX-Request": "true", "HX-Current-URL": "http://testserver/models/?a=1"}
    response = browser_of(enforce_csrf_checks=True).post("/models/1/test/", headers=headers)
    assert (response.status_code, response["HX-Redirect"]) == (401, "/login/?next=/models/%3Fa%3D1")


def test_a_form_from_an_ended_session_returns_to_its_page_after_sign_in(client, db):
    response = client.post("/account/keys/1/revoke/", headers={"Referer": "http://testserver/account/"})
    assert response.url == "/login/?next=/account/"


def test_a_view_keeps_a_policy_of_its_own(rf):
    response = protect(lambda _: HttpResponse(headers={"Content-Security-Policy": "sandbox"}))(rf.get("/"))
    assert (response["Content-Security-Policy"], response["X-Frame-Options"]) == ("sandbox", "DENY")


def test_static_files_may_be_cached(client, db):
    response = client.head("/static/css/settings.css")
    assert "max-age" in response["Cache-Control"]


def test_each_error_page_says_what_to_do_under_the_same_policy(owner, monkeypatch):
    monkeypatch.setattr("runs.model_setup.available", lambda: 1 / 0)
    client = browser_of(owner, raise_request_exception=False, enforce_csrf_checks=True)
    for response, status, advice in [
        (client.get("/account/", headers={"Host": "other.test"}), 400, "IAGENIFY_PUBLIC_URL"),
        (client.get("/members/"), 403, "Only an admin"),
        (client.post("/account/"), 403, "reload the page"),
        (client.get("/nothing/"), 404, "mistyped"),
        (client.get("/models/"), 500, "try again"),
    ]:
        assert (response.status_code, response["Content-Security-Policy"]) == (status, POLICY)
        assert advice in response.text
        assert "ZeroDivisionError" not in response.text
