"""Makes our Celery app the default in every process that sets Django up."""

from django.apps import AppConfig


class Wiring(AppConfig):
    name = "iagenify"

    def ready(self) -> None:
        from iagenify.celery import app

        app.set_default()
