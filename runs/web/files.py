"""Uploads, previews and downloads. A file leaves only as a download, so none runs as a page of ours."""

import csv
import io
import tempfile
import zipfile
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO

from asgiref.sync import sync_to_async
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext
from django.views.decorators.http import require_POST, require_safe

from runs import uploads
from runs.connections import hand_back
from runs.models import Call, Run
from runs.notices import Problem
from runs.web.access import own_run, viewer
from runs.web.wording import say

PREVIEW_CHARACTERS = 50_000
PREVIEW_ROWS = 200
CHUNK = 2**18


@require_POST
def upload(request: HttpRequest) -> HttpResponse:
    """One file. The answer is its line in the form, or the reason why it cannot be used."""
    owner, file = viewer(request), request.FILES.get("file")
    if file is None:
        return HttpResponse(gettext("No file was sent."), "text/plain; charset=utf-8", status=422)
    hand_back()  # Extraction can be slow.
    try:
        stored = uploads.store(owner, file.name or "", file.chunks())
    except Problem as problem:
        return HttpResponse(say(problem.notice), "text/plain; charset=utf-8", status=422)
    return render(request, "launch/upload.html", {"upload": stored})


@require_safe
def files_tab(request: HttpRequest, pk: int) -> HttpResponse:
    run = own_run(request, pk)
    written, attachments = uploads.workspace_of(run).written(), run.attachments.select_related("upload")
    return render(request, "run/files.html", {"run": run, "written": written, "attachments": attachments})


@require_safe
def preview(request: HttpRequest, pk: int, name: str) -> HttpResponse:
    """A written file, or an attachment's text as the agent reads it."""
    workspace = uploads.workspace_of(own_run(request, pk))
    if (path := workspace.files().get(name)) is None:
        raise Http404
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text, cut = file.read(PREVIEW_CHARACTERS), bool(file.read(1))
    kind = Path(name).suffix.lower()
    rows = _table(text) if kind in (".csv", ".tsv") and name not in workspace.attachments else []
    context = {
        "text": text,
        "rows": rows[:PREVIEW_ROWS],
        "cut": cut or len(rows) > PREVIEW_ROWS,
        "is_markdown": kind in (".md", ".markdown"),
    }
    return render(request, "run/preview.html", context)


@require_safe
def download(request: HttpRequest, pk: int, name: str) -> StreamingHttpResponse:
    run = own_run(request, pk)
    path = uploads.workspace_of(run).written_path(name)
    path = path or get_object_or_404(run.attachments, name=name).upload.original_path
    return _download(path.open("rb"), name)


@require_safe
def download_all(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    run = own_run(request, pk)
    packed = tempfile.TemporaryFile()  # noqa: SIM115  The download closes it.
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in uploads.workspace_of(run).written():
            archive.write(run.workspace_root / file.name, file.name)
    return _download(packed, _name(run, "files.zip"))


@require_safe
def download_result(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    run = own_run(request, pk)
    return _download(io.BytesIO(run.result.encode()), _name(run, "result.md"))


@require_safe
def download_call_result(request: HttpRequest, pk: int, call_id: int) -> StreamingHttpResponse:
    run = own_run(request, pk)
    call = get_object_or_404(Call, pk=call_id, step__run=run)
    return _download(io.BytesIO(call.result.encode()), _name(run, f"call-{call.pk}.txt"))


def _name(run: Run, ending: str) -> str:
    return f"run-{run.pk}-{ending}"


def _table(text: str) -> list[list[str]]:
    with suppress(csv.Error):
        dialect = csv.Sniffer().sniff(text.partition("\n")[0][:2000], delimiters=",;\t")
        return list(islice(csv.reader(io.StringIO(text), delimiter=dialect.delimiter), PREVIEW_ROWS + 1))
    return []


def _download(file: IO[bytes], name: str) -> StreamingHttpResponse:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)

    # Under ASGI, Django would read an ordinary file into memory whole.
    async def chunks() -> AsyncIterator[bytes]:
        with file:
            while chunk := await sync_to_async(file.read, thread_sensitive=False)(CHUNK):
                yield chunk

    headers = {
        "Content-Disposition": content_disposition_header(True, name),
        "Content-Length": size,
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }
    return StreamingHttpResponse(chunks(), content_type="application/octet-stream", headers=headers)
