"""The ledger's rows. They outlive a deleted run's content. Amounts are micro-credits."""

from django.db import models
from django.utils import timezone

from runs.models.accounts import User
from runs.models.history import Call, Step
from runs.models.run import Run
from runs.providers.pricing import Usage


class Operation(models.Model):
    """Which model call or tool call a row is about."""

    class Kind(models.TextChoices):
        MODEL = "model"
        TOOL = "tool"

    step = models.ForeignKey(Step, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    call = models.ForeignKey(
        Call, models.DO_NOTHING, db_constraint=False, db_index=False, null=True, related_name="+"
    )
    agent = models.CharField(max_length=8)
    step_number = models.PositiveIntegerField()
    kind = models.CharField(max_length=5, choices=Kind)
    name = models.CharField(max_length=200)  # The model's or the tool's.
    simulated = models.BooleanField(default=False)  # The demo model's: not money.

    class Meta:
        abstract = True


class Hold(Operation):
    class Outcome(models.TextChoices):
        OPEN = "open"
        SETTLED = "settled"
        RELEASED = "released"

    run = models.ForeignKey(Run, models.PROTECT, related_name="holds")
    amount = models.PositiveBigIntegerField()
    unbounded = models.BooleanField(default=False)
    outcome = models.CharField(max_length=8, choices=Outcome, default=Outcome.OPEN)
    # What the run stood at when the hold was taken, so that the audit can judge the decision.
    budget = models.PositiveBigIntegerField()
    committed = models.PositiveBigIntegerField()  # Spent plus held.

    @property
    def ceiling(self) -> int | None:
        return None if self.unbounded else self.amount


class Charge(Operation):
    """Never changed. A correction is a further row, holding the difference."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="charges")
    # Null on a correction, and where a tool that was declared free reported a cost.
    hold = models.OneToOneField(Hold, models.PROTECT, null=True, related_name="charge")
    corrects = models.OneToOneField("self", models.PROTECT, null=True, related_name="correction")
    corrected_by = models.ForeignKey(User, models.PROTECT, null=True, db_index=False, related_name="+")
    corrected_at = models.DateTimeField(null=True)
    amount = models.BigIntegerField()
    estimated = models.BooleanField(default=False)
    over_hold = models.BooleanField(default=False)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cache_read_tokens = models.BigIntegerField(default=0)
    cache_write_tokens = models.BigIntegerField(default=0)
    cache_write_1h_tokens = models.BigIntegerField(default=0)
    rates = models.CharField(max_length=200, blank=True)  # Rates.dump()
    cache_saving = models.BigIntegerField(default=0)
    # A correction takes the time of what it corrects, so that a month adds up to its invoice.
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["created_at"], condition=models.Q(estimated=True), name="estimates")]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(amount__gte=0) | models.Q(corrects__isnull=False),
                name="only_corrections_are_negative",
            )
        ]

    @property
    def usage(self) -> Usage:
        return Usage(
            self.input_tokens,
            self.output_tokens,
            self.cache_read_tokens,
            self.cache_write_tokens,
            self.cache_write_1h_tokens,
        )


class LimitChange(models.Model):
    """The limits as someone set them, at the launch and at each change."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="limit_changes")
    user = models.ForeignKey(User, models.PROTECT, db_index=False, related_name="+")
    budget = models.PositiveBigIntegerField()
    max_steps = models.PositiveIntegerField()
    spent = models.PositiveBigIntegerField()
    steps = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
