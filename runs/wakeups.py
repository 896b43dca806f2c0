"""Wakes workers and pages through the broker.

Any of these messages may be lost. The sweeper finds a run that no worker heard of, and a page reads
its state from the database.
"""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from celery import current_app
from channels.layers import get_channel_layer
from django.db import transaction

from runs.eventloop import shared_loop

logger = logging.getLogger(__name__)

RUN_GAP, LIST_GAP, DRAFT_GAP = 0.1, 0.5, 0.1  # Seconds between messages on one topic.
DRAFTS_A_SECOND = 100  # In all, however many replies are arriving.
DRAFT_CHARACTERS = 700

Event = Callable[[], dict[str, Any]]

# A key is here while its gap lasts, with the newest event that is waiting for the gap to end.
_waiting: dict[tuple[str, int], Event | None] = {}
_draft_turn = asyncio.Lock()
_senders: set[asyncio.Task[None]] = set()


def run_group(run_id: int) -> str:
    return f"run.{run_id}"


def list_group(owner_id: int) -> str:
    return f"runs.{owner_id}"


def enqueue(run_id: int) -> None:
    """Ask for a worker, once the current transaction commits."""

    def send() -> None:
        try:
            current_app.send_task("runs.work", args=[run_id])
        except Exception as error:
            logger.warning("Run %s waits for the broker: %s", run_id, error)

    transaction.on_commit(send)


def announce(run_id: int, owner_id: int) -> None:
    """Tell the run's page and its owner's list to look again, once the current transaction commits."""

    def send() -> None:
        _coalesce(run_group(run_id), 0, RUN_GAP, lambda: {"type": "run.changed"})
        _coalesce(list_group(owner_id), 0, LIST_GAP, lambda: {"type": "runs.changed"})

    transaction.on_commit(send)


def draft(run_id: int, step_id: int, text: Callable[[], str]) -> None:
    """Show the end of a reply that is still arriving."""
    _coalesce(
        run_group(run_id),
        step_id,
        DRAFT_GAP,
        lambda: {"type": "run.draft", "step": step_id, "text": text()[-DRAFT_CHARACTERS:]},
    )


def _coalesce(group: str, topic: int, gap: float, event: Event) -> None:
    # One that is waiting will leave after this moment, and so says the same.
    if _waiting.get((group, topic)) is None:
        # A loop apart, because the turns of the one that reads replies can be long.
        shared_loop("wakeups").call_soon_threadsafe(_schedule, group, topic, gap, event)


def _schedule(group: str, topic: int, gap: float, event: Event) -> None:
    idle = (group, topic) not in _waiting
    _waiting[group, topic] = event
    if idle:
        sender = asyncio.create_task(_send(group, topic, gap))
        _senders.add(sender)
        sender.add_done_callback(_senders.discard)


async def _send(group: str, topic: int, gap: float) -> None:
    while _waiting[group, topic]:
        if topic:
            # Drafts queue apart, so that they never hold up a meter.
            async with _draft_turn:
                await _publish(group, topic)
                await asyncio.sleep(1 / DRAFTS_A_SECOND)
        else:
            await _publish(group, topic)
        await asyncio.sleep(gap)
    del _waiting[group, topic]


async def _publish(group: str, topic: int) -> None:
    event, _waiting[group, topic] = _waiting[group, topic], None
    try:
        await get_channel_layer().group_send(group, event and event())
    except Exception as error:
        logger.debug("A live update was dropped: %s", error)
