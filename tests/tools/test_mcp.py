import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest
from mcp import types

from runs.notices import Problem
from runs.tools.mcp import session
from runs.tools.mcp.config import Terms
from runs.tools.mcp.results import COST_KEY, to_result
from runs.tools.mcp.tools import tool_name
from tests.tools.mcp_server import free_port, logged_calls, over_http, stdio_entry
from tests.tools.samples import opened

pytestmark = pytest.mark.anyio


def configure(folder, **servers):
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": servers}))


async def gone(*pids):
    """Waits for processes to end. Nobody may be there to reap an orphan."""
    command = ["ps", "-o", "stat=", "-p", ",".join(map(str, pids))]
    for _ in range(400):
        if all(
            state[0] == "Z"
            for state in subprocess.run(command, capture_output=True, text=True).stdout.split()
        ):
            return True
        await asyncio.sleep(0.05)
    return False


@pytest.fixture(params=["stdio", "http"])
def entry(request, tmp_path):
    if request.param == "stdio":
        yield stdio_entry(tmp_path / "log")
    else:
        with over_http(tmp_path / "log", token="key") as url:
            yield {"url": url, "headers": {"Authorization": "Bearer key"}}


async def test_tools_carry_their_terms_and_report_costs_and_a_late_call_spoils_no_other(tmp_path, entry):
    own = {"fail": {"credits": 1}, "sleep": {"timeout": 0.3}}
    configure(tmp_path, s=entry | {"max_credits": "40", "tools": own})
    async with opened(tmp_path, "s") as tools:
        work, fail = tools["s__work"], tools["s__fail"]
        assert (work.price, work.ceiling, fail.price, work.built_in) == (None, 40_000_000, 1_000_000, False)
        assert [name for name, tool in tools.items() if tool.repeatable] == []
        failure = await fail.run({"usd": "0.025"})
        assert (failure.failed, failure.cost, failure.outcome_unknown) == (True, 2_500_000, False)
        done, late = await asyncio.gather(
            work.run({"text": "olá", "credits": "30", "seconds": 0.6}), tools["s__sleep"].run({"seconds": 60})
        )
    assert (done.text, done.cost) == ("olá", 30_000_000)
    assert (late.failed, late.cost, late.outcome_unknown) == (True, None, True)
    assert sorted(call["tool"] for call in logged_calls(tmp_path / "log")) == ["fail", "sleep", "work"]


@pytest.mark.parametrize(
    ("meta", "cost"),
    [
        ({COST_KEY: {"credits": "2.5"}}, 2_500_000),
        ({COST_KEY: {"usd": 0.025}}, 2_500_000),
        ({COST_KEY: {"credits": "1e-999999999"}}, 1),
        ({COST_KEY: {"credits": 0}, "com.example/bill": {"usd": 1}}, 0),
        ({"com.example/bill": {"usd": "0.07"}}, 7_000_000),
        ({"other": 1}, None),
    ],
)
def test_a_reported_cost_is_exact(meta, cost):
    result = to_result(types.CallToolResult(content=[], _meta=meta), Terms(cost_path="com.example/bill.usd"))
    assert (result.cost, result.cost_error) == (cost, None)


@pytest.mark.parametrize(
    "report",
    [
        *({"credits": bad} for bad in (-5, "NaN", "Infinity", "1e999999", "ten", True, None)),
        {"usd": 10**8},
        5,
        {},
    ],
)
def test_an_unusable_cost_is_an_error_and_the_result_is_kept(report):
    answer = types.CallToolResult(content=[], structured_content={"a": "é"}, _meta={COST_KEY: report})
    result = to_result(answer, Terms())
    assert (result.text, result.cost) == ('{"a": "é"}', None)
    assert "not a usable amount" in str(result.cost_error)


def test_tool_names_suit_every_provider_and_never_clash():
    names = []
    for server, tool in [("a", "b.c"), ("a", "b/c"), ("1 ação", "x"), ("a", "x" * 99), ("a", "x" * 98)]:
        names.append(tool_name(server, tool, names))
    assert names[0] == "a__b_c"
    assert len(set(names)) == 5
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in names)


async def test_a_server_that_hangs_or_dies_costs_one_error_and_leaves_no_process(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ours")
    configure(tmp_path, s=stdio_entry(tmp_path / "log", env={"OWN": "its"}, tools={"hang": {"timeout": 0.3}}))
    pids = []
    async with opened(tmp_path, "s") as tools:
        for fault in ("s__hang", "s__die", "killed while idle", None):
            about = json.loads((await tools["s__about"].run({"child": True})).text)
            pids += [about["pid"], about["child"]]
            if fault in tools:
                result = await tools[fault].run({})
                assert (result.failed, result.cost, result.outcome_unknown) == (True, None, True)
            elif fault:
                os.kill(about["pid"], signal.SIGKILL)
                assert await gone(about["pid"], about["child"])
                await asyncio.sleep(0.05)
    assert (about["env"]["OWN"], "OPENAI_API_KEY" in about["env"]) == ("its", False)
    assert len(logged_calls(tmp_path / "log")) == 6
    assert await gone(*pids)


async def test_a_hung_server_does_not_outlive_a_killed_worker(tmp_path):
    configure(tmp_path, s=stdio_entry(tmp_path / "log"))
    script = (
        "import asyncio, pathlib, sys\nfrom tests.tools.samples import opened\nasync def main():\n"
        "    async with opened(pathlib.Path(sys.argv[1]), 's') as tools: await tools['s__hang'].run({})\n"
        "asyncio.run(main())"
    )
    with subprocess.Popen([sys.executable, "-c", script, tmp_path]) as worker:
        while worker.poll() is None and not logged_calls(tmp_path / "log"):
            await asyncio.sleep(0.05)
        worker.kill()
    assert await gone(logged_calls(tmp_path / "log")[0]["pid"])


async def test_a_call_is_free_while_an_http_server_is_down_and_works_when_it_is_back(tmp_path):
    port = free_port()
    with ExitStack() as first:
        configure(tmp_path, s={"url": first.enter_context(over_http(port=port)), "credits": 1})
        async with opened(tmp_path, "s") as tools:
            assert (await tools["s__die"].run({})).outcome_unknown
            first.close()
            down = await tools["s__work"].run({})
            with over_http(port=port):
                assert (await tools["s__work"].run({})).text == "Done."
            down_again = await tools["s__work"].run({})
            with over_http(port=port, token="changed"):
                refused = await tools["s__work"].run({})
                with pytest.raises(Problem, match="s refused with status 401"):
                    await opened(tmp_path, "s").__aenter__()
    for result in (down, down_again, refused):
        assert (result.failed, result.cost, result.outcome_unknown) == (True, 0, False)


@pytest.mark.parametrize(
    ("servers", "cause"),
    [
        ({}, "s is not in mcp.json"),
        ({"s": {}}, "s needs either"),
        ({"s": {"command": "no-such-program"}}, "no-such-program was not found"),
        ({"s": {"command": "false"}}, "s stopped as it started"),
        ({"s": {"command": "sh", "args": ["-c", "cat > /dev/null 3>&1; exit"]}}, "did not answer"),
    ],
)
async def test_an_unusable_server_refuses_a_new_run_and_is_left_out_of_a_resumed_one(
    tmp_path, monkeypatch, servers, cause
):
    monkeypatch.setattr(session, "START_SECONDS", 0.2 if cause == "did not answer" else 60)
    configure(tmp_path, **servers)
    with pytest.raises(Problem, match=cause):
        await opened(tmp_path, "s").__aenter__()
    async with opened(tmp_path, "s", "python", required=False) as tools:
        assert list(tools) == ["run_python"]


async def test_the_reference_time_server_works_and_tools_come_in_a_fixed_order(tmp_path):
    configure(
        tmp_path, time={"command": sys.executable, "args": ["-m", "mcp_server_time"], "max_credits": "0"}
    )
    async with opened(tmp_path, "time", "python") as tools:
        assert list(tools) == ["run_python", "time__convert_time", "time__get_current_time"]
        zones = {"source_timezone": "UTC", "target_timezone": "America/Sao_Paulo"}
        result = await tools["time__convert_time"].run({"time": "12:00", **zones})
    assert "T09:00:00-03:00" in result.text
    assert tools["time__convert_time"].free
