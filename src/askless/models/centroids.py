"""A nearest-centroid rule that is cheap enough to refit on a whole pool, round after round."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from askless.arrays import Floats, Ints, Mask

_SHRINKAGE = 0.5
_MAX_WHITENED_COLUMNS = 1_000
_MAX_COVARIANCE_ROWS = 5_000
_LEAST_SIZE = 1e-2


def filled(X: Any) -> Mask:
    """Say which rows of a dense or sparse matrix hold anything but zeros."""
    return np.asarray(np.diff(X.tocsr().indptr) > 0 if sparse.issparse(X) else X.any(axis=1))


@dataclass(frozen=True)
class Centroids:
    """Scores each class by the nearness of its centroid. An empty row scores 0 throughout."""

    slopes: Floats
    offsets: Floats

    def scores(self, X: Any) -> Floats:
        scores = np.ascontiguousarray((X @ self.slopes.T).T) + self.offsets[:, None]
        return np.asarray(scores * filled(X))


@dataclass(frozen=True)
class CentroidView:
    """One view of a pool, with all that does not depend on labels worked out once.

    Nearness is measured with P, the inverse of the pool's shrunken covariance, so that a group of
    correlated columns counts once. Sparse and very wide views keep the plain distance.
    """

    X: Any
    _centre: Floats
    _precision: Floats | None
    _lengths: Floats  # zᵀPz for each row, where z is the row less the centre.
    _filled: Mask

    @classmethod
    def of(cls, X: Any) -> Self:
        """Prepare a dense or sparse matrix whose columns are on like scales."""
        X = sparse.csr_array(X, dtype=np.float32) if sparse.issparse(X) else np.asarray(X, "f")
        is_filled = filled(X)
        centre = (is_filled / max(1, is_filled.sum())).astype(np.float32) @ X
        if sparse.issparse(X) or X.shape[1] > _MAX_WHITENED_COLUMNS:
            lengths = (X * X).sum(axis=1) - 2 * (X @ centre) + centre @ centre
            return cls(X, centre, None, lengths, is_filled)
        centred = X - centre
        sample = centred[:: 1 + len(X) // _MAX_COVARIANCE_ROWS]
        covariance = (sample.T @ sample).astype(np.float64) / len(sample)
        # The variance along a direction that is drawn in proportion to its variance.
        typical = np.square(covariance).sum() / (covariance.trace() or 1)
        covariance[np.diag_indices_from(covariance)] += _SHRINKAGE * typical or 1
        precision = np.linalg.inv(covariance).astype(np.float32)
        lengths = np.einsum("ij,ij->i", centred @ precision, centred)
        return cls(X, centre, precision, lengths, is_filled)

    def __getitem__(self, rows: Ints) -> Self:
        return replace(
            self, X=self.X[rows], _lengths=self._lengths[rows], _filled=self._filled[rows]
        )

    def fit(self, rows: Ints, labels: Ints, n_classes: int, earlier: Any = None) -> Centroids:
        weights = (np.arange(n_classes)[:, None] == labels) & self._filled[rows]
        return self._centroids(self.X[rows], weights.astype(np.float32))

    def fit_softly(self, weights: Floats) -> tuple[Centroids, Floats]:
        """Take each row out of the centroids before scoring it.

        For a class of size N with centroid m, row i has the slope term zᵀPm. Without the row's own
        weight w, that is (N zᵀPm - w zᵀPz) / (N - w). The class's offset is left as it is.
        """
        weights = weights * self._filled
        model = self._centroids(self.X, weights)
        offsets = (model.offsets + model.slopes @ self._centre)[:, None] * self._filled
        along = model.scores(self.X) - offsets
        sizes = weights.sum(axis=1, keepdims=True) + _LEAST_SIZE
        return model, (sizes * along - weights * self._lengths) / (sizes - weights) + offsets

    def _centroids(self, X: Any, weights: Floats) -> Centroids:
        sizes = weights.sum(axis=1, keepdims=True)
        means = ((X.T @ weights.T).T - sizes * self._centre) / (sizes + _LEAST_SIZE)
        slopes = means if self._precision is None else means @ self._precision
        return Centroids(slopes, -np.einsum("ij,ij->i", slopes, self._centre + means / 2))
