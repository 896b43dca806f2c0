"""How runs end. However one does, no hold stays open and its best result is stored."""

import shutil

from django.db import transaction
from django.utils import timezone

from runs import history, ledger, uploads
from runs.agent import prompts
from runs.agent.findings import best_so_far
from runs.agent.limits import Halt
from runs.agent.notes import asked_to_wrap_up
from runs.agent.state import AgentState
from runs.locking import changing
from runs.models import Call, Run, Status, Step, StopReason
from runs.notices import Notice, WrongState


@transaction.atomic
def stop(run_id: int, now: bool = False) -> Run:
    """Start nothing new. With `now`, also cut off what is in flight."""
    with changing(run_id) as run:
        if not run.is_active:
            raise WrongState(Notice("This run has already ended."))
        run.stop_reason = StopReason.USER
        run.stop_now = run.stop_now or now
        if run.status == Status.QUEUED or (run.lease_until and run.lease_until < timezone.now()):
            take_over(run)
            end(run, Halt("user"))
    return Run.objects.get(pk=run_id)


@transaction.atomic
def dismiss(run_id: int) -> None:
    """The owner has seen the stop, and wants nothing more."""
    with changing(run_id) as run:
        run.needs_decision = False


@transaction.atomic
def delete(run_id: int) -> None:
    """Remove a run's content. Its label and its charges stay, so totals do not change."""
    with changing(run_id) as run:
        if run.is_active:
            raise WrongState(Notice("Stop the run before deleting it."))
        attached = list(run.attachments.values_list("upload_id", flat=True))
        run.attachments.all().delete()
        uploads.discard_unused(attached)
        run.agents.all().delete()
        run.task, run.result, run.missing, run.error = "", "", [], None
        run.deleted, run.needs_decision = True, False
        transaction.on_commit(lambda: shutil.rmtree(run.workspace_root, ignore_errors=True))


def take_over(run: Run) -> None:
    """Shut out whoever had the run, and close what they left in flight."""
    run.epoch += 1
    if run.status == Status.RUNNING:
        _close_loose_ends(run)


def end(run: Run, halt: Halt | None, agent: AgentState | None = None) -> None:
    """`agent` is the main agent as committed, if the caller has it at hand."""
    if run.open_holds:
        _close_loose_ends(run)
    run.all_steps.filter(retry_at__isnull=False).update(retry_at=None, version=run.version)
    agent = agent or history.load_main(run.pk)
    found = best_so_far(agent)
    run.result, run.missing, run.result_step = found.text, list(found.missing), found.step

    if halt is None or agent.answer is not None:
        run.status, run.stop_reason = Status.COMPLETED, ""
        run.answered_at_limit = (
            run.spent >= run.budget
            or run.steps >= run.max_steps
            or agent.writes_up(run.steps)
            or asked_to_wrap_up(agent, ledger.balance(run))
        )
    elif halt.error and run.stop_reason != StopReason.USER:
        run.status, run.stop_reason, run.error = Status.FAILED, "", halt.error.dump()
    else:
        run.status, run.stop_reason, run.shortfall = (
            Status.STOPPED,
            run.stop_reason or halt.reason,
            halt.shortfall,
        )
    run.needs_decision = run.status != Status.COMPLETED or run.answered_at_limit
    run.lease_until, run.ended_at = None, timezone.now()


def _close_loose_ends(run: Run) -> None:
    ledger.settle_abandoned(run)
    running = Call.objects.filter(step__run=run, state=Call.State.RUNNING)
    Step.objects.filter(pk__in=running.values("step")).update(version=run.version)
    running.update(state=Call.State.UNKNOWN, result=prompts.OUTCOME_UNKNOWN)
    run.all_steps.filter(ending="").update(version=run.version)
