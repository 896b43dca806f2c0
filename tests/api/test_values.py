import json

import pytest

from runs.api import access
from runs.models import Run, Upload
from tests.api.conftest import ORDER, refused


def launch_with(api, field, literal):
    return api.post("/runs", json.dumps(ORDER | {field: "@"}).replace('"@"', literal))


def test_an_amount_is_read_exactly(api):
    read = {'"12.5"': "12.5", "0.1": "0.1", "7": "7", "1e2": "100", '" 1.250 "': "1.25"}
    read["999999999.000001"] = "999999999.000001"
    assert {literal: launch_with(api, "budget", literal).json()["budget"] for literal in read} == read


@pytest.mark.parametrize(
    ("field", "literals"),
    [
        ("budget", ["0", '"0"', '""', '" "', "-1", '"-1"', "null", "true", "[]", '"dez"', '"1e9"', '"١٢"']),
        ("budget", ["NaN", '"NaN"', "Infinity", '"1,5"', '"1,500"', '"1 500"', '"1_000"', '"1.2.3"']),
        ("budget", ["1e999999999", "1e-999999999", '"0.0000001"', "1000000001"]),
        ("max_steps", ["0", "-1", "null", '""', "true", "1.5", '"1.000"', "NaN", "1e999999999", "10001"]),
        ("task", ['""', '" \\n"', "null", "5", '"\\u0000"', json.dumps("x" * 100_001)]),
        ("model", ['"gpt-typo"', '"\\ud800"', '""']),
        ("subagent_model", ['"gpt-typo"']),
        ("strict", ['"false"', "1"]),
        ("tools", ['"files"', '["nothing"]', "[null]"]),
        ("files", ['["nothing"]', "[1]", '["6f1c1c1e-0000-4000-8000-000000000000"]']),
        ("label", [json.dumps("x" * 81)]),
        ("stict", ["true", "null"]),
        ("max_step", ["3"]),
    ],
)
def test_a_bad_value_is_refused_by_name_and_nothing_starts(api, field, literals):
    assert {literal: refused(launch_with(api, field, literal)) for literal in literals} == dict.fromkeys(
        literals, field
    )
    assert not Run.objects.exists()


def test_every_missing_field_is_named(api):
    assert [error["field"] for error in api.post("/runs", {}).json()["errors"]] == list(ORDER)


def test_a_body_that_is_no_object_or_is_too_large_is_refused(api):
    for body in ("", "{", "[]", '"text"', "null", "[" * 100_000, "9" * 5000, " " * 3_000_000):
        assert refused(api.post("/runs", body)) == "body"


def test_text_that_no_database_can_store_is_mended(api):
    assert api.launch(task="a\0b\ud800", label="\0x").json()["task"] == "ab\N{REPLACEMENT CHARACTER}"
    assert api.items("/runs?label=%00&model=%00") == api.items("/charges?name=%00") == []


def test_a_bad_parameter_is_refused_by_name(api):
    queries = {
        "/runs": ["after=x", "after=-1", f"after={'9' * 40}", "after=", "limit=0", "status=done", "lable=x"],
        "/spend": [
            "from=31/01/2026",
            "from=0",
            "to=2026-02-30",
            "time_zone=../etc",
            "label=a&label=b",
            "user=x",
        ],
        "/charges": ["after=12345", "kind=other", "to=2026-01-01&from=2026-01-02"],
        "/charges.csv": ["from=soon"],
    }
    for path, each in queries.items():
        assert [refused(api.get(f"{path}?{query}")) for query in each] == [q.split("=")[0] for q in each]


def test_an_option_in_the_address_of_a_post_is_not_ignored(api):
    assert refused(api.post(f"/runs/{api.launch().json()['id']}/stop?now=true")) == "now"


def test_an_absurd_address_is_not_found(admin_api):
    ids = ["0", "-1", "x", "9" * 40, "9" * 5000, "1/files/%00"]
    for path in [*(f"/runs/{each}" for each in ids), "/models/%00", "/", "/nothing"]:
        assert admin_api.get(path).json() == {"detail": "Not found."}
    assert admin_api.post(f"/charges/{'9' * 40}/correct", {"credits": "1"}).status_code == 404


def test_a_file_that_cannot_be_used_is_refused_with_its_cause(api, monkeypatch):
    assert refused(api.post("/files", {})) == "file"
    damaged = api.upload("deal.pdf", b"not a PDF")
    assert (refused(damaged), "deal.pdf" in damaged.json()["detail"]) == ("file", True)
    monkeypatch.setattr(access, "LARGEST_UPLOAD", 100)
    assert "too large" in api.upload("notes.txt", b"x" * 101).json()["detail"]
    assert not Upload.objects.exists()
