"""People, and a lab in which to run agents."""

import pytest

from runs.accounts import ensure_user
from runs.models import ModelConfig
from runs.worker.database import ThreadedDatabase
from tests.lab import Lab
from tests.scripted import FORMATS
from tests.tools import mcp_server


@pytest.fixture(autouse=True)
def demo_model(request):
    """A migration adds it, and every test with real transactions empties the tables."""
    wants_database = {"db", "transactional_db"} & set(request.fixturenames)
    if wants_database or request.node.get_closest_marker("django_db"):
        request.getfixturevalue("_django_db_helper")
        ModelConfig.objects.get_or_create(name="demo", provider="demo", model="demo")


@pytest.fixture
def admin(db):
    return ensure_user("admin")[0]


@pytest.fixture
def owner(db):
    return ensure_user("owner")[0]


@pytest.fixture
def outsider(db):
    return ensure_user("outsider")[0]


@pytest.fixture(scope="session")
def worker_database():
    return ThreadedDatabase()


@pytest.fixture
def lab(transactional_db, owner, worker_database, monkeypatch):
    monkeypatch.setenv("IAGENIFY_DEMO_PACE", "0")
    with Lab(owner, worker_database) as lab:
        yield lab


@pytest.fixture(params=FORMATS)
def each_format(request, lab):
    """The lab, once for each wire format."""
    lab.format = request.param
    return lab


@pytest.fixture(scope="session")
def shop_url():
    """The test MCP server over HTTP. One serves every test, because it takes a second to start."""
    with mcp_server.over_http() as url:
        yield url
