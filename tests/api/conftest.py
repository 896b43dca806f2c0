import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from runs.accounts import new_api_key

ORDER = {"task": "Look into it.", "model": "demo", "budget": "50", "max_steps": 5}


class Caller:
    """The API as one user. A body that is a str is sent as it is."""

    def __init__(self, user):
        self.key = new_api_key(user, "test")

    def call(self, method, path, body="", once=None):
        data = body if isinstance(body, str) else json.dumps(body)
        return self._client(once).generic(method, f"/api/v1{path}", data, "application/json")

    def get(self, path):
        return self.call("GET", path)

    def post(self, path, body="", once=None):
        return self.call("POST", path, body, once)

    def items(self, path):
        return self.get(path).json()["items"]

    def launch(self, once=None, **changes):
        return self.post("/runs", ORDER | changes, once)

    def upload(self, name, content, once=None):
        return self._client(once).post("/api/v1/files", {"file": SimpleUploadedFile(name, content)})

    def _client(self, once):
        headers = {"Authorization": f"Bearer {self.key}"} | (
            {} if once is None else {"Idempotency-Key": once}
        )
        return Client(enforce_csrf_checks=True, headers=headers)


def refused(response):
    """The field that a 422 names."""
    assert response.status_code == 422, response.content
    assert response.json()["detail"].startswith(response.json()["field"])
    return response.json()["field"]


@pytest.fixture
def api(owner):
    return Caller(owner)


@pytest.fixture
def admin_api(admin):
    return Caller(admin)
