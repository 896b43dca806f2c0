"""Running totals of the charges, so that reports need not read every row."""

from django.db import models

from runs.models.accounts import User


class Total(models.Model):
    start = models.BigIntegerField()
    owner = models.ForeignKey(User, models.PROTECT, db_index=False, related_name="+")
    amount = models.BigIntegerField(default=0)
