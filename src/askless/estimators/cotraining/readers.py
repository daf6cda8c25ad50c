"""How each view's columns are read for its learner."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from askless.arrays import Floats, Ints
from askless.data.blocks import CATEGORY_STEP, unit_rows
from askless.data.pool import Pool
from askless.data.tables import as_text
from askless.estimators.base import takes
from askless.estimators.reader import Reader, as_numbers, by_role

_MANY = 100  # Rows and columns, for a matrix to hold words.
_MAX_WORD_DENSITY = 0.1
_MAX_KURTOSIS = 5.0


def natural_views(pool: Pool) -> list[list[int]]:
    """Each text is a view, and the other columns are one. With no text, they are halved."""
    numeric, categorical, texts = by_role(pool)
    rest = sorted(numeric + categorical)
    middle = 0 if texts else len(rest) // 2
    return [view for view in (*([i] for i in texts), rest[:middle], rest[middle:]) if view]


def reader_for(estimator: Any, view: Pool) -> Callable[[Pool], Any]:
    """Give an estimator the columns as nearly untouched as it can take them."""
    if estimator is None:
        return MatrixReader(view)
    if isinstance(view.cells, pa.Table):
        first = getattr(estimator, "estimator", estimator)
        while isinstance(first, Pipeline):
            first = first[0]
        if not takes(first).two_d_array:
            return _texts
        is_encoder = takes(first).categorical and hasattr(first, "transform")
        if is_encoder or isinstance(first, ColumnTransformer):
            return Frame
        if len(by_role(view)[0]) < len(view.names):
            return MatrixReader(view, from_zero=takes(estimator).positive_only)
    X = _matrix(view)
    means = X.mean(axis=0)
    if not sparse.issparse(X) and not np.isfinite(means).all():
        means = np.ma.masked_invalid(X).mean(axis=0).filled(0)
    return partial(_numbers, means)


class MatrixReader:
    """Reads a view as one matrix, in which no column drowns the others.

    Long tails are drawn in, so that a few large numbers do not flatten the rest. A wide
    matrix that is mostly zeros is taken to hold words. With `from_zero`, nothing is negative.
    """

    def __init__(self, view: Pool, *, from_zero: bool = False) -> None:
        is_packed = isinstance(view.cells, np.ndarray) and _holds_words(view.cells)
        view = Pool(sparse.csr_array(view.cells)) if is_packed else view
        self._reader = Reader(view)
        blocks = self._reader(view)
        squares = np.square(blocks.numbers)
        has_tail = np.square(squares).mean(axis=0) > _MAX_KURTOSIS * squares.mean(axis=0) ** 2
        # The reader's numbers lie within 1 of 0, so a unit of 100 leaves them straight.
        self._units = np.where(has_tail, np.abs(blocks.numbers).mean(axis=0), 100)
        tamed = np.arcsinh(blocks.numbers / self._units)
        self._ranges = np.ptp(tamed, axis=0) + 1e-12
        self._lows = tamed.min(axis=0) if from_zero else None
        self._words = _WordWeights(blocks.counts) if _holds_words(blocks.counts) else None

    def __call__(self, rows: Pool) -> Any:
        blocks = self._reader(rows)
        tamed = np.arcsinh(blocks.numbers / self._units)
        numbers = (tamed if self._lows is None else (tamed - self._lows).clip(0)) / self._ranges
        counts = self._words(blocks.counts) if self._words else blocks.counts
        levels = CATEGORY_STEP * blocks.levels
        return replace(blocks, numbers=numbers, levels=levels, counts=counts).matrix


def _holds_words(X: Any) -> bool:
    if min(X.shape) < _MANY:
        return False
    n_stored = X.nnz if sparse.issparse(X) else np.count_nonzero(X)
    return bool(n_stored < _MAX_WORD_DENSITY * np.prod(X.shape))


class _WordWeights:
    """Turns counts into TF-IDF, unless they are that already, and drops words used only once.

    Such a word links its row to no other, and would make the pool's rows fainter than new ones.
    """

    def __init__(self, counts: Any) -> None:
        n_using = np.bincount(counts.indices, minlength=counts.shape[1])
        self._are_whole = bool((counts.data % 1 == 0).all())
        rarity = 1 + np.log(counts.shape[0] / n_using.clip(1)) if self._are_whole else 1
        self._weights = np.asarray(rarity * (n_using > 1), np.float32)

    def __call__(self, counts: Any) -> Any:
        words = counts.astype(np.float32)
        words.data = np.log1p(words.data) if self._are_whole else words.data
        words.data *= self._weights[words.indices]
        words.eliminate_zeros()
        return unit_rows(words)


def _numbers(means: Floats, rows: Pool) -> Any:
    """Return the numbers as they are, except that an empty cell is its column's mean."""
    X = _matrix(rows)
    return X if sparse.issparse(X) or np.isfinite(X).all() else np.where(np.isfinite(X), X, means)


def _matrix(rows: Pool) -> Any:
    return as_numbers(rows) if isinstance(rows.cells, pa.Table) else rows.cells


def _texts(rows: Pool) -> Any:
    """Return one string a row, for a pipeline that counts words itself."""
    cells = zip(*(as_text(column).to_pylist() for column in rows.cells.columns), strict=True)
    return np.array([" ".join(row).strip() for row in cells], object)


@dataclass(frozen=True)
class Frame:
    """Raw columns whose rows can be picked like a matrix's, for a pipeline that encodes them."""

    pool: Pool

    @property
    def shape(self) -> Any:
        return self.pool.cells.shape

    def __getitem__(self, rows: Ints | slice) -> "Frame":
        return Frame(self.pool.take(np.arange(len(self.pool))[rows]))
