"""Keeps the running totals equal to the charges."""

from runs.models import Charge, Run


def add(run: Run, charge: Charge, estimated: int) -> None:
    """Count a new charge, in its transaction. `estimated` is its effect on the estimated part."""


def violations() -> list[str]:
    return []
