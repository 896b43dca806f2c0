"""A Word file's text in reading order: clause numbers, tables, text boxes, headers, notes and comments.

Tracked changes read as if accepted.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from runs.tools.documents import reading
from runs.tools.documents.numbering import Numbering, setting
from runs.tools.documents.reading import Reading

_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rPr"}
_NOTES = {"footnote": "", "endnote": "end", "comment": "comment"}  # With the prefix of their labels.


def read(source: Path, name: str) -> Reading:
    with ZipFile(source) as archive:
        names = sorted(archive.namelist())

        def parts(kind: str) -> list[Element]:
            return [_parse(archive.read(n)) for n in names if re.fullmatch(rf"word/{kind}\d*\.xml", n)]

        numbering = Numbering(parts("numbering"), parts("styles"))

        def margins(kind: str) -> list[str]:
            texts = dict.fromkeys(" ".join(_blocks(part, numbering)) for part in parts(kind))
            return [f"{kind.title()}: {text}" for text in texts if text]

        document = parts("document")[0]
        labels = {kind: _label_references(document, kind) for kind in _NOTES}
        blocks = [*margins("header"), *_blocks(document, numbering), *margins("footer")]
        for kind in _NOTES:
            notes = {note.get("id"): note for part in parts(f"{kind}s") for note in part}
            blocks += [
                f"{label}: {' '.join(_blocks(notes[key], numbering))}"
                for key, label in labels[kind].items()
                if key in notes
            ]
    if not blocks and any("media/" in part for part in names):
        raise reading.scanned(name)
    return Reading("\n\n".join(blocks))


def _parse(xml: bytes) -> Element:
    """With no namespaces, which differ between Word's strict and usual formats."""
    root = fromstring(xml)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        if element.keys():
            element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
    return root


def _label_references(document: Element, kind: str) -> dict[str | None, str]:
    """Give each reference its label as text. Readers see notes numbered in order, not by their ids."""
    labels: dict[str | None, str] = {}
    for reference in _within(document, f"{kind}Reference"):
        reference.text = labels.setdefault(reference.get("id"), f"[^{_NOTES[kind]}{len(labels) + 1}]")
    return labels


def _within(parent: Element, *tags: str) -> Iterator[Element]:
    """The outermost of these elements, through wrappers such as content controls."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in _UNSEEN:
            yield from _within(child, *tags)


def _blocks(parent: Element, numbering: Numbering) -> Iterator[str]:
    for block in _within(parent, "p", "tbl"):
        if block.tag == "tbl":
            yield "\n".join(_row(row, numbering) for row in _within(block, "tr"))
            continue
        deleted = block.find("pPr/rPr/del") is not None
        label = "" if deleted else numbering.label(block)
        if text := "".join(_inline(block, numbering)).strip():
            yield f"{label} {text}".lstrip()


def _row(row: Element, numbering: Numbering) -> str:
    cells = [""] * int(setting(row, "trPr/gridBefore") or 0)
    for cell in _within(row, "tc"):
        cells.append(" ".join(" ".join(_blocks(cell, numbering)).split()).replace("|", r"\|"))
        cells += [""] * (int(setting(cell, "tcPr/gridSpan") or 1) - 1)
    return f"| {' | '.join(cells)} |"


def _inline(parent: Element, numbering: Numbering) -> Iterator[str]:
    for child in parent:
        if child.tag == "t" or child.tag.endswith("Reference"):
            yield child.text or ""
        elif child.tag in _CHARACTERS:
            yield _CHARACTERS[child.tag]
        elif child.tag == "txbxContent":
            yield "\n".join(["", *_blocks(child, numbering), ""])
        elif child.tag not in _UNSEEN:
            yield from _inline(child, numbering)
