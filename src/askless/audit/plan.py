"""Choosing the audit that is expected to need the fewest answers.

A plan asks the m riskiest rows outright and draws from the rest. A row of risk p gets the weight
w = max(1 / MAX_STAKE, 3/4 + s √p), and each draw bets 1 / Σw, so a wrong row costs 1/w of the
wealth. That shape is close to the one under which the log of the wealth grows fastest.

Give every row a clock that rings at rate w. By the time u, when the bets placed sum to u, a row has
been drawn with chance d = 1 - exp(-u w). Against "B labels are still wrong", the draws have added

    u (B - Σ p (1 - d))  +  Σ p d (1/w + log(1 - 1/w))

to the log of the wealth, on average. Every wrong label found also adds the sum of the earlier bets.
Solving that for B, on a grid of s, u and m, gives what each plan costs and what it can show.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from askless.arrays import Floats, Ints
from askless.log.events import Planned

# Staking more lets one wrong label among the surest rows undo an audit.
MAX_STAKE = 0.9
_MAX_RATIO = 40
BOOST = 8  # A subset may bet this many times as much, where the rows outside it are drawn less.
_SHARPNESS = np.geomspace(1.5, 400, 14)
_RARE = 0.002  # Where a smaller share of the rows may be wrong, sharper weights are tried.


@dataclass(frozen=True, slots=True)
class Standing:
    """How far an audit has come, against "more than `allowed` labels are wrong"."""

    allowed: float
    shortfall: float  # The log of the wealth still to be won.
    bets: float = 0.0  # The sum of the bets so far: what one more wrong label found is worth.


@dataclass(frozen=True, slots=True)
class Plan:
    """Ask the `n_outright` riskiest rows, then draw. About `cost` answers in all."""

    cost: float
    n_outright: int
    sharpness: float

    def weights(self, risk: Floats) -> Floats:
        return _weights(risk, float(self.sharpness))  # A plain float keeps their precision.


def lottery(weights: Floats) -> Planned:
    """Round weights up to a byte each, keeping the smallest fine enough to lose little by it."""
    weights = np.minimum(weights, _MAX_RATIO * weights.min())
    stake = min(10 * MAX_STAKE, 254 / float(weights.max()))
    weights *= stake
    weights -= 1e-4  # A whole number stays whole, in single precision too.
    return Planned(np.ceil(weights, out=weights).astype(np.uint8), stake)


def subset_weights(risk: Floats, tier_of: Ints, budget: float) -> Floats:
    """Return weights for abstaining. `risk` is in targets, and `budget` is draws times the target.

    They ignore the audit's luck so far, since chasing one subset would stake the evidence for all
    the smaller ones. More draws reach riskier tiers, with smaller bets.
    """
    mean_risk = np.bincount(tier_of, risk) / np.bincount(tier_of).clip(1)
    reach = max(int(np.sum(mean_risk <= np.clip((budget / 11) ** 0.5, 1, 5))), 5)
    weights = _weights(risk, np.clip((budget / 20) ** 0.5, 0.7, 3))
    if reach >= len(mean_risk):
        return weights
    return np.where(tier_of < reach, BOOST * weights, 1 / MAX_STAKE)


class Outlook:
    """What audits of rows with these risks would cost, and what they could show.

    The risks may be those of a uniform sample of `n_rows` rows.
    """

    def __init__(self, risk: Floats, standing: Standing, n_rows: int | None = None) -> None:
        self._n_rows = n_rows = n_rows or len(risk)
        edges = np.union1d(
            np.geomspace(1, n_rows, 24).astype(int), np.linspace(0, n_rows, 25).astype(int)
        )
        found = _sums_of_highest(risk, edges * len(risk) / n_rows) * (n_rows / len(risk))
        n_rows_in, n_wrong_in = np.diff(edges), np.diff(found)

        # The axes are sharpness, time, and groups of rows from the riskiest to the surest.
        self._sharpness = _SHARPNESS * max(1, _RARE * n_rows / (standing.allowed + 1)) ** 0.5
        weights = _weights(n_wrong_in / n_rows_in, self._sharpness[:, None, None])
        time = np.geomspace(0.5, 2 * n_rows, 56)[:, None] / (weights @ n_rows_in)[..., None]
        drawn = -np.expm1(-time * weights)
        caught = _sum_onward(n_wrong_in * drawn)
        lost = _sum_onward(n_wrong_in * drawn * -(1 / weights + np.log1p(-1 / weights)))
        missed = found[-1] - found[:-1] - caught

        to_win = standing.shortfall + standing.bets * (standing.allowed + 1 - found[:-1] - caught)
        self._shown = (to_win + lost + time * missed) / (time + standing.bets) - 1
        self._cost = edges[:-1] + _sum_onward(n_rows_in * drawn)
        self._n_outright = edges[:-1]

    def plan(self, allowed: float, patience: float = 0) -> Plan:
        """Return the cheapest plan to show that at most `allowed` labels are wrong.

        With `patience`, each row asked outright counts as that much dearer. Draws show how bad
        things really are, and asking outright can wait for that.
        """
        cost = _first_reach(-self._shown, -allowed, self._cost, otherwise=np.inf)
        sharpness, group = np.unravel_index(
            np.argmin(cost + patience * self._n_outright), cost.shape
        )
        best = Plan(cost[sharpness, group], self._n_outright[group], self._sharpness[sharpness])
        # Asking all but the allowed number of rows needs no luck.
        n_certain = max(self._n_rows - int(allowed), 1)
        if best.cost < n_certain:
            return best
        # Draws get there no later, and may have luck on the way.
        return Plan(n_certain, 0 if patience else n_certain, best.sharpness)

    def lowest_allowed(self, n_answers: int) -> float:
        """Return the fewest wrong labels that `n_answers` more answers are expected to show."""
        shown = _first_reach(self._cost, n_answers, self._shown, otherwise=np.inf)
        affordable = shown[:, self._n_outright < n_answers]
        return float(affordable.min(initial=self._n_rows - n_answers))


def _weights(risk: Floats, sharpness: Floats | float) -> Floats:
    return np.asarray(np.maximum(1 / MAX_STAKE, 0.75 + sharpness * np.sqrt(risk)))


def _sums_of_highest(values: Floats, counts: Floats) -> Floats:
    """Sum so many of the highest values, for rising `counts` from 0. They need not be whole."""
    ranked, whole = np.sort(values)[::-1], counts.astype(int)
    runs = (ranked[start:stop].sum(dtype=float) for start, stop in itertools.pairwise(whole))
    return np.asarray(np.cumsum([0, *runs]) + counts % 1 * ranked.take(whole, mode="clip"))


def _sum_onward(values: Floats) -> Floats:
    """Sum each group with all the surer ones: the rows that are left to draw from."""
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]


def _first_reach(rising: Floats, level: float, values: Floats, *, otherwise: float) -> Floats:
    """Interpolate `values` at the time (axis 1) when `rising` first reaches `level`."""
    reached = rising >= level
    after = reached.argmax(axis=1, keepdims=True)
    around = np.concatenate([np.maximum(after - 1, 0), after], axis=1)
    x0, x1 = np.take_along_axis(rising, around, 1).swapaxes(0, 1)
    y0, y1 = np.take_along_axis(values, around, 1).swapaxes(0, 1)
    part = np.divide(level - x0, x1 - x0, out=np.zeros_like(x0), where=x1 > x0)
    return np.where(reached.any(axis=1), y0 + part * (y1 - y0), otherwise)
