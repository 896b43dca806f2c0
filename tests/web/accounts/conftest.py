import queue

import pytest


@pytest.fixture
def socket_messages(transactional_db, monkeypatch):
    """What was sent to channel groups, as a queue of (group, message)."""
    sent = queue.Queue()

    async def group_send(self, group, message):
        sent.put((group, message))

    monkeypatch.setattr("channels.layers.InMemoryChannelLayer.group_send", group_send)
    return sent
