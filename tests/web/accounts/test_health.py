import threading

import pytest

from runs.web import health


@pytest.fixture(autouse=True)
def no_broker(transactional_db, settings, tmp_path):
    settings.REDIS_URL = f"unix://{tmp_path}/absent"


def test_it_is_200_for_anyone_at_any_host_once_both_answer(client, monkeypatch):
    monkeypatch.setattr("redis.Redis.ping", lambda self: True)
    monkeypatch.setattr(health, "PATIENCE", 30)
    response = client.get("/healthz", headers={"Host": "10.0.0.11:8000"})
    assert (response.status_code, response.json()) == (200, {"database": True, "broker": True})


def test_it_names_a_broker_that_is_down(client, monkeypatch):
    monkeypatch.setattr(health, "PATIENCE", 30)
    response = client.get("/healthz")
    assert (response.status_code, response.json()) == (503, {"database": True, "broker": False})


def test_it_does_not_wait_for_a_database_that_hangs(client, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(health, "_ask_database", released.wait)
    monkeypatch.setattr(health, "PATIENCE", 0.05)
    try:
        response = client.get("/healthz")
    finally:
        released.set()
    assert (response.status_code, response.json()["database"]) == (503, False)
