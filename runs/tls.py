"""One TLS context for all HTTP clients, because building one is slow."""

import httpx2

CONTEXT = httpx2.create_ssl_context()
