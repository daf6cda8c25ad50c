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


def shell(*arguments: object) -> str:
    return shlex.join(map(str, ["askless", *arguments]))


def command(name: str, work: Work, *more: object) -> str:
    """Return a command on the same project, ready to paste."""
    elsewhere = [] if work.project == beside(work.file) else ["--project", work.project]
    return shell(name, work.file, *more, *elsewhere)


def is_met(progress: "Progress") -> bool:
    return progress.phase == "done" and (progress.bound or 0) <= progress.max_error


def headway(progress: "Progress") -> list[str]:
    """Say how many answers were given and are left, and what can be promised."""
    from askless.advice import roughly, standing

    target = f"the target of {percent(progress.max_error)}"
    if progress.phase == "done":
        outlook = f". Finished: {target} is {'met' if is_met(progress) else 'not met'}."
    elif progress.n_left is None:
        outlook = " so far."
    else:
        limit = progress.max_answers
        goal = f"finish within the limit of {limit:,}" if limit else f"meet {target}"
        outlook = f" so far, and about {roughly(progress.n_left)} more to {goal}."
    return [count(progress.n_answers, "answer") + outlook, standing(progress)]


def status(work: Work) -> list[str]:
    progress = work.labeler.progress
    return headway(progress) + (next_steps(work) if progress.phase == "done" else [])


def next_steps(work: Work) -> list[str]:
    return [
        f"For the labelled file: {command('export', work)}",
        f"For the report: {command('report', work)}",
    ]
