"""Turns the signals that ask a process to end into a list that its main loop can watch."""

import signal


def stop_requests() -> list[int]:
    """A list that grows by one with each SIGINT, SIGTERM or SIGHUP. Under `nohup`, SIGHUP stays ignored."""
    received: list[int] = []
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    for number in numbers:
        signal.signal(number, lambda number, _frame: received.append(number))
    return received
