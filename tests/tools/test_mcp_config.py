import json
import re
from pathlib import Path

import pytest

from runs.notices import Problem
from runs.tools.mcp.config import Terms, load_servers


@pytest.fixture
def load(tmp_path):
    def load(config, encoding="utf-8"):
        if isinstance(config, dict):
            config = json.dumps(
                {"mcpServers": {"s": {"command": "run"} | config}}, indent=1, ensure_ascii=False
            )
        (tmp_path / "mcp.json").write_text(config, encoding, newline="\r\n")
        return load_servers(tmp_path / "mcp.json")

    return load


def test_a_missing_or_blank_file_and_a_disabled_server_mean_none(tmp_path, load):
    assert load_servers(tmp_path / "mcp.json") == load("") == load("{}") == load({"disabled": True}) == {}


def test_the_example_in_the_manual_means_what_it_says(load):
    manual = (Path(__file__).parents[2] / "docs/tools.md").read_text("utf-8")
    servers = load(re.search(r"```json(.*?)```", manual, re.DOTALL)[1])
    assert servers["time"].terms.ceiling == 0
    assert servers["registry"].tools == {"full_report": Terms(20_000_000, 20_000_000, timeout=600)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(load, encoding):
    server = load({"args": ["São Paulo", 80], "env": {"KEY": "hush"}, "type": "stdio"}, encoding)["s"]
    assert (server.args, server.env, server.unbounded) == (("São Paulo", "80"), {"KEY": "hush"}, True)
    assert "hush" not in repr(server)


@pytest.mark.parametrize("amount", ["2.125", 2.125, " 2.125 ", "2,1250"])
def test_a_price_is_exact_and_is_its_own_ceiling(load, amount):
    server = load({"credits": amount})["s"]
    assert (server.terms, server.unbounded) == (Terms(2_125_000, 2_125_000), False)


@pytest.mark.parametrize(
    ("server", "tool", "price", "ceiling"),
    [
        ({"credits": 2, "max_credits": 5}, {}, 2, 5),
        ({"credits": 2, "max_credits": 5}, {"credits": 3}, 3, 5),
        ({"credits": 2}, {"credits": 1}, 1, 1),
        ({"max_credits": "0"}, {"credits": 3}, 3, 3),
        ({"credits": 2}, {"max_credits": "0"}, 0, 0),
        ({"credits": 2}, {"max_credits": 9}, 2, 9),
    ],
)
def test_a_tool_overrides_its_server_and_its_price_fits_its_ceiling(load, server, tool, price, ceiling):
    terms = load(server | {"timeout": 7, "cost_path": "_meta.a.b", "tools": {"t": tool}})["s"].tools["t"]
    assert terms == Terms(price * 10**6, ceiling * 10**6, "a.b", 7)


@pytest.mark.parametrize(
    ("config", "fault"),
    [
        ('{\n"mcpServers": {,}}', "line 2, column 16"),
        ('{"servers": {}}', '"mcpServers"'),
        ('{"mcpServers": {"s": {}, "s": {}}}', "s appears twice"),
        ('{"mcpServers": {"files": {"command": "x"}}}', 'cannot be named "files"'),
        ({"url": "http://example.com"}, "s needs either"),
        ({"args": "--flag"}, "s.args must be a list"),
        ({"env": {"A": None}}, "s.env.A must be text"),
        ({"credits": "-1"}, "s.credits must be an amount"),
        ({"credits": "1,500"}, "s.credits must be an amount"),
        ({"credits": True}, "s.credits must be an amount"),
        ({"tools": {"t": {"max_credits": "NaN"}}}, "s.tools.t.max_credits must be an amount"),
        ({"credits": 3, "max_credits": 2}, "above its max_credits"),
        ({"maxCredits": 2}, "s.maxCredits should be max_credits"),
        ({"timeout": 0}, "s.timeout must be seconds"),
    ],
)
def test_a_fault_is_named(load, config, fault):
    with pytest.raises(Problem, match=fault):
        load(config)
