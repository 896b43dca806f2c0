"""The listening socket. It is bound first, so a busy port is reported before any other work."""

import errno
import ipaddress
import os
import socket
import time

from iagenify.errors import SetupError

# The web server of a `serve` that was just killed needs a moment to let go of the port.
_PATIENCE_SECONDS = 1.5


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return socket.create_server((host.strip("[]"), port), family=family, backlog=1024)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "Unknown host"
                raise SetupError(
                    f"Cannot listen on {host}:{port} ({cause}). Choose another --host or --port."
                ) from error
            if time.monotonic() > deadline:
                other = port + 1 if port < 65535 else 8000
                raise SetupError(
                    f"Port {port} is in use. Choose another with --port {other}, or make run PORT={other}."
                ) from error
        time.sleep(0.05)


def local_url(listener: socket.socket) -> str:
    """Where a browser on this machine finds the listener."""
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
