"""Running totals of the charges, so that reports need not read every row. Amounts are micro-credits."""

from django.db import models

from runs.models.accounts import User

QUARTER_SECONDS = 15 * 60  # Midnight falls on a quarter of an hour in every time zone.
QUARTERS = 96  # In a day.
DAY_SECONDS = QUARTERS * QUARTER_SECONDS
BLOCK_DAYS = 32


class Total(models.Model):
    """One person's real charges in a stretch of time. A column that the grain does not split by is blank."""

    class Grain(models.IntegerChoices):
        # 0 to 95 are that quarter of an hour of the day, by label.
        DAY = QUARTERS
        DAY_IN_DETAIL = QUARTERS + 1  # By label, kind and name.
        BLOCK_IN_DETAIL = QUARTERS + 2  # The same, for the BLOCK_DAYS that begin at `day`.
        EVER = QUARTERS + 3

    grain = models.PositiveSmallIntegerField()
    day = models.IntegerField()  # Since 1970, in UTC.
    owner = models.ForeignKey(User, models.PROTECT, db_index=False, related_name="+")
    label = models.CharField(max_length=80, blank=True)
    kind = models.CharField(max_length=5, blank=True)
    name = models.CharField(max_length=200, blank=True)

    amount = models.BigIntegerField(default=0)
    calls = models.BigIntegerField(default=0)  # A correction is not one.
    estimated = models.BigIntegerField(default=0)
    cache_saving = models.BigIntegerField(default=0)

    class Meta:
        indexes = [
            # A year of days is cut from tens of thousands of quarters, which lie scattered in the table.
            models.Index(
                fields=["grain", "day", "owner", "label", "amount"],
                condition=models.Q(grain__lte=QUARTERS),
                name="amounts_by_time",
            )
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["grain", "day", "owner", "label", "kind", "name"], name="one_total_per_stretch"
            )
        ]
