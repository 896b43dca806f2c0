"""Web and worker processes that start at once and share the work, behind the manual's own nginx set-up."""

import os
import re
import shutil
import signal
import ssl
import subprocess
from decimal import Decimal

import httpx2
import psycopg
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.site import ROOT, Site, free_port

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")

pytestmark = pytest.mark.skipif(
    not (os.environ.get("DATABASE_URL", "").startswith("postgres") and NGINX),
    reason="Needs nginx, and PostgreSQL in DATABASE_URL.",
)


@pytest.fixture
def start(tmp_path):
    """Runs a server program until the test ends."""
    processes = []
    yield lambda *command: processes.append(subprocess.Popen(map(str, command), cwd=tmp_path))
    for process in processes:
        process.terminate()
        process.wait()


def proxy_from_the_manual(folder, port, web_ports):
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", folder / "privkey.pem", "-out", folder / "fullchain.pem"]
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files], check=True)
    block = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)[1]
    for example, ours in {
        "10.0.0.11:8000": f"127.0.0.1:{web_ports[0]}",
        "10.0.0.12:8000": f"127.0.0.1:{web_ports[1]}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/agents.example.com": str(folder),
    }.items():
        assert example in block
        block = block.replace(example, ours)
    spools = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    alone = "daemon off; master_process off; pid nginx.pid; events {}"
    (folder / "nginx.conf").write_text(f"{alone} http {{ access_log off; {spools}\n{block} }}")
    return [NGINX, "-e", "stderr", "-p", folder, "-c", "nginx.conf"]


@pytest.fixture
def site(tmp_path, start):
    port, redis_port, *web_ports = (free_port() for _ in range(4))
    start(
        "redis-server", "--bind", "127.0.0.1", "--port", redis_port, "--requirepass", "sesame", "--save", ""
    )
    start(*proxy_from_the_manual(tmp_path, port, web_ports))
    variables = {
        "REDIS_URL": f"redis://:sesame@127.0.0.1:{redis_port}/0",
        "IAGENIFY_PUBLIC_URL": f"https://127.0.0.1:{port}",
        "IAGENIFY_WORKER_CONCURRENCY": "2",
        "IAGENIFY_DEMO_PACE": "0.2",
    }
    site = Site(tmp_path, variables)
    try:
        site.workers = [site.spawn("worker") for _ in range(2)]
        for web_port in web_ports:
            site.spawn("web", "--port", web_port)
        for web_port in web_ports:
            site.url = f"http://127.0.0.1:{web_port}"
            site.wait_until_healthy()
        yield site
    finally:
        site.close()


def test_two_web_servers_and_two_workers_serve_one_dashboard_over_tls(site, tmp_path):
    public_url = site.env["IAGENIFY_PUBLIC_URL"]
    trust = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
    with psycopg.connect(site.env["DATABASE_URL"], autocommit=True) as database:
        site.wait_until(lambda: database.execute("SELECT count(*) FROM runs_heartbeat").fetchone() == (2,))

    with httpx2.Client(base_url=public_url, verify=trust, trust_env=False, follow_redirects=True) as browser:
        link = site.login_link()
        assert link.startswith(f"{public_url}/login/")
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(link).text)[1]
        welcome = browser.post(link, data={"csrfmiddlewaretoken": token}, headers={"Origin": public_url})
        assert (welcome.status_code, str(welcome.url)) == (200, f"{public_url}/welcome/")
        (session,) = [cookie for cookie in browser.cookies.jar if cookie.name == "iagenify_session"]
        assert session.secure
        assert {browser.get("/").url.path for _ in range(4)} == {"/"}

    def watch_the_list(origin):
        url = f"{public_url.replace('https', 'wss')}/live/runs/"
        cookie = {"Cookie": f"{session.name}={session.value}"}
        return connect(url, ssl=trust, origin=origin, additional_headers=cookie, proxy=None)

    with pytest.raises(InvalidStatus), watch_the_list("https://elsewhere.example"):
        pass
    # nginx takes its web servers in turn, so each has one of these.
    with watch_the_list(public_url) as first, watch_the_list(public_url) as second:
        runs = [site.launch_demo(task=f"When does lease {number} end?") for number in range(6)]
        for viewer in (first, second):
            while "lease 5" not in viewer.recv(timeout=60):
                pass

    site.workers[0].send_signal(signal.SIGTERM)
    assert site.workers[0].wait(60) == 0
    ended = [site.wait_for_run(run) for run in runs]
    assert [(run["status"], Decimal(run["held"])) for run in ended] == [("completed", 0)] * 6
    site.run("audit")
    assert "Traceback" not in site.log()
