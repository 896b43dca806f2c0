"""Files that people gave to runs. Each is stored and extracted once, however many runs use it."""

import uuid
from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone

from runs.models.accounts import User
from runs.models.run import Run


class Upload(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.ForeignKey(User, models.PROTECT, related_name="uploads")
    name = models.CharField(max_length=255)
    size = models.PositiveBigIntegerField()
    characters = models.PositiveBigIntegerField()
    warning = models.JSONField(null=True)  # A Notice: what could not be read in it.
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def folder(self) -> Path:
        return Path(settings.DATA_DIR, "uploads", self.id.hex)

    @property
    def original_path(self) -> Path:
        return self.folder / "original"

    @property
    def text_path(self) -> Path:
        return self.folder / "text"


class Attachment(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="attachments", db_index=False)
    upload = models.ForeignKey(Upload, models.PROTECT, related_name="attachments")
    name = models.CharField(max_length=255)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["run", "name"], name="one_attachment_per_name")]
