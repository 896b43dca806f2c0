"""A real model, on any OpenAI-compatible server that needs no key. It runs only when asked:

make test ARGS="tests/browser/test_real_model.py --model-url http://127.0.0.1:8080/v1 --model-id NAME"
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
from playwright.sync_api import expect

from tests.browser.test_pages import button
from tests.tools.samples import pdf

MINUTES = 600_000


class Relay(BaseHTTPRequestHandler):
    """Passes calls on unchanged, and notes the server's own counts without the product's help."""

    def do_POST(self):
        sent = self.rfile.read(int(self.headers["content-length"]))
        headers = {"content-type": "application/json"}
        answer = httpx2.post(self.server.url + self.path, content=sent, headers=headers, timeout=600)
        events = [json.loads(line[5:]) for line in answer.text.splitlines() if re.match(r"data: ?\{", line)]
        for usage in [event["usage"] for event in events if event.get("usage")][-1:]:
            self.server.counts.append((usage["prompt_tokens"], usage["completion_tokens"]))
        self.send_response(answer.status_code)
        self.send_header("content-type", answer.headers["content-type"])
        self.end_headers()
        self.wfile.write(answer.content)


@pytest.fixture(scope="module", autouse=True)
def relay(pytestconfig):
    if not (url := pytestconfig.getoption("--model-url")):
        pytest.skip("Needs --model-url")
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.url, server.counts = url.rstrip("/"), []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_a_real_model_stops_at_its_budget_and_continues_with_the_servers_own_counts(
    relay, page, site, pytestconfig
):
    model = {
        "name": "real",
        "provider": "openai-compatible",
        "model": pytestconfig.getoption("--model-id"),
        "base_url": f"http://127.0.0.1:{relay.server_port}",
        "max_output_tokens": 300,
        "context_tokens": 8192,
        "prices": {"input": "10", "output": "30"},
    }
    site.api.post("/models", json=model).raise_for_status()
    page.goto("/runs/new/")
    page.get_by_label("What should the agent do?").fill(
        "Call read_file on lease.pdf. What is the monthly rent?"
    )
    lease = pdf("Warehouse lease\nThe monthly rent is 4,200 dollars.\nThe lease ends on 30 June.")
    page.locator("[type=file]").set_input_files({"name": "lease.pdf", "mimeType": "", "buffer": lease})
    page.locator("[name=model]").select_option("real")
    page.locator("[value=subagents]").uncheck()
    page.get_by_text("More options").click()
    page.locator("[name=notes]").uncheck()  # Or it would be asked to answer at once.
    page.get_by_label("Budget, in credits").fill("0.2")
    button(page, "Launch").click()
    expect(page.get_by_role("heading", name="The budget ran out")).to_be_visible(timeout=MINUTES)

    run = page.url.split("/")[-2]
    page.get_by_label("New budget").fill("3")
    button(page, "Continue").click()
    site.wait_until(lambda: site.api.get(f"/runs/{run}").json()["budget"] == "3")
    assert site.wait_for_run(run, seconds=600)["steps"] > 1

    charges = site.api.get(f"/runs/{run}/charges").json()["items"]
    assert [(charge["input_tokens"], charge["output_tokens"]) for charge in charges] == relay.counts
    assert not any(charge["estimated"] or charge["over_hold"] for charge in charges)
    assert "4,200" in site.api.get(f"/runs/{run}/steps").text
    print(relay.counts)
