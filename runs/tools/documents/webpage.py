"""The main text of a web page as Markdown, with its links and tables, and without menus or footers."""

from pathlib import Path

import trafilatura

from runs.notices import Notice, Problem
from runs.tools.documents.markup import visible_text
from runs.tools.documents.reading import Reading


def read(source: Path, name: str) -> Reading:
    """`name` is the page's URL."""
    data = source.read_bytes()
    page = trafilatura.load_html(data)
    if page is None:  # A fragment, which has no furniture to drop.
        return Reading(visible_text(data.decode("utf-8-sig", "replace")))
    page.make_links_absolute(name, handle_failures="ignore")
    title = page.findtext(".//title") or ""
    text = trafilatura.extract(page, output_format="markdown", include_links=True, favor_recall=True)
    if not text:
        raise Problem(Notice("%(name)s has no text. It may need JavaScript.", name=name))
    return Reading(text, title=title)
