"""Kernel ridge regression on class indicators, with exact leave-one-out scores."""

import numpy as np
from scipy.linalg import lapack

from askless.arrays import Floats, Ints
from askless.data.features import Features

_WORDS_SHARE = 0.4
_BLOCK = 2**21  # Kernel entries held at once.


def similarity(left: Floats, right: Floats) -> Floats:
    """Return exp(-2 |x - y|²) for every pair. Features put two typical rows at distance 1."""
    exponent = left @ (4 * right.T)
    exponent -= 2 * np.einsum("ij,ij->i", left, left)[:, None]
    exponent -= 2 * np.einsum("ij,ij->i", right, right)
    return np.asarray(np.exp(exponent, out=exponent))


class KernelRidge:
    """Scores each class by its answered rows' likeness: `similarity`, plus shared words in text.

    There is no intercept, so far from every answer all classes tie, and such rows get asked.

    With α = (K + ridge I)⁻¹ Y, the score that row i gets from the other rows alone is
    Y_i - α_i / (K + ridge I)⁻¹_ii.
    """

    def __init__(self, rows: Features, labels: Ints, n_classes: int, *, ridge: float) -> None:
        targets = np.eye(n_classes, dtype=np.float32)[labels] - 1 / n_classes
        share = 0 if rows.words is None else _WORDS_SHARE
        gram = (1 - share) * similarity(rows.dense, rows.dense)
        if rows.words is not None:
            gram += share * (rows.words @ rows.words.T).toarray()
        gram[np.diag_indices_from(gram)] += ridge

        factor, failed = lapack.spotrf(gram.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("The kernel matrix is not positive definite.")
        inverse, _ = lapack.strtri(factor, lower=True, overwrite_c=True)
        alpha = inverse.T @ (inverse @ targets)

        self.held_out: Floats = targets - alpha / np.einsum("ij,ij->j", inverse, inverse)[:, None]
        self._points = rows.dense
        self._point_weights = (1 - share) * alpha
        self._word_weights = None if rows.words is None else rows.words.T @ (share * alpha)

    def scores(self, rows: Features) -> Floats:
        step = max(1, _BLOCK // len(self._points))
        scores = np.concatenate(
            [
                similarity(rows.dense[start : start + step], self._points) @ self._point_weights
                for start in range(0, len(rows), step)
            ]
        )
        return scores if rows.words is None else scores + rows.words @ self._word_weights
