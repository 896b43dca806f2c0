"""The outside services that an admin has set up."""

from django.db import models
from django.utils import timezone

from runs.providers.contract import DEFAULT_OUTPUT_CAP

DEMO = "demo"


class ModelConfig(models.Model):
    name = models.CharField(max_length=80)
    provider = models.CharField(max_length=24)
    model = models.CharField(max_length=200)
    base_url = models.CharField(max_length=500, blank=True)
    sealed_key = models.TextField(blank=True)
    max_output_tokens = models.PositiveIntegerField(default=DEFAULT_OUTPUT_CAP)
    context_tokens = models.PositiveIntegerField(null=True)  # Null: the catalogue's.
    reasoning_effort = models.CharField(max_length=16, blank=True)
    rates = models.CharField(max_length=200, blank=True)  # Blank: the catalogue's.
    # Earlier runs keep pointing at a model that was removed.
    removed = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["name"], condition=models.Q(removed=False), name="one_model_per_name"
            )
        ]

    @property
    def is_demo(self) -> bool:
        return self.provider == DEMO


class SearchConfig(models.Model):
    """The web search service. There is one at most."""

    kind = models.CharField(max_length=16, choices=[("tavily", "Tavily"), ("searxng", "SearXNG")])
    url = models.CharField(max_length=500, blank=True)
    sealed_key = models.TextField(blank=True)
    price = models.PositiveBigIntegerField(default=0)  # Micro-credits.
