"""`run_python`: a fresh pydantic-monty process for each call, which reaches the run's files and no more.

Files that the code writes are saved only if it ends without an error, so none is left half written.
"""

import ast
import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from io import StringIO
from pathlib import PurePosixPath
from typing import Any

import pydantic_monty as monty
from pydantic import BaseModel
from pydantic_monty.os_access import ScanEntry, StatResult

from runs.tools.contract import Source, Tool, ToolResult
from runs.tools.definition import define
from runs.tools.threads import off_loop
from runs.tools.workspace import MAX_WRITTEN_FILE_BYTES, Workspace, WorkspaceError, flat_name

MAX_SECONDS = 30
MAX_MEMORY_BYTES = 512 * 2**20
MAX_OUTPUT_CHARS = 200_000
_MAX_FILE_OPERATIONS = 1_000_000
_ROOT = PurePosixPath("/")

_interpreters = asyncio.Semaphore(8)


class RunPython(BaseModel):
    """Run Python in a sandbox and get what it prints and its last expression. Variables do not persist.
    open() reads the run's files as UTF-8 text (a sheet is CSV after a [Sheet: name] line) and writes
    text files. Has csv, json, re, math, decimal, statistics, datetime, collections, itertools, pathlib.
    Lacks pandas, numpy, io, operator, network, yield, del, @property and print(file=).
    """

    code: str


def python_tool(workspace: Workspace) -> Tool:
    async def run(call: RunPython) -> ToolResult:
        files, execution = _Files(workspace), _Execution()
        error = await execution.run(call.code, files)
        notes = [error] if error else []
        if error and files.drafts:
            notes.append("No file was saved.")
        elif files.drafts:
            try:
                await off_loop(files.save, notes)
            except WorkspaceError as refusal:
                notes.append(error := str(refusal))
        text = "\n".join(filter(None, [execution.output.getvalue().rstrip("\n"), *notes]))
        return ToolResult(text or "No output.", failed=bool(error), sources=tuple(files.sources))

    return define("run_python", RunPython, run, repeatable=False)


class _Execution:
    """Driven from a thread, because passing a large file to the interpreter would stall the event loop."""

    def __init__(self) -> None:
        self.output = StringIO()
        self._pid: int | None = None
        self._stopped_for = ""

    async def run(self, code: str, files: "_Files") -> str:
        """The error, if there was one."""
        try:
            async with _interpreters, asyncio.timeout(MAX_SECONDS):
                error = await off_loop(self._feed, code, files)
            return self._stopped_for or error
        except TimeoutError:
            return f"TimeoutError: the code ran for more than {MAX_SECONDS} seconds."
        finally:
            self._stop("Cancelled.")

    def _feed(self, code: str, files: "_Files") -> str:
        limits = monty.ResourceLimits(
            max_feed_duration_secs=MAX_SECONDS + 1,  # Ends the process even if we are gone.
            max_memory=MAX_MEMORY_BYTES,
            max_suspensions=_MAX_FILE_OPERATIONS,
        )
        with (
            monty.Monty(min_processes=0, max_processes=1) as pool,
            pool.checkout(limits=limits, os_policy={"sleep": "zero"}) as session,
        ):
            try:
                self._pid = session.worker_pid
                for snippet in _printing_last_value(code):
                    if not self._stopped_for:
                        session.feed_run(snippet, print_callback=self._collect, os=files.answer)
            except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
                trace = error.display()
                return trace if len(trace) < 4000 else f"{trace[:2000]}\n...\n{trace[-2000:]}"
            except monty.MontyError as error:
                return f"The interpreter stopped: {str(error)[:500]}"
            finally:
                self._pid = None
        return ""

    def _collect(self, _stream: str, text: str) -> None:
        if self.output.write(text[: MAX_OUTPUT_CHARS - self.output.tell()]) < len(text):
            self._stop(f"Stopped: the output passed {MAX_OUTPUT_CHARS} characters. Print less.")

    def _stop(self, reason: str) -> None:
        self._stopped_for = reason
        if pid := self._pid:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def _printing_last_value(code: str) -> list[str]:
    """Printed, the value obeys the output limit. Returned, it could be of any size."""
    try:
        last = ast.parse(code).body[-1]
    except (SyntaxError, IndexError, ValueError, RecursionError, MemoryError):
        return [code]
    if not isinstance(last, ast.Expr):
        return [code]
    lines = code.encode().splitlines(keepends=True)
    line = lines[last.lineno - 1]
    lines[last.lineno - 1] = line[: last.col_offset] + b"_ = " + line[last.col_offset :]
    return [b"".join(lines).decode(), "if _ is not None: print(_)"]


class _Files:
    """The workspace as the sandbox sees it: one folder, at `/`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._draft_chars = 0
        self.drafts: dict[str, list[str]] = {}
        self.sources: dict[Source, None] = {}

    def save(self, notes: list[str]) -> None:
        for name, pieces in self.drafts.items():
            notes.append(self._workspace.write(name, "".join(pieces)).confirmation)

    def answer(self, *, name: str, args: tuple[Any, ...], **_: Any) -> Any:
        operations: dict[str, Callable[..., Any]] = {
            "open": self._open,
            "Path.read_text": self._read,
            "Path.read_bytes": lambda path: self._read(path).encode(),
            "Path.write_text": self._write,
            "Path.append_text": self._append,
            "Path.exists": lambda path: path == _ROOT or self._exists(path),
            "Path.is_file": self._exists,
            "Path.is_dir": lambda path: path == _ROOT,
            "Path.mkdir": lambda path: None,
            "Path.stat": lambda path: StatResult.file_stat(len(self._read(path).encode())),
            "Path.iterdir": lambda path: [path / name for name in self._names(path)],
            "Path.scan": lambda path: [
                ScanEntry("", True, False, False),
                *(ScanEntry(name, False, True, False) for name in self._names(path)),
            ],
        }
        try:
            return operations[name](*args) if name in operations else monty.NOT_HANDLED
        except WorkspaceError as refusal:
            raise PermissionError(str(refusal)) from None

    def _names(self, folder: PurePosixPath) -> list[str]:
        if folder != _ROOT:
            raise FileNotFoundError("There are no folders. All files are in '.'.")
        return list({**self._workspace.files(), **self.drafts})

    def _exists(self, path: PurePosixPath) -> bool:
        try:
            return bool(flat_name(str(path)) in self.drafts or self._workspace.resolve(str(path)))
        except WorkspaceError:
            return False

    def _open(self, path: PurePosixPath, mode: str) -> monty.MontyFileHandle:
        if mode[0] == "r":
            if not self._exists(path):
                self._read(path)
        elif "b" in mode:
            raise PermissionError("Only text files can be written.")
        else:
            self._write(path, self._read(path) if mode[0] == "a" and self._exists(path) else "")
        return monty.MontyFileHandle(str(path), mode)

    def _read(self, path: PurePosixPath) -> str:
        if (draft := self.drafts.get(flat_name(str(path)))) is not None:
            return "".join(draft)
        try:
            name, text = self._workspace.resolve(str(path))
        except WorkspaceError as refusal:
            raise FileNotFoundError(str(refusal)) from None
        if name in self._workspace.attachments:
            self.sources[Source("file", name)] = None
        return text.read_bytes().decode()

    def _write(self, path: PurePosixPath, text: str) -> int:
        name = self._workspace.writable_name(str(path))
        self._draft_chars -= sum(map(len, self.drafts.get(name, ())))
        self.drafts[name] = []
        return self._append(path, text)

    def _append(self, path: PurePosixPath, text: str) -> int:
        if (draft := self.drafts.get(flat_name(str(path)))) is None:
            raise PermissionError("Open the file with mode 'w' or 'a'.")
        if self._draft_chars + len(text) > MAX_WRITTEN_FILE_BYTES:
            raise OSError(f"One call can write {MAX_WRITTEN_FILE_BYTES >> 20} MB at most.")
        self._draft_chars += len(text)
        draft.append(text)
        return len(text)
