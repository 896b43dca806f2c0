"""A web process: daphne on a socket that is already bound, which says where it is once it is ready."""

import os
import socket
import tempfile

import click
from daphne.server import reactor

from iagenify.folder import DataFolder
from iagenify.launcher import address, startup
from iagenify.launcher.spooling import SpoolingFactory, SpoolingServer
from iagenify.variables import Variables


def run(listener: socket.socket, *, offer_link: bool) -> None:
    os.environ["IAGENIFY_PUBLIC_URL"] = Variables.read({}).public_url or address.local_url(listener)
    with startup.of_server():
        from django.conf import settings
        from django.urls import get_resolver

        from iagenify.asgi import application

        get_resolver().url_patterns  # noqa: B018  A broken page fails the start, not the first visitor.
    folder = DataFolder.open()
    folder.remember(Variables.read(folder.remembered()).addresses())
    tempfile.tempdir = str(folder.spool)

    def adopt_listener() -> None:
        listener.setblocking(False)
        listener.set_inheritable(False)
        reactor.adoptStreamPort(listener.fileno(), listener.family, SpoolingFactory(server))
        click.echo(greeting)

    greeting = _greeting(listener, offer_link=offer_link)
    server = SpoolingServer(
        application,
        endpoints=["adopted"],
        ready_callable=adopt_listener,
        proxy_forwarded_address_header="X-Forwarded-For" if settings.BEHIND_TLS_PROXY else None,
    )
    # Daphne insists on naming an endpoint, but its own way to adopt a socket knows only IPv4.
    server.endpoints.clear()
    server.run()


def _greeting(listener: socket.socket, *, offer_link: bool) -> str:
    from django.conf import settings
    from django.db import connection

    from runs import accounts

    local_url = address.local_url(listener)
    lines = [f"iagenify is serving {settings.PUBLIC_URL}, with its data in {settings.DATA_DIR}"]
    if local_url != settings.PUBLIC_URL:
        lines.append(f"It listens on {local_url}")
    elif listener.getsockname()[0] in ("0.0.0.0", "::"):
        lines.append("To reach it from other machines, set IAGENIFY_PUBLIC_URL to the address they use.")
    if not accounts.anyone_can_sign_in():
        if offer_link:
            admin, _ = accounts.ensure_user(accounts.ADMIN)
            lines += [
                "Sign in with this link, which works once:",
                settings.PUBLIC_URL + accounts.login_path(admin),
            ]
        else:
            lines.append(f"For a sign-in link, run: {settings.COMMAND} login-link")
    connection.close()
    return "\n".join(lines)
