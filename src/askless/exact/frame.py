"""From the user's rows to well-scaled points on which exactly the same rules are linear."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import linalg, sparse

from askless.arrays import Floats, Ints
from askless.errors import InputError
from askless.exact.rational import as_integers, combine

MAX_COLUMNS = 30
EPSILON = float(np.finfo(float).eps)
OR_LEAVE = "or use the main job, which takes any data"
_COLLINEAR = 1e-6
_N_INSPECTED = 5000


def require_width(n_columns: int) -> None:
    if not 0 < n_columns <= MAX_COLUMNS:
        raise InputError(
            f"Exact mode takes from 1 to {MAX_COLUMNS} columns, and this data has {n_columns:,}. "
            f"Drop or --ignore those that the rule does not use, {OR_LEAVE}."
        )


def checked(X: Any, names: Sequence[str] | None = None) -> Floats:
    """Return `X` as a matrix of finite doubles, or say why exact mode cannot take it."""
    try:
        given = np.asarray(X.toarray() if sparse.issparse(X) else X)
        rows = given.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"Exact mode needs numbers ({error}). Encode or drop the rest.") from None
    if rows.ndim != 2 or not rows.size:
        raise InputError(f"X has shape {rows.shape}. Pass a matrix with rows and columns.")
    require_width(rows.shape[1])
    names = names or [str(j) for j in range(rows.shape[1])]
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        raise InputError(
            f"Exact mode needs a finite number in every cell, and column {names[column]!r} has "
            f"none in row {row + 1:,}, counting from 1. Fill in what is missing, drop or --ignore "
            f"the column, {OR_LEAVE}."
        )
    if given.dtype.kind in "iu":
        for name, column in zip(names, rows.T, strict=True):
            require_unrounded(name, column)
    return rows


def is_unrounded(whole_numbers: Floats) -> bool:
    return not (np.abs(whole_numbers) >= 2**53).any()


def require_unrounded(name: str, whole_numbers: Floats) -> None:
    if not is_unrounded(whole_numbers):
        raise InputError(
            f"Column {name!r} has whole numbers from 2**53 up, which would be rounded. Subtract "
            "an offset first, or drop or --ignore the column."
        )


def step_of(dtype: np.dtype[Any]) -> float:
    """Return the relative step between the results of arithmetic on this type."""
    return max(float(np.finfo(dtype).eps), EPSILON) if dtype.kind == "f" else EPSILON


def precision_of(X: Any) -> float:
    """Return the relative step between the numbers of `X`, in which a rule may well be computed."""
    X = X.toarray() if sparse.issparse(X) else np.asarray(X)
    is_single = any(map(_were_singles, X[:_N_INSPECTED].astype(float).T))
    return max(step_of(X.dtype), step_of(np.dtype(np.float32 if is_single else float)))


def _were_singles(column: Floats) -> bool:
    """Recognise singles that were copied into doubles, or written out and read back as doubles."""
    fractions = column[(column % 1 != 0) & (np.abs(column) < 2**24)][:100]
    singles = fractions.astype(np.float32)
    is_long = any(float(f"{value:.7g}") != value for value in fractions)
    is_copied = (singles == fractions).all() and (singles.view(np.uint32) % 16).any()
    return is_long and bool(is_copied or (singles.astype(str).astype(float) == fractions).all())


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


def whiten(X: Floats) -> tuple[Floats, float, float]:
    """Return points, how far rounding may have moved any of them, and the size of a score's terms.

    But for that rounding, the scores X @ w + b are exactly the scores points @ rule. The points'
    columns are orthonormal on average, so |rule| is the root mean square of the scores.
    For |rule| = 1 the size bounds |x| @ |w| + |b|, unless collinear columns cancel each other.
    """
    columns = np.ones((len(X), X.shape[1] + 1), order="F")
    gram = np.eye(X.shape[1] + 1)
    kept: list[int] = []
    squares, offset = np.zeros(len(X)), 0.0  # Of the rows and their mean, in standard deviations.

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
        centred = column - (mean := column.mean())
        variance = centred @ centred / len(X)
        squares += column**2 / variance
        offset += mean**2 / variance
        if place(centred) < _COLLINEAR:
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
    steepest = 1 / np.sqrt(max(variances[0], EPSILON))
    size = 1 + steepest * (np.sqrt(squares.max()) + np.sqrt(offset))
    return columns @ transform, float(error), float(size)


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
