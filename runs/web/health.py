"""/healthz: 200 once the database and the broker answer, and otherwise a prompt 503 that names which did not.

It comes before sessions and the check of the Host header, so any load balancer can ask.
"""

from concurrent.futures import ThreadPoolExecutor, wait

from django.conf import settings
from django.db import connection
from django.http import HttpRequest, HttpResponseBase, JsonResponse

from runs.models import Heartbeat
from runs.web.middleware import Handler

PATIENCE = 2  # Seconds.


def answer(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        return _report() if request.path_info in ("/healthz", "/healthz/") else get_response(request)

    return middleware


def _report() -> JsonResponse:
    # In threads, because the database's own time-outs are far longer than a prober waits.
    pool = ThreadPoolExecutor(thread_name_prefix="health")
    checks = {"database": pool.submit(_ask_database), "broker": pool.submit(_ask_broker)}
    pool.shutdown(wait=False)
    done, _ = wait(checks.values(), timeout=PATIENCE)
    well = {name: check in done and check.exception() is None for name, check in checks.items()}
    return JsonResponse(well, status=200 if all(well.values()) else 503)


def _ask_database() -> None:
    try:
        Heartbeat.objects.exists()
    finally:
        connection.close()


def _ask_broker() -> None:
    from redis import Redis

    with Redis.from_url(
        settings.REDIS_URL, socket_timeout=PATIENCE, socket_connect_timeout=PATIENCE
    ) as broker:
        broker.ping()
