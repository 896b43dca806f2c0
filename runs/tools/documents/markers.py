"""The lines that say where a page or a sheet begins in extracted text."""

import re

# Starts with a literal, which is far quicker to scan for than the start of a line.
MARKER = re.compile(r"\[(?<![^\n]\[)(?:Page (?P<page>\d+)|Sheet: (?P<sheet>.{1,100}))\]$", re.MULTILINE)


def page_marker(number: int) -> str:
    return f"[Page {number}]"


def sheet_marker(title: str) -> str:
    return f"[Sheet: {title}]"


def place_of(marker: re.Match[str]) -> str:
    return f"page {marker['page']}" if marker["page"] else f"sheet {marker['sheet']}"
