"""Learning where labels made elsewhere go wrong, and what the right label is then.

The log-odds that a prediction is wrong are a smooth curve in the rank of its score, plus a level
and a slope for the predicted class, plus multiples of any `clues` that features give. All have
normal priors. So scores may be on any scale, useless, or highest on the wrong rows.
"""

from collections.abc import Collection
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.special import expit, logit

from askless.arrays import Floats, Ints, Mask
from askless.log.classes import CANNOT_TELL
from askless.models.belief import Tabulated

_IMAGINED_CLASSES = 4  # The usual spread between classes counts for this many of them.
_WIDEST = 8  # Ranks are told apart up to these log-odds.
_AXIS = np.append(0, np.linspace(-_WIDEST, _WIDEST, 255)) / 1.8  # By level. Its spread is 1.
_KNOTS = np.linspace(-3, 3, 13)
# By level: a constant, the slope, an offset for having no score, and bumps along the axis.
_CURVE = np.c_[
    np.ones(256), _AXIS, np.arange(256) == 0, np.exp(-((_AXIS[:, None] - _KNOTS) ** 2) / 0.5)
]


def levels(scores: Floats) -> Ints:
    """Keep only how the scores rank, in a byte each. The ends get the finest steps."""
    is_known = ~np.isnan(scores)
    _, tie, counts = np.unique(scores[is_known], return_inverse=True, return_counts=True)
    ranks = ((counts.cumsum() - counts / 2) / counts.sum())[tie]
    level = np.zeros(len(scores), np.uint8)
    level[is_known] = 128 + np.rint(127 * np.clip(logit(ranks) / _WIDEST, -1, 1))
    return level


class Vetting:
    """`risk` is each prediction's chance of being wrong, and 1 where there is none.

    `instead[p, k]` is the chance that a row wrongly predicted as `classes[p]` is of `classes[k]`.
    `classes[0]` is "cannot tell", which also stands for a missing prediction.
    """

    def __init__(
        self, predicted: Ints, level: Ints, rows: Ints, answers: Ints, clues: Floats | None = None
    ) -> None:
        known = np.flatnonzero(np.bincount(predicted[predicted >= 0]))
        self.classes: Ints = np.union1d(np.append(known, CANNOT_TELL), answers)
        self.columns = np.where(predicted < 0, 0, np.searchsorted(self.classes, predicted))
        said, told = self.columns[rows], np.searchsorted(self.classes, answers)
        was_wrong = (said != told) | (said == 0)
        clues = np.empty((len(predicted), 0)) if clues is None else clues

        fitted = rows[said > 0]
        n = len(self.classes)
        design = _design(self.columns[fitted], level[fitted], clues[fitted], n)
        weights = _fit(design, was_wrong[said > 0], clues.shape[1], n)
        curve, per_clue, offsets, slopes = np.split(
            weights, np.cumsum([_CURVE.shape[1], clues.shape[1], n])
        )
        by_kind = _CURVE @ curve + offsets[:, None] + slopes[:, None] * _AXIS
        self.risk: Floats = expit(by_kind[self.columns, level] + clues @ per_clue)
        self.risk[self.columns == 0] = 1
        self._mistakes = said[was_wrong], told[was_wrong]

    @cached_property
    def instead(self) -> Floats:
        return _confusions(*self._mistakes, self.columns, len(self.classes))


class Vetted(Tabulated):
    """The belief from predictions and scores alone. It never overrules a prediction."""

    def __init__(
        self, vetting: Vetting, rows: Ints, answers: Ints, reserved: Collection[int] = ()
    ) -> None:
        self._vetting = vetting
        super().__init__(vetting.classes, rows, answers, reserved)

    def _likeliest(self) -> Ints:
        columns = self._vetting.columns.copy()
        if len(lacking := np.flatnonzero(~self._is_free[columns])):
            substitute = np.where(self._is_free, self._vetting.instead, -1).argmax(axis=1)
            columns[lacking] = substitute[columns[lacking]]
        return columns

    def _proba_at(self, columns: Ints) -> Floats:
        said, risk = self._vetting.columns, self._vetting.risk
        proba = 1 - risk
        if len(others := np.flatnonzero(columns != said)):
            proba[others] = risk[others] * self._vetting.instead[said[others], columns[others]]
        return np.asarray(proba)


def _design(columns: Ints, level: Ints, clues: Floats, n_classes: int) -> sparse.csr_array:
    place = np.arange(len(columns)), columns
    by_class = (
        sparse.coo_array((values, place), (len(columns), n_classes))
        for values in (np.ones(len(columns)), _AXIS[level])
    )
    return sparse.hstack([sparse.coo_array(np.c_[_CURVE[level], clues]), *by_class], "csr")


def _fit(design: sparse.csr_array, wrong: Mask, n_clues: int, n_classes: int) -> Floats:
    """Return the likeliest weights, by Newton's method.

    How much classes differ is estimated along the way, by MacKay's fixed point.
    """
    sizes = [1, 1, 1, len(_KNOTS), n_clues, n_classes, n_classes]
    # Beside clues, predictions are at first taken to add little: they may come from the same cells.
    level, slope = (-0.7, -0.2) if n_clues else (-2.5, -1.2)
    mean = np.repeat([level, slope, 0, 0, 1.1, 0, 0], sizes)
    usual = np.repeat([1.5, 1, 0.7, 0.3, 0.45, 0.7, 0.35], sizes) ** 2
    weights, variance = mean.copy(), usual.copy()
    for _ in range(50):
        chance = expit(design @ weights)
        gradient = design.T @ (wrong - chance) - (weights - mean) / variance
        curvature = design.T @ (design * (chance * (1 - chance))[:, None])
        step = spsolve(
            (curvature + sparse.diags_array(1 / variance)).tocsc(), gradient, "MMD_AT_PLUS_A"
        )
        size = np.abs(step).max()
        weights += step / max(1, size)
        known = 1 - 1 / (1 + curvature.diagonal() * variance)
        for part in (slice(-2 * n_classes, -n_classes), slice(-n_classes, None)):
            squares = weights[part] @ weights[part] + _IMAGINED_CLASSES * usual[part][0]
            variance[part] = squares / (known[part].sum() + _IMAGINED_CLASSES)
        if size < 0.02:
            break
    return np.asarray(weights)


def _confusions(said: Ints, told: Ints, columns: Ints, n_classes: int) -> Floats:
    """Count each class's mistakes, beside a few imagined ones that are like everyone's."""
    counts = sparse.coo_array((np.ones(len(said)), (said, told)), (n_classes, n_classes)).toarray()
    common = np.append(0.01, np.bincount(columns, minlength=n_classes)[1:] / len(columns) + 0.001)
    usual = counts.sum(axis=0) + 5 * common
    is_other = ~np.eye(n_classes, dtype=bool)
    is_other[0, 0] = True
    imagined = usual * is_other
    counts += 3 * imagined / imagined.sum(axis=1, keepdims=True)
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))
