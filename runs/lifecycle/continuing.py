"""Continue: the same run goes on, with its spend and its history."""

from django.db import transaction
from django.utils import timezone

from runs import history, ledger, orders, quotes
from runs.agent import prompts
from runs.agent.findings import interrupt
from runs.agent.state import AgentState, Remark
from runs.credits import MICRO, to_credits
from runs.lifecycle.launching import attach, queue
from runs.locking import changing
from runs.models import Call, Run, Status, Step, StopReason, User
from runs.models import Remark as RemarkRow
from runs.notices import BadValue, Notice, WrongState
from runs.orders import Continuation

CENT = MICRO // 100


@transaction.atomic
def continue_run(run_id: int, user: User, change: Continuation) -> Run:
    with changing(run_id) as run:
        if run.is_active or run.deleted or change.epoch not in (None, run.epoch):
            raise WrongState(Notice("This run has already been continued, or has not stopped."))
        request = orders.checked_text("request", change.request)
        if needs_request(run) and not (request or change.write_up):
            raise BadValue("request", Notice("Say what the agent should do next."))
        for config in filter(None, (run.model, run.subagent_model)):
            orders.usable_model("model", config)
        if change.write_up and change.files:
            raise BadValue("files", Notice("A write-up reads no files. Remove them, or choose Continue."))
        uploads = orders.checked_files(run.owner, change.files, run.tools, run.attachments.count())

        limits = run.budget, run.max_steps
        if change.budget is not None:
            run.budget = orders.checked_budget(change.budget)
        if change.max_steps is not None:
            run.max_steps = orders.checked_steps(change.max_steps)

        agent = history.load_main(run.pk)
        said = len(agent.remarks)
        if uploads and (names := attach(run, uploads)):
            agent.remarks.append(Remark(agent.steps_done + 1, "request", prompts.attached(names)))
        if request or change.write_up:
            _skip_pending(run, agent)
        if change.write_up:
            run.budget = max(run.budget, run.spent + max(1, quotes.write_up_price(run, agent, request)))
            run.max_steps = max(run.max_steps, run.steps + 1)
        elif request:
            agent.remarks.append(Remark(agent.steps_done + 1, "request", request))
        _check_limits(run, agent)

        RemarkRow.objects.bulk_create(RemarkRow(agent_id=agent.id, **vars(r)) for r in agent.remarks[said:])
        if limits != (run.budget, run.max_steps):
            ledger.record_limits(run, user)
        _reopen(run)
    return Run.objects.get(pk=run_id)


def needs_request(run: Run) -> bool:
    return run.status == Status.COMPLETED or run.stop_reason == StopReason.LOOP


def _check_limits(run: Run, agent: AgentState) -> None:
    least = quotes.least_budget(run, agent)
    if run.budget < least and run.strict:
        notice = Notice(
            "The budget must be at least %(least)s credits, so that the next step cannot go over it.",
            least=to_credits(-(-least // CENT) * CENT),
        )
        raise BadValue("budget", notice)
    if run.budget < least:
        notice = Notice(
            "The budget must be above the %(spent)s credits already spent.", spent=to_credits(run.spent)
        )
        raise BadValue("budget", notice)
    least_steps = run.steps + (not agent.pending)
    if run.max_steps < least_steps:
        raise BadValue("max_steps", Notice("The step limit must be at least %(least)s.", least=least_steps))


def _skip_pending(run: Run, agent: AgentState) -> None:
    skipped = interrupt(agent)
    for call in skipped:
        Call.objects.filter(pk=call.id).update(state=call.state, result=call.result)
    Step.objects.filter(calls__in=[call.id for call in skipped]).update(version=run.version)


def _reopen(run: Run) -> None:
    run.earlier_seconds = run.seconds
    run.resumed_at, run.ended_at = timezone.now(), None
    run.stop_reason, run.stop_now, run.error = "", False, None
    run.needs_decision = run.answered_at_limit = False
    run.crashes = 0
    run.epoch += 1
    queue(run)
