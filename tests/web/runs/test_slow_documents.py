import asyncio
import threading

import httpx2
import pytest
from django.conf import settings
from django.core.asgi import get_asgi_application

from runs import uploads
from tests.web.accounts.visitors import browser_of

TOKEN = "t" * 32


def visitor(user):
    cookies = {name: it.value for name, it in browser_of(user).cookies.items()}
    return httpx2.AsyncClient(
        transport=httpx2.ASGITransport(get_asgi_application()),
        base_url="http://testserver",
        cookies={settings.CSRF_COOKIE_NAME: TOKEN, **cookies},
        headers={"X-CSRFToken": TOKEN},
    )


@pytest.mark.django_db(transaction=True)
def test_a_document_that_is_still_being_read_holds_up_no_one_elses_page(owner, outsider, monkeypatch):
    reading, page_served, extract = threading.Event(), threading.Event(), uploads.extract

    def slowly(*document):
        reading.set()
        assert page_served.wait(30)
        return extract(*document)

    async def both(sender, reader):
        upload = asyncio.create_task(sender.post("/uploads/", files={"file": ("long.txt", b"Text.")}))
        assert await asyncio.to_thread(reading.wait, 30)
        page = await reader.get("/")
        assert (page.status_code, upload.done()) == (200, False)
        page_served.set()
        assert "long.txt" in (await upload).text

    monkeypatch.setattr(uploads, "extract", slowly)
    asyncio.run(both(visitor(owner), visitor(outsider)))
