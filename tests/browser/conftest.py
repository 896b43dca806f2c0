"""A real browser on the real processes. A console error, policy violation or outside request fails."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.lab import OUTPUT_CAP, PRICES
from tests.scripted import ScriptedProvider
from tests.site import Site

PATIENCE = 60_000
# The browser itself says this of each try while the server is away, and of a form that is refused.
EXPECTED = ("WebSocket connection to", "htmx:wsError", "[object Event]", "status of 422")


@pytest.fixture(scope="module")
def chromium():
    """Playwright keeps an event loop in this thread, which Django's tests must not meet: hence the scope."""
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(program).exists():
            pytest.skip("Install chromium, or run: playwright install chromium")
        expect.set_options(timeout=PATIENCE)
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def provider():
    with ScriptedProvider([]) as provider:
        yield provider


@pytest.fixture(scope="module")
def site(chromium, provider, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site"), {"IAGENIFY_DEMO_PACE": "0.1"}) as site:
        prices = {name: str(price) for name, price in PRICES.items()}
        model = {"name": "scripted", "prices": prices, "max_output_tokens": OUTPUT_CAP, **provider.fields()}
        site.api.post("/models", json=model).raise_for_status()
        yield site


@pytest.fixture(scope="module")
def signed_in(chromium, site):
    context = chromium.new_context(base_url=site.url, viewport={"width": 1280, "height": 800})
    context.set_default_timeout(PATIENCE)
    page = context.new_page()
    page.goto(site.login_link())
    with page.expect_navigation():
        page.get_by_role("button").click()
    page.close()
    return context


@pytest.fixture
def page(signed_in, site):
    faults = []

    def said(message):
        if message.type == "error" and not any(words in message.text for words in EXPECTED):
            faults.append(message.text)

    page = signed_in.new_page()
    page.on("console", said)
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda request: request.url.startswith(site.url) or faults.append(request.url))
    yield page
    page.close()
    assert faults == [], site.log()
