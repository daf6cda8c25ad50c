"""Which columns make up each view, and how they are read for its learner."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import InputTags, get_tags

from askless.arrays import Ints
from askless.data.blocks import unit_rows
from askless.data.columns import Role
from askless.data.pool import Pool
from askless.data.tables import as_text
from askless.errors import InputError
from askless.estimators.inputs import Reader, _numbers, _role, positions

_MANY = 100  # Rows and columns, for a matrix to hold words.
_MAX_WORD_DENSITY = 0.1
_MAX_KURTOSIS = 5.0
_LEVEL_STEP = 0.35  # An indicator's size, where a number's range is 1.


def find_views(pool: Pool, views: Any) -> list[list[int]]:
    """Return the positions of each view's columns."""
    if views is None:
        return _natural_views(pool)
    if isinstance(views, str) or not isinstance(views, Iterable) or not (views := list(views)):
        raise InputError(f"views is {views!r}. Pass a list of views, such as [['a'], ['b', 'c']].")
    found = [_columns(pool, view) for view in views]
    if [] in found:
        raise InputError(f"View {found.index([])} has no columns. Name some, or leave it out.")
    return found


def _natural_views(pool: Pool) -> list[list[int]]:
    """Each text is a view, and the other columns are one. With no text, they are halved."""
    everything = range(pool.cells.shape[1])
    texts = [i for i in everything if _role(pool, i) == Role.TEXT]
    rest = sorted(set(everything) - set(texts))
    middle = 0 if texts else len(rest) // 2
    return [view for view in (*([i] for i in texts), rest[:middle], rest[middle:]) if view]


def _columns(pool: Pool, view: Any) -> list[int]:
    if isinstance(view, slice):
        start, stop = (
            positions(pool, [end])[0] + past if isinstance(end, str) else end
            for end, past in ((view.start, 0), (view.stop, 1))
        )
        return list(range(pool.cells.shape[1])[start : stop : view.step])
    columns = list(view) if isinstance(view, Iterable) and not isinstance(view, str) else [view]
    kinds = set(map(type, columns))
    if kinds and kinds <= {bool, np.bool_} and len(columns) == len(pool.names):
        return [i for i, is_chosen in enumerate(columns) if is_chosen]
    if bool in kinds or not all(issubclass(kind, str | int | np.integer) for kind in kinds):
        raise InputError(f"{view!r} is not a view. Use column names, positions or a slice.")
    return positions(pool, columns)


class Features:
    """Reads one view as a matrix: numbers scaled, categories as indicators, texts as TF-IDF.

    Long tails are drawn in, so that a few large numbers do not flatten the rest. A wide
    matrix that is mostly zeros is taken to hold words.
    """

    def __init__(self, pool: Pool, columns: list[int]) -> None:
        is_matrix = isinstance(pool.cells, np.ndarray)
        self._packed = columns if is_matrix and _holds_words(_pick(pool, columns)) else None
        pool = self._pack(pool)
        self._reader = Reader(pool, None if self._packed else columns)
        blocks = self._reader(pool)
        squares = np.square(blocks.numbers)
        has_tail = np.square(squares).mean(axis=0) > _MAX_KURTOSIS * squares.mean(axis=0) ** 2
        # The reader's numbers lie within 1 of 0, so a unit of 100 leaves them straight.
        self._units = np.where(has_tail, np.abs(blocks.numbers).mean(axis=0), 100)
        self._ranges = np.ptp(np.arcsinh(blocks.numbers / self._units), axis=0) + 1e-12
        self._words = _WordWeights(blocks.counts) if _holds_words(blocks.counts) else None

    def __call__(self, rows: Pool) -> Any:
        blocks = self._reader(self._pack(rows))
        numbers = np.arcsinh(blocks.numbers / self._units) / self._ranges
        counts = self._words(blocks.counts) if self._words else blocks.counts
        return replace(
            blocks, numbers=numbers, levels=_LEVEL_STEP * blocks.levels, counts=counts
        ).matrix

    def _pack(self, rows: Pool) -> Pool:
        return Pool(sparse.csr_array(_pick(rows, self._packed))) if self._packed else rows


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


class Numbers:
    """Reads a view of numbers as they are, except that an empty cell is its column's mean."""

    def __init__(self, pool: Pool, columns: list[int]) -> None:
        self._columns = columns
        self._means = _pick(pool, columns).mean(axis=0)
        if not sparse.issparse(pool.cells) and not np.isfinite(self._means).all():
            self._means = np.ma.masked_invalid(_pick(pool, columns)).mean(axis=0).filled(0)

    def __call__(self, rows: Pool) -> Any:
        numbers = _pick(rows, self._columns)
        if sparse.issparse(numbers) or np.isfinite(numbers).all():
            return numbers
        return np.where(np.isfinite(numbers), numbers, self._means)


def _pick(pool: Pool, columns: list[int]) -> Any:
    """Return some columns of numbers. A run of a matrix's columns is not copied."""
    if isinstance(pool.cells, pa.Table):
        return _numbers(pool, columns)
    is_run = columns == list(range(columns[0], columns[-1] + 1))
    return pool.cells[:, slice(columns[0], columns[-1] + 1) if is_run else columns]


@dataclass(frozen=True)
class Texts:
    """Reads a view as one string a row, for a pipeline that counts words itself."""

    columns: list[int]

    def __call__(self, rows: Pool) -> Any:
        cells = zip(*(as_text(rows.cells.column(i)).to_pylist() for i in self.columns), strict=True)
        return np.array([" ".join(row).strip() for row in cells], object)


@dataclass(frozen=True)
class Cells:
    """Reads a view as a frame, for a pipeline that encodes columns itself."""

    columns: list[int]

    def __call__(self, rows: Pool) -> Any:
        return Frame(rows.cells.select(self.columns))


@dataclass(frozen=True)
class Frame:
    """A table whose rows can be picked like a matrix's."""

    table: pa.Table

    @property
    def shape(self) -> tuple[int, int]:
        return self.table.num_rows, self.table.num_columns

    def __getitem__(self, rows: Ints | slice) -> "Frame":
        return Frame(self.table.take(np.arange(self.table.num_rows)[rows]))


def reader_for(
    estimator: Any, pool: Pool, columns: list[int]
) -> Features | Numbers | Texts | Cells:
    """Give an estimator the columns as nearly untouched as it can take them."""
    if estimator is None:
        return Features(pool, columns)
    if isinstance(pool.cells, pa.Table):
        first = _first_step(getattr(estimator, "estimator", estimator))
        if not takes(first).two_d_array:
            return Texts(columns)
        is_encoder = takes(first).categorical and hasattr(first, "transform")
        if is_encoder or isinstance(first, ColumnTransformer):
            return Cells(columns)
        if any(_role(pool, i) != Role.NUMBER for i in columns):
            return Features(pool, columns)
    return Numbers(pool, columns)


def _first_step(estimator: Any) -> Any:
    return _first_step(estimator[0]) if isinstance(estimator, Pipeline) else estimator


def takes(estimator: Any) -> InputTags:
    return get_tags(estimator).input_tags if hasattr(estimator, "__sklearn_tags__") else InputTags()
