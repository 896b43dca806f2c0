"""Calls over TLS and through a proxy, as hosted providers are reached."""

import asyncio
import contextlib
import ssl
import subprocess

import pytest
import truststore

from runs import tls
from runs.eventloop import shared_loop
from runs.notices import Notice
from tests.lab import charges, reply


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    file = tmp_path_factory.mktemp("tls") / "server.pem"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1,DNS:provider.invalid"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", file]
    subprocess.run(["openssl", "req", "-x509", *key, *names, "-out", file], check=True, capture_output=True)
    return file


@pytest.fixture
def trusted(certificate, monkeypatch):
    monkeypatch.setattr(tls, "CONTEXT", truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    tls.CONTEXT.load_verify_locations(certificate)


@contextlib.contextmanager
def relay(port, certificate=None, tunnels=None):
    """Passes bytes on to a loopback port: from under TLS, or as a proxy that notes its `tunnels`."""

    async def copy(source, target):
        with contextlib.closing(target), contextlib.suppress(OSError):
            while data := await source.read(2**16):
                target.write(data)

    async def serve(reader, writer):
        if tunnels is not None:
            tunnels.append((await reader.readuntil(b"\r\n\r\n")).decode())
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    context = None
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
    starting = asyncio.start_server(serve, "127.0.0.1", 0, ssl=context)
    server = asyncio.run_coroutine_threadsafe(starting, shared_loop()).result()
    yield server.sockets[0].getsockname()[1]
    shared_loop().call_soon_threadsafe(server.close)


def test_a_provider_is_reached_over_tls(lab, certificate, trusted):
    with relay(lab.provider.port, certificate) as port:
        lab.model(base_url=f"https://127.0.0.1:{port}/v1")
        assert charges(lab.run([reply(1, "list_files"), reply(2, text="Done")])) == [1, 2]


def test_a_certificate_that_nobody_vouches_for_gets_no_key(lab, certificate):
    with relay(lab.provider.port, certificate) as port:
        lab.model(base_url=f"https://127.0.0.1:{port}/v1")
        run = lab.run(["Never"])
    assert (run.status, run.spent, lab.requests) == ("failed", 0, [])
    assert "certificate" in str(Notice.load(run.error))


def test_a_proxy_in_the_environment_is_used_and_sees_no_key(lab, certificate, trusted, monkeypatch):
    tunnels = []
    with relay(lab.provider.port, certificate) as port, relay(port, tunnels=tunnels) as proxy:
        monkeypatch.setenv("https_proxy", f"127.0.0.1:{proxy}")
        monkeypatch.setenv("no_proxy", "")
        lab.model(base_url="https://provider.invalid/v1")
        assert lab.run([reply(1, text="Done")]).result == "Done"
    assert [tunnel.split()[:2] for tunnel in tunnels] == [["CONNECT", "provider.invalid:443"]]
    assert lab.provider.key not in tunnels[0]
