"""Uploaded files. One is readable, and on disk, before it has an id."""

import errno
import os
import shutil
from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from runs.models import Run, Upload, User
from runs.notices import BadValue, Notice, Problem
from runs.tools.documents import extract
from runs.tools.workspace import Workspace, unique_name

KEPT_UNUSED = timedelta(days=7)


def store(owner: User, name: str, chunks: Iterable[bytes]) -> Upload:
    """Blocks while the text is extracted. Raises BadValue, naming the file and the cause."""
    upload = Upload(owner=owner, name=unique_name(name, ()))
    try:
        upload.folder.mkdir(mode=0o700, parents=True)
        with upload.original_path.open("wb") as original:
            upload.size = sum(map(original.write, chunks))
            original.flush()
            os.fsync(original.fileno())
        found = extract(upload.original_path, upload.name, upload.text_path)
        upload.characters, upload.warning = found.characters, found.warning and found.warning.dump()
        upload.save()
    except BaseException as error:
        shutil.rmtree(upload.folder, ignore_errors=True)
        if isinstance(error, Problem):
            raise BadValue("file", error.notice) from None
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            notice = Notice("%(name)s could not be saved, because the disk is full.", name=upload.name)
            raise BadValue("file", notice) from None
        raise
    return upload


def workspace_of(run: Run) -> Workspace:
    attachments = run.attachments.select_related("upload")
    return Workspace(run.workspace_root, {each.name: each.upload.text_path for each in attachments})


def discard_unused(ids: Iterable[UUID]) -> None:
    """Delete those of these uploads that no run has."""
    for upload in Upload.objects.filter(pk__in=ids, attachments=None):
        remove_files = partial(shutil.rmtree, upload.folder, ignore_errors=True)
        upload.delete()
        transaction.on_commit(remove_files)


def discard_forgotten() -> None:
    old = Upload.objects.filter(created_at__lt=timezone.now() - KEPT_UNUSED, attachments=None)
    discard_unused(old.values_list("pk", flat=True))
