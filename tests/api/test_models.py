from runs.model_setup import available, spec_of
from tests.api.conftest import refused

SECRET = "sk-very-secret"
MODEL = {
    "name": "team/local",
    "provider": "openai-compatible",
    "model": "qwen",
    "base_url": "http://127.0.0.1:9/v1",
    "api_key": SECRET,
    "prices": {"input": "0.125", "output": 100, "cache_read": 0.01, "cache_write": None},
}
PATH = "/models/team/local"


def stored_key():
    return spec_of(available().last()).api_key


def test_a_model_is_added_and_its_key_never_comes_back(admin_api, api):
    added = admin_api.post("/models", MODEL)
    assert (added.status_code, added.json()["has_key"], stored_key()) == (201, True, SECRET)
    assert list(added.json()["prices"].values()) == ["0.125", "100", "0.01", "0.125", "0.125"]
    demo, seen = api.items("/models")
    assert (demo["name"], demo["demo"], seen["name"], seen["base_url"]) == ("demo", True, "team/local", None)
    bad = admin_api.post("/models", MODEL | {"api_key": [SECRET]})
    for response in (added, bad, admin_api.get("/models"), admin_api.get(PATH)):
        assert SECRET not in response.text


def test_a_bad_model_is_refused_by_field(admin_api):
    changes = {
        "name": {"name": "demo"},
        "provider": {"provider": "demo"},
        "base_url": {"base_url": None},
        "prices": {"prices": None},
        "prices.input": {"prices": {"input": "1,5", "output": "1"}},
        "prices.output": {"prices": {"input": "1"}},
        "prices.cached": {"prices": {"input": "1", "output": "1", "cached": "1"}},
        "max_output_tokens": {"max_output_tokens": 0},
    }
    assert [refused(admin_api.post("/models", MODEL | change)) for change in changes.values()] == list(
        changes
    )


def test_a_change_keeps_what_it_does_not_name(admin_api):
    added = admin_api.post("/models", MODEL | {"context_tokens": 8000}).json()
    changed = admin_api.call("PATCH", PATH, {"max_output_tokens": 500, "name": None}).json()
    assert (changed, stored_key()) == (added | {"max_output_tokens": 500}, SECRET)
    cleared = admin_api.call("PATCH", PATH, {"context_tokens": None, "api_key": None}).json()
    assert (cleared["context_tokens"], cleared["has_key"]) == (128_000, False)


def test_a_key_does_not_follow_a_model_to_another_address(admin_api):
    admin_api.post("/models", MODEL)
    assert admin_api.call("PATCH", PATH, {"base_url": "http://127.0.0.1:10/v1"}).status_code == 200
    assert stored_key() == ""


def test_a_removed_model_cannot_be_used_and_the_demo_stays(admin_api):
    admin_api.post("/models", MODEL)
    assert admin_api.call("DELETE", PATH).status_code == 204
    assert (admin_api.get(PATH).status_code, refused(admin_api.launch(model="team/local"))) == (404, "model")
    assert admin_api.call("DELETE", "/models/demo").status_code == 409
    assert admin_api.call("PATCH", "/models/demo", {"name": "other"}).status_code == 409
