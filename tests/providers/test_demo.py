import asyncio
import re

import pytest

from runs.providers.contract import Note, Prompt, Receipt, UserText
from runs.providers.demo import DemoModel
from runs.providers.example import example
from tests.lab import credits


def run_example(lab, language, budget=None, **order):
    task, documents, usual = example(language)
    files = [lab.upload(name, content) for name, content in documents]
    return lab.run(budget=budget or usual, **{"task": task, "model": "demo", "files": files} | order)


def quotations(result):
    return re.findall(r"^> “(.+)” — \*(.+)\*$", result, re.MULTILINE)


@pytest.mark.parametrize(("language", "label"), [("en", "no AI"), ("pt-br", "sem IA")])
def test_the_example_stops_after_a_report_and_completes_on_twice_the_budget(lab, language, label):
    _, documents, budget = example(language)
    run = run_example(lab, language)
    assert (run.status, run.stop_reason, len(run.missing)) == ("stopped", "budget", 2)
    assert len(quotations(run.result)) == 9

    run = lab.resume(run, 2 * budget)
    assert (run.status, run.missing) == ("completed", [])
    assert 15 <= credits(run.spent) <= 25
    assert label in run.result
    assert len(quotations(run.result)) == 15
    assert all(quote in dict(documents)[name].decode() for quote, name in quotations(run.result))


def test_it_follows_a_focused_request(lab):
    run = lab.resume(run_example(lab, "en"), 100, request="What about insurance?")
    assert run.status == "completed"
    assert quotations(run.result)[0][0] == "Insurance can be added for $0.35 a parcel."
    assert len(quotations(run.result)) == 10


def test_it_does_the_work_itself_with_no_subagents(lab):
    run = run_example(lab, "en", 100, tools=["files"])
    assert (run.status, len(quotations(run.result))) == ("completed", 15)


def test_a_task_that_matches_nothing_gets_the_files_openings(lab):
    run = run_example(lab, "en", 100, task="Summarize.")
    assert (run.status, len(quotations(run.result))) == ("completed", 3)


@pytest.mark.parametrize("tools", [[], ["files", "subagents"]])
def test_with_no_files_it_says_what_to_do(lab, tools):
    run = lab.run(task="Qual é a capital da França?", model="demo", tools=tools)
    assert run.status == "completed"
    assert "Não tenho arquivos" in run.result


def test_it_keeps_to_the_cap_and_goes_on_from_a_cut(monkeypatch):
    monkeypatch.setenv("IAGENIFY_DEMO_PACE", "0")

    def ask(cap, *later):
        receipt = Receipt()
        return asyncio.run(
            DemoModel().complete(Prompt("", [], [UserText("Hi"), *later], cap), receipt)
        ), receipt

    cut, receipt = ask(10)
    assert (cut.ending, len(cut.reply.text), receipt.usage.output) == ("cut_in_text", 40, 10)
    assert cut.reply.text + ask(500, cut.reply, Note("Go on."))[0].reply.text == ask(500)[0].reply.text
