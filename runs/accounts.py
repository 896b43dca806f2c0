"""Users, single-use sign-in links and API keys. A token is shown once and never stored."""

import asyncio
import hashlib
import secrets
from datetime import timedelta

from channels.layers import get_channel_layer
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX, make_password
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from runs.eventloop import shared_loop
from runs.models import ApiKey, LoginLink, User
from runs.notices import BadValue, Notice, Problem

ADMIN = "admin"
LINK_LIFE = timedelta(hours=1)
INVITATION_LIFE = timedelta(days=3)


def folded(name: str) -> str:
    """The one spelling of a user name, however it was typed."""
    return User.normalize_username(name.strip()).casefold()


def find_user(name: str) -> User | None:
    # SQLite ignores case in ASCII letters only, so it would tell João from JOÃO.
    wanted = folded(name)
    names = User.objects.order_by("pk").values_list("pk", "username")
    return next((User.objects.get(pk=pk) for pk, known in names if folded(known) == wanted), None)


def ensure_user(name: str) -> tuple[User, bool]:
    """The user of that name in any letter case, and whether they are new."""
    name = User.normalize_username(name.strip())
    if user := find_user(name):
        return user, False
    try:
        User._meta.get_field("username").clean(name, None)
    except ValidationError:
        notice = Notice("A user name has up to 150 letters, digits and @ . + - _, with no spaces.")
        raise BadValue("username", notice) from None
    return User.objects.get_or_create(
        username=name, defaults={"is_staff": name.lower() == ADMIN, "password": make_password(None)}
    )


def invite(name: str) -> User:
    user, is_new = ensure_user(name)
    if not is_new:
        notice = Notice("%(name)s is already a member. You can give them a new link.", name=user.username)
        raise BadValue("username", notice)
    return user


def anyone_can_sign_in() -> bool:
    active = User.objects.filter(is_active=True)
    return active.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists()


def login_path(user: User, life: timedelta = LINK_LIFE) -> str:
    token = secrets.token_urlsafe(32)
    LoginLink.objects.filter(expires_at__lt=timezone.now()).delete()
    LoginLink.objects.create(user=user, digest=_digest(token), expires_at=timezone.now() + life)
    return f"/login/{token}/"


def find_link(token: str) -> LoginLink | None:
    usable = LoginLink.objects.filter(expires_at__gt=timezone.now(), user__is_active=True)
    return usable.select_related("user").filter(digest=_digest(token)).first()


def use_link(token: str) -> User | None:
    link = find_link(token)
    # Of two requests that race, only one deletes the row.
    return link.user if link and link.delete()[0] else None


@transaction.atomic
def invitation_path(user: User) -> str:
    """A link that lasts long enough to be sent. Earlier ones stop working, in case one went astray."""
    if not user.is_active:
        raise Problem(Notice("%(name)s is disabled. Enable them first.", name=user.username))
    user.login_links.all().delete()
    return login_path(user, INVITATION_LIFE)


@transaction.atomic
def change_member(admin: User, member: User, **standing: bool) -> None:
    """Set `is_active` or `is_staff`. Whoever does it stays an admin, so there is always one."""
    if admin == member:
        raise Problem(Notice("You cannot change your own access. Ask another admin."))
    # Locked, so that two admins cannot remove each other at the same moment.
    both = User.objects.select_for_update(no_key=True).filter(pk__in=[admin.pk, member.pk]).order_by("pk")
    if not any(user == admin and user.is_staff and user.is_active for user in both):
        raise Problem(Notice("You are no longer an admin."))
    User.objects.filter(pk=member.pk).update(**standing)
    if standing.get("is_active") is False:
        # Otherwise these would all work again once the member was enabled.
        member.login_links.all().delete()
        sessions = Session.objects.filter(expire_date__gt=timezone.now())
        theirs = [s.pk for s in sessions.iterator() if s.get_decoded().get(SESSION_KEY) == str(member.pk)]
        Session.objects.filter(pk__in=theirs).delete()
    recheck_sockets(member.pk)


def user_group(user_id: int) -> str:
    return f"user.{user_id}"


def recheck_sockets(user_id: int) -> None:
    """Ask the user's sockets to close if their session has ended. Nothing waits for the broker."""

    def send() -> None:
        sending = get_channel_layer().group_send(user_group(user_id), {"type": "session.ended"})
        asyncio.run_coroutine_threadsafe(sending, shared_loop())

    transaction.on_commit(send)


def new_api_key(user: User, name: str) -> str:
    key = f"iag_{secrets.token_urlsafe(32)}"
    ApiKey.objects.create(user=user, name=name, prefix=key[:10], digest=_digest(key))
    return key


def user_for_key(key: str) -> User | None:
    keys = ApiKey.objects.select_related("user")
    found = keys.filter(digest=_digest(key), user__is_active=True).first()
    if found is None:
        return None
    now = timezone.now()
    # Noting every use would turn each read into a write.
    if found.last_used_at is None or now - found.last_used_at > timedelta(hours=1):
        ApiKey.objects.filter(pk=found.pk).update(last_used_at=now)
    return found.user


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
