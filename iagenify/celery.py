"""The Celery app. Messages only wake workers, so losing one is harmless and sending one never waits."""

from celery import Celery
from django.conf import settings

# Celery's Django fix-up would import every page into the worker, and close the database pool after each task.
app = Celery("iagenify", fixups=set())
app.conf.update(
    broker_url=settings.CELERY_BROKER_URL,
    broker_transport_options={"max_retries": 0, "socket_connect_timeout": 1, "socket_timeout": 5},
    task_publish_retry=False,
    task_ignore_result=True,
    task_acks_late=False,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
)
