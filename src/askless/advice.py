"""A job's progress in words, the same on the page, in the terminal and from `askless status`."""

import numpy as np

from askless.audit import ledger
from askless.audit.certificate import promise
from askless.errors import suggest
from askless.log import Log
from askless.premise import dear_check
from askless.progress import Progress, Sought
from askless.shares import percent

_NOTICE_AT = 30


def standing(progress: Progress) -> str:
    """Say how many labels may be wrong, and whether that is a promise."""
    if progress.n_certified is not None:
        if not progress.n_certified:
            return "No label is certified yet."
        holds = promise(progress.bound or 0, progress.confidence, progress.n_certified)
        return f"Certified: {progress.n_certified:,} of {progress.n_rows:,} rows. {holds}"
    found = " ".join(f"“{x.label}”: {x.n_found:,} found." for x in progress.sought)
    if progress.bound is not None:
        bound = None if progress.max_error is None else progress.bound
        recall = {x.label: x.bound for x in progress.sought}
        return f"{found} {promise(bound, progress.confidence, None, recall)}".strip()
    if found:
        return f"Looking for members. {found}"
    if progress.is_exact:
        return progress.finding or "Proving. Labels count as proved only if the rule is linear."
    if progress.estimate is None:
        return "Teaching. There is no estimate yet."
    return f"Teaching. About {max(progress.estimate, 0.001):.1%} look wrong (uncertified estimate)."


def roughly(n: int) -> str:
    """Show a forecast with no more precision than it has.

    >>> roughly(7), roughly(84), roughly(1234)
    ('7', '85', '1,200')
    """
    step = 1 if n < 10 else 5 if n < 100 else 10 ** (len(str(n)) - 2)
    return f"{step * round(n / step):,}"


def advice(progress: Progress) -> list[str]:
    """Say what would help, if the job looks long."""
    if progress.sought and progress.phase != "done":
        return [_recall_is_dear(sought, progress.is_searching) for sought in progress.sought]
    if progress.is_searching:
        return [
            "Only one class has been seen, so askless is searching for another. Volunteer an "
            "example if you know one. If there may be none, state a target and it will stop."
        ]
    if not progress.is_dear or progress.max_error is None:
        return []
    n_left = dict(progress.forecasts)[progress.max_error]
    if progress.is_exact:
        return [dear_check(progress.max_error, roughly(n_left))]
    lines = [f"A target of {percent(progress.max_error)} may take {roughly(n_left)} more answers."]
    if looser := [(target, n) for target, n in progress.forecasts if n < 0.7 * n_left]:
        lines.append(f"A target of {percent(looser[-1][0])} may take {roughly(looser[-1][1])}.")
    if progress.confused is not None:
        first, second = progress.confused
        lines.append(f"“{first}” and “{second}” are often confused. Merging them would help.")
    lines.append("A blind repeat of a few rows would show whether the answers themselves vary.")
    return lines


def _recall_is_dear(sought: Sought, is_searching: bool) -> str:
    checked = f"{sought.least_checked:.0%}"
    if not sought.n_members:
        opening = "None has turned up yet. " if is_searching else ""
        return (
            f"{opening}If you know of a “{sought.label}”, search for it and volunteer it. Showing "
            f"that there is none takes checking {checked} of the rows."
        )
    members = f"{sought.n_members:,} member{'s' * (sought.n_members > 1)}"
    return (
        f"Recall is dear: with {members} of “{sought.label}”, even a perfect model must be checked "
        f"on {checked} of the other rows. More members, or a lower target, take fewer."
    )


def notices(log: Log) -> dict[str, str]:
    """Return, by kind, what a caller who sees no progress should know of the answers so far."""
    found, classes = {}, log.classes.values
    if log.offered and log.offered.cost and len(classes) > 2:
        named = ", ".join(map(repr, list(classes.values())[:5]))
        found["classes"] = f"Comparisons take two classes, so none are asked. There are {named}."
    if log.n_answers < _NOTICE_AT:
        return found
    answered = np.unique(log.answers()[1]).tolist()
    names = [str(classes[i]) for i in answered if i >= 0]
    if log.target.is_default and ledger.max_error(log) == 0:
        found["search"] = (
            "The answers so far name at most one class, so askless is searching for another. "
            "If there may be none, state a target (max_error, --max-error) and it will stop."
        )
    for label in log.target.min_recall.keys() - answered if len(names) > 1 else ():
        found["sought"] = (
            f"No answer has been {classes[label]!r} yet, and showing that there is none takes nearly "
            f"every row. Check how it is spelled. {suggest(str(classes[label]), names)}"
        )
    if log.predicted and not np.isin(log.predicted.labels[log.answers()[0]], answered).any():
        found["predictions"] = (
            "The predictions name other classes than the answers do, so they all count as wrong. "
            "Spell them alike, or merge the classes."
        )
    return found
