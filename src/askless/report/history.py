"""What a log says about how the job went: the bound along the way, and who did the work."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from askless.audit import ledger
from askless.log import Log
from askless.log import events as ev
from askless.log.classes import CANNOT_TELL, NO_ANSWER
from askless.log.comparisons import Verdict

_ALL = Fraction(1)
_MAX_STEPS = 150
_MAX_SUBSET_STEPS = 25  # Each step tests every subset.


@dataclass(frozen=True)
class Trail:
    """The `shortfall` after every few answers, and the spans of answers during which audits ran."""

    bounds: dict[int, Fraction]
    audits: list[tuple[int, int]]


@dataclass(frozen=True)
class Shift:
    """The answers that stand from one person by one route. Times are in UTC."""

    who: str
    via: str
    n_answers: int
    first: str
    last: str


@dataclass(frozen=True, kw_only=True)
class Work:
    """The answers that stand, by why their rows were asked, and what was changed on the way."""

    n_given: int
    n_taught: int
    n_volunteered: int
    n_earlier: int  # Asked of an earlier version of the data.
    n_superseded: int  # In audits that were given up.
    n_drawn: int
    n_outright: int
    n_examples: int  # From outside the pool.
    n_corrected: int
    n_repeated: int
    n_consistent: int
    n_ties: int
    n_undecided: int  # Comparisons answered "cannot tell".
    n_merges: int
    is_retargeted: bool  # The target or the confidence changed once an audit had begun.


def shortfall(log: Log, aim: ev.Targeted, n_questions: int | None) -> Fraction:
    """Return the share that a job with this aim drives down: unsure, missed or wrong at most."""
    if aim.abstain:
        n_certified = ledger.gather(log, n_questions).n_labelled if log.target.abstain else 0
        return 1 - Fraction(n_certified, log.n_rows)
    if aim.limits_error:
        return ledger.bound(log, aim.confidence, n_questions)
    recalls = (each.bound(aim.confidence) for each in ledger.gather_recall(log, n_questions))
    return 1 - min(recalls, default=Fraction(0))


def retrace(log: Log) -> Trail:
    """Replay the log. Every bound is at today's confidence, so that they can be compared."""
    n_steps = _MAX_SUBSET_STEPS if log.target.abstain else _MAX_STEPS
    stride = ledger.STEP * max(1, math.ceil(log.n_answers / ledger.STEP / n_steps))
    then, bounds = Log(log.n_rows, log.seed), {0: _ALL}
    audits: list[tuple[int, int]] = []
    for event in log.events:
        then.append(event)
        n = min(then.n_answers, log.n_answers)
        is_stop = (then.n_answered - then.n_before_audit) % stride == 0
        if isinstance(event, ev.Answered) and is_stop and n not in bounds:
            is_comparable = log.target.abstain or not then.target.abstain
            bounds[n] = shortfall(then, log.target, ledger.n_shown(then)) if is_comparable else _ALL
        if isinstance(event, ev.Frozen):
            audits.append((n, n))
        elif then.frozen is not None:
            audits[-1] = audits[-1][0], max(n, audits[-1][0])
    return Trail(dict(sorted(bounds.items())), audits)


def shifts(log: Log) -> list[Shift]:
    """Return who gave the answers that stand, the busiest first."""
    times = defaultdict(list)
    for question, event in log.latest.items():
        if log.answer_to(question) != NO_ANSWER:
            times[event.who, event.via].append(event.at[:16].replace("T", " "))
    found = [Shift(who, via, len(at), min(at), max(at)) for (who, via), at in times.items()]
    return sorted(found, key=lambda shift: -shift.n_answers)


def tally(log: Log) -> Work:
    asked = log.questions
    is_answered = asked["answer"] != NO_ANSWER
    start = log.n_asked if log.frozen is None else log.n_before_audit
    ever, now = (
        np.bincount(asked["kind"][first:][is_answered[first:]], minlength=len(ev.Kind)).tolist()
        for first in (0, start)
    )
    repeats = [(asked["answer"][q], again) for q, again in log.repeats.items() if is_answered[q]]
    volunteered = np.flatnonzero(is_answered & (asked["kind"] == ev.Kind.VOLUNTEERED)).tolist()
    n_from_old_sheets = sum(log.latest[question].via == "sheet" for question in volunteered)
    revoked = {event.event for event in log.events if isinstance(event, ev.Revoked)}
    events = [event for place, event in enumerate(log.events) if place not in revoked]
    verdicts = list(map(log.answer_to, log.compared))
    return Work(
        n_given=ever[ev.Kind.GIVEN],
        n_taught=ever[ev.Kind.TEACH],
        n_volunteered=ever[ev.Kind.VOLUNTEERED] - n_from_old_sheets,
        n_earlier=ever[ev.Kind.CARRIED] + n_from_old_sheets,
        n_superseded=sum(ever[kind] - now[kind] for kind in (ev.Kind.DRAW, ev.Kind.OUTRIGHT)),
        n_drawn=now[ev.Kind.DRAW],
        n_outright=now[ev.Kind.OUTRIGHT],
        n_examples=int(np.count_nonzero(log.examples != NO_ANSWER)),
        n_corrected=_count_corrected(events),
        n_repeated=len(repeats),
        n_consistent=sum(int(first == again) for first, again in repeats),
        n_ties=verdicts.count(Verdict.TIE),
        n_undecided=verdicts.count(CANNOT_TELL),
        n_merges=sum(isinstance(event, ev.Merged) for event in events),
        is_retargeted=_is_retargeted(events),
    )


def _count_corrected(events: list[ev.Event]) -> int:
    """Count the questions that were given more than one answer."""
    labels = defaultdict(set)
    for event in events:
        if isinstance(event, ev.Answered) and event.label != NO_ANSWER:
            labels[event.question].add(event.label)
    return sum(len(given) > 1 for given in labels.values())


def _is_retargeted(events: list[ev.Event]) -> bool:
    target, has_begun = ev.Targeted(), False
    for event in events:
        has_begun |= isinstance(event, ev.Frozen)
        if isinstance(event, ev.Targeted):
            if has_begun and replace(event, max_answers=target.max_answers) != target:
                return True
            target = event
    return False
