import re
from datetime import timedelta

import pytest

from runs import accounts
from tests.web.accounts.visitors import PASSWORD, browser_of, is_signed_in, sign_in, with_password

NEW = {"password": "quiet harbour kettle", "again": "quiet harbour kettle"}


def test_opening_a_link_uses_nothing_up_and_its_one_button_signs_in(client, owner):
    link = accounts.login_path(owner)
    client.head(link)
    assert client.get(link).text.count("<button") == 1
    assert not is_signed_in(client)
    assert client.post(link).url == "/welcome/"
    assert is_signed_in(client)


@pytest.mark.parametrize("fate", ["used", "expired", "cut short", "disabled"])
def test_a_dead_link_signs_nobody_in_and_says_what_to_do(client, admin, owner, settings, fate):
    settings.COMMAND = "/opt/venv/bin/iagenify"
    link = accounts.login_path(owner, timedelta(hours=-1 if fate == "expired" else 1))
    if fate == "used":
        browser_of().post(link)
    if fate == "disabled":
        accounts.change_member(admin, owner, is_active=False)
    link = link[:-5] + "/" if fate == "cut short" else link
    for response in (client.get(link), client.post(link)):
        assert response.status_code == 410
        assert "/opt/venv/bin/iagenify login-link" in response.text
    assert not is_signed_in(client)


def test_the_token_stays_out_of_referer_while_another_site_still_cannot_post(owner):
    client, link = browser_of(enforce_csrf_checks=True), accounts.login_path(owner)
    page = client.get(link)
    assert page["Referrer-Policy"] == "strict-origin"
    form = {"csrfmiddlewaretoken": re.search(r'csrfmiddlewaretoken" value="(\w+)', page.text)[1]}
    assert client.post(link, form, headers={"Origin": "http://elsewhere.test"}).status_code == 403
    assert client.post(link, form, headers={"Origin": "http://testserver"}).status_code == 302


def test_a_link_replaces_a_forgotten_password_once(client, owner):
    client.post(accounts.login_path(with_password(owner)))
    assert "Skip for now" in client.get("/welcome/").text
    assert client.post("/welcome/", NEW).url == "/"
    assert sign_in(browser_of(), "owner", NEW["password"]).status_code == 302
    again = client.post("/account/password/", {"password": PASSWORD, "again": PASSWORD})
    assert list(again.context["form"].errors) == ["current"]


def test_signing_in_by_password_after_a_link_asks_for_the_current_one_again(client, admin, owner):
    client.post(accounts.login_path(owner))
    sign_in(client, with_password(admin).username)
    assert list(client.post("/welcome/", NEW).context["form"].errors) == ["current"]


def test_an_admin_who_opens_a_members_link_is_warned(admin, owner):
    assert "send it to them" in browser_of(admin).get(accounts.login_path(owner)).text
