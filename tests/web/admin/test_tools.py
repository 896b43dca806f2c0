import json

import pytest

from runs import tool_setup
from tests.web.accounts.visitors import browser_of

TAVILY = {"kind": "tavily", "api_key": "tvly-0123456789", "price": "0,8"}


def test_search_is_set_up_repriced_and_turned_off(as_admin):
    assert (
        as_admin.post("/models/search/", TAVILY, headers={"HX-Request": "true"})["HX-Redirect"] == "/models/"
    )
    pages = as_admin.get("/models/").text + as_admin.get("/models/search/").text
    assert "0.80 credits a search" in pages
    assert TAVILY["api_key"] not in pages
    as_admin.post("/models/search/", TAVILY | {"api_key": "", "price": "0.5"})
    search = tool_setup.settings_for(["web"]).search
    assert (search.api_key, search.price) == (TAVILY["api_key"], 500_000)
    as_admin.post("/models/search/remove/")
    assert tool_setup.settings_for(["web"]).search is None


@pytest.mark.parametrize(
    ("fault", "field"), [({"price": ""}, "price"), ({"api_key": ""}, "api_key"), ({"kind": "searxng"}, "url")]
)
def test_search_is_refused_without_a_price_a_key_or_an_address(as_admin, fault, field):
    response = as_admin.post("/models/search/", TAVILY | fault)
    assert list(response.context["form"].errors) == [field]
    assert TAVILY["api_key"] not in response.text


def test_mcp_servers_show_their_costs_and_nothing_of_how_they_are_reached(as_admin):
    servers = {
        "clock": {"command": "SECRET", "args": ["SECRET"], "env": {"A": "SECRET"}, "max_credits": "0"},
        "shop": {"url": "https://shop.test/SECRET", "headers": {"A": "SECRET"}, "credits": "2.5"},
        "maps": {"command": "maps", "tools": {"route": {"max_credits": "7"}}},
    }
    tool_setup.mcp_config().write_text(json.dumps({"mcpServers": servers}))
    page = as_admin.get("/models/").text
    assert all(it in page for it in ("Free", "2.50 credits a call", "no ceiling", "up to 7.00 credits"))
    assert "SECRET" not in page


def test_a_fault_in_mcp_json_is_named_to_admins(as_admin, owner):
    tool_setup.mcp_config().write_text('{"mcpServers": {\n"shop": SECRET}}')
    page = as_admin.get("/models/").text
    assert "not valid JSON, at line 2" in page
    assert "SECRET" not in page
    assert "until an admin fixes" in browser_of(owner).get("/models/").text
