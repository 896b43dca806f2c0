"""What was said and done in a run, each message stored once."""

from django.db import models
from django.utils import timezone

from runs.models.run import Run

MAIN = "main"


class Agent(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="agents", db_index=False)
    # "main", then "1", "2" and so on in the order that subagents started.
    name = models.CharField(max_length=8, default=MAIN)
    depth = models.PositiveSmallIntegerField(default=0)
    parent_call = models.OneToOneField("Call", models.CASCADE, null=True, related_name="subagent")
    window = models.JSONField(default=dict)  # Which part of the history the model still sees.
    report_step = models.PositiveIntegerField(default=0)
    missing = models.JSONField(default=list)
    # The system prompt and tools. JSON is kept as text here and in `Step.native`, because PostgreSQL
    # would reorder its keys, and it must be replayed byte for byte.
    setup = models.TextField(blank=True)
    task = models.TextField()
    report = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "name"], name="one_agent_per_name")]


class Remark(models.Model):
    """A person's request, or a note from the runner, that the agent read before a step."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="remarks")
    before_step = models.PositiveIntegerField()
    kind = models.CharField(max_length=10)
    key = models.CharField(max_length=60, blank=True)
    text = models.TextField()

    class Meta:
        ordering = ["id"]


class Step(models.Model):
    """One reply. Until it has an `ending` it is in flight, waiting for a retry, or given up."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="all_steps", db_index=False)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="steps", db_index=False)
    number = models.PositiveIntegerField()
    version = models.PositiveIntegerField()  # The run's, when this step or a call of it last changed.
    ending = models.CharField(max_length=12, blank=True)  # "whole", "cut_in_text" or "cut_in_call".
    tokens = models.PositiveIntegerField(default=0)  # Input plus output, if measured.
    output_tokens = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    retry_at = models.DateTimeField(null=True)
    error = models.JSONField(null=True)  # A Notice: why the last try gave no reply.
    native = models.TextField(blank=True)
    text = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["run", "version"], name="steps_by_change")]
        constraints = [models.UniqueConstraint(fields=["agent", "number"], name="one_step_per_number")]


class Call(models.Model):
    class State(models.TextChoices):
        PENDING = "pending"  # Also a subagent at work, and a tool that is safe to repeat.
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        UNKNOWN = "unknown"  # It was cut off, and may have had its effect.
        SKIPPED = "skipped"

    step = models.ForeignKey(Step, models.CASCADE, related_name="calls")
    provider_id = models.TextField()
    name = models.TextField()
    state = models.CharField(max_length=8, choices=State, default=State.PENDING)
    cost_error = models.JSONField(null=True)  # A Notice.
    sources = models.JSONField(null=True)  # A list of [kind, location, detail].
    arguments = models.TextField()
    result = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]
