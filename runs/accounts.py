"""Users, single-use sign-in links and API keys. A token is shown once and never stored."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX, make_password
from django.core.exceptions import ValidationError
from django.utils import timezone

from runs.models import ApiKey, LoginLink, User
from runs.notices import BadValue, Notice

ADMIN = "admin"
LINK_LIFE = timedelta(hours=1)


def ensure_user(name: str) -> tuple[User, bool]:
    """The user of that name in any letter case, and whether they are new."""
    name = User.normalize_username(name.strip())
    if user := User.objects.filter(username__iexact=name).first():
        return user, False
    try:
        User._meta.get_field("username").clean(name, None)
    except ValidationError:
        notice = Notice("A user name has up to 150 letters, digits and @ . + - _, with no spaces.")
        raise BadValue("username", notice) from None
    return User.objects.get_or_create(
        username=name, defaults={"is_staff": name.lower() == ADMIN, "password": make_password(None)}
    )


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
