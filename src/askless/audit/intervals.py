"""Two-sided intervals from an audit's draws: for the share of wrong labels, and for each class.

Each is the test in `evidence`, run once on a loss and once on its negative, with half of δ a side.
For a class, a row's loss is 1 if the frozen labels left it out and -1 if they wrongly put it in. So
only the model's mistakes add noise, and the better the model, the narrower the interval.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from askless.arrays import Floats, Ints
from askless.audit.evidence import least, rules_out
from askless.audit.tally import Tally, current_share, tally, unanswered_labels
from askless.log import Log
from askless.log.classes import NO_ANSWER
from askless.shares import percent

# Of some questions and their rows' frozen labels: the least and the most that each loss may be.
Limits = Callable[[np.ndarray, Ints], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Interval:
    """A share lies from `low` to `high`, with the job's confidence. It unpacks as those two.

    `estimate` is the best guess, and is not certified.
    """

    low: float
    high: float
    estimate: float

    def __iter__(self) -> Iterator[float]:
        return iter((self.low, self.high))

    def __str__(self) -> str:
        return f"{percent(self.low, math.floor)} to {percent(self.high)}"


def error(log: Log, n_questions: int | None = None) -> Interval:
    """Return the share of labels that are wrong, were every frozen label delivered."""

    def limits(asked: np.ndarray, frozen: Ints) -> tuple[Floats, Floats]:
        differs = asked["answer"] != frozen
        return 1.0 * (differs & (asked["answer"] != NO_ANSWER)), 1.0 * (differs | asked["blurred"])

    low, high, guess = _unseen(log, limits, 0, log.n_rows - log.n_answered, n_questions)
    if log.questions["blurred"][log.n_before_audit :].any():
        low = 0  # The draws vouched for errors that a merge has since put right.
    n_labelled = max(1, log.n_rows - log.n_unsure)
    return Interval(low / n_labelled, high / n_labelled, guess / n_labelled)


def class_shares(log: Log) -> dict[int, Interval]:
    """Return, by class id, the share of all rows that the expert would put in that class."""
    rows, answers = log.answers()
    guessed = unanswered_labels(log, rows)
    n_known = guessed + np.bincount(answers[answers >= 0], minlength=len(guessed))

    def share(label: int) -> Interval:
        def limits(asked: np.ndarray, frozen: Ints) -> tuple[Floats, Floats]:
            loss = 1.0 * (asked["answer"] == label) - (frozen == label)
            return loss, loss + (asked["answer"] == NO_ANSWER)

        n_in = int(guessed[label])
        unseen = _unseen(log, limits, -n_in, log.n_rows - log.n_answered - n_in)
        return Interval(*(float(n_known[label] + n) / log.n_rows for n in unseen))

    return {label: share(label) for label in log.classes.values}


def _unseen(
    log: Log, limits: Limits, lowest: int, highest: int, n_questions: int | None = None
) -> tuple[int, int, float]:
    """Bound the total loss of the rows without an answer, and guess at it."""
    delta = (1 - log.target.confidence) * current_share(log) / 2
    upward = tally(log, lambda *asked: limits(*asked)[1], n_questions)
    downward = tally(log, lambda *asked: -limits(*asked)[0], n_questions)
    high = _at_most(upward, range(lowest, highest + 1), delta)
    low = min(high, -_at_most(downward, range(-highest, -lowest + 1), delta))
    guess = (_mean(upward) - _mean(downward)) / 2 if len(upward.draws) else (low + high) / 2
    return low, high, min(max(guess, low), high)


def _at_most(scored: Tally, possible: range, delta: Fraction) -> int:
    return least(possible, lambda n: rules_out(scored.draws, scored.found + n + 1, delta))


def _mean(scored: Tally) -> float:
    """Every draw gives an unbiased guess, f_t + Z_t. Weigh them as the test does."""
    draws = scored.draws
    guesses = draws["wrong_before"] + draws["wrong"] / draws["chance"]
    return float(np.average(guesses, weights=draws["bet"])) - scored.found
