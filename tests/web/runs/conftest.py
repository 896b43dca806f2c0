import pytest


@pytest.fixture
def browser(client, owner):
    client.force_login(owner)
    return client
