"""`iagenify serve`: one supervisor for a data folder, keeping a broker, a worker and a web server alive.

It never imports Django, so it starts at once and stays small.
"""

import contextlib
import dataclasses
import os
import signal
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import click

import iagenify
from iagenify.errors import SetupError
from iagenify.folder import DataFolder
from iagenify.launcher import address, broker
from iagenify.launcher.child import Child
from iagenify.launcher.signals import stop_requests
from iagenify.variables import Variables

_TICK_SECONDS = 0.05


def serve(folder: DataFolder, host: str, port: int) -> None:
    variables = Variables.read({})
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(folder.lock("serve", wait=False))
        except BlockingIOError:
            url = folder.remembered().get("IAGENIFY_PUBLIC_URL", "another address")
            raise SetupError(
                f"{folder.path} is already served at {url}. "
                "Use that server, stop it, or set IAGENIFY_DATA_DIR to another folder."
            ) from None
        listener = stack.enter_context(address.listen(host, port))
        folder.tidy_spool()
        public_url = variables.public_url or address.local_url(listener)

        brokers, redis_url = [], variables.redis_url
        if not redis_url:
            socket = stack.enter_context(broker.socket_path(folder))
            brokers.append(Child("broker", broker.command(socket), folder.scratch, 0, quiet=True))
            redis_url = f"unix://{socket}"

        addresses = dataclasses.replace(variables, public_url=public_url, redis_url=redis_url).addresses()
        folder.remember(addresses)
        # The children run this very copy of the code, and nothing from the folder that the user stands in.
        search_path = [str(Path(iagenify.__file__).parent.parent), os.environ.get("PYTHONPATH")]
        environment = {**os.environ, **addresses, "PYTHONPATH": os.pathsep.join(filter(None, search_path))}
        command, fd = [sys.executable, "-P", "-m", "iagenify"], listener.fileno()
        clients = [
            # The supervisor keeps the socket open, so requests wait while the web server restarts.
            Child("web", [*command, "web", "--fd", str(fd)], folder.scratch, 1, environment, [fd]),
            Child("worker", [*command, "worker"], folder.scratch, 20, environment),
        ]
        _supervise(brokers, clients)


def _supervise(brokers: Sequence[Child], clients: Sequence[Child]) -> None:
    requests = stop_requests()
    try:
        while not requests:
            for child in (*brokers, *clients):
                child.keep_alive()
            time.sleep(_TICK_SECONDS)
        if requests[0] != signal.SIGHUP:
            click.echo("\nStopping: calls in flight get a few seconds. Press Ctrl-C again to cut them off.")
    finally:
        for child in clients:
            child.ask_to_stop()
        # Only Ctrl-C hurries: `make` and service managers may pass one SIGTERM on twice.
        while any(child.running for child in clients) and signal.SIGINT not in requests[1:]:
            time.sleep(_TICK_SECONDS)
        for child in (*clients, *brokers):
            child.kill()
