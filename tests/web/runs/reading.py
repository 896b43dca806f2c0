"""Pages as a person reads them, and runs made by hand for pages that need no agent."""

import html
import re

from asgiref.sync import async_to_sync

from runs.credits import MICRO
from runs.models import ModelConfig, Run


def words(page):
    markup = page if isinstance(page, str) else page.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


@async_to_sync
async def body(download):
    return b"".join([chunk async for chunk in download.streaming_content])


def model_named(name):
    usual = {"provider": "openai-compatible", "model": name, "base_url": "http://127.0.0.1:9/v1"}
    return ModelConfig.objects.get_or_create(name=name, defaults={**usual, "rates": "3 15 3 3 3"})[0]


def ended_run(owner, task="Look into it.", model="real", spent=0, **fields):
    usual = {"budget": 100 * MICRO, "max_steps": 20, "status": "completed", "spent": spent * MICRO}
    return Run.objects.create(owner=owner, task=task, model=model_named(model), **usual | fields)
