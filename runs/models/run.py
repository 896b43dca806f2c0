"""A run: its order, its running totals, its status and its lease. Amounts are micro-credits."""

from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone

from runs.models.accounts import User
from runs.models.services import ModelConfig


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETED = "completed"
    STOPPED = "stopped"
    FAILED = "failed"


class StopReason(models.TextChoices):
    BUDGET = "budget"
    STEPS = "steps"
    USER = "user"
    LOOP = "loop"


ACTIVE = (Status.QUEUED, Status.RUNNING)
LONG_FIELDS = ("task", "result", "missing")  # Left unread where only the run's state matters.


class Run(models.Model):
    owner = models.ForeignKey(User, models.PROTECT, related_name="runs")
    model = models.ForeignKey(ModelConfig, models.PROTECT, related_name="runs")
    subagent_model = models.ForeignKey(ModelConfig, models.PROTECT, null=True, related_name="+")
    relaunched_from = models.ForeignKey("self", models.PROTECT, null=True, related_name="relaunches")
    label = models.CharField(max_length=80, blank=True)
    tools = models.JSONField(default=list)
    strict = models.BooleanField(default=False)
    notes = models.BooleanField(default=True)
    budget = models.PositiveBigIntegerField()
    max_steps = models.PositiveIntegerField()

    # Written by the ledger alone, and checked against its rows by the audit.
    spent = models.PositiveBigIntegerField(default=0)
    spent_on_tools = models.PositiveBigIntegerField(default=0)  # The main agent's tools.
    spent_on_subagents = models.PositiveBigIntegerField(default=0)  # Their models and their tools.
    estimated = models.PositiveBigIntegerField(default=0)  # The part of `spent` not yet measured.
    cache_saving = models.BigIntegerField(default=0)
    held = models.PositiveBigIntegerField(default=0)
    open_holds = models.PositiveIntegerField(default=0)
    unbounded_hold = models.BooleanField(default=False)

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    # Set on an active run, it means that the run is stopping.
    stop_reason = models.CharField(max_length=8, choices=StopReason, blank=True)
    stop_now = models.BooleanField(default=False)
    error = models.JSONField(null=True)  # A Notice.
    steps = models.PositiveIntegerField(default=0)
    answered_at_limit = models.BooleanField(default=False)
    needs_decision = models.BooleanField(default=False)
    shortfall = models.PositiveBigIntegerField(default=0)  # The smallest hold that a strict run was denied.

    epoch = models.PositiveIntegerField(default=0)  # Rises whenever the run changes hands.
    lease_until = models.DateTimeField(null=True)  # While queued: when its message counts as lost.
    crashes = models.PositiveSmallIntegerField(default=0)  # Since the last finished step.
    version = models.PositiveIntegerField(default=0)  # Rises with every change that a page shows.

    created_at = models.DateTimeField(default=timezone.now)
    resumed_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    earlier_seconds = models.PositiveIntegerField(default=0)  # Active time before `resumed_at`.
    deleted = models.BooleanField(default=False)

    result_step = models.PositiveIntegerField(default=0)
    missing = models.JSONField(default=list)
    # Long text comes last, where SQLite need not read through it to reach the rest.
    task = models.TextField()
    result = models.TextField(blank=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["lease_until"], condition=models.Q(lease_until__isnull=False), name="leased_runs"
            ),
            models.Index(fields=["owner", "status"], name="runs_by_status"),
            models.Index(fields=["owner", "label"], name="runs_by_label"),
            models.Index(fields=["owner", "model"], name="runs_by_model"),
            models.Index(fields=["owner", "created_at"], name="runs_by_date"),
            models.Index(
                fields=["owner"],
                condition=models.Q(needs_decision=True),
                name="runs_waiting",
            ),
            # These two hold every column that the spend report asks of them.
            models.Index(
                fields=["spent", "owner", "label", "created_at", "ended_at"],
                condition=models.Q(ended_at__isnull=False),
                name="dearest_runs",
            ),
            models.Index(
                fields=["ended_at", "owner", "label", "model", "spent", "budget"],
                condition=models.Q(spent__gt=models.F("budget")),
                name="runs_over_budget",
            ),
        ]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(budget__gt=0, max_steps__gt=0), name="nothing_means_unlimited"
            ),
        ]

    def get_absolute_url(self) -> str:
        return f"/runs/{self.pk}/"

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE

    @property
    def spent_on_model(self) -> int:
        return self.spent - self.spent_on_tools - self.spent_on_subagents

    @property
    def overshoot(self) -> int:
        return max(0, self.spent - self.budget)

    @property
    def seconds(self) -> int:
        """Time at work, without the time spent waiting for a decision."""
        return self.earlier_seconds + int(
            ((self.ended_at or timezone.now()) - self.resumed_at).total_seconds()
        )

    @property
    def workspace_root(self) -> Path:
        return Path(settings.DATA_DIR, "workspaces", str(self.pk))


class Heartbeat(models.Model):
    """A worker process that was alive at `seen_at`."""

    worker = models.CharField(max_length=100, primary_key=True)
    seen_at = models.DateTimeField()
