"""`iagenify serve`, with real processes and real signals."""

import os
import signal
import socket
from pathlib import Path

import httpx2
import pytest
import redis

from iagenify.launcher.child import Child
from tests.site import PARTS, Site, alive, wait_until


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    # A name that is too long for a socket, and awkward in a URL and a shell.
    with Site(
        tmp_path_factory.mktemp("site") / ("Área de trabalho " * 6), {"IAGENIFY_DEMO_PACE": "0"}
    ) as site:
        yield site


def demo_status(site):
    return site.wait_for_run(site.launch_demo())["status"]


def test_the_first_start_prints_a_link_that_opens(site):
    (link,) = [line for line in site.log().splitlines() if line.startswith(f"{site.url}/login/")]
    assert httpx2.get(link, trust_env=False).status_code == 200


def test_commands_in_another_shell_find_the_server_and_say_who_is_new(site):
    created, link = site.run("login-link", "--user", "ana").stdout.splitlines()
    assert created == "Created the user ana, a member."
    assert link.startswith(f"{site.url}/login/")
    assert "no spaces" in site.run("api-key", "--user", "ana maria", check=False).stderr


def test_nothing_in_the_data_folder_is_open_to_others(site):
    assert [path for path in (site.data_dir, *site.data_dir.rglob("*")) if path.stat().st_mode & 0o077] == []


def test_the_broker_has_no_port_and_a_private_socket(site):
    with redis.Redis.from_url(site.redis_url) as broker:
        assert broker.config_get("port") == {"port": "0"}
    assert Path(site.redis_url.removeprefix("unix://")).parent.stat().st_mode & 0o077 == 0


def test_a_second_server_on_the_folder_is_refused(site):
    second = site.run("serve", "--port", 0, check=False)
    assert second.returncode == 1
    assert f"is already served at {site.url}." in second.stderr


def test_a_large_upload_arrives_whole(site):
    content = "".join(f"Line {number}\n" for number in range(100_000)).encode()
    site.api.post("/files", files={"file": ("lines.txt", content)}).raise_for_status()
    assert content in [file.read_bytes() for file in (site.data_dir / "uploads").rglob("*") if file.is_file()]


def test_an_upload_past_the_limit_is_refused_by_name(site):
    answer = site.api.post("/files", files={"file": ("big.txt", b"x" * 60 * 2**20)})
    assert (answer.status_code, "50 MB" in answer.text) == (422, True)


def test_a_download_that_stalls_and_goes_on_arrives_whole(site):
    text = b"A line of the file.\n" * 500_000
    file = site.api.post("/files", files={"file": ("long.txt", text)}).json()["id"]
    run = site.launch_demo(files=[file], max_steps=1)
    with site.api.stream("GET", f"/runs/{run}/files/long.txt") as download:
        assert site.api.get("/runs").status_code == 200
        assert download.read() == text


@pytest.mark.parametrize("part", PARTS)
def test_a_killed_child_is_replaced_alone_and_runs_go_on(site, part):
    assert demo_status(site) == "completed"
    before = site.pids()
    site.kill(part)
    site.wait_until_healthy()
    assert demo_status(site) == "completed"
    assert {name for name, pid in site.pids().items() if pid != before[name]} == {part}


def test_a_killed_supervisor_takes_its_children_along_and_can_start_again_at_once(site):
    orphans = site.pids().values()
    site.process.kill()
    site.process.wait()
    site.start()
    site.wait_until(lambda: not any(map(alive, orphans)))
    assert demo_status(site) == "completed"


def test_ctrl_c_stops_everything_and_frees_the_port(site):
    assert demo_status(site) == "completed"
    logged = site.log()
    assert site.stop(signal.SIGINT) == 0
    assert "Traceback" not in site.log().removeprefix(logged)
    socket.create_server(("127.0.0.1", site.port)).close()


def test_a_child_that_ignores_sigterm_is_killed_with_all_that_it_started(tmp_path):
    record = tmp_path / "grandchild"
    script = 'trap "" TERM; sleep 600 & echo $! > "$0"; wait'
    child = Child("worker", ["sh", "-c", script, os.fspath(record)], tmp_path, grace_seconds=1)
    child.keep_alive()
    try:
        grandchild = int(wait_until(lambda: record.exists() and record.read_text()))
        child.ask_to_stop()
        wait_until(lambda: not child.running and not alive(grandchild))
    finally:
        child.kill()
