"""Chooses a file's reader, and runs all but small plain text in a child with capped memory and time."""

import json
import logging
import os
import subprocess
import sys
import threading
import unicodedata
import zipfile
from importlib import import_module
from pathlib import Path

from runs.notices import Notice, Problem
from runs.tools.documents import limits, reading
from runs.tools.documents.reading import Extracted, Reading
from runs.tools.workspace import write_durably

logger = logging.getLogger(__name__)

# The module whose `read(source, name)` handles each kind.
_READERS = {"markdown": "plain", "json": "plain", "text": "plain", "csv": "delimited", "html": "markup"}
_READ_IN_PLACE_BYTES = {"markdown": 2**20, "json": 2**20, "text": 2**20, "csv": 2**16}
_OFFICE_PARTS = {"word/": "word", "xl/": "excel"}
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # Also the wrapper of a newer file that has a password.

_children = threading.BoundedSemaphore(max(8, os.cpu_count() or 1))


def extract(source: Path, name: str, target: Path) -> Extracted:
    """Write the text of `source`, which its owner calls `name`, to `target`. Blocks; raises Problem."""
    return extract_as(kind_of(source, name), source, name, target, limits.MAX_SECONDS)


def extract_as(kind: str, source: Path, name: str, target: Path, seconds: float) -> Extracted:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.stat().st_size <= _READ_IN_PLACE_BYTES.get(kind, 0):
        return convert(kind, source, name, target)
    with _children:
        return _convert_in_child(kind, source, name, target, seconds)


def kind_of(source: Path, name: str) -> str:
    """The content decides where it can, because files are often saved under the wrong extension."""
    size = source.stat().st_size
    if size > limits.MAX_FILE_BYTES:
        raise reading.too_large(name)
    if not size:
        raise reading.empty(name)
    extension = Path(name.strip()).suffix.lower()
    named = limits.KINDS.get(extension)
    with source.open("rb") as file:
        start = file.read(1024).removeprefix(b"\xef\xbb\xbf").lstrip()
    if start.startswith(b"%PDF-"):
        return "pdf"
    if start.startswith(b"PK\x03\x04"):
        return _office_kind(source, name)
    if start.startswith(_OLD_OFFICE):
        locked = "EncryptedPackage".encode("utf-16-le") in source.read_bytes()
        raise reading.encrypted(name) if locked else reading.unsupported(name)
    if named in ("word", "excel"):
        raise reading.damaged(name)
    if not named and start.lower().startswith((b"<!doctype html", b"<html")):
        return "html"  # What many systems export as .xls or .doc.
    if not named and (extension or start.startswith(b"{\\rtf")):
        raise reading.unsupported(name)
    return named or "text"


def convert(kind: str, source: Path, name: str, target: Path) -> Extracted:
    read: Reading = import_module(f"{__package__}.{_READERS.get(kind, kind)}").read(source, name)
    if len(read.text) > limits.MAX_CHARACTERS:
        raise reading.too_large_unpacked(name)
    text = read.text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    text = unicodedata.normalize("NFC", text).strip("\n").rstrip() + "\n"
    if text.isspace():
        raise reading.empty(name)
    write_durably(target, text.encode(errors="replace"))
    return Extracted(len(text), read.title, read.warning)


def _office_kind(source: Path, name: str) -> str:
    try:
        with zipfile.ZipFile(source) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise reading.damaged(name) from None
    # These sizes can be trusted: zipfile never yields more than a member declares.
    if sum(member.file_size for member in members) > limits.MAX_UNPACKED_BYTES:
        raise reading.too_large_unpacked(name)
    for member in members:
        for folder, kind in _OFFICE_PARTS.items():
            if member.filename.startswith(folder) and not member.filename.endswith("workbook.bin"):
                return kind
    raise reading.unsupported(name)


def _convert_in_child(kind: str, source: Path, name: str, target: Path, seconds: float) -> Extracted:
    job = {"kind": kind, "source": str(source), "name": name, "target": str(target)}
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", f"{__package__}.child", str(limits.MAX_MEMORY_BYTES)],
            input=json.dumps(job).encode(),
            capture_output=True,
            timeout=seconds,
            # A parser of strangers' files has no need of our keys.
            env={"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "PYTHONUTF8": "1"},
        )
    except subprocess.TimeoutExpired:
        raise reading.too_slow(name, seconds) from None
    if child.returncode < 0:  # A native parser aborts when it is refused memory.
        raise reading.too_large_unpacked(name)
    if child.returncode:
        logger.error("The document reader failed: %s", child.stderr.decode(errors="replace")[-2000:])
        raise reading.reader_failed(name)
    answer = json.loads(child.stdout)
    if "problem" in answer:
        raise Problem(Notice.load(answer["problem"]))
    return Extracted(**answer | {"warning": answer["warning"] and Notice.load(answer["warning"])})
