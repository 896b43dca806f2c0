"""The real settings on a throwaway folder, with no broker, no provider key and no waiting for the disk."""

import atexit
import os
import shutil
import tempfile

from iagenify.variables import NAMES

for _name in {*NAMES, "GOOGLE_API_KEY"} - {"DATABASE_URL"}:
    os.environ.pop(_name, None)
os.environ["IAGENIFY_DATA_DIR"] = tempfile.mkdtemp(prefix="iagenify-test-")
atexit.register(shutil.rmtree, os.environ["IAGENIFY_DATA_DIR"], ignore_errors=True)

from iagenify.settings import *  # noqa: E402, F403
from iagenify.settings import DATA_DIR, DATABASES  # noqa: E402

_database = DATABASES["default"]
if "sqlite" in _database["ENGINE"]:
    # A file, because threads cannot share a database in memory as they share the real one.
    _database["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
    _database["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"
else:
    _database["TEST"] = {"NAME": f"iagenify_test_{os.getpid()}"}

CELERY_BROKER_URL = "memory://"
CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
