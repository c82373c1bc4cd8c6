"""Errors that a user can act on. The command line prints each as one line, with no traceback."""


class RewardPipelineError(Exception):
    """The root of every error that this package raises on purpose."""

    exit_code = 1


class UsageError(RewardPipelineError, ValueError):
    """A wrong argument or setting, or a path, extra, model or key that is missing."""

    exit_code = 2


class MissingPathError(UsageError):
    """A source's path that is not there: a slip if it never was, and otherwise an outage."""


class DataError(RewardPipelineError, ValueError):
    """A record or file that cannot be read."""


class SourceError(RewardPipelineError, OSError):
    """A source, repository or server that cannot be reached."""


class StoreError(RewardPipelineError, RuntimeError):
    """The store cannot be opened, read or written."""
