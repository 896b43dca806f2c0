from urllib.parse import urlsplit

import pytest
from django.utils import timezone

from runs import accounts
from runs.models import User
from runs.notices import Problem
from tests.web.accounts.visitors import browser_of, is_signed_in, shown_once


def act(client, member, action):
    return client.post(f"/members/{member.pk}/", {"action": action}, follow=True)


def test_an_invitation_is_a_link_of_three_days_for_a_plain_member(as_admin, client, settings):
    link = shown_once(as_admin.post("/members/", {"username": "ana@example.com"}))
    ana = User.objects.get(username="ana@example.com", is_staff=False)
    assert link.startswith(f"{settings.PUBLIC_URL}/login/")
    assert round((ana.login_links.get().expires_at - timezone.now()).total_seconds() / 3600) == 72
    assert link not in as_admin.get("/members/").text
    client.post(urlsplit(link).path)
    assert is_signed_in(client)


@pytest.mark.parametrize(
    ("name", "cause"), [("OWNER", "already a member"), ("Ana Silva", "no spaces"), ("a" * 151, "150")]
)
def test_a_name_that_cannot_be_invited_says_why(as_admin, owner, name, cause):
    assert cause in as_admin.post("/members/", {"username": name}).context["form"].errors["username"][0]
    assert User.objects.count() == 2


def test_a_new_link_ends_the_one_before(as_admin, client, owner):
    first, second = (urlsplit(shown_once(act(as_admin, owner, "link"))).path for _ in range(2))
    assert (client.get(first).status_code, client.get(second).status_code) == (410, 200)


def test_disabling_ends_everything_and_enabling_revives_no_session_or_link(socket_messages, as_admin, owner):
    theirs, link, key = browser_of(owner), accounts.login_path(owner), accounts.new_api_key(owner, "script")
    act(as_admin, owner, "disable")
    assert socket_messages.get(timeout=30) == (f"user.{owner.pk}", {"type": "session.ended"})
    assert accounts.user_for_key(key) is None
    assert "Enable them first" in act(as_admin, owner, "link").text
    act(as_admin, owner, "enable")
    assert not is_signed_in(theirs)
    assert theirs.get(link).status_code == 410
    assert accounts.user_for_key(key) == owner


def test_a_member_can_be_made_an_admin_and_back(as_admin, owner):
    theirs = browser_of(owner)
    act(as_admin, owner, "promote")
    assert theirs.get("/members/").status_code == 200
    act(as_admin, owner, "demote")
    assert theirs.get("/members/").status_code == 403


@pytest.mark.parametrize("action", ["disable", "demote"])
def test_an_admin_cannot_lock_themselves_out(as_admin, admin, action):
    assert "cannot change your own access" in act(as_admin, admin, action).text
    assert as_admin.get("/members/").status_code == 200


def test_two_admins_cannot_remove_each_other(admin, owner):
    accounts.change_member(admin, owner, is_staff=True)
    owner.refresh_from_db()
    accounts.change_member(admin, owner, is_active=False)
    with pytest.raises(Problem, match="no longer an admin"):
        accounts.change_member(owner, admin, is_active=False)
    assert User.objects.get(is_active=True, is_staff=True) == admin
