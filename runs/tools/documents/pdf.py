"""A PDF's text, page by page, with filled-in form fields. Pages that are only pictures are named."""

import ctypes
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import pypdfium2 as pdfium  # type: ignore[import-untyped]

from runs.notices import Notice, Problem
from runs.tools.documents import limits, reading
from runs.tools.documents.markers import page_marker
from runs.tools.documents.reading import Reading

raw = pdfium.raw

# A scanner's stamp or a page number, over a picture, does not make a page readable.
_STAMP_CHARS = 60
_CLEANED = str.maketrans(
    {"\ufffe": "", "\x02": "", "\xa0": " ", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"}
)


def read(source: Path, name: str) -> Reading:
    try:
        document = pdfium.PdfDocument(source)
    except pdfium.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise (reading.encrypted(name) if locked else reading.damaged(name)) from None
    if len(document) > limits.MAX_PDF_PAGES:
        raise Problem(
            Notice(
                "%(name)s is too large: it has %(pages)s pages, and the limit is %(most)s.",
                name=name,
                pages=len(document),
                most=limits.MAX_PDF_PAGES,
            )
        )
    parts, pictures, readable = [], [], False
    for number, page in enumerate(document, 1):
        lines = [page.get_textpage().get_text_range(), *_annotations(page)]
        text = "\n".join(lines).translate(_CLEANED).strip()
        if len(text) < _STAMP_CHARS and _is_picture(page, bool(text)):
            pictures.append(number)
            text += "\n(This page is a picture, and its text could not be read.)"
        elif text:
            readable = True
        parts.append(f"{page_marker(number)}\n{text.strip()}")
        page.close()
    if not readable:
        raise reading.scanned(name) if pictures else reading.empty(name)
    warning = Notice(
        "%(name)s is partly scanned. These pages have no text to read: %(pages)s.",
        name=name,
        pages=_ranges(pictures),
    )
    title = document.get_metadata_value("Title")
    return Reading("\n\n".join(parts), title=title, warning=warning if pictures else None)


def _is_picture(page: Any, has_text: bool) -> bool:
    if not has_text:
        return any(item.type != raw.FPDF_PAGEOBJ_TEXT for item in page.get_objects())
    width, height = page.get_size()
    bounds = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    return any((right - left) * (top - bottom) > width * height * 0.8 for left, bottom, right, top in bounds)


def _annotations(page: Any) -> Iterator[str]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        if raw.FPDFAnnot_GetSubtype(annotation) not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            if value := _entry(annotation, b"V"):
                yield f"{_entry(annotation, b'T') or 'Field'}: {value}"
            elif note := _entry(annotation, b"Contents"):
                yield f"Comment: {note}"
        raw.FPDFPage_CloseAnnot(annotation)


def _entry(annotation: Any, key: bytes) -> str:
    size = raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    raw.FPDFAnnot_GetStringValue(annotation, key, buffer, size)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")


def _ranges(numbers: list[int]) -> str:
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
