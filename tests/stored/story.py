"""What the model says in every stored data folder. Old folders go on with it, so only add to it."""

from tests.lab import delegate, reply
from tests.scripted import Call

LEASE = "The warehouse lease ends on 30 June. O aluguel é de 4.200 por mês."
NOTES = "The rent is known."
STOPPED_TASK, COMPLETED_TASK, SUBTASK = "Review the lease.", "Say hello.", "Find the end date."
ANSWER = "The lease ends on 30 June."

READ_LEASE = Call("read_file", {"path": "lease.txt"})
TURNS = {
    COMPLETED_TASK: [reply(1, text="Hello."), reply(1, text="Hello again.")],
    STOPPED_TASK: [
        reply(
            10, READ_LEASE, Call("write_file", {"path": "notes.md", "content": NOTES}), thinking="Read first."
        ),
        reply(10, delegate(SUBTASK), thinking="Someone else can find the date."),
        reply(2, READ_LEASE, Call("read_file", {"path": "notes.md"}), thinking="Check both files."),
        reply(2, text=ANSWER),
    ],
    SUBTASK: [reply(10, READ_LEASE, thinking="It is in the lease."), reply(2, text="30 June.")],
}
BUDGET = 25  # It stops at 30, after the subagent's first step.


def script(request):
    return TURNS[request.task][request.step]
