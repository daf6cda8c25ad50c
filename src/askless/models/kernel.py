"""Kernel ridge regression on class indicators, with exact leave-one-out scores."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from askless.arrays import Floats, Ints
from askless.data.features import View

Kernel = Callable[[Floats, Floats], Floats]

_SPARSE_SAY = 0.5  # Where a dense view has 1.
_BLOCK = 2**18  # Kernel entries held at once.


def similarity(left: Floats, right: Floats) -> Floats:
    """Return exp(-2 |x - y|²) for every pair. Features put two typical rows at distance 1."""
    exponent = _squared_distances(left, right, times=-2)
    return np.asarray(np.exp(exponent, out=exponent))


def peaked(left: Floats, right: Floats) -> Floats:
    """Return about exp(-|x - y|), which suits fine detail and broad trends alike.

    Its tip is rounded, as the root would otherwise blow up rounding errors between copies.
    """
    exponent = _squared_distances(left, right, plus=1e-3)
    np.sqrt(np.abs(exponent, out=exponent), out=exponent)
    return np.asarray(np.exp(np.negative(exponent, out=exponent), out=exponent))


def _squared_distances(left: Floats, right: Floats, times: float = 1, plus: float = 0) -> Floats:
    squares = left @ (-2 * times * right.T)
    squares += times * np.einsum("ij,ij->i", left, left)[:, None]
    squares += times * np.einsum("ij,ij->i", right, right) + plus
    return np.asarray(squares)


class KernelRidge:
    """Scores each class by its answered rows' likeness, averaged over `views` of the same rows.

    Likeness is `kernel` in a dense view, and the cosine in a sparse one. There is no intercept, so
    far from every answer all classes tie, and such rows get asked.

    With α = (K + ridge I)⁻¹ Y, the score that row i gets from the other rows alone is
    Y_i - α_i / (K + ridge I)⁻¹_ii.
    """

    def __init__(
        self, views: Sequence[View], labels: Ints, n_classes: int, *, kernel: Kernel, ridge: float
    ) -> None:
        says = np.array([_SPARSE_SAY if sparse.issparse(view) else 1 for view in views], np.float32)
        says /= says.sum()
        gram = ridge * np.eye(len(labels), dtype=np.float32)
        for view, say in zip(views, says, strict=True):
            gram += say * (
                (view @ view.T).toarray() if sparse.issparse(view) else kernel(view, view)
            )

        factor, failed = lapack.spotrf(gram.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("The kernel matrix is not positive definite.")
        inverse, _ = lapack.strtri(factor, lower=True, overwrite_c=True)
        targets = np.eye(n_classes, dtype=np.float32)[labels] - 1 / n_classes
        self.alpha: Floats = inverse.T @ (inverse @ targets)
        diagonal = np.einsum("ij,ij->j", inverse, inverse)
        self.held_out: Floats = targets - self.alpha / diagonal[:, None]
        self._views, self._says, self._kernel = views, says, kernel

    def scores(self, views: Sequence[View]) -> Floats:
        scores = np.zeros((views[0].shape[0], self.alpha.shape[1]), np.float32)
        step = 1 + _BLOCK // len(self.alpha)
        for new, known, say in zip(views, self._views, self._says, strict=True):
            alpha = say * self.alpha
            if sparse.issparse(new):
                scores += new @ (known.T @ alpha)
                continue
            for start in range(0, len(scores), step):
                rows = slice(start, start + step)
                scores[rows] += self._kernel(new[rows], known) @ alpha
        return scores
