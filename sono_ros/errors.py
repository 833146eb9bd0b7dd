"""Failures that a user can cause and mend. Commands and nodes show them without a traceback."""


class SonoError(Exception):
    """Bad input. The message names the cause and, where there is one, the remedy."""


class BadFrameError(SonoError):
    """One image cannot be used. The next one may be fine."""
