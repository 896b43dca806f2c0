"""Tools of every kind of price and effect, which keep their own bill."""

import asyncio
from dataclasses import replace
from functools import partial

from runs.credits import MICRO
from runs.tools.contract import Tool, ToolResult
from tests.simulation.workers import Injected, at_work

TERMS = {
    "read": {},
    "fetch": {"local": False},
    "append": {"repeatable": False},
    "send": {"repeatable": False, "built_in": False},
    "priced": {"price": 2 * MICRO, "ceiling": 2 * MICRO, "repeatable": False, "built_in": False},
    "capped": {"ceiling": 6 * MICRO},
    "unbounded": {"ceiling": None, "repeatable": False, "built_in": False},
}


def tools(world, strict):
    described = [Tool(name, "A tool.", {"type": "object"}, None, **terms) for name, terms in TERMS.items()]
    return [
        replace(tool, run=partial(_run, world, tool))
        for tool in described
        if not (strict and tool.ceiling is None)
    ]


async def _run(world, tool, arguments):
    random, (worker, lease) = world.random, at_work.get()
    await worker.turn()
    operation = world.witness.tool_ran(tool, arguments["id"], lease)
    cost = tool.price or random.randint(0, 20 * MICRO if tool.ceiling is None else tool.ceiling)
    if not tool.built_in and random.random() < world.weather.broken_caps:
        cost += 7 * MICRO
        operation.broke_its_cap = True
    operation.billed = cost
    world.note(f"tool: {tool.name}")
    await asyncio.sleep(world.latency())
    await worker.turn()
    luck = random.random()
    if luck < 0.03:
        raise Injected
    if luck < 0.06:
        return ToolResult("No answer came.", failed=True, outcome_unknown=True)
    operation.answer = f"Result of {arguments['id']}." + " é" * random.choice([0, 0, 300, 2500])
    return ToolResult(operation.answer, failed=luck < 0.12, cost=None if cost == (tool.price or 0) else cost)
