"""Files given to runs, and files that runs wrote."""

import hashlib
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import reverse
from ninja import File, Query, Router, UploadedFile
from pydantic import BaseModel, Field

from runs import uploads
from runs.api.once import DOCUMENTED, Once
from runs.api.queries import Page, Parameters
from runs.api.refusals import bad_value
from runs.api.runs import said
from runs.connections import hand_back
from runs.web import files
from runs.web.access import own_run, viewer

router = Router(tags=["Files"])


class UploadOut(BaseModel):
    id: UUID
    name: str
    size: int = Field(description="In bytes.")
    characters: int = Field(description="Of the text that the agent can read.")
    warning: str | None = Field(description="What could not be read in it.")


class WrittenOut(BaseModel):
    name: str
    size: int = Field(description="In bytes.")
    url: str = Field(description="Its download, on this server.")


class AfterName(Parameters):
    after: str = ""


@router.post("/files", response={201: UploadOut}, openapi_extra=DOCUMENTED)
def upload_file(request: HttpRequest, file: File[UploadedFile]) -> UploadOut:
    """Answers once the file's text has been read. A file that no run takes is deleted after a week."""
    if len(request.FILES.getlist("file")) > 1:
        raise bad_value("file", "Send one file in each request.")
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    once = Once(request, [file.name, digest.hexdigest()])

    if (upload_id := once.earlier()) is None:
        hand_back()
        # Nobody learns the id until the key is ours, so a crash or a lost race leaves only an unused file.
        stored = uploads.store(viewer(request), file.name or "", file.chunks())
        upload_id = once.do(lambda: stored.pk)
        if upload_id != str(stored.pk):
            uploads.discard_unused([stored.pk])
    upload = get_object_or_404(viewer(request).uploads, pk=upload_id)
    return UploadOut.model_validate(vars(upload) | {"warning": said(upload.warning)})


@router.get("/runs/{int:run_id}/files", response=Page[WrittenOut])
def list_written_files(request: HttpRequest, run_id: int, query: Query[AfterName]) -> dict[str, Any]:
    """They all fit on one page."""
    written = uploads.workspace_of(own_run(request, run_id)).written()
    items = [
        {**vars(file), "url": reverse("api:download_file", args=[run_id, file.name])}
        for file in written
        if file.name > query.after
    ]
    return {"items": items, "next": None}


@router.get("/runs/{int:run_id}/files/{name}")
def download_file(request: HttpRequest, run_id: int, name: str) -> HttpResponseBase:
    """A written file or an attachment, always as a download."""
    return files.download(request, run_id, name)
