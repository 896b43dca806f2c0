"""The only writer of a run's status. A refused action raises BadValue or WrongState, and changes nothing."""

from runs.lifecycle.continuing import continue_run
from runs.lifecycle.ending import delete, dismiss, stop
from runs.lifecycle.launching import launch, relaunch

__all__ = ["continue_run", "delete", "dismiss", "launch", "relaunch", "stop"]
