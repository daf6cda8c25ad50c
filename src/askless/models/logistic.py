"""Multinomial logistic regression, with approximate leave-one-out scores."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from askless.arrays import Floats, Ints
from askless.models.folds import splits
from askless.models.stacking import judged, log_loss, softmax

_INTERCEPT_SPREAD = 1.5
# Freedoms to try, each with a handicap in log loss: a short record should not lead to an extreme.
_LADDER = ((0.7, 2.0), (2, 0.0), (6, 0.5), (18, 1.0), (54, 1.5), (162, 2.0))
_MAX_SIDE = 1_500  # Of a matrix to factor. Beyond it, folds are cheaper.
_NEAR_ROWS = 128
_N_FOLDS = 5
_ROWS_FOR_FOLDS = 100


class Logistic:
    """Fitted on a dense or sparse `X`. `scores` and `held_out` have shape (n_rows, n_classes).

    The slopes have a normal prior under which a typical row's score has standard deviation
    `freedom`, so the penalty depends neither on the number of columns nor on their common unit.
    """

    def __init__(self, X: Any, labels: Ints, n_classes: int, *, freedom: float = 4.5) -> None:
        dtype = np.result_type(X.dtype, np.float32)
        self._X = sparse.csr_array(X, dtype=dtype) if sparse.issparse(X) else np.asarray(X, dtype)
        self._labels, self._freedom = labels, freedom
        self._targets = (np.arange(n_classes)[:, None] == labels).astype(dtype)
        self._centre = self._X.mean(axis=0)
        variance = _total_variance(self._X)
        self._slope_spread = float(freedom / variance**0.5) if variance > 1e-20 else 0.0

        from scipy import optimize  # Slow to import.

        start = np.zeros(n_classes * (X.shape[1] + 1))
        limits = {"ftol": 1e-5, "maxiter": 300, "maxcor": 6}
        best = optimize.minimize(self._loss, start, jac=True, method="L-BFGS-B", options=limits)
        self._slopes, self._offsets = self._rule(best.x)

    def scores(self, X: Any) -> Floats:
        return np.asarray(X @ self._slopes.T + self._offsets)

    def _rule(self, theta: Floats) -> tuple[Floats, Floats]:
        """Return the slopes and offsets, from parameters whose prior is standard normal."""
        theta = theta.reshape(len(self._targets), -1).astype(self._X.dtype)
        slopes = self._slope_spread * theta[:, 1:]
        return slopes, _INTERCEPT_SPREAD * theta[:, 0] - slopes @ self._centre

    def _loss(self, theta: Floats) -> tuple[float, Floats]:
        slopes, offsets = self._rule(theta)
        scores = np.ascontiguousarray(slopes @ self._X.T) + offsets[:, None]
        excess = softmax(scores) - self._targets
        total = excess.sum(axis=1, keepdims=True)
        moments = excess @ self._X - total * self._centre
        gradient = np.hstack([_INTERCEPT_SPREAD * total, self._slope_spread * moments])
        loss = log_loss(scores, self._labels) + float(theta @ theta) / 2
        return loss, theta + gradient.ravel()

    @cached_property
    def held_out(self) -> Floats:
        """For each training row, about the scores that a fit without it would give.

        One Newton step takes row i out: its score for class c moves by (p_ic - y_ic) v_ic, where
        v_ic is that score's variance given the other rows. Classes are treated apart, each with
        the curvature p (1 - p) k / (k - 1), which loses nothing when there are k = 2. Among many
        classes, each heeds the rows nearest to it, and the rest share one mean curvature.

        With k > 2 this flatters a penalty so light that the fit nearly separates the classes.
        """
        n_classes, n_rows = self._targets.shape
        if min(self._X.shape) > _MAX_SIDE or (sparse.issparse(self._X) and n_rows > _MAX_SIDE):
            return self.held_out_by_folds()
        scores, design = self.scores(self._X), self._design()
        proba = softmax(np.ascontiguousarray(scores.T))
        excess, curvature = proba - self._targets, proba * (1 - proba) / (1 - 1 / n_classes)
        if n_classes == 2:
            shift = excess[0] * _held_out_variances(design, curvature[0])
            return np.asarray(scores + np.outer(shift, [1, -1]), scores.dtype)

        n_near = min(n_rows, max(_NEAR_ROWS, 4 * n_rows // n_classes))
        is_near = (proba >= np.partition(proba, -n_near)[:, [-n_near]]) | (self._targets > 0)
        shared = 0.0
        if not is_near.all():
            shared = float(curvature.mean(where=~is_near))
            design = design @ _inverse_root(shared * (design.T @ design)).T
        variances = np.tile(np.square(design).sum(axis=1), (n_classes, 1))
        for c, rows in enumerate(map(np.flatnonzero, is_near)):
            variances[c, rows] = _held_out_variances(design[rows], curvature[c, rows] - shared)
        variances /= 1 - shared * variances  # The row's own part of what is shared.
        return np.asarray(scores + (excess * variances).T, scores.dtype)

    def _design(self) -> Floats:
        """Return a narrow Z such that ZZᵀ is the prior covariance of the training rows' scores."""
        X: Any = self._X.astype(np.float64)
        if X.shape[0] > X.shape[1]:
            centred = (X.toarray() if sparse.issparse(X) else X) - self._centre
            return np.hstack(
                [np.full((len(centred), 1), _INTERCEPT_SPREAD), self._slope_spread * centred]
            )
        gram = (X @ X.T).toarray() if sparse.issparse(X) else X @ X.T
        gram -= gram.mean(axis=0)
        gram -= gram.mean(axis=1, keepdims=True)
        gram = self._slope_spread**2 * gram + _INTERCEPT_SPREAD**2
        return np.linalg.cholesky(gram + 1e-3 * np.eye(len(gram)))

    def held_out_by_folds(self) -> Floats:
        """Return for each training row the scores of a fit without its fold."""
        X, n_classes = self._X, len(self._targets)
        scores = np.zeros((len(self._labels), n_classes), X.dtype)
        for shown, held in splits(self._labels, _N_FOLDS):
            model = Logistic(X[shown], self._labels[shown], n_classes, freedom=self._freedom)
            scores[held] = model.scores(X[held])
        return scores


class TunedLogistic:
    """Lightens the penalty for as long as the held-out record improves.

    The fits are averaged, each in proportion to the chance that it gave the held-out labels. With
    more than two classes and rows enough, the record comes from folds, which flatter no penalty.
    """

    def __init__(self, X: Any, labels: Ints, n_classes: int) -> None:
        rows = judged(labels)
        by_folds = n_classes > 2 and len(labels) >= _ROWS_FOR_FOLDS
        fits, records, losses = [], [], []
        for freedom, handicap in _LADDER:
            fits.append(fit := Logistic(X, labels, n_classes, freedom=freedom))
            records.append(record := fit.held_out_by_folds() if by_folds else fit.held_out)
            losses.append(log_loss(record[rows].T, labels[rows]) + handicap)
            if losses[-1] > min(losses):
                break
        shares = softmax(-np.array(losses))
        self._parts = list(zip(shares.tolist(), fits, strict=True))
        self.held_out: Floats = np.tensordot(shares.astype(record.dtype), records, 1)

    def scores(self, X: Any) -> Floats:
        return np.asarray(sum(share * fit.scores(X) for share, fit in self._parts if share > 1e-6))


def _total_variance(X: Any) -> float:
    if not sparse.issparse(X):
        return float(X.var(axis=0, dtype=np.float64).sum())
    X = X.astype(np.float64)
    mean_square = (X * X).sum() / X.shape[0]
    variance = mean_square - np.square(X.mean(axis=0)).sum()
    return float(variance) if variance > 1e-9 * mean_square else 0.0  # Else it is only rounding.


def _held_out_variances(design: Floats, curvature: Floats) -> Floats:
    """Return z_iᵀ (I + Σ_{j≠i} curvature_j z_j z_jᵀ)⁻¹ z_i for each row z_i of `design`."""
    curvature = curvature.clip(1e-6).astype(np.float64)
    weighted = np.sqrt(curvature)[:, None] * design
    if len(design) > design.shape[1]:
        leverage = np.square(weighted @ _inverse_root(weighted.T @ weighted).T).sum(axis=1)
    else:
        leverage = 1 - np.square(_inverse_root(weighted @ weighted.T)).sum(axis=0)
    return np.asarray(leverage / (1 - leverage) / curvature)


def _inverse_root(gram: Floats) -> Floats:
    """Return R such that RᵀR = (I + gram)⁻¹."""
    factor = np.linalg.cholesky(gram + np.eye(len(gram)))
    return np.asarray(lapack.dtrtri(factor, lower=True)[0])
