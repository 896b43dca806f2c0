"""The OpenAI Agents runner, streamed, with a SQLite session and tracing off."""

import asyncio
import json
from contextlib import closing, contextmanager

import agents
from openai import AsyncOpenAI

from tests.benchmarks.job import instructions, working_tools

agents.set_tracing_disabled(True)


@contextmanager
def prepared(fields, job, database):
    """A function that does the job and returns the answer."""

    async def read(_, arguments):
        return job.reports[json.loads(arguments)["path"]]

    async def work():
        result = agents.Runner.run_streamed(agent, job.task, session=session, max_turns=job.steps)
        async for _ in result.stream_events():
            pass
        return result.final_output

    client = AsyncOpenAI(base_url=fields["base_url"], api_key=fields["api_key"])
    agent = agents.Agent(
        name="Researcher",
        instructions=instructions(),
        model=agents.OpenAIChatCompletionsModel(fields["model"], client),
        model_settings=agents.ModelSettings(include_usage=True),
        tools=[
            agents.FunctionTool(t.name, t.description, t.parameters, read, strict_json_schema=False)
            for t in working_tools()
        ],
    )
    with closing(agents.SQLiteSession("job", database)) as session, asyncio.Runner() as loop:
        yield lambda: loop.run(work())
        loop.run(client.close())
