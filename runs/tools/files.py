"""The `files` tools. Small reads are answered at once, and all other work leaves the event loop."""

from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import TypeVar

from pydantic import BaseModel, Field

from runs.tools.contract import Source, Tool, ToolResult
from runs.tools.definition import define
from runs.tools.paging import PagedText, version
from runs.tools.passages import PASSAGE_CHARS, PassageIndex
from runs.tools.threads import off_loop
from runs.tools.workspace import Workspace, WorkspaceError

MOST_PASSAGES = 8
_SMALL_BYTES = 65_536  # Quicker to read than to hand to a thread.

A = TypeVar("A")


class ListFiles(BaseModel):
    """List the attached files and those you wrote."""


class ReadFile(BaseModel):
    """Read a file as text, one part at a time, from a character offset."""

    path: str
    offset: int = Field(0, ge=0)


class SearchFiles(BaseModel):
    """Find the passages that best match some keywords, in all files. Cheaper than reading."""

    query: str


class WriteFile(BaseModel):
    """Save a text file for the user to download, replacing any you wrote with that name."""

    path: str
    content: str


class Files:
    def __init__(self, workspace: Workspace, page_chars: int) -> None:
        self._workspace = workspace
        self._page_chars = page_chars
        self._texts: dict[str, PagedText] = {}
        self._index: PassageIndex | None = None

    def tools(self) -> list[Tool]:
        return [
            define("list_files", ListFiles, self._list),
            define("read_file", ReadFile, _refusing(self._read)),
            define("search_files", SearchFiles, self._search),
            define("write_file", WriteFile, _refusing(self._write)),
        ]

    async def aclose(self) -> None:
        if self._index:
            await off_loop(self._index.close)

    @cached_property
    def _attachment_lines(self) -> list[str]:
        attachments = self._workspace.attachments.items()
        return [f"{name} (attached, {path.stat().st_size} bytes)" for name, path in attachments]

    async def _list(self, _: ListFiles) -> ToolResult:
        written = [f"{file.name} (written, {file.size} bytes)" for file in self._workspace.written()]
        return ToolResult("\n".join(self._attachment_lines + written) or "There are no files.")

    async def _read(self, call: ReadFile) -> ToolResult:
        name, path = self._workspace.resolve(call.path)
        status, text = path.stat(), self._texts.get(name)
        small = status.st_size <= _SMALL_BYTES
        if text is None or text.version != version(status):
            text = self._texts[name] = PagedText(path) if small else await off_loop(PagedText, path)
        if not text.characters:
            return ToolResult(f"{name} is empty.")
        start, end = call.offset, min(call.offset + self._page_chars, text.characters)
        if start >= end:
            raise WorkspaceError(f"{name} ends at offset {text.characters}.")
        part = text.read(start, end) if small else await off_loop(text.read, start, end)
        if end < text.characters and (line_end := part.rfind("\n", len(part) * 9 // 10)) >= 0:
            part, end = part[: line_end + 1], start + line_end + 1  # So that no row or number is halved.
        places = text.places(start, end)
        if start and places[0]:
            part = f"[In {places[0]}]\n{part}"
        if end < text.characters:
            part += f"\n[{text.characters - end} more characters. Read on with offset={end}]"
        return ToolResult(part, sources=self._sources([(name, place) for place in places]))

    async def _search(self, call: SearchFiles) -> ToolResult:
        if not any(map(str.isalnum, call.query)):
            return ToolResult("Give at least one word or number to look for.", failed=True)
        index = self._index = self._index or PassageIndex()
        most = max(1, min(MOST_PASSAGES, self._page_chars // (PASSAGE_CHARS + 100)))
        found = await off_loop(lambda: index.search(self._workspace.files(), call.query, most))
        shown = (
            f"[{hit.name}{hit.place and ', '}{hit.place}, offset={hit.offset}]\n{hit.text.strip()}"
            for hit in found
        )
        return ToolResult(
            "\n\n".join(shown) or "No passage matches. Try other words, in the files' language.",
            sources=self._sources([(hit.name, hit.place) for hit in found]),
        )

    async def _write(self, call: WriteFile) -> ToolResult:
        file = await off_loop(self._workspace.write, call.path, call.content)
        self._texts.pop(file.name, None)
        return ToolResult(file.confirmation)

    def _sources(self, read: list[tuple[str, str]]) -> tuple[Source, ...]:
        # The agent's own notes are no evidence.
        attached = self._workspace.attachments
        return tuple(Source("file", name, place) for name, place in dict.fromkeys(read) if name in attached)


def _refusing(run: Callable[[A], Awaitable[ToolResult]]) -> Callable[[A], Awaitable[ToolResult]]:
    async def guarded(call: A) -> ToolResult:
        try:
            return await run(call)
        except WorkspaceError as refusal:
            return ToolResult(str(refusal), failed=True)

    return guarded
