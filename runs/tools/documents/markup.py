"""All the visible text of an HTML file. Nothing is dropped as furniture: its owner chose to attach it."""

import re
from html.parser import HTMLParser
from pathlib import Path

from runs.tools.documents.plain import decode
from runs.tools.documents.reading import Reading

_UNSEEN = {"script", "style", "template", "svg"}
_BLOCK = re.compile(
    "address|article|aside|blockquote|br|caption|d[dlt]|div|figcaption|footer|form|h[1-6r]|header|li|main|nav"
    "|[ou]l|option|p|pre|section|summary|table|title|tr"
)


def read(source: Path, name: str) -> Reading:
    return Reading(visible_text(decode(source, name)))


def visible_text(html: str) -> str:
    parser = _VisibleText()
    parser.feed(html)
    parser.close()
    lines = (" ".join(line.split()) for line in "".join(parser.pieces).split("\n"))
    return "\n".join(line for line in lines if line.strip("| "))


class _VisibleText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._unseen = 0
        self._in_cell = self._preformatted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._boundary(tag, opening=True)
        if tag in ("td", "th"):
            span = dict(attrs).get("colspan") or ""
            self.pieces.append(" | " * (int(span) if re.fullmatch("[1-9][0-9]?", span) else 1))

    def handle_endtag(self, tag: str) -> None:
        self._boundary(tag, opening=False)

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.pieces.append(data if self._preformatted else data.replace("\n", " "))

    def _boundary(self, tag: str, opening: bool) -> None:
        if tag in _UNSEEN:
            self._unseen = max(0, self._unseen + (1 if opening else -1))
        elif tag in ("td", "th", "tr", "table"):
            self._in_cell = opening and tag in ("td", "th")
        elif tag == "pre":
            self._preformatted = opening
        if _BLOCK.fullmatch(tag):
            self.pieces.append(" " if self._in_cell else "\n")
