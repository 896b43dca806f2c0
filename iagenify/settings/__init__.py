"""Django's settings, safe with nothing set. docs/deployment.md lists the variables."""

import os
import shlex
import shutil
import sys
import sysconfig
import warnings
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ

from iagenify.folder import DataFolder
from iagenify.settings.pages import *  # noqa: F403
from iagenify.settings.paths import STATIC_DIR

os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"

_folder = DataFolder.open()
_variables = _folder.remembered() | {name: value for name, value in os.environ.items() if value}

DATA_DIR = _folder.path
PUBLIC_URL = _variables.get("IAGENIFY_PUBLIC_URL", "http://127.0.0.1:8000").rstrip("/")
REDIS_URL = _variables.get("REDIS_URL", f"unix://{_folder.scratch}/broker.sock")
SECRET_KEY = _variables.get("IAGENIFY_SECRET_KEY") or _folder.secret_key()
FETCH_ALLOWED_HOSTS = tuple(_variables.get("IAGENIFY_FETCH_ALLOWED_HOSTS", "").replace(",", " ").split())
WORKER_CONCURRENCY = int(_variables.get("IAGENIFY_WORKER_CONCURRENCY", "200"))

_script = Path(sysconfig.get_path("scripts"), "iagenify")
COMMAND = shlex.quote(str(_script)) if _script.exists() else f"{shlex.quote(sys.executable)} -m iagenify"
if _folder != DataFolder.default():
    COMMAND = f"IAGENIFY_DATA_DIR={shlex.quote(str(DATA_DIR))} {COMMAND}"

DEBUG = False
USE_TZ = True
TIME_ZONE = "UTC"
ROOT_URLCONF = "iagenify.urls"
ASGI_APPLICATION = "iagenify.asgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
if (Path(__file__).parent.parent.parent / "runs/models/__init__.py").exists():
    AUTH_USER_MODEL = "runs.User"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "iagenify",
    "runs",
]

_database: dict[str, Any]
if "DATABASE_URL" in _variables:
    _database = environ.Env.db_url_config(_variables["DATABASE_URL"])
    _database.setdefault("OPTIONS", {})["pool"] = {"min_size": 1, "max_size": 20}
    _database["CONN_HEALTH_CHECKS"] = True
else:
    _database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": _folder.database,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }
DATABASES = {"default": _database}

CHANNEL_LAYERS: dict[str, Any] = {
    "default": {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [REDIS_URL]}}
}
CELERY_BROKER_URL = REDIS_URL.replace("unix://", "redis+socket://", 1)

_public = urlsplit(PUBLIC_URL)
ALLOWED_HOSTS = [_public.hostname or "", "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

STATIC_URL = "/static/"
STATICFILES_DIRS = [STATIC_DIR]
WHITENOISE_USE_FINDERS = True
FILE_UPLOAD_TEMP_DIR = _folder.spool
