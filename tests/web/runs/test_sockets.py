import pytest
from asgiref.sync import async_to_sync, sync_to_async
from asgiref.testing import ApplicationCommunicator
from channels.layers import get_channel_layer
from django.conf import settings
from django.http import QueryDict
from django.test import Client

from runs import lifecycle, wakeups
from runs.accounts import user_group
from runs.web.live.feeds import ListFeed, RunFeed
from runs.web.live.routing import sockets
from runs.web.live.sockets import GONE
from tests.lab import busywork, endless, reply
from tests.scripted import Gate
from tests.web.runs.reading import ended_run, words

pytestmark = pytest.mark.django_db(transaction=True)

REFUSED = {"type": "websocket.close"}
SENT_AWAY = {"type": "websocket.close", "code": GONE}


class Socket:
    def __init__(self, user, path, origin="http://127.0.0.1:8123"):
        self.client = Client()
        if user:
            self.client.force_login(user)
        cookie = self.client.cookies.output(attrs=[], header="").strip()
        headers = {"host": "127.0.0.1:8123", "origin": origin, "cookie": cookie}
        self.scope = {
            "type": "websocket",
            "path": path,
            "query_string": b"",
            "headers": [(name.encode(), value.encode()) for name, value in headers.items() if value],
        }

    async def __aenter__(self):
        self.line = ApplicationCommunicator(sockets, self.scope)
        await self.line.send_input({"type": "websocket.connect"})
        return self

    async def __aexit__(self, *_):
        await self.line.send_input({"type": "websocket.disconnect", "code": 1000})
        await self.line.wait(30)

    async def until(self, text=None):
        """The first message that holds `text`, or the one that closes the socket."""
        while True:
            message = await self.line.receive_output(30)
            if message["type"] == "websocket.close" or (text and text in message.get("text", "")):
                return message

    @async_to_sync
    async def first(self, text="<"):
        async with self:
            return await self.until(text)


def test_a_runs_socket_is_for_its_owner_alone(owner, outsider, admin):
    path = f"/live/runs/{ended_run(owner, spent=7).pk}/"
    assert 'aria-valuenow="7"' in Socket(owner, path).first()["text"]
    assert [Socket(user, path).first() for user in (outsider, admin, None)] == [SENT_AWAY] * 3


def test_the_lists_socket_shows_only_ones_own_runs(owner, outsider):
    ended_run(owner, "A private task")
    assert "A private task" in Socket(owner, "/live/runs/").first()["text"]
    assert "A private task" not in Socket(outsider, "/live/runs/").first()["text"]
    assert Socket(None, "/live/runs/").first() == SENT_AWAY


@pytest.mark.parametrize("origin", ["http://other.test", "http://127.0.0.1:9999", "null", ""])
def test_a_page_of_another_origin_is_refused(owner, origin):
    assert Socket(owner, "/live/runs/", origin).first() == REFUSED


def test_the_public_address_is_let_in_behind_a_proxy(owner):
    assert "text" in Socket(owner, "/live/runs/", settings.PUBLIC_URL).first()


def test_signing_out_closes_that_sessions_sockets_and_no_other(owner):
    run = ended_run(owner)
    leaving, staying = (Socket(owner, f"/live/runs/{run.pk}/") for _ in range(2))

    @async_to_sync
    async def sign_out():
        async with leaving, staying:
            await leaving.until("meter"), await staying.until("meter")
            await sync_to_async(leaving.client.session.flush)()
            await get_channel_layer().group_send(user_group(owner.pk), {"type": "session.ended"})
            assert await leaving.until() == SENT_AWAY
            draft = {"type": "run.draft", "step": 1, "text": "<b>Still here"}
            await get_channel_layer().group_send(wakeups.run_group(run.pk), draft)
            assert "&lt;b&gt;Still here" in (await staying.until("Still here"))["text"]

    sign_out()


def test_updates_come_in_the_viewers_language_and_zone(owner):
    owner.language, owner.time_zone = "pt-br", "America/Sao_Paulo"
    owner.save()
    ended_run(owner, spent=1234, created_at="2026-02-01T02:30Z")
    row = words(Socket(owner, "/live/runs/").first()["text"])
    assert "1.234,00" in row
    assert "2026, 23:30" in row


def test_a_feed_sends_only_what_changed(lab, django_assert_num_queries):
    gate = Gate()
    run = lab.launch(
        lambda request: reply(1, busywork(request), gate=gate if request.step == 3 else None), max_steps=4
    )
    ended = lab.start(run)
    gate.wait()
    feed = RunFeed(lab.owner, run.pk, 1, -1)
    assert 'aria-valuenow="3"' in feed.urgent()
    assert feed.rest().count('class="step ') == 4

    gate.open()
    ended()
    with django_assert_num_queries(1):
        assert 'aria-valuenow="4"' in feed.urgent()
    assert feed.rest().count('class="step ') == 1
    with django_assert_num_queries(1):
        assert (feed.urgent(), feed.behind) == ("", False)


def test_the_lists_feed_sends_only_the_row_that_changed(lab):
    quiet, changing = lab.run(endless(1), max_steps=1), lab.run([reply(1, text="Done.")])
    feed = ListFeed(lab.owner, QueryDict())
    assert f'id="run-{quiet.pk}"' in feed.rest()
    assert feed.rest() == ""
    lifecycle.dismiss(changing.pk)
    update = feed.rest()
    assert (update.count('id="run-'), f'id="run-{changing.pk}"' in update) == (1, True)


def test_a_search_is_repeated_when_a_run_changes_and_not_at_each_look(owner, django_assert_num_queries):
    feed = ListFeed(owner, QueryDict("q=tariffs"))
    feed.rest()
    with django_assert_num_queries(0):
        assert feed.rest() == ""
    socket = Socket(owner, "/live/runs/")
    socket.scope["query_string"] = b"q=tariffs"

    @async_to_sync
    async def change():
        async with socket:
            await socket.until("No run matches")
            await sync_to_async(ended_run)(owner, "New tariffs")
            await get_channel_layer().group_send(wakeups.list_group(owner.pk), {"type": "runs.changed"})
            assert "New tariffs" in (await socket.until("run-row"))["text"]

    change()
