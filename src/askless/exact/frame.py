"""From the user's rows to well-scaled points on which exactly the same rules are linear."""

from typing import Any

import numpy as np
from scipy import linalg, sparse

from askless.arrays import Floats, Ints
from askless.errors import InputError
from askless.exact.rational import as_integers, combine

MAX_COLUMNS = 30
EPSILON = float(np.finfo(float).eps)
_COLLINEAR = 1e-6


def checked(X: Any) -> Floats:
    """Return `X` as a matrix of finite doubles, or say why exact mode cannot take it."""
    try:
        given = np.asarray(X.toarray() if sparse.issparse(X) else X)
        rows = given.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"Exact mode needs numbers ({error}). Encode or drop the rest.") from None
    if rows.ndim != 2 or not rows.size:
        raise InputError(f"X has shape {rows.shape}. Pass a matrix with rows and columns.")
    if rows.shape[1] > MAX_COLUMNS:
        raise InputError(
            f"Exact mode takes at most {MAX_COLUMNS} columns, and there are {rows.shape[1]}. "
            "Keep only those that the rule uses."
        )
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        raise InputError(
            f"Row {row} has a missing or infinite value in column {column}, and exact mode needs "
            "a number in every cell. Fill it in, or drop the row or the column."
        )
    if given.dtype.kind in "iu" and np.abs(rows).max() >= 2**53:
        raise InputError("Whole numbers from 2**53 up would be rounded. Subtract an offset first.")
    return rows


def first_copies(X: Floats) -> Ints:
    """Return the first row that is equal to each row."""
    keys = np.zeros(len(X), np.uint64)
    for column in X.T:
        keys = (keys ^ (column + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(32)
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    first = firsts[groups]
    later = np.flatnonzero(first != np.arange(len(X)))
    collided = later[(X[later] != X[first[later]]).any(axis=1)]
    first[collided] = collided
    return first


def whiten(X: Floats) -> tuple[Floats, float]:
    """Return points, and how far rounding may have moved any of them.

    But for that rounding, the scores X @ w + b are exactly the scores points @ rule. The points'
    columns are orthonormal on average, so |rule| is the root mean square of the scores.
    """
    columns = np.ones((len(X), X.shape[1] + 1), order="F")
    gram = np.eye(X.shape[1] + 1)
    kept: list[int] = []

    def place(column: Floats) -> float:
        """Put a column after the kept ones, and measure how independent they all are."""
        k = len(kept) + 1
        columns[:, k] = column / np.sqrt(np.mean(column**2))
        gram[k, : k + 1] = gram[: k + 1, k] = columns[:, k] @ columns[:, : k + 1] / len(X)
        return float(np.linalg.eigvalsh(gram[: k + 1, : k + 1])[0])

    for j in range(X.shape[1]):
        column = np.ascontiguousarray(X[:, j])
        if column.min() == column.max():
            continue
        column = np.ldexp(column, -np.frexp(np.abs(column).max())[1])
        if place(column - column.mean()) < _COLLINEAR:
            column = _remainder(X, kept, j, columns[:, : len(kept) + 1])
            if not column.any():
                continue
            place(column)
        kept.append(j)

    width = len(kept) + 1
    columns = columns[:, :width]
    variances, axes = np.linalg.eigh(gram[:width, :width])
    transform = axes / np.sqrt(np.maximum(variances, EPSILON)) @ axes.T
    # Each entry of `columns` was rounded twice, and the product rounds `width` times more.
    largest = np.maximum(columns.max(axis=0), -columns.min(axis=0))
    error = (width + 2) * EPSILON * np.linalg.norm(largest @ np.abs(transform))
    return columns @ transform, float(error)


def _remainder(X: Floats, kept: list[int], j: int, span: Floats) -> Floats:
    """Subtract from column `j`, exactly, the mix of kept columns that matches it on a few rows.

    Nothing is left of a column that is truly collinear. Whatever is left of any other, even the
    rounding in a column of totals, is something that a linear rule could depend on.
    """
    pivots = np.argsort(linalg.lu(span, p_indices=True)[0])[: span.shape[1]]
    sources = [np.ones(len(X)), *(X[:, k] for k in kept)]
    samples = np.array([as_integers(source)[pivots] for source in sources])
    remainder = as_integers(X[:, j])
    if mix := combine(np.vstack([samples, -samples]), remainder[pivots]):
        remainder *= mix.scale
        for i, weight in zip(mix.used, mix.weights, strict=True):
            sign = 1 if i < len(sources) else -1
            remainder -= sign * weight * as_integers(sources[i % len(sources)])
    scaled: Floats = (remainder / max(np.abs(remainder).max(), 1)).astype(float)
    return scaled
