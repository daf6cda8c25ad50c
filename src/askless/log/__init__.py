"""The append-only record of a job, and the state that follows from it."""

from askless.log.state import ABSTAINING_BUDGET, Log

__all__ = ["ABSTAINING_BUDGET", "Log"]
