"""The error that the command line shows as one line, with no traceback."""


class SetupError(Exception):
    """Something about this machine or its settings is in the way. The message names the fix."""
