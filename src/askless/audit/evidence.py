"""The test behind the promise. It trusts no model.

Let K be the unknown number of frozen labels that are wrong, and f_t the wrong ones among the rows
asked before draw t. Draw t picks a row never yet asked with probability q_t, and bets
0 <= λ_t < min q_t. Z_t is 1/q_t if that row is wrong and 0 if not, so its mean is K - f_t, and

    E(K) = Π_t (1 - λ_t Z_t) / (1 - λ_t (K - f_t))

is a nonnegative martingale at the true K. By Ville's inequality it ever reaches 1/δ with
probability at most δ. E grows with K, so once E(k) >= 1/δ, every K >= k is ruled out.

All of this holds as well if each row has a loss from -1 to 1, and K, f_t and q_t Z_t sum losses.

References
----------
Shekhar et al. (2023), "Risk-limiting financial audits via weighted sampling without replacement".
"""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from askless.arrays import Floats

DRAW = np.dtype(
    [
        ("row", np.intp),
        ("chance", np.float64),  # q_t
        ("bet", np.float64),  # λ_t
        ("wrong", np.bool_),  # Also while the question is open, or if a merge may hide it.
        ("wrong_before", np.intp),  # f_t, which also counts open questions.
    ],
    align=True,
)
LOSS = np.dtype([*DRAW.descr[:3], ("wrong", np.float64), ("wrong_before", np.float64)])


def log_wealth(draws: np.ndarray, total: float) -> Floats:
    """Return log E(`total`) after each of the `draws`, which are records of type DRAW or LOSS."""
    bet = draws["bet"]
    staked = bet * draws["wrong"] / draws["chance"]
    # A denominator of 0 or less would need more wrong rows than there were rows left.
    with np.errstate(divide="ignore"):
        expected = np.minimum(bet * (total - draws["wrong_before"]), 1)
        return np.cumsum(np.log1p(-staked) - np.log1p(-expected))


def rules_out(draws: np.ndarray, total: float, delta: Fraction) -> bool:
    """Tell whether the draws show that K < `total`. That is false with chance at most `delta`."""
    return bool(log_wealth(draws, total).max(initial=0) >= -math.log(delta))


def least(candidates: range, is_shown: Callable[[int], bool]) -> int:
    """Return the first candidate that is shown, given that all later ones are, or else the last."""
    return candidates[bisect.bisect_left(candidates[:-1], True, key=is_shown)]


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """All that is needed to bound the number of wrong labels in a result."""

    n_labelled: int  # N: the rows delivered with a label.
    n_unanswered: int  # Those of them whose label is the model's.
    n_found: int  # Wrong frozen labels that answers have replaced. Never an open question.
    share_of_delta: Fraction  # This audit's part of the chance of a false promise.
    draws: np.ndarray  # Records of type DRAW, in the order issued.
    is_subset: bool = False  # Other rows were drawn too, and count as right.

    def allowed(self, max_error: Fraction) -> int:
        """Return ⌊εN⌋, the wrong labels that a promise of `max_error` allows."""
        return math.floor(max_error * self.n_labelled)

    def log_wealth(self, n_wrong: int) -> Floats:
        """Return log E after each draw, against "more than `n_wrong` labels are still wrong"."""
        return log_wealth(self.draws, self.n_found + n_wrong + 1)

    def shows_at_most(self, n_wrong: int, confidence: Fraction) -> bool:
        """Tell whether at most `n_wrong` delivered labels are wrong, with that confidence."""
        if self.n_unanswered <= n_wrong:
            return True
        delta = (1 - confidence) * self.share_of_delta
        return rules_out(self.draws, self.n_found + n_wrong + 1, delta)

    def bound(self, confidence: Fraction) -> Fraction:
        """Return the smallest share of wrong labels that can be promised now."""
        n_wrong = least(range(self.n_unanswered + 1), lambda n: self.shows_at_most(n, confidence))
        return Fraction(n_wrong, self.n_labelled) if self.n_labelled else Fraction(1)
