import pytest

from runs import model_setup
from runs.models import ModelConfig
from runs.models.sealing import unseal
from tests.scripted import FORMATS, KEY, ScriptedProvider
from tests.web.accounts.visitors import browser_of

NEW = "/models/new/openai-compatible/"
LOCAL = {"base_url": "http://llm.test/v1", "api_key": KEY, "model": "local", "input": "1", "output": "2"}
SONNET = {"model": "claude-sonnet-4-5", "api_key": KEY}


@pytest.fixture(scope="module")
def provider():
    with ScriptedProvider([]) as provider:
        yield provider


def add(client, path=NEW, **fields):
    response = client.post(path, LOCAL | fields if path == NEW else fields)
    assert response.status_code == 302, response.context["form"].errors
    return ModelConfig.objects.latest("pk")


def shown_values(client, config):
    form = client.get(f"/models/{config.pk}/").context["form"]
    return {field.name: "" if field.value() is None else field.value() for field in form}


def test_a_catalogued_model_needs_only_its_id_and_a_key(as_admin):
    spec = model_setup.spec_of(add(as_admin, "/models/new/anthropic/", **SONNET))
    assert (spec.name, spec.api_key, spec.max_output_tokens) == ("claude-sonnet-4-5", KEY, 16_000)
    assert (spec.prices.base.input, spec.prices.base.output) == (3, 15)


def test_the_matched_entry_and_its_tiers_show_before_saving(as_admin):
    def entry(**fields):
        return as_admin.post("/models/new/anthropic/?ask=catalogue", fields).text

    assert all(it in entry(**SONNET) for it in ("<code>claude-sonnet-4-5</code>", "200,000 tokens:", "22.50"))
    assert "has no price for" in entry(model="claude-sonet-4-5")
    assert "no prices for this server" in entry(**SONNET, base_url="http://gateway.test")


def test_a_key_in_the_environment_is_offered_but_not_shown_or_stored(as_admin, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    config = add(as_admin, "/models/new/anthropic/", model="claude-sonnet-4-5")
    assert (config.sealed_key, model_setup.spec_of(config).api_key) == ("", KEY)
    for path in ("/models/new/anthropic/", "/models/", f"/models/{config.pk}/"):
        page = as_admin.get(path).text
        assert "ANTHROPIC_API_KEY" in page
        assert KEY not in page
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "needs an API key" in as_admin.get("/models/").text


@pytest.mark.parametrize(
    ("fault", "field"),
    [
        ({"input": "", "output": ""}, "prices"),
        ({"output": ""}, "prices"),
        ({"input": "1.500"}, "input"),
        ({"cache_read": "-1"}, "cache_read"),
        ({"base_url": "localhost"}, "base_url"),
        ({"max_output_tokens": "0"}, "max_output_tokens"),
        ({"context_tokens": "lots"}, "context_tokens"),
        ({"name": "demo"}, "name"),
    ],
)
def test_a_fault_shows_on_its_field_and_the_key_is_not_sent_back(as_admin, fault, field):
    response = as_admin.post(NEW, LOCAL | fault)
    assert list(response.context["form"].errors) == [field]
    assert f'id="id_{field}_error"' in response.text
    assert "hx-preserve" in response.text
    assert KEY not in response.text
    assert model_setup.available().count() == 1


@pytest.mark.parametrize("language", ["en", "pt-br"])
def test_saving_the_form_as_it_is_shown_changes_nothing(admin, language):
    client = browser_of(admin, headers={"Accept-Language": language})
    config = add(client, input="3,1250", output="1.234,5", cache_read="0.075", context_tokens="32.768")
    assert (config.rates, config.context_tokens) == ("3.125 1234.5 0.075 3.125 3.125", 32_768)
    before = ModelConfig.objects.values().get(pk=config.pk)
    assert client.post(f"/models/{config.pk}/", shown_values(client, config)).status_code == 302
    assert ModelConfig.objects.values().get(pk=config.pk) == before


def test_cache_prices_left_blank_follow_a_new_input_price(as_admin):
    config = add(as_admin)
    edited = add(as_admin, f"/models/{config.pk}/", **shown_values(as_admin, config) | {"input": "5"})
    assert (edited.rates, unseal(edited.sealed_key)) == ("5 2 5 5 5", KEY)


@pytest.mark.parametrize("format", FORMATS)
def test_a_connection_is_tested_for_free_before_there_is_a_price(as_admin, provider, format):
    path, fields = f"/models/new/{format}/?ask=test", provider.fields(format)
    assert "Connected" in as_admin.post(path, fields).text
    refused = as_admin.post(path, fields | {"api_key": "sk-wrong-0123456789"}).text
    assert "did not accept the API key" in refused
    assert "sk-wrong" not in refused
    assert (provider.bill, model_setup.available().count()) == ([], 1)


def test_a_saved_key_is_used_for_its_own_address_only(as_admin, provider):
    config = add(as_admin, **provider.fields())
    assert "Connected" in as_admin.post(f"/models/{config.pk}/test/").text
    values, path = shown_values(as_admin, config), f"/models/{config.pk}/?ask=test"
    assert "Connected" in as_admin.post(path, values).text
    moved = values | {"base_url": provider.fields("ollama")["base_url"]}
    assert "did not accept the API key" in as_admin.post(path, moved).text


def test_a_server_lists_its_own_models(as_admin, provider):
    listed = as_admin.post("/models/new/ollama/?ask=models", provider.fields("ollama") | {"model": ""})
    assert '<option value="qwen3:8b">' in listed.text
    assert "Server address:" in as_admin.post(f"{NEW}?ask=models").text


def test_a_member_sees_prices_but_no_address_key_or_control(as_admin, owner):
    add(as_admin, name="<script>x</script>", output="2.25")
    page = browser_of(owner).get("/models/").text
    assert all(it in page for it in ("2.25", "&lt;script&gt;x", "no AI", "simulated"))
    assert not any(it in page for it in ("llm.test", KEY, "Test connection", "mcp.json"))


def test_removing_a_model_asks_first_and_erases_its_key(as_admin):
    config = add(as_admin)
    as_admin.get(f"/models/{config.pk}/remove/")
    assert config in model_setup.available()
    as_admin.post(f"/models/{config.pk}/remove/")
    config.refresh_from_db()
    assert (config.removed, config.sealed_key) == (True, "")
    assert as_admin.get(f"/models/{config.pk}/").status_code == 404


def test_the_demo_cannot_be_changed_or_copied(as_admin):
    demo = ModelConfig.objects.get(name="demo")
    paths = [f"/models/{demo.pk}/", f"/models/{demo.pk}/remove/", "/models/new/demo/"]
    assert [as_admin.post(path, LOCAL).status_code for path in paths] == [404] * 3


def test_a_key_that_cannot_be_read_is_reported_and_can_be_replaced(as_admin):
    config = add(as_admin)
    ModelConfig.objects.filter(pk=config.pk).update(sealed_key="sealed under another secret")
    assert "secret key has changed" in as_admin.get("/models/").text
    assert unseal(add(as_admin, f"/models/{config.pk}/", **LOCAL).sealed_key) == KEY


@pytest.mark.parametrize(("provider", "assumed"), [("ollama", "32,768"), ("openai-compatible", "128,000")])
def test_the_form_names_the_context_window_that_is_assumed(client, admin, provider, assumed):
    client.force_login(admin)
    assert f"or else {assumed}." in client.get(f"/models/new/{provider}/").text
