import asyncio
import threading

from django.db import connection, transaction

from iagenify import turnstile
from runs.models import Heartbeat


def let_through(requests, hold):
    """The order in which requests began, and the most that were inside at once."""
    began, inside = [], []

    async def application(scope, receive, send):
        began.append(scope)
        inside.append(len(began) - len(ended))
        await hold(began)
        ended.append(scope)

    async def burst():
        gate = turnstile.Turnstile(application)
        await asyncio.gather(*(gate(number, None, None) for number in range(requests)))

    ended = []
    asyncio.run(burst())
    return began, max(inside)


def test_a_burst_of_requests_goes_in_order_two_at_a_time(monkeypatch):
    monkeypatch.setattr(turnstile, "TURN_SECONDS", 60)
    assert let_through(10, lambda began: asyncio.sleep(0.001)) == (list(range(10)), 2)


def test_slow_requests_give_up_their_places(monkeypatch):
    async def until_all_are_in(began):
        while len(began) < 6:
            await asyncio.sleep(0.001)

    monkeypatch.setattr(turnstile, "TURN_SECONDS", 0.01)
    assert let_through(6, until_all_are_in) == (list(range(6)), 6)


def test_writers_take_turns_whether_they_commit_or_roll_back(transactional_db):
    def write(number):
        with transaction.atomic():
            Heartbeat.objects.create(worker=str(number), seen_at="2027-01-01T00:00Z")
            transaction.set_rollback(number % 2 == 1)
        connection.close()

    threads = [threading.Thread(target=write, args=[number]) for number in range(16)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert Heartbeat.objects.count() == 8
