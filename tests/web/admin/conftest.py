import pytest

from tests.web.accounts.conftest import socket_messages  # noqa: F401
from tests.web.accounts.visitors import browser_of


@pytest.fixture
def as_admin(admin):
    return browser_of(admin)
