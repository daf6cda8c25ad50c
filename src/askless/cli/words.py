"""Sentences that several commands print."""

import shlex
from typing import TYPE_CHECKING

from askless.cli.options import Work
from askless.project import beside
from askless.shares import percent

if TYPE_CHECKING:
    from askless.labeler import Labeler
    from askless.progress import Progress


def count(n: int, noun: str) -> str:
    """
    >>> count(1, "row"), count(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{n:,} {noun}{'s' * (n != 1)}"


def columns(labeler: "Labeler") -> str:
    return f"{len(labeler.pool):,} rows. Columns: {labeler.columns}."


def command(name: str, work: Work, *more: object) -> str:
    """Return a command on the same project, ready to paste."""
    elsewhere = [] if work.project == beside(work.file) else ["--project", work.project]
    return shlex.join(map(str, ["askless", name, work.file, *more, *elsewhere]))


def headway(progress: "Progress") -> list[str]:
    """Say how many answers were given and are left, and what can be promised."""
    from askless.advice import roughly, standing

    target = f"the target of {percent(progress.max_error)}"
    if progress.phase == "done":
        is_met = progress.bound is not None and progress.bound <= progress.max_error
        outlook = f". Finished: {target} is {'met' if is_met else 'not met'}."
    elif progress.n_left is None:
        outlook = " so far."
    else:
        goal = "finish" if progress.max_answers else f"meet {target}"
        outlook = f" so far, and about {roughly(progress.n_left)} more to {goal}."
    return [count(progress.n_answers, "answer") + outlook, standing(progress)]


def next_steps(work: Work) -> list[str]:
    return [
        f"For the labelled file: {command('export', work)}",
        f"For the report: {command('report', work)}",
    ]
