"""The process that parses one document: capped in memory, low in priority, and never a lasting orphan."""

import errno
import json
import os
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path

from runs.notices import Notice, Problem
from runs.tools.documents import limits, reading
from runs.tools.documents.extraction import convert


def main(memory_bytes: int) -> None:
    os.nice(5)
    signal.alarm(limits.MAX_SECONDS + 5)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no such cap.
        resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
    job = json.load(sys.stdin)
    try:
        answer = vars(convert(job["kind"], Path(job["source"]), job["name"], Path(job["target"])))
    except Problem as problem:
        answer = {"problem": problem.notice}
    except MemoryError:
        answer = {"problem": reading.too_large_unpacked(job["name"]).notice}
    except Exception as error:  # Parsers raise anything at all on a broken file.
        our_fault = (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS, errno.EIO)
        if isinstance(error, ImportError) or getattr(error, "errno", None) in our_fault:
            raise
        answer = {"problem": reading.damaged(job["name"]).notice}
    print(json.dumps(answer, default=Notice.dump))


if __name__ == "__main__":
    main(int(sys.argv[1]))
