"""A kernel for tables that learns which columns matter, and over which part of their range."""

import numpy as np

from askless.arrays import Floats, Ints
from askless.data.features import spread
from askless.models.kernel import KernelRidge, peaked, similarity

_N_RAMPS = 4
_MAX_TRIAL_ROWS = 800
_FLOOR = 0.02  # The relevance that every ramp has anyway, as a share of the mean.
_MAX_KEPT = 128
# A ramp rises at `slope` while its column is within `length` past `start`, and is flat elsewhere.
_RAMP = np.dtype([("column", np.intp), ("start", "f4"), ("length", "f4"), ("slope", "f4")])


class RelevanceRidge:
    """Cuts each column of a table into ramps, and steepens each by how much it moves a trial fit.

    That is the root mean square slope of the trial fit along the ramp: the diagonal of the average
    gradient outer product. The slopes have seen every answer, so `held_out` is too kind, the more
    so the more columns there are.
    """

    def __init__(self, table: Floats, labels: Ints, n_classes: int) -> None:
        is_graded = ((table > table.min(axis=0)) & (table < table.max(axis=0))).any(axis=0)
        counts = enumerate(np.where(is_graded, _N_RAMPS, 1).tolist())
        ramps = np.array([(i, k / n, 1 / n, n**0.5) for i, n in counts for k in range(n)], _RAMP)

        trial = slice(None, None, 1 + len(table) // _MAX_TRIAL_ROWS)
        relevance = _squared_slopes(_heights(table[trial], ramps), labels[trial], n_classes)
        ramps["slope"] *= np.sqrt(_FLOOR + relevance / (relevance.mean() or 1))
        self._ramps = ramps = ramps[np.argsort(-relevance, kind="stable")[:_MAX_KEPT]]
        ramps["slope"] /= spread(_heights(table, ramps))

        points = _heights(table, ramps)
        self._centre = points.mean(axis=0)  # Far from the origin, distances drown in rounding.
        points -= self._centre
        self._ridge = KernelRidge([points], labels, n_classes, kernel=peaked, ridge=0.02)
        self.held_out = self._ridge.held_out

    def scores(self, table: Floats) -> Floats:
        return self._ridge.scores([_heights(table, self._ramps) - self._centre])


def _heights(table: Floats, ramps: np.ndarray) -> Floats:
    heights = table.take(ramps["column"], axis=1)
    heights -= ramps["start"].copy()  # A field is strided, which is several times slower.
    heights.clip(0, ramps["length"].copy(), out=heights)
    heights *= ramps["slope"].copy()
    return heights


def _squared_slopes(points: Floats, labels: Ints, n_classes: int) -> Floats:
    """Return how steeply each row's own class's score changes along each column, squared."""
    points = (points - points.mean(axis=0)) / (2**0.5 * spread(points))
    alpha = KernelRidge([points], labels, n_classes, kernel=similarity, ridge=0.1).alpha
    pulls = similarity(points, points) * alpha.T[labels]
    slopes = pulls @ points - pulls.sum(axis=1, keepdims=True) * points
    return np.asarray(np.square(slopes).mean(axis=0))
