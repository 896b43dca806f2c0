import runpy

import pytest

from tests.site import ROOT


@pytest.fixture
def read_settings(monkeypatch, tmp_path):
    def read(**variables):
        for name, value in {"IAGENIFY_DATA_DIR": str(tmp_path), "DATABASE_URL": "", **variables}.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(ROOT / "iagenify/settings/__init__.py")

    return read


def test_with_nothing_set_it_is_local_private_and_durable(read_settings, tmp_path):
    settings = read_settings()
    assert settings["DEBUG"] is False
    assert set(settings["ALLOWED_HOSTS"]) == {"127.0.0.1", "localhost", "[::1]"}
    assert settings["SECURE_PROXY_SSL_HEADER"] is None
    assert settings["SECRET_KEY"] == (tmp_path / "secret_key").read_text()
    assert "synchronous=FULL" in settings["DATABASES"]["default"]["OPTIONS"]["init_command"]


def test_an_https_address_turns_on_secure_cookies_and_the_proxy_header(read_settings):
    settings = read_settings(IAGENIFY_PUBLIC_URL="https://agents.example.com:8443/")
    assert settings["ALLOWED_HOSTS"][0] == "agents.example.com"
    assert settings["CSRF_TRUSTED_ORIGINS"] == ["https://agents.example.com:8443"]
    assert settings["SESSION_COOKIE_SECURE"] is settings["CSRF_COOKIE_SECURE"] is True
    assert settings["SECURE_PROXY_SSL_HEADER"] == ("HTTP_X_FORWARDED_PROTO", "https")


def test_a_given_secret_key_is_not_written_down(read_settings, tmp_path):
    assert read_settings(IAGENIFY_SECRET_KEY="given")["SECRET_KEY"] == "given"
    assert not (tmp_path / "secret_key").exists()
