from tests.api.conftest import refused
from tests.reports.books import charge, downloaded, ended_run


def test_days_are_cut_in_the_zone_asked_for_else_the_users_else_utc(api, owner):
    charge(ended_run(owner, label="Acme"), 1.5, "2026-01-31T23:30-03:00")
    january = "from=2026-01-01&to=2026-01-31"
    assert api.get(f"/spend?{january}").json()["total"] == "0"
    there = api.get(f"/spend?{january}&time_zone=America/Sao_Paulo").json()
    assert (there["total"], there["by_day"]) == ("1.5", [{"date": "2026-01-31", "credits": "1.5"}])
    assert there["by_label"] == [{"name": "Acme", "credits": "1.5", "calls": 1}]

    owner.time_zone, owner.language = "America/Sao_Paulo", "pt-br"
    owner.save()
    assert api.get(f"/spend?{january}").json() == there
    header, row = downloaded(api.get(f"/charges.csv?{january}&label=Acme")).splitlines()
    assert header.startswith(b"id,time,")
    assert b",1.5,0.015," in row
    assert api.get("/spend?label=Other").json()["total"] == "0"


def test_an_admin_finds_and_corrects_a_members_estimate(api, admin_api, owner):
    run = ended_run(owner)
    measured = charge(run, 1)
    charge(run, 20, estimated=True)
    [estimate] = admin_api.items("/charges?only=estimated&user=owner")
    path = f"/charges/{estimate['id']}/correct"
    assert refused(admin_api.post(path, {"credits": "-1"})) == "credits"
    assert admin_api.post(f"/charges/{measured.pk}/correct", {"credits": "0"}).status_code == 409

    added = admin_api.post(path, {"credits": "3.5"}).json()
    assert (added["credits"], added["corrects"], added["corrected_by"]) == ("-16.5", estimate["id"], "admin")
    assert [row["correction"] for row in api.items(f"/runs/{run.pk}/charges")] == [None, added["id"], None]
    assert (api.get(f"/runs/{run.pk}").json()["spent"], api.get("/spend").json()["estimated"]) == ("4.5", "0")
    assert admin_api.items("/charges?only=estimated") == []
