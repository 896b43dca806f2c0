"""Reads any stretch of a UTF-8 file by character offset, with its page or sheet, in bounded memory."""

import os
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from pathlib import Path

from runs.tools.documents.markers import MARKER, place_of

_BLOCK_CHARS = 32_768


def blocks(path: Path) -> Iterator[str]:
    """The text in pieces that end at a line's end, unless the line is very long."""
    with path.open(encoding="utf-8", newline="\n") as file:
        while block := file.read(_BLOCK_CHARS):
            yield block + file.readline(_BLOCK_CHARS)


def version(status: os.stat_result) -> tuple[int, int, int]:
    """Differs after a file is written again."""
    return status.st_ino, status.st_mtime_ns, status.st_size


class PagedText:
    def __init__(self, path: Path) -> None:
        """Reads the whole file once."""
        self.path = path
        self.version = version(path.stat())
        self.characters = 0
        self._block_offsets, self._block_bytes = [0], [0]
        self._place_offsets, self._places = [0], [""]
        for block in blocks(path):
            for marker in MARKER.finditer(block):
                self._place_offsets.append(self.characters + marker.start())
                self._places.append(place_of(marker))
            self.characters += len(block)
            self._block_offsets.append(self.characters)
            self._block_bytes.append(self._block_bytes[-1] + len(block.encode()))

    def read(self, start: int, end: int) -> str:
        first = bisect_right(self._block_offsets, start) - 1
        last = bisect_left(self._block_offsets, min(end, self.characters))
        with self.path.open("rb") as file:
            file.seek(self._block_bytes[first])
            data = file.read(max(0, self._block_bytes[last] - self._block_bytes[first]))
        skipped = self._block_offsets[first]
        return data.decode(errors="replace")[start - skipped : end - skipped]

    def places(self, start: int, end: int) -> list[str]:
        """The pages or sheets that a stretch touches: `[""]` in a file that has neither."""
        first = bisect_right(self._place_offsets, start) - 1
        return self._places[first : max(first + 1, bisect_left(self._place_offsets, end))]
