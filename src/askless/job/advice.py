"""A job's progress in words, the same on the page, in the terminal and from `askless status`."""

import math

import numpy as np

from askless.arrays import Ints
from askless.audit import ledger
from askless.audit.certificate import promise
from askless.errors import suggest
from askless.job.progress import Progress, Sought
from askless.job.terms import Terms
from askless.log import Log
from askless.log.premise import dear_check
from askless.shares import percent

_NOTICE_AT = 30
_SPELLING_AT = 20


def standing(progress: Progress) -> str:
    """Say how many labels may be wrong, and whether that is a promise."""
    if progress.n_certified is not None:
        return _abstaining(progress, progress.n_certified)
    found = " ".join(f"“{x.label}”: {x.n_found:,} found." for x in progress.sought)
    if progress.bound is not None:
        bound = None if progress.max_error is None else progress.bound
        recall = {x.label: x.bound for x in progress.sought}
        return f"{found} {promise(bound, progress.confidence, None, recall)}".strip()
    if found:
        return f"Looking for members. {found}"
    if progress.is_exact:
        return progress.finding or "Proving. Labels count as proved only if the rule is linear."
    doing = "Correcting predictions" if progress.has_predictions else "Teaching"
    if progress.estimate is None:
        return f"{doing}. There is no estimate yet."
    return f"{doing}. About {max(progress.estimate, 0.001):.1%} look wrong (uncertified estimate)."


def _abstaining(progress: Progress, n_certified: int) -> str:
    if progress.bound is None:
        return "Learning which labels are surest. Only those will be delivered."
    rest = f" The other {progress.n_abstained:,} are left unsure." * bool(progress.n_abstained)
    if not progress.bound:
        return f"Only the expert's own labels are certain.{rest}"
    holds = promise(progress.bound, progress.confidence, n_certified)
    return f"Certified: {n_certified:,} of {progress.n_rows:,} rows. {holds}{rest}"


def target(progress: Progress) -> str:
    """Name what the job is to reach, as in "the target of 5%"."""
    parts = [f"{percent(x.min_recall, math.floor)} recall of “{x.label}”" for x in progress.sought]
    if progress.max_error:
        parts.append(percent(progress.max_error) + " error" * bool(parts))
    return f"the target of {' and '.join(parts)}" if parts else "the default target"


def error_interval(progress: Progress) -> str:
    """Say where the share of wrong labels lies, once an audit has shown something of it."""
    if (interval := progress.interval) is None or progress.max_error is None:
        return ""
    which = "Wrong labels" + ", were none withheld" * bool(progress.n_abstained)
    return f"{which}: {interval} (two-sided {percent(progress.confidence, math.floor)} interval)."


def price(progress: Progress) -> str:
    if not progress.n_comparisons:
        return ""
    cost = f"{progress.cost:,.2f}".rstrip("0").rstrip(".")
    return f"Comparisons: {progress.n_comparisons:,}. Total cost: {cost}, where a label costs 1."


def audit_at_stake(log: Log, terms: Terms) -> str:
    """Warn if new terms would end the audit in this log, which is left as it is."""
    terms.apply(then := log.snapshot())
    if log.frozen is None or then.frozen is not None:
        return ""
    n_answers = max(0, log.n_answered - log.n_before_audit)
    return (
        f"This ends the audit, and any certificate. Its answers ({n_answers:,}) are kept, but no "
        "longer count as evidence. A new audit starts from nothing, and must meet a stricter test."
    )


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
    if not progress.is_dear or not progress.max_error:
        return []
    n_left = dict(progress.forecasts)[progress.max_error]
    if progress.is_exact:
        return [dear_check(progress.max_error, roughly(n_left))]
    lines = [f"A target of {percent(progress.max_error)} may take {roughly(n_left)} more answers."]
    if looser := [(share, n) for share, n in progress.forecasts if n < 0.7 * n_left]:
        lines.append(f"A target of {percent(looser[-1][0])} may take {roughly(looser[-1][1])}.")
    if progress.confused is not None:
        first, second = progress.confused
        lines.append(f"“{first}” and “{second}” are often confused. Merging them would help.")
    if progress.n_certified is None:
        lines.append("Or certify only the surest rows, and leave the rest unsure (--abstain).")
    lines.append("A blind repeat of a few rows would show whether the answers themselves vary.")
    return lines


def _recall_is_dear(sought: Sought, is_searching: bool) -> str:
    checked = f"{sought.least_checked:.0%}"
    if not (n_members := sought.n_members):
        opening = "None has turned up yet. " if is_searching else ""
        return (
            f"{opening}If you know of a “{sought.label}”, search for it and volunteer it. Showing "
            f"that there is none takes checking {checked} of the rows."
        )
    members = f"{n_members:,} member{'s' * (n_members > 1)}"
    return (
        f"Recall is dear: with {members} of “{sought.label}” so far, even a perfect model must be "
        f"checked on {checked} of the other rows. More members, or a lower target, take fewer."
    )


def notices(log: Log) -> dict[str, str]:
    """Return, by kind, what a caller who sees no progress should know of the answers so far."""
    found, classes = {}, log.classes.values
    if log.offered and log.offered.cost and len(classes) > 2:
        named = ", ".join(map(repr, list(classes.values())[:5]))
        found["classes"] = f"Comparisons take two classes, so none are asked. There are {named}."
    if log.predicted and _SPELLING_AT <= log.n_answers < 10 * _SPELLING_AT:
        notice = _unlike_predictions(log, log.predicted.labels)
        found |= {"predictions": notice} if notice else {}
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
            f"No answer has been {classes[label]!r} yet, and showing that there is none takes "
            f"nearly every row. Check how it is spelled. {suggest(str(classes[label]), names)}"
        )
    return found


def _unlike_predictions(log: Log, predicted: Ints) -> str:
    """Say so if no answer has named a class that is predicted anywhere."""
    answered = np.unique(log.answers()[1])
    if not len(answered := answered[answered >= 0]) or np.isin(predicted, answered).any():
        return ""
    told, said = (
        ", ".join(repr(log.classes.values[i]) for i in ids[:5].tolist())
        for ids in (answered, np.unique(predicted[predicted >= 0]))
    )
    return (
        f"The answers ({told}) name none of the predicted classes ({said}), so every prediction "
        "counts as wrong. Spell them alike, or merge the classes (catalogue.rename in Python)."
    )
