import pytest
from django.db.models import F

from runs.accounts import ensure_user
from runs.models import SignInAttempt, User
from runs.web.accounts import attempts
from tests.web.accounts.visitors import PASSWORD, browser_of, is_signed_in, sign_in, with_password

# Only ever the value of REMOTE_ADDR: the ranges kept for examples do not count as public.
PUBLIC, PROXY = "45.0.0.1", "10.0.0.1"


@pytest.fixture
def ana(db):
    return with_password(ensure_user("ana")[0])


def guess(name, times=1, address=PUBLIC):
    return [sign_in(browser_of(REMOTE_ADDR=address), name, "wrong").status_code for _ in range(times)]


def gets_in(address):
    return sign_in(browser_of(REMOTE_ADDR=address), "ana").status_code == 302


@pytest.mark.parametrize("typed", ["João", " JOÃO ", "joa\N{COMBINING TILDE}o"])
def test_a_name_is_the_same_however_it_is_typed(client, db, typed):
    user = with_password(ensure_user("João")[0])
    assert ensure_user(typed) == (user, False)
    assert sign_in(client, typed).url == "/"


def test_the_page_gives_the_recovery_command_and_signs_nobody_up(client, db, settings):
    settings.COMMAND = "/opt/venv/bin/iagenify"
    assert "/opt/venv/bin/iagenify login-link" in sign_in(client, "admin").text
    assert not User.objects.exists()


def test_a_wrong_name_a_wrong_password_and_a_disabled_user_look_alike(client, ana, owner):
    User.objects.filter(pk=with_password(owner).pk).update(is_active=False)
    tries = [sign_in(client, "nobody"), sign_in(client, "ana", "wrong"), sign_in(client, "owner")]
    assert all("do not match an account" in response.text for response in tries)
    assert not is_signed_in(client)


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [("/spend/", "/spend/"), ("//other.test/", "/"), ("https://other.test/", "/"), ("logout", "/")],
)
def test_signing_in_leads_only_to_our_own_pages(client, ana, wanted, reached):
    assert sign_in(client, "ana", path=f"/login/?next={wanted}").url == reached


def test_five_wrong_guesses_block_even_the_right_one_until_the_window_passes(ana):
    assert guess("ana", 3) + guess("ANA", 3) == [200] * 5 + [429]
    assert "Try again in 15 minutes" in sign_in(browser_of(REMOTE_ADDR=PUBLIC), "ana").text
    assert gets_in("45.0.0.2")
    SignInAttempt.objects.update(created_at=F("created_at") - attempts.WINDOW)
    assert gets_in(PUBLIC)
    assert not SignInAttempt.objects.exists()


def test_guesses_from_many_addresses_block_a_name_but_not_its_own_browser(client, ana):
    sign_in(client, "ana")
    client.post("/logout/")
    assert [guess("ana", address=f"45.0.1.{n}")[0] for n in range(21)] == [200] * 20 + [429]
    assert not gets_in("45.0.2.1")
    assert sign_in(client, "ana").status_code == 302


def test_a_browser_known_for_one_name_gains_nothing_against_another(ana, owner):
    client = browser_of(REMOTE_ADDR=PUBLIC)
    sign_in(client, with_password(owner).username)
    guess("ana", 5)
    assert sign_in(client, "ana").status_code == 429


@pytest.mark.parametrize(("address", "others_get_in"), [(PUBLIC, False), (PROXY, True), ("127.0.0.1", True)])
def test_guessing_many_names_blocks_an_address_unless_it_may_be_a_proxy(ana, address, others_get_in):
    for number in range(attempts.PER_ADDRESS):
        guess(f"name{number}", address=address)
    assert gets_in(address) == others_get_in


def test_one_ipv6_network_is_one_address(ana):
    assert [guess("ana", address=f"2001:db8::{n}")[0] for n in range(6)] == [200] * 5 + [429]


def change(client, current=PASSWORD, password="quiet harbour kettle", again=None):
    form = {"current": current, "password": password, "again": again or password}
    return client.post("/account/password/", form)


@pytest.mark.parametrize(
    ("fault", "field"),
    [({"current": "wrong"}, "current"), ({"password": "password1"}, "password"), ({"again": "x"}, "again")],
)
def test_a_bad_change_of_password_names_its_field_and_changes_nothing(ana, fault, field):
    assert list(change(browser_of(ana), **fault).context["form"].errors) == [field]
    assert User.objects.get(pk=ana.pk).check_password(PASSWORD)


def test_the_current_password_cannot_be_guessed_from_a_session_either(ana):
    client = browser_of(ana)
    for _ in range(5):
        change(client, current="wrong")
    assert "Too many wrong passwords" in change(client).text


def test_a_new_password_signs_out_other_browsers_and_tells_their_sockets(socket_messages, ana):
    here, there = browser_of(ana), browser_of(ana)
    assert change(here).url == "/account/"
    assert (is_signed_in(here), is_signed_in(there)) == (True, False)
    assert socket_messages.get(timeout=30) == (f"user.{ana.pk}", {"type": "session.ended"})


def test_signing_out_takes_a_post_and_tells_the_sockets(socket_messages, ana):
    client = browser_of(ana)
    client.get("/logout/")
    assert is_signed_in(client)
    assert client.post("/logout/").url == "/login/"
    assert not is_signed_in(client)
    assert socket_messages.get(timeout=30) == (f"user.{ana.pk}", {"type": "session.ended"})


def test_signing_out_needs_no_broker(transactional_db, ana, settings, tmp_path):
    config = {"hosts": [f"unix://{tmp_path}/absent"]}
    layer = {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": config}
    settings.CHANNEL_LAYERS = {"default": layer}
    client = browser_of(ana)
    assert client.post("/logout/").url == "/login/"
    assert not is_signed_in(client)
