"""The research job that every runner is given, and the script that plays its model.

The model says a sentence and reads one of eight reports at each step. Its last step is the answer, which
states how much of what was read it was still being sent. The task names the job, so one provider can
serve any number of different jobs at once.
"""

import json
import random
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from runs.agent import prompts
from runs.tools.files import Files
from runs.tools.workspace import Workspace
from tests.scripted import Call, Turn

REPORTS = [f"report-{number}.txt" for number in range(8)]  # A shorter cycle would count as a loop.
SENTENCE = "That covers one more supplier, so I will read the next report. "
_TERMS = "lease rent supplier freight invoice clause notice term audit margin depot route"
_SEAL = "End of this report."


def prose(size, seed):
    """Exactly so many bytes of lines of words."""
    chance, words = random.Random(seed), _TERMS.split()
    lines = (
        " ".join(chance.choices(words, k=12)) + f" {chance.randrange(10**6)}." for _ in range(size // 50)
    )
    return "\n".join(lines)[:size].ljust(size, ".")


@cache
def _reports(size):
    return {name: prose(size - len(_SEAL), name) + _SEAL for name in REPORTS}


@dataclass(frozen=True)
class Job:
    steps: int
    result_bytes: int = 1000
    chunks: int = 1  # Of each reply's text.
    seconds: float = 0  # That each reply takes.

    @property
    def task(self):
        return f"Compare the suppliers in the attached reports. {json.dumps(asdict(self))}"

    @property
    def reports(self):
        return _reports(self.result_bytes)

    @property
    def whole_answer(self):
        """What the model answers if nothing was hidden from it."""
        return self.answer(self.steps - 1)

    @property
    def transcript_bytes(self):
        """The bare text: no framing, ids, instructions or tool definitions."""
        step = len(self.remark) + len("read_file" + json.dumps({"path": REPORTS[0]})) + self.result_bytes
        return len(self.task) + (self.steps - 1) * step + len(self.whole_answer)

    @property
    def remark(self):
        return SENTENCE * (1 + self.chunks * 4 // len(SENTENCE))

    def answer(self, results):
        return f"{self.remark}I can see {results} whole results."


def script(request):
    first = next(item["content"] for item in request.items if item["role"] == "user")
    task = first if isinstance(first, str) else first[0]["text"]
    job = Job(**json.loads(task[task.index("{") :]))
    done = sum(item["role"] == "assistant" for item in request.items)
    pace = {"chunks": job.chunks, "seconds": job.seconds}
    if done + 1 >= job.steps:
        return Turn(job.answer(request.raw.count(_SEAL.encode())), **pace)
    return Turn(job.remark, [Call("read_file", {"path": REPORTS[done % len(REPORTS)]})], **pace)


def instructions():
    """Ours, word for word."""
    return prompts.system(0, REPORTS, datetime.now(UTC).date())


def working_tools():
    """Our file tools, for their names, descriptions and schemas. The peers answer from memory."""
    return Files(Workspace(Path(), {}), page_chars=1).tools()
