"""Works on one run for as long as its lease lasts, then hands it back."""

from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass

from django.utils import timezone

from runs import history, ledger, model_setup, tool_setup, uploads
from runs.agent.crew import Crew
from runs.agent.gate import CutOff, Gate
from runs.agent.limits import Halt
from runs.agent.loop import run_main
from runs.agent.own_tools import page_chars
from runs.agent.state import AgentState
from runs.lifecycle import leasing
from runs.lifecycle.leasing import Lease
from runs.models import ModelConfig, Run
from runs.models.run import LONG_FIELDS
from runs.notices import Problem
from runs.providers.clients import connect
from runs.providers.contract import ModelSpec
from runs.tools.toolbox import ToolSettings, load_libraries, open_tools
from runs.tools.workspace import Workspace
from runs.worker.database import Database
from runs.worker.journal import OrmJournal


@dataclass(frozen=True)
class Brief:
    run: Run
    agent: AgentState
    model: ModelSpec
    subagent_model: ModelSpec
    workspace: Workspace
    tool_settings: ToolSettings


class Runner:
    def __init__(self, database: Database, lease: Lease) -> None:
        self.database = database
        self.lease = lease
        self.gate = Gate()
        self.journal: OrmJournal | None = None

    async def run(self) -> None:
        async with AsyncExitStack() as stack:
            agent = None
            try:
                brief = await self.database.read(lambda: _brief(self.lease.run_id))
                async with self.gate.in_flight(patient=False):
                    crew = await self._crew(brief, stack)
            except CutOff:
                halt = self.gate.halt
            except Problem as problem:
                halt = Halt("failed", problem.notice)
            else:
                agent = brief.agent
                halt = await run_main(crew, agent)
            # Before the tools are closed, which can be slow.
            if not (halt and halt.reason == "lost"):
                await self.database.write(lambda: leasing.release(self.lease, halt, agent))

    async def _crew(self, brief: Brief, stack: AsyncExitStack) -> Crew:
        run, setup = brief.run, brief.agent.setup
        page = setup.page_chars if setup else page_chars(brief.model, brief.subagent_model)
        # Calls that a person paid to continue with must not be lost to a server that is down.
        required = setup is None or bool(brief.agent.pending and not self.lease.crashes)
        tools = open_tools(run.tools, brief.workspace, brief.tool_settings, page, required)
        self.journal = OrmJournal(self.database, self.lease, ledger.balance(run))
        return Crew(
            journal=self.journal,
            gate=self.gate,
            model=await connect(brief.model),
            subagent_model=await connect(brief.subagent_model),
            tools={tool.name: tool for tool in await stack.enter_async_context(tools)},
            may_delegate="subagents" in run.tools,
            attachments=list(brief.workspace.attachments),
            notes=run.notes,
            today=timezone.localdate(),
        )


async def warm_up(database: Database) -> None:
    """Load what unfinished runs will need, while the leases of the worker before run out."""

    def needs() -> tuple[list[ModelSpec], set[str]]:
        active = Run.objects.filter(lease_until__isnull=False)
        models = ModelConfig.objects.filter(pk__in=active.values("model"))
        sets = {name for tools in active.values_list("tools", flat=True) for name in tools}
        return [model_setup.spec_of(model) for model in models], sets

    with suppress(Problem):  # The run that it concerns will report it.
        specs, sets = await database.read(needs)
        for spec in specs:
            await connect(spec)
        await load_libraries(sets)


def _brief(run_id: int) -> Brief:
    run = Run.objects.select_related("model", "subagent_model").defer(*LONG_FIELDS).get(pk=run_id)
    model = model_setup.spec_of(run.model)
    return Brief(
        run=run,
        agent=history.load_main(run_id),
        model=model,
        subagent_model=model_setup.spec_of(run.subagent_model) if run.subagent_model else model,
        workspace=uploads.workspace_of(run),
        tool_settings=tool_setup.settings_for(run.tools),
    )
