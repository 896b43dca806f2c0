"""Runs a step's tool calls. Each runs once at most, and whatever goes wrong becomes its result."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace

from runs.agent import prompts
from runs.agent.billing import tool_bill
from runs.agent.crew import Crew
from runs.agent.gate import CutOff, gravest
from runs.agent.limits import Halt
from runs.agent.own_tools import delegate_tool, read_result_tool, report_tool
from runs.agent.state import AgentState, CallState
from runs.notices import Problem
from runs.text import storable
from runs.tools.contract import Tool, ToolResult

logger = logging.getLogger(__name__)

Spawn = Callable[[CallState, str], Awaitable[ToolResult]]


class Calls:
    def __init__(self, crew: Crew, agent: AgentState, spawn: Spawn) -> None:
        assert agent.setup
        self.crew = crew
        self.agent = agent
        self.spawn = spawn
        self.offered = {tool.name for tool in agent.setup.tools}
        own = (report_tool(agent, crew.journal), read_result_tool(agent))
        self.tools = {**crew.tools, **{tool.name: tool for tool in own}}
        self.cost = 0  # Of the last step's calls.

    async def answer_pending(self) -> None:
        """Raises Halt, once all that could run has ended, if some call could not start."""
        self.cost = 0
        pending = self.agent.pending
        # Local tools keep their order, since one may read what the one before wrote.
        for call in filter(self._is_local, pending):
            await self._answer(call)
        if others := [call for call in pending if not call.answered]:
            await self.crew.journal.flush()
            if halts := list(filter(None, await asyncio.gather(*map(self._answer_beside_others, others)))):
                raise gravest(halts)

    def _is_local(self, call: CallState) -> bool:
        tool = self._tool(call)
        return tool is None or (tool.built_in and tool.free and tool.local)

    async def _answer_beside_others(self, call: CallState) -> Halt | None:
        try:
            await self._answer(call)
            await self.crew.journal.flush()
        except Halt as halt:
            return halt
        except Exception:
            # The others must not be left waiting for a hold that will never end.
            logger.exception("A run was abandoned, and will be recovered")
            self.crew.gate.close(Halt("lost"), now=True)
            return self.crew.gate.halt
        return None

    def _tool(self, call: CallState) -> Tool | None:
        if call.call.name not in self.offered:
            return None
        if call.call.name == "delegate":
            return delegate_tool(lambda task: self.spawn(call, task))
        return self.tools.get(call.call.name)

    async def _answer(self, call: CallState) -> None:
        journal, gate = self.crew.journal, self.crew.gate
        tool = self._tool(call)
        arguments = call.call.parsed()
        ticket = bill = None
        if self.agent.writes_up(self.agent.steps_done) and call.call.name != "report":
            result = ToolResult(prompts.NO_TOOLS_NOW, failed=True)
        elif tool is None:
            result = ToolResult(f"The tool {call.call.name!r} is not available.", failed=True)
        elif arguments is None:
            result = ToolResult("Bad arguments: they must be one JSON object.", failed=True)
        elif tool.name in ("delegate", "report"):
            # These write to the journal, which must not be interrupted, or its faults hidden.
            result = await tool.run(arguments)
        else:
            if not tool.free:
                ticket = await gate.enter(lambda: journal.begin_call(self.agent, call, tool))
            elif not (tool.built_in and tool.repeatable):
                if not tool.built_in:
                    gate.check()  # The journal knows of a stop, but not of a shutdown or a failure.
                ticket = await journal.begin_call(self.agent, call, tool)
            result = await self._run(tool, arguments, started=ticket is not None)
            bill = tool_bill(tool, result)
        result = replace(result, text=storable(result.text))
        call.state = await journal.end_call(self.agent, call, ticket, result, bill)
        call.result = result.text
        self.cost += bill.amount if bill else 0
        gate.leave()

    async def _run(self, tool: Tool, arguments: dict[str, object], *, started: bool) -> ToolResult:
        try:
            async with self.crew.gate.in_flight():
                return await tool.run(arguments)
        except CutOff:
            if not started:
                self.crew.gate.check()  # It stays pending, and runs on Continue.
            return ToolResult(prompts.OUTCOME_UNKNOWN, failed=True, outcome_unknown=True)
        except Problem as problem:
            return ToolResult(str(problem), failed=True)
        except Exception as error:
            logger.exception("The tool %s failed", tool.name)
            return ToolResult(f"The tool failed: {type(error).__name__}.", failed=True, outcome_unknown=True)
