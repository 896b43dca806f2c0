"""Every other feature, through the page and the API, on a small input and on one a hundred times larger."""

import time
from functools import partial
from statistics import median

import docx

from tests.benchmarks import job
from tests.benchmarks.figures import table
from tests.benchmarks.product import product
from tests.scripted import Call, ScriptedProvider, Turn
from tests.tools import samples

CAPTION = """Milliseconds, as wall time (CPU time of our server processes): the median of %d after a warm-up.
Small is 100 KB of text, 1,000 CSV rows, 500 Excel rows, 100 paragraphs, 10 pages or a run of 10 steps.
Large is 100 times that. Search is a whole run that indexes the text, searches once and answers. Continue is
from the request to the end of one more step."""
SEARCH = "Find the clause."


def script(request):
    if request.items[1]["content"] != SEARCH:
        return job.script(request)
    if request.results:
        return request.results[0].text
    return Turn(calls=[Call("search_files", {"query": "freight clause"})])


def run(options):
    with ScriptedProvider(script, checks=False, record=False) as provider, product() as site:
        site.add_model(provider.fields())
        small, large = (
            {name: _timed(site, action, options.rounds) for name, action in _actions(site, scale)}
            for scale in (1, 100)
        )
    rows = [
        {"Feature": name, "Small": _cell(*small[name]), "Large": _cell(*large[name])}
        | {"Growth": f"{large[name][0] / small[name][0]:.1f}"}
        for name in small
    ]
    table(CAPTION % options.rounds, rows)


def _actions(site, scale):
    yield from _on_files(site, scale)
    yield from _on_a_run(site, steps=10 * scale)
    yield "Audit, with the command's start", lambda: site.run("audit").check_returncode()


def _on_files(site, scale):
    text = job.prose(100_000 * scale, "contracts")
    rows = "".join(f"{n};Depot {n % 97};{n * 37 % 9973},50\n" for n in range(1000 * scale))
    pages = [f"Page {n} sets out the rent and the notice period." for n in range(10 * scale)]
    files = {"text.txt": text, "rows.csv": f"id;depot;rent\n{rows}", "pages.pdf": samples.pdf(*pages)}
    lines, contract = text.splitlines()[: 100 * scale], docx.Document()
    for line in lines:
        contract.add_paragraph(line)
    files["contract.docx"] = samples.saved(contract)
    sheet = samples.workbook(Rents=[row.split(";") for row in rows.splitlines()[: 500 * scale]])
    files["rents.xlsx"] = samples.saved(sheet)
    files["page.html"] = "".join(f"<p>{line}</p>" for line in lines)

    def through_api(name):
        site.upload(name, files[name])

    def through_page(name):
        site.browser.post("/uploads/", files={"file": (name, files[name])}).raise_for_status()

    for name in files:
        yield f"Upload {name}, API", partial(through_api, name)
    yield "Upload text.txt, page", partial(through_page, "text.txt")

    order = {"task": SEARCH, "model": "scripted", "budget": "1000", "max_steps": 5}
    order["files"] = [site.upload("text.txt", text)]

    def search():
        ended = site.finish(order)
        assert "[text.txt, offset=" in ended["result"], ended
        return site.end_time(ended["id"])

    yield "Search in text.txt", search


def _on_a_run(site, steps):
    label = f"steps-{steps}"
    run_id = site.finish(site.order(job.Job(10_000), max_steps=steps, label=label))["id"]
    path = f"/runs/{run_id}"

    def fetch(client, address):
        client.get(address).raise_for_status()

    def one_more_step(send):
        wanted = site.rows("SELECT steps + 1 FROM runs_run WHERE id = ?", run_id)[0][0]
        send(wanted)
        assert site.ended(run_id)["steps"] == wanted
        return site.end_time(run_id)

    def through_api(max_steps):
        site.post(f"{path}/continue", json={"max_steps": max_steps})

    def through_page(max_steps):
        [(epoch,)] = site.rows("SELECT epoch FROM runs_run WHERE id = ?", run_id)
        form = {"epoch": epoch, "budget": "1000000", "max_steps": max_steps}
        assert site.browser.post(f"{path}/continue/", data=form).status_code == 204

    pages = {
        "Run page": f"{path}/",
        "Its earlier steps": f"{path}/steps/before/{steps}/",
        "Its stop card": f"{path}/choices/",
        "Its sources": f"{path}/sources/",
        "Its statement": f"{path}/statement/",
        "Search of the list": "/?q=suppliers",
        "Export, page": f"/spend/charges.csv?label={label}",
    }
    calls = {
        "Export, API": f"/charges.csv?label={label}",
        "The run, API": path,
        "A page of its steps, API": f"{path}/steps",
        "A page of its charges, API": f"{path}/charges",
    }
    for client, addresses in ((site.browser, pages), (site.api, calls)):
        for name, address in addresses.items():
            yield name, partial(fetch, client, address)
    yield "Continue, API", partial(one_more_step, through_api)
    yield "Continue, page", partial(one_more_step, through_page)


def _timed(site, action, rounds):
    """An action that waits for a run returns when the run ended, so that the polling does not count."""

    def once():
        cpu, began = sum(site.cpu_seconds().values()), time.time()
        ended = action() or time.time()
        return ended - began, sum(site.cpu_seconds().values()) - cpu

    _, *taken = (once() for _ in range(rounds + 1))
    return [median(column) for column in zip(*taken, strict=True)]


def _cell(seconds, cpu_seconds):
    return f"{seconds * 1000:.0f} ({cpu_seconds * 1000:.0f})"
