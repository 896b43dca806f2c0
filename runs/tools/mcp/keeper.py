"""Runs a stdio server, and ends its whole process group when the server or the worker goes, even by SIGKILL.

Run as a script, as the leader of a new session: keeper.py WORKER_PID COMMAND [ARGUMENT ...]
"""

import os
import signal
import sys


def main(worker: int, command: list[str]) -> None:
    def end_group_if_orphaned(*_: object) -> None:
        if os.getppid() != worker:
            os.killpg(os.getpid(), signal.SIGKILL)

    server = os.posix_spawnp(command[0], command, os.environ, setsigdef=[signal.SIGPIPE])
    # The worker sees the server die only if nobody else holds these pipes.
    os.close(0)
    os.close(1)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The group gets it, and the server may want a moment.
    signal.signal(signal.SIGALRM, end_group_if_orphaned)
    signal.setitimer(signal.ITIMER_REAL, 0.5, 0.5)
    os.waitpid(server, 0)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
