"""The Celery app. Messages only wake workers, so losing one is harmless and sending one never waits."""

import ssl

from celery import Celery
from django.conf import settings

# Celery's Django fix-up would import every page into the worker, and close the database pool after each task.
app = Celery("iagenify", fixups=set())
app.conf.update(
    broker_url=settings.CELERY_BROKER_URL,
    broker_transport_options={
        "ack_emulation": False,
        "max_retries": 0,
        "socket_connect_timeout": 1,
        "socket_timeout": 5,
    },
    task_publish_retry=False,
    task_ignore_result=True,
    task_acks_late=False,
    worker_prefetch_multiplier=1,
    worker_enable_prefetch_count_reduction=False,
    worker_cancel_long_running_tasks_on_connection_loss=True,  # Only late acks are affected; False warns.
    worker_enable_remote_control=False,
)
if settings.CELERY_BROKER_URL.startswith("rediss:") and "ssl_cert_reqs" not in settings.CELERY_BROKER_URL:
    # Left alone, Celery accepts any certificate.
    app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
