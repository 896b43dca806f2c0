"""The real lifecycle and worker in this process, against the scripted provider.

    run = lab.run(endless(10), budget=45)
    assert (run.stop_reason, credits(run.spent)) == ("budget", 50)

On leaving, the lab checks that the ledger is sound and that the provider found every request valid.
"""

import asyncio
import json
from decimal import Decimal

from runs import lifecycle, model_setup, tool_setup, uploads
from runs.audit import audit
from runs.credits import to_credits as credits
from runs.eventloop import shared_loop
from runs.model_setup import ModelOrder
from runs.models import Call as CallRow
from runs.models import Run
from runs.orders import Continuation, Order
from runs.worker.process import Worker
from tests.scripted import Call, ScriptedProvider, Turn, Usage
from tests.tools import mcp_server

# Input is free and 100 output tokens cost a credit, so a call holds 20 credits.
PRICES = {"input": Decimal(0), "output": Decimal(100)}
OUTPUT_CAP = 2000


def reply(cost, /, *calls, text="", **more):
    """A turn that costs so many credits. Each call is a name or a Call."""
    calls = [Call(call) if isinstance(call, str) else call for call in calls]
    return Turn(text, calls, usage=Usage(100, int(cost * 100)), **more)


def busywork(request):
    """A free call that is never the same twice."""
    return Call("search_files", {"query": f"topic {request.number}"})


def endless(cost):
    return lambda request: reply(cost, busywork(request))


def delegate(task):
    return Call("delegate", {"task": task})


def report(findings, *missing):
    return Call("report", {"findings": findings, "missing": list(missing)})


def paid(credits=None, tool="work", **arguments):
    """A call to the test MCP server, which reports that cost."""
    return Call(f"shop__{tool}", arguments | ({} if credits is None else {"credits": str(credits)}))


def charges(run):
    return [credits(amount) for amount in run.charges.order_by("pk").values_list("amount", flat=True)]


def call_states(run):
    return list(CallRow.objects.filter(step__run=run).values_list("state", flat=True))


class Lab:
    def __init__(self, owner, database):
        self.owner = owner
        self.format = "openai-compatible"
        self.provider = ScriptedProvider([])
        self.worker = Worker(database)

    def __enter__(self):
        self.provider.__enter__()
        self.worker.start()
        return self

    def __exit__(self, *details):
        self.worker.park(grace=0)
        self.provider.__exit__(*details)
        assert self.provider.rejected == []
        assert audit() == []

    @property
    def requests(self):
        return self.provider.requests

    def model(self, name="scripted", **changes):
        """Add the scripted model, or change it."""
        usual = {"prices": PRICES, "max_output_tokens": OUTPUT_CAP, **self.provider.fields(self.format)}
        existing = model_setup.available().filter(name=name).first()
        return model_setup.save(ModelOrder(name=name, **usual | changes), existing)

    def shop(self, url=None, **terms):
        """List the test MCP server as the tool set "shop"."""
        entry = {"url": url, **terms} if url else mcp_server.stdio_entry(self._shop_log, **terms)
        tool_setup.mcp_config().write_text(json.dumps({"mcpServers": {"shop": entry}}))

    @property
    def shop_calls(self):
        return mcp_server.logged_calls(self._shop_log)

    @property
    def _shop_log(self):
        return tool_setup.mcp_config().with_name("shop.log")

    def upload(self, name, content):
        return uploads.store(self.owner, name, [content.encode() if isinstance(content, str) else content]).pk

    def launch(self, script=None, budget=1000, **order):
        if script is not None:
            self.provider.script = script
        if not model_setup.available().filter(name="scripted").exists():
            self.model()
        tools = ["files", "subagents", *tool_setup.mcp_servers()]
        usual = {"task": "Look into it.", "model": "scripted", "max_steps": 50, "tools": tools}
        return lifecycle.launch(self.owner, Order(budget=Decimal(budget), **usual | order))

    def start(self, run, worker=None):
        """Deliver the run's message. Call the result to wait for the run as the worker leaves it."""
        work = asyncio.run_coroutine_threadsafe((worker or self.worker).work(run.pk), shared_loop())

        def ended():
            work.result(60)
            return Run.objects.get(pk=run.pk)

        return ended

    def work(self, run):
        return self.start(run)()

    def run(self, script=None, budget=1000, **order):
        return self.work(self.launch(script, budget, **order))

    def resume(self, run, budget=None, **change):
        change = Continuation(budget=None if budget is None else Decimal(budget), **change)
        return self.work(lifecycle.continue_run(run.pk, self.owner, change))
