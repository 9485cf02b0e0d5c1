"""The error that users are meant to read."""


class UpdraftError(Exception):
    """A problem the user can fix. The message names the cause, and is shown without a traceback."""
