"""`fetch_url`: the main text of a web page, or all the text of a document, parsed like an attachment."""

import codecs
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from pydantic import BaseModel

from runs.notices import Problem
from runs.tools.contract import Source, Tool, ToolResult
from runs.tools.definition import define
from runs.tools.documents.extraction import extract_as, kind_of
from runs.tools.threads import off_loop
from runs.tools.web.download import Download, Refusal, download

MAX_CHARACTERS = 2_000_000
_PARSING_SECONDS = 30


class FetchUrl(BaseModel):
    """Get the main text of a public web page or PDF."""

    url: str


def fetch_tool(allowed_hosts: Sequence[str]) -> Tool:
    async def run(call: FetchUrl) -> ToolResult:
        try:
            with TemporaryFile() as body:
                return await off_loop(_read, await download(call.url.strip(), allowed_hosts, body), body)
        except (Refusal, Problem) as cause:
            return ToolResult(f"Not fetched. {cause}", failed=True)

    return define("fetch_url", FetchUrl, run, local=False)


def _read(page: Download, body: IO[bytes]) -> ToolResult:
    url = str(page.url.copy_with(userinfo=b""))
    body.seek(0)
    data = body.read()
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "source"), Path(folder, "text")
        source.write_bytes(data)
        kind = kind_of(source, "It")
        if kind == "html" or (kind == "text" and "html" in page.media_type):
            kind = "webpage"
        elif kind == "text" and page.media_type.startswith(("image/", "audio/", "video/", "font/")):
            raise Refusal(f"It is {page.media_type}, which has no text.")
        elif kind == "text" and "csv" in page.media_type:
            kind = "csv"
        if page.charset and kind in ("webpage", "text", "csv"):
            # Browsers read Latin-1 as Windows-1252, and pages rely on it.
            charset = "cp1252" if codecs.lookup(page.charset).name == "iso8859-1" else page.charset
            source.write_text(data.decode(charset, "replace").removeprefix("\ufeff"), "utf-8-sig")
        found = extract_as(kind, source, url, target, _PARSING_SECONDS)
        with target.open(encoding="utf-8") as file:
            text = file.read(MAX_CHARACTERS)
    if found.characters > MAX_CHARACTERS:
        text += f"\n[Cut here: {found.characters - MAX_CHARACTERS} more characters were left out.]"
    title = " ".join(found.title.split())[:200]
    return ToolResult(f"{title}\n{url}\n\n{text}".strip(), sources=(Source("web", url, title),))
