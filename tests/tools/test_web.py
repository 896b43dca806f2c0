import gzip
import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from runs import tls
from runs.tools.contract import Source
from runs.tools.toolbox import SearchService
from runs.tools.web import download, search
from tests.tools.samples import opened, pdf

pytestmark = pytest.mark.anyio

ARTICLE = "O frete para São Paulo subiu 12% no ano, segundo as “transportadoras” ouvidas. "
PAGE = (
    "<html><head><title>Fretes</title></head><body><nav><a href='/'>Menu do site</a></nav><article>"
    f"<h1>Fretes</h1><p>{ARTICLE * 5}<a href='/tabela'>tabela</a></p></article>"
    "<footer>Cookies</footer></body></html>"
)
HITS = {"results": [{"title": "Fretes", "url": "https://example.com/a", "content": "Subiu\n12%"}]}


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.pages, self.requests, self.closing = {}, [], threading.Event()

    def serve(self, path, body=b"", status=200, **headers):
        """With None for a body, it never answers."""
        self.pages[path] = (status, headers, body)
        return self.url + path


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append((self.path, self.headers, sent))
        status, headers, body = self.server.pages.get(self.path.partition("?")[0], (404, {}, b""))
        if body is None:
            self.server.closing.wait()
            return
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=(0.01,)).start()
        yield site
        site.closing.set()
        site.shutdown()


@pytest.fixture
async def fetch(site, tmp_path):
    async with opened(tmp_path, "web", allowed_hosts=(site.host,)) as tools:
        assert list(tools) == ["fetch_url"]
        yield lambda url: tools["fetch_url"].run({"url": url})


async def test_a_page_gives_its_main_text_and_is_a_source_where_it_was_found(site, fetch):
    url = site.serve("/page", PAGE.encode("cp1252"), content_type="text/html; charset=iso-8859-1")
    result = await fetch(site.serve("/old", status=302, location="/page"))
    assert ARTICLE in result.text
    assert f"[tabela]({site.url}/tabela)" in result.text
    assert "Menu" not in result.text
    assert result.sources == (Source("web", url, "Fretes"),)


@pytest.mark.parametrize(
    ("body", "headers", "text"),
    [
        (pdf("Tarifa é 7"), {"content_type": "application/octet-stream"}, "[Page 1]\nTarifa é 7"),
        (gzip.compress("ação".encode()), {"content_encoding": "gzip"}, "ação"),
        ("東京".encode("shift_jis"), {"content_type": "text/plain; charset=shift_jis"}, "東京"),
        ("<p>Só 42</p>".encode(), {"content_type": "text/html"}, "Só 42"),
    ],
    ids=["pdf", "gzip", "charset", "fragment"],
)
async def test_other_bodies_are_read(site, fetch, body, headers, text):
    assert (await fetch(site.serve("/a", body, **headers))).text == f"{site.url}/a\n\n{text}"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
async def test_loopback_is_refused_by_default_in_any_spelling(site, tmp_path, host):
    async with opened(tmp_path, "web") as tools:
        result = await tools["fetch_url"].run({"url": f"http://{host}:{site.server_port}/"})
    assert "private or local address" in result.text
    assert (result.failed, result.sources, site.requests) == (True, (), [])


async def test_a_redirect_to_a_host_that_is_not_allowed_is_refused(site, fetch):
    result = await fetch(site.serve("/a", status=302, location=f"http://localhost:{site.server_port}/inner"))
    assert "private or local address" in result.text
    assert [path for path, _, _ in site.requests] == ["/a"]


async def test_an_allowed_name_is_dialled_by_address_and_sent_as_the_host(site, tmp_path):
    site.serve("/", b"hello")
    async with opened(tmp_path, "web", allowed_hosts=("LocalHost",)) as tools:
        assert not (await tools["fetch_url"].run({"url": f"http://localhost:{site.server_port}"})).failed
    assert site.requests[0][1]["host"] == f"localhost:{site.server_port}"


async def test_https_checks_the_certificate_against_the_name_not_the_address(site, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    site.socket = context.wrap_socket(site.socket, server_side=True)
    site.serve("/", b"hello", content_length="5")
    monkeypatch.setattr(tls, "CONTEXT", ssl.create_default_context(cafile=certificate))
    hosts = ("localhost", "127.0.0.1")
    async with opened(tmp_path, "web", allowed_hosts=hosts) as tools:
        named, numbered = [await tools["fetch_url"].run({"url": f"{h}:{site.server_port}"}) for h in hosts]
    assert named.text.endswith("hello")
    assert "CERTIFICATE_VERIFY_FAILED" in numbered.text


@pytest.mark.parametrize(
    ("address", "allowed", "reachable"),
    [
        ("93.184.216.34", (), True),
        ("10.0.0.5", (), False),
        ("fd00::1", (), False),
        ("10.0.0.5", ("wiki.example",), True),
        ("10.0.0.5", ("wiki.example:443",), True),
        ("10.0.0.5", ("wiki.example:8443", "example"), False),
        ("169.254.169.254", ("wiki.example",), False),
    ],
)
def test_only_public_or_allowed_addresses_pass_the_check(address, allowed, reachable):
    assert download.may_reach(httpx2.URL("https://wiki.example/"), address, allowed) == reachable


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ({"status": 404}, "404 Not Found"),
        ({"status": 302, "location": "/a"}, "redirects too many times"),
        ({"status": 302, "location": "file:///nothing"}, "Only http and https"),
        ({"content_length": str(2**30)}, "larger than 25 MB"),
        ({"body": gzip.compress(bytes(2**20)) * 1000, "content_encoding": "gzip"}, "larger than 25 MB"),
        ({"body": b"GIF89a", "content_type": "image/gif"}, "image/gif"),
        ({"body": pdf(None)}, "scanned"),
    ],
    ids=["missing", "loop", "scheme", "large", "large unpacked", "image", "scan"],
)
async def test_what_cannot_be_read_fails_with_the_cause(site, fetch, page, cause):
    result = await fetch(site.serve("/a", **page))
    assert (result.failed, result.sources) == (True, ())
    assert cause in result.text


async def test_a_silent_site_times_out(site, fetch, monkeypatch):
    monkeypatch.setattr(download, "MAX_SECONDS", 0.1)
    assert "more than 0.1 seconds" in (await fetch(site.serve("/a", None))).text


async def searched(folder, kind, url, price=800_000):
    async with opened(folder, "web", search=SearchService(kind, url, "key", price)) as tools:
        return tools["web_search"], await tools["web_search"].run({"query": "frete & pedágio"})


@pytest.mark.parametrize(
    ("usage", "cost"), [({"credits": 2}, 1_600_000), (None, None), ({"credits": -1}, None)]
)
async def test_tavily_costs_what_it_reports_or_else_its_price(site, tmp_path, usage, cost):
    site.serve("/search", json.dumps(HITS | {"usage": usage}).encode())
    tool, result = await searched(tmp_path, "tavily", site.url)
    assert (tool.price, tool.ceiling, result.cost) == (800_000, 800_000, cost)
    assert bool(result.cost_error) == (usage == {"credits": -1})
    assert result.text == "Fretes\nhttps://example.com/a\nSubiu 12%"
    _, headers, body = site.requests[0]
    assert headers["authorization"] == "Bearer key"
    assert json.loads(body).items() >= {"search_depth": "basic", "include_usage": True}.items()


async def test_searxng_is_free_unless_priced(site, tmp_path):
    tool, result = await searched(tmp_path, "searxng", site.serve("/search", json.dumps(HITS).encode()), 0)
    assert (tool.free, result.failed) == (True, False)
    assert site.requests[0][0] == "/search?q=frete+%26+ped%C3%A1gio&format=json"


@pytest.mark.parametrize(
    ("page", "cost", "unknown"),
    [
        ({"status": 401}, 0, False),
        ({"body": b"<html>"}, None, False),
        ({"body": None}, None, True),
        (None, 0, False),
    ],
)
async def test_a_failed_search_is_free_only_if_it_was_refused(
    site, tmp_path, monkeypatch, page, cost, unknown
):
    monkeypatch.setattr(search, "MAX_SECONDS", 0.2 if unknown else 30)
    if page is None:
        site.shutdown()
        site.server_close()
    _, result = await searched(tmp_path, "tavily", site.serve("/search", **page or {}))
    assert (result.failed, result.cost, result.outcome_unknown) == (True, cost, unknown)
