"""One TLS context for all of the tools' HTTP clients, because building one is slow."""

import httpx2

CONTEXT = httpx2.create_ssl_context()
