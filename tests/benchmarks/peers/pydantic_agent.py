"""Pydantic AI's Agent, set up as its documentation shows."""

import asyncio

from pydantic_ai import Agent, RunContext, Tool, UsageLimitExceeded, UsageLimits
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from tests.benchmarks.job import instructions, working_tools


def research(fields, job, settings):
    agent = _agent(fields, lambda path: job.reports[path], model_settings=settings)
    # Its default of 50 requests would end the longest job early.
    return asyncio.run(agent.run(job.task, usage_limits=UsageLimits(request_limit=None))).output


def fan_out(fields, task, dollars):
    """Returns once the cost limit has stopped it."""
    limits = UsageLimits(cost_limit=dollars)
    parent, subagent = (_agent(fields, lambda query: "No passage matches.") for _ in range(2))

    @parent.tool
    async def delegate(context: RunContext, task: str) -> str:
        return (await subagent.run(task, usage=context.usage, usage_limits=limits)).output

    try:
        asyncio.run(parent.run(task, usage_limits=limits))
    except* UsageLimitExceeded as stop:
        if "cost_limit" not in str(stop.exceptions[0]):
            raise
    else:
        raise AssertionError("The limit did not stop it.")


def _agent(fields, answer, **settings):
    provider = AnthropicProvider(base_url=fields["base_url"], api_key=fields["api_key"])
    tools = [Tool.from_schema(answer, t.name, t.description, t.parameters) for t in working_tools()]
    model = AnthropicModel(fields["model"], provider=provider)
    return Agent(model, instructions=instructions(), tools=tools, **settings)
