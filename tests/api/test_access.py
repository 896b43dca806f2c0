import re

import pytest

from runs.api.urls import api as ninja_api
from tests.api.conftest import Caller, refused
from tests.reports.books import charge, downloaded, ended_run


def operations(**values):
    paths = ninja_api.get_openapi_schema(path_prefix="/")["paths"]
    values = {"run_id": 1, "charge_id": 1, "name": "demo"} | values
    return [(method.upper(), path.format(**values)) for path in paths for method in paths[path]]


def test_no_call_works_without_a_valid_key_even_when_signed_in(client, admin, api, owner):
    client.force_login(admin)
    owner.is_active = False
    owner.save()
    for method, path in operations():
        for key in ("", "Bearer ", "Bearer wrong", f"Bearer {api.key}"):
            assert client.generic(method, f"/api/v1{path}", headers={"Authorization": key}).status_code == 401


@pytest.mark.parametrize("who", ["outsider", "admin"])
def test_nobody_else_finds_a_run(request, api, owner, who):
    run = ended_run(owner, task="Private", files=[file := api.upload("a.txt", b"Private").json()["id"]])
    charge(run, 3)
    other = Caller(request.getfixturevalue(who))
    for method, path in operations(run_id=run.pk, name="a.txt"):
        if path.startswith("/runs/"):
            body = {"budget": "9"} if path.endswith("relaunch") else ""
            assert other.call(method, path, body).status_code == 404
    assert other.items("/runs") == []
    assert refused(other.launch(files=[file])) == "files"

    assert other.get("/spend").json()["total"] == ("3" if who == "admin" else "0")
    seen = other.get("/spend").content + other.get("/charges").content + downloaded(other.get("/charges.csv"))
    assert (b"Private" in seen, b"big" in seen) == (False, who == "admin")


def test_only_an_admin_changes_models_or_corrects_charges(api):
    forbidden = {call for call in operations() if api.call(*call).status_code == 403}
    assert forbidden == {
        ("POST", "/models"),
        ("PATCH", "/models/demo"),
        ("DELETE", "/models/demo"),
        ("POST", "/charges/1/correct"),
    }


def test_the_documentation_needs_no_key_and_no_other_server(client, db):
    page = client.get("/api/v1/docs").text
    addresses = re.findall(r'(?:src="|href="|"url": ")([^"]+)', page)
    assert len(addresses) == 6
    for address in addresses:
        assert client.get(address if address.startswith("/") else f"/api/v1/{address}").status_code == 200
