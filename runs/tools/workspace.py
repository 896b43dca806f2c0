"""A run's files: attachments, which never change, and what the agent wrote, which stays under one folder.

There are no subfolders, so no name can lead outside. A write is whole and on disk when it returns.
"""

import os
import re
import tempfile
import threading
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

MAX_NAME_BYTES = 200
MAX_WRITTEN_FILES = 200
MAX_WRITTEN_FILE_BYTES = 20 * 2**20
MAX_WRITTEN_BYTES = 200 * 2**20

_FOLDER_MARK = re.compile(r"[/\\]")
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*]')


class WorkspaceError(Exception):
    """A refusal, worded for the model."""


@dataclass(frozen=True)
class WrittenFile:
    name: str
    size: int  # Bytes.

    @property
    def confirmation(self) -> str:
        return f"Saved {self.name} ({self.size} bytes)."


def unique_name(name: str, taken: Iterable[str]) -> str:
    """An uploaded name made safe, and numbered if another file has it in any letter case."""
    name = _clean(_FOLDER_MARK.split(name)[-1]) or "file"
    used = {other.casefold() for other in taken}
    stem, extension = _split(name)
    number = 1
    while name.casefold() in used:
        number += 1
        name = _fit(stem, f" ({number}){extension}")
    return name


class Workspace:
    def __init__(self, root: Path, attachments: Mapping[str, Path]) -> None:
        """`attachments` maps each name to its extracted text. `root` is made at the first write."""
        self.root = root
        self.attachments = attachments
        self._writing = threading.Lock()

    def written(self) -> list[WrittenFile]:
        try:
            with os.scandir(self.root) as entries:
                found = [
                    WrittenFile(entry.name, entry.stat().st_size)
                    for entry in entries
                    if not entry.name.startswith(".") and entry.is_file(follow_symlinks=False)
                ]
        except FileNotFoundError:
            return []
        return sorted(found, key=lambda file: file.name)

    def written_path(self, name: str) -> Path | None:
        return self.root / name if any(file.name == name for file in self.written()) else None

    def files(self) -> dict[str, Path]:
        """The UTF-8 text of every file, by name, attachments first."""
        written = (file.name for file in self.written() if file.name not in self.attachments)
        return {**self.attachments, **{name: self.root / name for name in written}}

    def resolve(self, path: str) -> tuple[str, Path]:
        """The real name and the text of the one file that `path` means, whatever its case and accents."""
        if path in self.attachments:
            return path, self.attachments[path]
        files, wanted = self.files(), flat_name(path)
        for spelling in (str, str.casefold, _fold):
            matches = [name for name in files if spelling(name) == spelling(wanted)]
            if len(matches) == 1:
                return matches[0], files[matches[0]]
            if matches:
                raise WorkspaceError(f"{path!r} could mean {' or '.join(map(repr, matches))}.")
        known = ", ".join(list(files)[:20]) + (", ..." if len(files) > 20 else "")
        raise WorkspaceError(f"There is no file named {path[:200]!r}. Files: {known or 'none'}.")

    def writable_name(self, path: str) -> str:
        name = flat_name(path)
        if name.casefold() in map(str.casefold, self.attachments):
            raise WorkspaceError(f"{name!r} is an attachment and cannot be changed. Use another name.")
        return name

    def write(self, path: str, content: str) -> WrittenFile:
        """Blocks until the file is on disk."""
        name, data = self.writable_name(path), content.encode(errors="replace")
        with self._writing:
            others = {file.name.casefold(): file for file in self.written()}
            if earlier := others.pop(name.casefold(), None):
                name = earlier.name
            if len(data) > MAX_WRITTEN_FILE_BYTES:
                raise WorkspaceError(f"A file can hold {MAX_WRITTEN_FILE_BYTES >> 20} MB at most.")
            if len(others) >= MAX_WRITTEN_FILES:
                raise WorkspaceError(f"A run can write {MAX_WRITTEN_FILES} files at most.")
            if len(data) + sum(file.size for file in others.values()) > MAX_WRITTEN_BYTES:
                raise WorkspaceError(f"A run can write {MAX_WRITTEN_BYTES >> 20} MB in all.")
            _make_folder(self.root)
            write_durably(self.root / name, data)
        return WrittenFile(name, len(data))


def write_durably(target: Path, data: bytes) -> None:
    """After a crash or a full disk, `target` has its old content or its new, never a part."""
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(target)
    finally:
        Path(draft).unlink(missing_ok=True)
    _sync_folder(target.parent)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def flat_name(path: str) -> str:
    # Folders become part of the name: refusing them would throw away content that was paid for.
    parts = [part for part in _FOLDER_MARK.split(path) if part not in ("", ".")]
    name = _clean("_".join(parts))
    if ".." in parts or not name:
        raise WorkspaceError(f"{path[:200]!r} is not a file in the workspace. Use a name such as notes.md.")
    return name


def _clean(name: str) -> str:
    visible = "".join(c for c in " ".join(name.split()) if unicodedata.category(c) not in ("Cc", "Cf", "Cs"))
    name = _NOT_ON_WINDOWS.sub("_", unicodedata.normalize("NFC", visible)).strip(". ")
    return _fit(*_split(name))


def _split(name: str) -> tuple[str, str]:
    extension = Path(name).suffix
    return (name.removesuffix(extension), extension) if len(extension) <= 12 else (name, "")


def _fit(stem: str, ending: str) -> str:
    room = MAX_NAME_BYTES - len(ending.encode())
    return (stem.encode()[:room].decode(errors="ignore") + ending).strip(". ")


def _fold(name: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c))
