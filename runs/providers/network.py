"""HTTP to providers. aiohttp reads a stream for a fraction of what the SDKs' own client costs."""

from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from runs import tls
from runs.notices import Notice
from runs.providers.contract import ProviderError


def open_session(base_url: str) -> aiohttp.ClientSession:
    """It keeps no cookie, since different people's keys share it. Pass `allow_redirects=False`."""
    url = URL(base_url)
    if url.scheme == "https":
        # Many servers close an idle connection after 5 s, and a call lost to that race counts as billed.
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=4, ssl=tls.CONTEXT)
    else:
        # A local server may hang up just after a reply. With no TLS, a new connection costs little.
        connector = aiohttp.TCPConnector(limit=0, force_close=True)
    return aiohttp.ClientSession(connector=connector, proxy=_proxy(url), cookie_jar=aiohttp.DummyCookieJar())


def headers_for(provider: str, key: str) -> dict[str, str]:
    headers = {"user-agent": "iagenify", "content-type": "application/json", "accept-encoding": "identity"}
    if provider == "anthropic":
        headers["anthropic-version"] = "2023-06-01"
    if not key:
        return headers
    if not (key.isascii() and key.isprintable()):
        notice = Notice("The API key holds a character that no key has. Paste it again.")
        raise ProviderError(notice, refused=True, remedy="none")
    name = {"anthropic": "x-api-key", "google": "x-goog-api-key"}.get(provider)
    return headers | ({name: key} if name else {"authorization": f"Bearer {key}"})


def _proxy(url: URL) -> str | None:
    # aiohttp's own `trust_env` would also send what it finds in ~/.netrc, and looks on a thread each time.
    if url.host in (None, "localhost", "127.0.0.1", "::1") or proxy_bypass(url.host_port_subcomponent or ""):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
