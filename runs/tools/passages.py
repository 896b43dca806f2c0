"""Ranks the passages of a run's files, ignoring case and accents. Every method blocks.

Each version of a file is indexed once, in a temporary SQLite database that spills to disk.
"""

import json
import re
import sqlite3
import threading
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from runs.tools.documents.markers import MARKER
from runs.tools.documents.tables import plain_spellings
from runs.tools.paging import PagedText, blocks, version

PASSAGE_CHARS = 700
_MOST_WORDS = 32

# A row's id is its file's number, its offset and its length, so the text need not be stored twice.
_LENGTH_BITS, _OFFSET_BITS = 10, 30
_FILE_SHIFT = _LENGTH_BITS + _OFFSET_BITS

_UNSPACED_SCRIPTS = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")


@dataclass(frozen=True)
class Passage:
    name: str
    place: str
    offset: int
    text: str


class PassageIndex:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._closed = False
        self._database: sqlite3.Connection | None = None
        self._texts: list[tuple[str, PagedText]] = []
        self._current: dict[str, int] = {}  # Each name's latest version, as a position in `_texts`.

    def search(self, files: Mapping[str, Path], query: str, most: int) -> list[Passage]:
        words = query.split()[:_MOST_WORDS]
        # The whole query is one more term, so that an exact phrase ranks first.
        terms = dict.fromkeys([*words, " ".join(words), *(n for w in words for n in plain_spellings(w))])
        expression = " OR ".join('"' + re.sub('["\0]', " ", _searchable(term)) + '"' for term in terms)
        with self._lock:
            database = self._update(files)
            rows = database.execute(
                f"SELECT rowid FROM passages WHERE passages MATCH ? AND rowid >> {_FILE_SHIFT} IN"
                " (SELECT value FROM json_each(?)) ORDER BY bm25(passages), rowid LIMIT ?",
                (expression, json.dumps(list(self._current.values())), most),
            )
            return [self._passage(row) for (row,) in rows]

    def close(self) -> None:
        """Also ends any indexing that is under way."""
        self._closed = True
        with self._lock:
            if self._database:
                self._database.close()

    def _update(self, files: Mapping[str, Path]) -> sqlite3.Connection:
        if self._database is None:
            self._database = sqlite3.connect("", check_same_thread=False)
            self._database.execute(
                "CREATE VIRTUAL TABLE passages USING"
                " fts5(text, content='', tokenize='porter unicode61 remove_diacritics 2')"
            )
        for name, path in files.items():
            number = self._current.get(name)
            if number is None or self._texts[number][1].version != version(path.stat()):
                self._add(self._database, name, path)
        return self._database

    def _add(self, database: sqlite3.Connection, name: str, path: Path) -> None:
        number, offset = len(self._texts), 0
        self._texts.append((name, PagedText(path)))
        with database:
            for block in blocks(path):
                if self._closed:
                    return
                rows = {
                    number << _FILE_SHIFT | (offset + start) << _LENGTH_BITS | end - start: _searchable(
                        block[start:end]
                    )
                    for start, end in _spans(block)
                }
                # One statement for many rows: each statement has to win the interpreter's lock back.
                database.execute(
                    "INSERT INTO passages (rowid, text) SELECT key + 0, value FROM json_each(?)",
                    (json.dumps(rows, ensure_ascii=False),),
                )
                offset += len(block)
        self._current[name] = number

    def _passage(self, row: int) -> Passage:
        name, text = self._texts[row >> _FILE_SHIFT]
        offset, length = divmod(row % (1 << _FILE_SHIFT), 1 << _LENGTH_BITS)
        return Passage(name, text.places(offset, offset)[0], offset, text.read(offset, offset + length))


def _searchable(text: str) -> str:
    if text.isascii():
        return text
    return _UNSPACED_SCRIPTS.sub(r" \g<0> ", unicodedata.normalize("NFKC", text).casefold())


def _spans(block: str) -> Iterator[tuple[int, int]]:
    """Passages end at the strongest break near their limit, and never cross a page or sheet."""
    start = 0
    for stop in (*(marker.start() for marker in MARKER.finditer(block)), len(block)):
        while start < stop:
            end = min(start + PASSAGE_CHARS, stop)
            if end < stop:
                for mark in ("\n\n", "\n", ". ", " ", ","):
                    if (found := block.rfind(mark, start + PASSAGE_CHARS // 2, end)) >= 0:
                        end = found + len(mark)
                        break
            yield start, end
            start = end
