"""From a rule's wish to a question: the budget, the floor and the toss. No rule can bias it.

The coin is one array of integers, so that compiled code can toss it. A row's toss is a hash of
the seed and the row's number, and so does not depend on how the rows were grouped.
"""

import math
from fractions import Fraction

import numpy as np

from askless.arrays import Ints
from askless.compiled import compiled

LEVELS = 10_000  # Probabilities are whole ten-thousandths, so they print and tally exactly.
KEY, FLOOR, BUDGET, N_ROWS, N_ASKED = range(5)
_BUDGET_UNIT = 10**9
_CUSHION = 4  # With fewer labels than this in hand, the probabilities are scaled down.
_FIRST_ROWS = 50


def new_coin(key: int, floor: Fraction, budget: Fraction | None) -> Ints:
    share = math.floor((budget or 0) * _BUDGET_UNIT)
    return np.array([key, math.ceil(floor * LEVELS), share, 0, 0], np.int64)


@compiled
def blind_wish(coin: Ints) -> float:
    """Return the wish of a rule that has not yet met two classes. It may be a long wait."""
    return min(1.0, math.sqrt(_FIRST_ROWS / (coin[N_ROWS] + 1)))


@compiled
def toss(coin: Ints, wish: float) -> tuple[int, bool]:
    """Count a row. Return the probability of asking about it, in `LEVELS`, and whether to."""
    coin[N_ROWS] += 1
    if not wish < 1:  # NaN too.
        wish = 1.0
    if coin[BUDGET]:
        in_hand = coin[BUDGET] / _BUDGET_UNIT * coin[N_ROWS] - coin[N_ASKED]
        wish *= min(1.0, in_hand / _CUSHION)
    level = max(coin[FLOOR], math.ceil(wish * LEVELS))
    # SplitMix64, of Steele, Lea and Flood (2014).
    bits = np.uint64(coin[KEY]) + np.uint64(coin[N_ROWS]) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    ask = (bits ^ bits >> np.uint64(31)) % np.uint64(LEVELS) < np.uint64(level)
    coin[N_ASKED] += ask
    return level, ask  # type: ignore[return-value]
