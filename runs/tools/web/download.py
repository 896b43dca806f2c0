"""Downloads from public addresses only. Each redirect is checked, and only a checked address is dialled."""

import asyncio
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

import httpx2

# Private to the library, which is held to one minor version. Its own downloader cannot allow single hosts.
from pydantic_ai._ssrf import is_cloud_metadata_ip, is_private_ip

from runs import tls
from runs.tools.threads import off_loop

MAX_BYTES = 25 * 2**20
MAX_SECONDS = 30
MAX_REDIRECTS = 10

_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; iagenify)",
    "Accept": "text/html,application/pdf,text/*;q=0.9,*/*;q=0.5",
    "Accept-Encoding": "gzip",
}


class Refusal(Exception):
    """Why there is no page, worded for the model."""


@dataclass(frozen=True)
class Download:
    url: httpx2.URL  # After redirects.
    media_type: str
    charset: str | None


def may_reach(url: httpx2.URL, address: str, allowed_hosts: Sequence[str]) -> bool:
    port = url.port or (443 if url.scheme == "https" else 80)
    host = f"[{url.host}]" if ":" in url.host else url.host
    allowed = any(entry.strip().lower() in (url.host, host, f"{host}:{port}") for entry in allowed_hosts)
    return not is_cloud_metadata_ip(address) and (allowed or not is_private_ip(address))


async def download(address: str, allowed_hosts: Sequence[str], body: IO[bytes]) -> Download:
    try:
        async with asyncio.timeout(MAX_SECONDS):
            url = httpx2.URL(address if "://" in address else f"https://{address}")
            for _ in range(MAX_REDIRECTS + 1):
                answer = await _get(url, allowed_hosts, body)
                if isinstance(answer, Download):
                    return answer
                url = answer
    except TimeoutError:
        raise Refusal(f"It took more than {MAX_SECONDS} seconds.") from None
    except (httpx2.InvalidURL, UnicodeError, OverflowError):
        raise Refusal("That is not a valid URL.") from None
    except socket.gaierror:
        raise Refusal("The host was not found.") from None
    except httpx2.HTTPError as error:
        raise Refusal(f"The connection failed: {str(error) or type(error).__name__}") from None
    raise Refusal("It redirects too many times.")


async def _get(url: httpx2.URL, allowed_hosts: Sequence[str], body: IO[bytes]) -> Download | httpx2.URL:
    if url.scheme not in ("http", "https") or not url.host:
        raise Refusal("Only http and https URLs can be fetched.")
    host = url.raw_host.decode()
    found = await off_loop(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not all(may_reach(url, address, allowed_hosts) for address in addresses):
        raise Refusal(f"{url.host} is a private or local address, which is not allowed.")
    # A client for each request: a pooled connection would have been verified for another host's name.
    transport = httpx2.AsyncHTTPTransport(verify=tls.CONTEXT)
    async with httpx2.AsyncClient(transport=transport, timeout=httpx2.Timeout(None, connect=8)) as client:
        while True:
            request = client.build_request(
                "GET",
                url.copy_with(host=addresses.pop(0)),
                headers=_HEADERS | {"Host": url.netloc.decode()},
                extensions={"sni_hostname": host},
            )
            try:
                return await _receive(url, await client.send(request, stream=True), body)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                if not addresses:
                    raise


async def _receive(url: httpx2.URL, response: httpx2.Response, body: IO[bytes]) -> Download | httpx2.URL:
    if response.has_redirect_location:
        return url.join(response.headers["location"])
    if not response.is_success:
        raise Refusal(f"The server answered {response.status_code} {response.reason_phrase}.")
    too_large = Refusal(f"It is larger than {MAX_BYTES >> 20} MB.")
    if int(response.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_large
    async for chunk in response.aiter_bytes():  # Decompressed a megabyte at a time.
        if body.tell() + len(chunk) > MAX_BYTES:
            raise too_large
        await off_loop(body.write, chunk)
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    return Download(url, media_type, response.charset_encoding and response.encoding)
