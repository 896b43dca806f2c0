"""The environment variables, checked before anything starts: a bad value is an error that names it."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import SplitResult, urlsplit

from iagenify.errors import SetupError

PROVIDER_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY")
NAMES = (
    "IAGENIFY_DATA_DIR",
    "DATABASE_URL",
    "REDIS_URL",
    "IAGENIFY_SECRET_KEY",
    "IAGENIFY_PUBLIC_URL",
    "IAGENIFY_WORKER_CONCURRENCY",
    "IAGENIFY_FETCH_ALLOWED_HOSTS",
    "IAGENIFY_DEMO_PACE",
    *PROVIDER_KEYS,
)


@dataclass(frozen=True)
class Variables:
    """An empty string stands for a variable that is unset or blank."""

    database_url: str
    redis_url: str
    public_url: str
    secret_key: str
    worker_concurrency: int
    fetch_allowed_hosts: tuple[str, ...]
    demo_pace: float

    @classmethod
    def read(cls, fallback: Mapping[str, str]) -> "Variables":
        def text(name: str) -> str:
            return os.environ.get(name, "").strip() or fallback.get(name, "")

        if database_url := text("DATABASE_URL"):
            example = "postgresql://user:password@host/name"
            _split("DATABASE_URL", database_url, ("postgres", "postgresql", "sqlite"), example)
        if redis_url := text("REDIS_URL"):
            _split("REDIS_URL", redis_url, ("redis", "rediss", "unix"), "redis://:password@host:6379/0")
        return cls(
            database_url=database_url,
            redis_url=redis_url,
            public_url=_origin(text("IAGENIFY_PUBLIC_URL")),
            secret_key=text("IAGENIFY_SECRET_KEY"),
            worker_concurrency=_concurrency(text("IAGENIFY_WORKER_CONCURRENCY") or "200"),
            fetch_allowed_hosts=tuple(text("IAGENIFY_FETCH_ALLOWED_HOSTS").lower().replace(",", " ").split()),
            demo_pace=_pace(text("IAGENIFY_DEMO_PACE") or "1"),
        )

    def addresses(self) -> dict[str, str]:
        """What a command in another shell must know to reach this server's data."""
        return {
            "DATABASE_URL": self.database_url,
            "REDIS_URL": self.redis_url,
            "IAGENIFY_PUBLIC_URL": self.public_url,
        }


def _split(name: str, url: str, schemes: tuple[str, ...], example: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.scheme in schemes and parts.port != 0:
            return parts
    except ValueError:
        pass
    # The value is not repeated, since it may hold a password.
    raise SetupError(f"{name} must look like {example}.")


def _origin(url: str) -> str:
    """The address as a browser writes it in an Origin header."""
    if not url:
        return ""
    example = "https://agents.example.com"
    parts = _split("IAGENIFY_PUBLIC_URL", url.lower(), ("http", "https"), example)
    if not parts.hostname or parts.username or parts.path.strip("/") or parts.query or parts.fragment:
        raise SetupError(f"IAGENIFY_PUBLIC_URL must be a host with no path, like {example}.")
    return f"{parts.scheme}://{parts.netloc}".removesuffix(":443" if parts.scheme == "https" else ":80")


def _concurrency(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise SetupError(f"IAGENIFY_WORKER_CONCURRENCY must be a whole number above zero, not {text!r}.")
    return int(text)


def _pace(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise SetupError(f"IAGENIFY_DEMO_PACE must be a number such as 1, 0.5 or 0, not {text!r}.")
