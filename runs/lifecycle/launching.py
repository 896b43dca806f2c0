"""New runs."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from runs import ledger, orders, tool_setup, wakeups
from runs.agent import prompts
from runs.locking import changing
from runs.models import Agent, Attachment, Run, Status, Upload, User, rows
from runs.notices import BadValue, Notice, WrongState, blamed_on
from runs.orders import Order, Relaunch
from runs.tools.workspace import Workspace, unique_name

MESSAGE_LIFE = timedelta(seconds=3)  # After this, the sweeper asks for a worker again.


def launch(owner: User, order: Order) -> Run:
    run, uploads = _checked(owner, order)
    with transaction.atomic():
        return _start(run, run.task, uploads)


def relaunch(origin: Run, change: Relaunch) -> Run:
    """A new run from zero, linked to `origin`, which keeps its status, charges and result."""
    if origin.is_active or origin.deleted:
        raise WrongState(Notice("Only a run that has ended can be relaunched."))
    model = orders.checked_model("model", change.model or origin.model.name)
    # A relaunch is the way out when something has been removed, so it leaves behind what cannot be had.
    for_subagents = origin.subagent_model
    kept = for_subagents and not for_subagents.removed and for_subagents.is_demo == model.is_demo
    with blamed_on("tools"):
        tools = tool_setup.still_offered(origin.tools)
    order = Order(
        task=origin.task,
        model=model.name,
        budget=change.budget,
        max_steps=origin.max_steps if change.max_steps is None else change.max_steps,
        tools=tools,
        files=list(origin.attachments.values_list("upload_id", flat=True)),
        strict=origin.strict,
        notes=origin.notes,
        label=origin.label,
        subagent_model=for_subagents.name if for_subagents and kept else "",
    )
    run, uploads = _checked(origin.owner, order)
    run.relaunched_from = origin
    task = run.task
    if change.reuse_findings and origin.result:
        task = prompts.with_findings(task, origin.result, origin.missing)
    with transaction.atomic():
        with changing(origin.pk) as decided:
            decided.needs_decision = False
        return _start(run, task, uploads)


def attach(run: Run, uploads: Sequence[Upload]) -> list[str]:
    """Returns the names that the new files have in the run."""
    present = dict(run.attachments.values_list("upload_id", "name"))
    taken = [*present.values(), *(file.name for file in Workspace(run.workspace_root, {}).written())]
    return _attach(run, [upload for upload in uploads if upload.pk not in present], taken)


def _attach(run: Run, uploads: Sequence[Upload], taken: Sequence[str] = ()) -> list[str]:
    names: list[str] = []
    for upload in uploads:
        names.append(unique_name(upload.name, [*taken, *names]))
        rows.insert(Attachment(run_id=run.pk, upload_id=upload.pk, name=names[-1]))
    return names


def queue(run: Run) -> None:
    run.status = Status.QUEUED
    run.lease_until = timezone.now() + MESSAGE_LIFE
    wakeups.enqueue(run.pk)


def _checked(owner: User, order: Order) -> tuple[Run, list[Upload]]:
    subagent_model = order.subagent_model
    run = Run(
        owner=owner,
        task=orders.checked_task(order.task),
        budget=orders.checked_budget(order.budget),
        max_steps=orders.checked_steps(order.max_steps),
        model=orders.checked_model("model", order.model),
        subagent_model=orders.checked_model("subagent_model", subagent_model) if subagent_model else None,
        tools=orders.checked_tools(order.tools, order.strict),
        label=orders.checked_label(order.label),
        strict=order.strict,
        notes=order.notes,
    )
    if run.subagent_model and run.subagent_model.is_demo != run.model.is_demo:
        # One meter would add real credits to simulated ones.
        raise BadValue("subagent_model", Notice("The demo model cannot work together with a real one."))
    return run, orders.checked_files(owner, order.files, run.tools)


def _start(run: Run, task: str, uploads: Sequence[Upload]) -> Run:
    run.lease_until = timezone.now() + MESSAGE_LIFE
    rows.insert(run)
    rows.insert(Agent(run=run, task=task))
    _attach(run, uploads)
    ledger.record_limits(run, run.owner)
    wakeups.enqueue(run.pk)
    wakeups.announce(run.pk, run.owner_id)
    return run
