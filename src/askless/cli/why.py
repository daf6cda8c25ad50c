"""`askless why`: the answers behind a proved label, or behind a contradiction."""

from pathlib import Path

from askless.cli import words
from askless.cli.options import Project, ReadingOptions, resume
from askless.cli.output import show
from askless.errors import InputError


def why(
    file: Path,
    row: int | None = None,
    /,
    *,
    project: Project = None,
    reading: ReadingOptions | None = None,
) -> None:
    """In exact mode, show the few answers that force a row's label, or that fit no linear rule.

    Example: askless why loans.csv 17

    Parameters
    ----------
    file
        The data file.
    row
        The row's number, counting from 1. Without it, show the answers that contradict each other.
    """
    with resume(file, project, reading) as work:
        result, n_rows = work.labeler.result(), len(work.labeler.pool)
        if result.job.log.assumed is None:
            raise InputError("This project proves nothing. For exact mode, label with --exact.")
        if row is None:
            lines = words.contradiction(result.job) or ["No contradiction is known. Name a row."]
        elif not 1 <= row <= n_rows:
            raise InputError(f"There is no row {row}. Give a number from 1 to {n_rows:,}.")
        else:
            reasons = result.reasons(row - 1)
            claim = f"Row {row:,} is {result.labels[row - 1]!s} under every linear rule that fits:"
            lines = [claim, *(f"  {words.answered(record)}" for record in reasons)]
    show(*lines)
