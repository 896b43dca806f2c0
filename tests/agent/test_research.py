"""The whole job: contracts and spreadsheets, the web and some arithmetic, to a sourced answer and a file."""

import json
import re
from decimal import Decimal

import docx
import pytest

from runs import tool_setup
from tests.lab import call_states, credits, reply
from tests.scripted import Call
from tests.tools.samples import pdf, saved, workbook
from tests.tools.test_web import site as site

SUMS = """
import csv
from decimal import Decimal
rents = [row for row in csv.reader(open("Aluguéis.csv").read().splitlines()) if row][1:]
areas = dict(row for row in csv.reader(open("areas.xlsx").read().splitlines()) if len(row) == 2)
rows = [(city, Decimal(rent) * int(areas[city]) * (1 + Decimal("{rise}") / 100)) for city, rent in rents]
with open("rents.csv", "w") as file:
    file.write("".join(f"{{city}},{{rent:.2f}}\\n" for city, rent in rows))
print(f"{{sum(rent for _, rent in rows):.2f}}")
"""


@pytest.mark.filterwarnings("ignore:StreamingHttpResponse")
def test_an_agent_researches_files_and_the_web_and_leaves_a_sourced_answer_and_a_file(
    lab,
    site,
    settings,
    client,
):
    settings.FETCH_ALLOWED_HOSTS = (site.host,)
    words = "The freight index rose 4.5% over the year, according to the yearly survey of carriers. "
    page = f"<title>Index</title><nav>Menu</nav><article><p>{words * 5}</p></article>"
    url = site.serve("/index", page.encode(), content_type="text/html")
    hits = {"results": [{"title": "Index", "url": url, "content": "Yearly"}], "usage": {"credits": 1}}
    site.serve("/search", json.dumps(hits).encode())
    tool_setup.save_search("tavily", site.url, "tvly-key", Decimal("0.8"))

    amendment = docx.Document()
    amendment.add_paragraph("The indexação clause also covers Santos.")
    files = {
        "Contrato.PDF": pdf("Parties", "Indexação: rents rise each year with the freight index."),
        "amendment.docx": saved(amendment),
        "areas.xlsx": saved(workbook(Notes=[["Draft"]], Areas=[["São Paulo", 100], ["Santos", 40]])),
        "Aluguéis.csv": "Cidade;Preço\r\nSão Paulo;1.234,50\r\nSantos;80,25\r\n".encode("cp1252"),
    }

    def script(request):
        """Each step uses only what the tools have returned."""
        results = [result.text for result in request.results]
        match request.step:
            case 0:
                return reply(1, Call("search_files", {"query": "INDEXACAO"}))
            case 1:
                return reply(1, Call("web_search", {"query": re.search(r"with the (.+)\.", results[0])[1]}))
            case 2:
                return reply(1, Call("fetch_url", {"url": re.search(r"http\S+", results[1])[0]}))
            case 3:
                rise = re.search(r"rose ([\d.]+)%", results[2])[1]
                return reply(1, Call("run_python", {"code": SUMS.format(rise=rise)}))
        return reply(1, text=f"The new rent is {results[3].split()[0]}.")

    run = lab.run(
        script, tools=["files", "web", "python"], files=[lab.upload(*file) for file in files.items()]
    )
    assert call_states(run) == ["done"] * 4
    assert (run.status, run.result) == ("completed", "The new rent is 132359.70.")
    assert (credits(run.spent), credits(run.spent_on_tools)) == (Decimal("5.8"), Decimal("0.8"))

    client.force_login(run.owner)
    sources = client.get(f"/runs/{run.pk}/sources/").text
    assert all(source in sources for source in (*files, url))
    download = client.get(f"/runs/{run.pk}/files/rents.csv")
    assert b"".join(download).decode("utf-8-sig") == "São Paulo,129005.25\nSantos,3354.45\n"
