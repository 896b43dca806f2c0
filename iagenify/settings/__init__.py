"""Django's settings, safe with nothing set. docs/deployment.md lists the variables."""

import os
import re
import shlex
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
from iagenify.variables import Variables

os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"

_folder = DataFolder.open()
_variables = Variables.read(_folder.remembered())

DATA_DIR = _folder.path
PUBLIC_URL = _variables.public_url or "http://127.0.0.1:8000"
REDIS_URL = _variables.redis_url or f"unix://{_folder.broker_socket}"
SECRET_KEY = _variables.secret_key or _folder.secret_key()
FETCH_ALLOWED_HOSTS = _variables.fetch_allowed_hosts
WORKER_CONCURRENCY = _variables.worker_concurrency

# The command line as it works in a new shell, where no virtual environment is active.
_script = Path(sysconfig.get_path("scripts"), "iagenify")
COMMAND = shlex.join([str(_script)] if _script.exists() else [sys.executable, "-m", "iagenify"])
if _folder != DataFolder.default():
    COMMAND = f"IAGENIFY_DATA_DIR={shlex.quote(str(DATA_DIR))} {COMMAND}"

DEBUG = False
USE_TZ = True
TIME_ZONE = "UTC"
ROOT_URLCONF = "iagenify.urls"
ASGI_APPLICATION = "iagenify.asgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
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
if "runserver" in sys.argv:
    # It gives runserver websockets. Anywhere else it would only load Twisted for nothing.
    INSTALLED_APPS.insert(0, "daphne")

_database: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": _folder.database}
if _variables.database_url:
    _database = environ.Env.db_url_config(_variables.database_url)
if "sqlite" in _database["ENGINE"]:
    _database |= {"ENGINE": "iagenify.sqlite", "QUEUE_FILE": _folder.scratch / "writers.lock"}
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
else:
    _pool = {"min_size": 1, "max_size": 20}
    _database["OPTIONS"] = {"connect_timeout": 5, **_database.get("OPTIONS", {}), "pool": _pool}
    _database["CONN_HEALTH_CHECKS"] = True
DATABASES = {"default": _database}

CHANNEL_LAYERS: dict[str, Any] = {
    "default": {"BACKEND": "iagenify.channel_layer.BatchingLayer", "CONFIG": {"hosts": [REDIS_URL]}}
}
CELERY_BROKER_URL = REDIS_URL
if REDIS_URL.startswith("unix:"):
    CELERY_BROKER_URL = REDIS_URL.replace("unix:", "redis+socket:", 1).replace("?db=", "?virtual_host=")

# Loopback names stay allowed behind a proxy, for health checks.
ALLOWED_HOSTS = [re.sub(r":\d+$", "", urlsplit(PUBLIC_URL).netloc), "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
# Browsers share cookies between ports, so Django's usual name would clash with other local projects.
SESSION_COOKIE_NAME = "iagenify_session"
BEHIND_TLS_PROXY = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https:")
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if BEHIND_TLS_PROXY else None

STATIC_URL = "/static/"
STATICFILES_DIRS = [STATIC_DIR]
WHITENOISE_USE_FINDERS = True
# Under ASGI, Django says this of each static file, and then serves it well.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

FILE_UPLOAD_TEMP_DIR = _folder.spool

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "private": {"()": "iagenify.logs.Formatter", "fmt": "%(asctime)s %(levelname)s %(name)s: %(message)s"}
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "private"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
    },
}
