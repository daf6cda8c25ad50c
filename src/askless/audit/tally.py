"""The latest audit's draws, scored by any loss. Earlier audits' draws never count again."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from askless.arrays import Floats, Ints
from askless.audit.evidence import LOSS
from askless.log import Log
from askless.log.classes import NO_ANSWER
from askless.log.events import Kind

# Of some questions and their rows' frozen labels: the loss that each counts for.
Loss = Callable[[np.ndarray, Ints], Floats]


@dataclass(frozen=True)
class Tally:
    draws: np.ndarray
    found: float  # The loss that this audit's answers have made good.


def tally(log: Log, loss: Loss, n_questions: int | None = None, dtype: np.dtype = LOSS) -> Tally:
    """Score the audit, or its first `n_questions` alone.

    For an open question, `loss` must give the most that any answer could. It counts in Z_t and f_t,
    and never in `found`. So does a disagreement that a merge may hide.
    """
    if log.frozen is None:
        return Tally(np.empty(0, dtype), 0)
    labels, asked = log.frozen.labels, log.questions[log.n_before_audit :][:n_questions]
    # A loss answered before the audit adds both to `found` and to every f_t, which cancels. A
    # question left open before it adds to f_t alone.
    left_open = log.questions[[question for question in log.open if question < log.n_before_audit]]
    answered = asked[asked["answer"] != NO_ANSWER]
    answered["blurred"] = False
    before, losses, found = (loss(q, labels[q["row"]]) for q in (left_open, asked, answered))

    drawn = np.flatnonzero(asked["kind"] == Kind.DRAW)
    draws = np.empty(len(drawn), dtype)
    for field in ("row", "chance", "bet"):
        draws[field] = asked[field][drawn]
    draws["wrong"] = losses[drawn]
    draws["wrong_before"] = before.sum() + (np.cumsum(losses) - losses)[drawn]
    return Tally(draws, float(found.sum()))


def current_share(log: Log) -> Fraction:
    """Return the part of δ that the latest audit may spend on one statement."""
    return Fraction(1) if log.frozen is None else log.frozen.share_of_delta


def is_wrong(asked: np.ndarray, frozen: Ints) -> Floats:
    """The loss behind the promise. An open question differs from every label."""
    return np.asarray((asked["answer"] != frozen) | asked["blurred"], np.float64)


def answers(log: Log, n_questions: int | None = None) -> tuple[Ints, Ints]:
    """Return the answered rows and their answers, up to the audit's first `n_questions`."""
    is_whole = n_questions is None or log.frozen is None
    asked = log.questions if is_whole else log.questions[: log.n_before_audit + (n_questions or 0)]
    is_answered = asked["answer"] != NO_ANSWER
    return asked["row"][is_answered], asked["answer"][is_answered]


def unanswered_labels(log: Log, answered: Ints) -> Ints:
    """Count, by class id, the frozen labels that no answer has replaced."""
    n_ids = log.classes.n_ids
    if log.frozen is None:
        return np.zeros(n_ids, np.intp)
    counts = np.pad(log.frozen.counts, (0, n_ids - len(log.frozen.counts)))
    return counts - np.bincount(log.frozen.labels[answered], minlength=n_ids)
