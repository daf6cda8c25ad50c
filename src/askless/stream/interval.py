"""The running error of a stream's predictions, with an interval that holds at every moment.

Let e_t be 1 if the prediction for row t is wrong, and S = Σ e_t. The row is asked about with
probability p_t >= floor, by a toss that is independent of e_t. For any a < floor, of either sign,

    M(S) = (1 - a)^-S · Π (1 - a / p_t),    the product over rows that are asked about and wrong,

is a nonnegative martingale at the true S: a right row leaves it alone, and a wrong one multiplies
it by (1 - a/p_t) / (1 - a) with probability p_t and by 1 / (1 - a) otherwise, which averages 1.
So is any mixture over a. By Ville's inequality a mixture ever reaches 2/δ with probability at most
δ/2. With a > 0 it grows with S, and bounds S from above; with a < 0, from below.

Nothing is assumed of the e_t, so the rows may drift. An unanswered question counts as wrong in the
upper bound and as right in the lower. Either way that can only lower M, so it does not matter why
the answer is missing.
"""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from askless.arrays import Floats
from askless.shares import percent
from askless.stream.coin import LEVELS

# The bets, as multiples of the floor. Small ones suit streams with many errors. Against the lower
# bound they may pass the floor, which suits errors that were found with high probability.
_UPPER_BETS = 0.95 * 0.6 ** np.arange(16)
_LOWER_BETS = -(2.0 ** np.arange(5, -12, -1))
_UPPER_PRIOR = 0.75 ** np.arange(16) + 0.02
_LOWER_PRIOR = 0.8 ** np.abs(np.arange(-5, 12))


@dataclass(frozen=True, kw_only=True)
class RunningError:
    """The share of `n_rows` predictions that were wrong, each made before its answer."""

    estimate: float
    low: float
    high: float
    confidence: float
    n_rows: int
    n_unanswered: int

    def __str__(self) -> str:
        if math.isnan(self.estimate):
            return "unknown, until a prediction has been checked"
        return (
            f"{percent(self.estimate, round)} (between {percent(self.low, math.floor)} and "
            f"{percent(self.high)}, with {percent(self.confidence, math.floor)} confidence)"
        )


@dataclass
class Tally:
    """The questions about the rows from `first_row` on, counted by their probability's level."""

    first_row: int = 0
    n_asked_before: int = 0
    right: Counter[int] = field(default_factory=Counter)
    wrong: Counter[int] = field(default_factory=Counter)
    unanswered: Counter[int] = field(default_factory=Counter)

    def record(self, row: int, level: int, is_wrong: bool) -> None:
        if row >= self.first_row:
            self.unanswered[level] -= 1
            (self.wrong if is_wrong else self.right)[level] += 1

    def error(self, n_seen: int, n_asked: int, floor: int, confidence: float) -> RunningError:
        n_rows, threshold = n_seen - self.first_row, math.log(2 / (1 - confidence))
        suspect = self.wrong + self.unanswered
        # Ctrl-C can fall between a toss and its tally. Such a question counts as the worst case.
        suspect[floor] += max(n_asked - self.n_asked_before - (suspect + self.right).total(), 0)
        least = _bound(self.wrong, _LOWER_BETS * floor / LEVELS, _LOWER_PRIOR, threshold)
        most = _bound(suspect, _UPPER_BETS * floor / LEVELS, _UPPER_PRIOR, threshold)
        certain = self.wrong.total(), n_rows - self.right.total()
        low, high = np.clip([math.floor(least) + 1, math.floor(most)], *certain).tolist()
        wrong, right, unanswered = map(_weight, (self.wrong, self.right, self.unanswered))
        # Unanswered questions are taken to be like the answered ones, here and nowhere else.
        n_wrong = wrong * (1 + unanswered / (wrong + right)) if wrong + right else math.nan
        return RunningError(
            estimate=float(np.clip(n_wrong, low, high)) / max(n_rows, 1),
            low=low / n_rows if n_rows else 0.0,
            high=high / n_rows if n_rows else 1.0,
            confidence=confidence,
            n_rows=n_rows,
            n_unanswered=self.unanswered.total(),
        )


def _weight(counts: Counter[int]) -> float:
    return math.fsum(n * LEVELS / level for level, n in counts.items())


def _bound(wrong: Counter[int], bets: Floats, prior: Floats, threshold: float) -> float:
    """Return the S at which the log of the mixture of M(S) reaches `threshold`."""
    chances, counts = np.array(sorted(wrong.items()), float).reshape(-1, 2).T
    offsets = np.log1p(-bets[:, None] * LEVELS / chances) @ counts + np.log(prior / prior.sum())
    slopes = -np.log1p(-bets)
    # Start where one bet is enough alone. The log is convex, so Newton's steps stay outside.
    alone = (threshold - offsets) / slopes
    n_wrong = float(alone.min() if bets[0] > 0 else alone.max())
    for _ in range(6):
        wealth = np.exp(offsets + slopes * n_wrong - threshold)
        n_wrong -= math.log(wealth.sum()) * wealth.sum() / (wealth @ slopes)
    return n_wrong
