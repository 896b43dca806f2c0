import re

import pytest

from iagenify.cli import main
from iagenify.errors import SetupError
from iagenify.variables import NAMES, Variables
from tests.site import ROOT

MANUAL = (ROOT / "docs/deployment.md").read_text()


def first_cells(heading):
    table = re.search(rf"^\| {heading} \|.*?\n\n", MANUAL, re.MULTILINE | re.DOTALL)[0]
    return " ".join(row.split("|")[1] for row in table.strip().splitlines()[2:])


def test_the_manual_lists_exactly_the_variables_that_the_code_reads():
    source = "".join(file.read_text() for top in ("iagenify", "runs") for file in (ROOT / top).rglob("*.py"))
    assert sorted(re.findall(r"`(\w+)`", first_cells("Variable"))) == sorted(NAMES)
    assert set(re.findall(r"\bIAGENIFY_[A-Z_]+", source)) == {n for n in NAMES if n.startswith("IAGENIFY_")}


def test_the_manual_gives_the_real_defaults():
    defaults = Variables.read({})
    assert f"| `IAGENIFY_WORKER_CONCURRENCY` | `{defaults.worker_concurrency}` |" in MANUAL
    assert f"| `IAGENIFY_DEMO_PACE` | `{defaults.demo_pace:g}` |" in MANUAL


def test_the_manual_lists_exactly_the_commands():
    assert sorted(re.findall(r"`iagenify ([\w-]+)", first_cells("Command"))) == sorted(main.commands)


@pytest.mark.parametrize(
    ("typed", "origin"),
    [
        (" https://Agents.Example.com/ ", "https://agents.example.com"),
        ("https://agents.example.com:443", "https://agents.example.com"),
        ("https://agents.example.com:8443", "https://agents.example.com:8443"),
        ("http://[::1]:8080/", "http://[::1]:8080"),
        ("", ""),
    ],
)
def test_the_public_url_is_read_as_a_browser_writes_it(monkeypatch, typed, origin):
    monkeypatch.setenv("IAGENIFY_PUBLIC_URL", typed)
    assert Variables.read({}).public_url == origin


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("IAGENIFY_PUBLIC_URL", "agents.example.com"),
        ("IAGENIFY_PUBLIC_URL", "https://example.com/agents"),
        ("IAGENIFY_PUBLIC_URL", "https://example.com:port"),
        ("DATABASE_URL", "mysql://me:hunter2@db/name"),
        ("REDIS_URL", "me:hunter2@localhost:6379"),
        ("IAGENIFY_WORKER_CONCURRENCY", "0"),
        ("IAGENIFY_WORKER_CONCURRENCY", "many"),
        ("IAGENIFY_DEMO_PACE", "nan"),
        ("IAGENIFY_DEMO_PACE", "-1"),
    ],
)
def test_a_bad_value_is_named_and_its_password_is_not(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match=f"^{name} must") as refusal:
        Variables.read({})
    assert "hunter2" not in str(refusal.value)


def test_the_environment_wins_over_what_the_server_recorded(monkeypatch):
    monkeypatch.setenv("REDIS_URL", "redis://mine")
    variables = Variables.read({"REDIS_URL": "redis://recorded", "IAGENIFY_PUBLIC_URL": "http://recorded"})
    assert (variables.redis_url, variables.public_url) == ("redis://mine", "http://recorded")
