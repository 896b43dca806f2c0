import logging

import pytest

from iagenify.logs import Formatter


def logged(message, error=None, name="runs"):
    exc_info = (type(error), error, None) if error else None
    return Formatter().format(logging.LogRecord(name, logging.ERROR, "", 0, message, (), exc_info))


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("Forbidden: /login/" + "a" * 43 + "/", "Forbidden: /login/[hidden]"),
        ("Incorrect key sk-proj-abc123def456.", "Incorrect key [hidden]."),
        ("Authorization: Bearer abcdef123456", "Authorization: Bearer [hidden]"),
        ("{'x-api-key': '0123456789abcdef'}", "{'x-api-key': '[hidden]'}"),
        ("GET /v1/models?key=0123456789&alt=sse", "GET /v1/models?key=[hidden]&alt=sse"),
        ("redis://:hunter2@host:6379/0 is down", "redis://:[hidden]@host:6379/0 is down"),
        ("No such key iag_" + "aB3" * 14, "No such key [hidden]"),
    ],
)
def test_secrets_are_hidden_in_messages_and_tracebacks(line, shown):
    assert logged(line) == shown
    assert logged("Failed", ValueError(line)) == f"Failed\nValueError: {shown}"


def test_a_key_from_the_environment_is_hidden_whatever_its_shape(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "plain words")
    assert logged("Refused: plain words") == "Refused: [hidden]"


@pytest.mark.parametrize(
    "line",
    [
        "Internal Server Error: /runs/12/ from http://127.0.0.1:8000/login/",
        'File "runs/a_module_with_quite_a_long_name_indeed.py", in SomeVeryLongClassNameThatGoesOnAndOn',
    ],
)
def test_ordinary_lines_are_left_alone(line):
    assert logged(line) == line


def test_a_refused_host_names_our_setting():
    line = "Invalid HTTP_HOST header: 'box'. You may need to add 'box' to ALLOWED_HOSTS."
    assert logged(line, ValueError(line), "django.security.DisallowedHost") == (
        "Invalid HTTP_HOST header: 'box'. To serve that address, set IAGENIFY_PUBLIC_URL to it."
    )
