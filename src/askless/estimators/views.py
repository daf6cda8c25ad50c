"""Which columns make up each view, and how a view's learner reads them and learns from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import InputTags, get_tags

from askless.arrays import Floats, Ints, Mask
from askless.data.blocks import unit_rows
from askless.data.columns import Role
from askless.data.pool import Pool
from askless.data.tables import as_text
from askless.errors import InputError
from askless.estimators.inputs import Reader, _numbers, _role, positions
from askless.models.centroids import filled
from askless.models.folds import class_scores, splits
from askless.models.logistic import Logistic

_MAX_DENSE_CELLS = 2**24
_MANY = 100  # Rows and columns, for a sparse block to be treated as words.
_MAX_WORD_DENSITY = 0.2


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
    everything = range(len(pool.names))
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
        return list(range(len(pool.names))[start : stop : view.step])
    columns = list(view) if isinstance(view, Iterable) and not isinstance(view, str) else [view]
    kinds = set(map(type, columns))
    if kinds and kinds <= {bool, np.bool_} and len(columns) == len(pool.names):
        return [i for i, is_chosen in enumerate(columns) if is_chosen]
    if bool in kinds or not all(issubclass(kind, str | int | np.integer) for kind in kinds):
        raise InputError(f"{view!r} is not a view. Use column names, positions or a slice.")
    return positions(pool, columns)


class Features:
    """Reads one view as a matrix: numbers scaled, categories as indicators, texts as TF-IDF.

    A word that only one row of the pool uses links it to no other. It is dropped, or it would make
    the pool's rows look fainter than new ones. A sparse matrix of counts is weighted like a text.
    """

    def __init__(self, pool: Pool, columns: list[int]) -> None:
        self._reader = Reader(pool, columns)
        self._weights = None
        if not sparse.issparse(pool.cells) and Role.TEXT not in self._reader.roles.values():
            return
        counts = self._reader(pool).counts
        if min(counts.shape) >= _MANY and counts.nnz < _MAX_WORD_DENSITY * np.prod(counts.shape):
            n_using = np.bincount(counts.indices, minlength=counts.shape[1])
            self._are_counts = bool((counts.data % 1 == 0).all())
            rarity = 1 + np.log(len(pool) / n_using.clip(1)) if self._are_counts else 1
            self._weights = np.asarray(rarity * (n_using > 1), np.float32)

    def __call__(self, rows: Pool) -> Any:
        blocks = self._reader(rows)
        if self._weights is None:
            return blocks.matrix
        words = blocks.counts.astype(np.float32)
        words.data = np.log1p(words.data) if self._are_counts else words.data
        words.data *= self._weights[words.indices]
        words.eliminate_zeros()
        return replace(blocks, counts=unit_rows(words)).matrix


class Numbers:
    """Reads a view of numbers as they are, except that an empty cell is its column's mean."""

    def __init__(self, pool: Pool, columns: list[int]) -> None:
        self._columns = columns
        if not sparse.issparse(pool.cells):
            numbers = _numbers(pool, columns)
            known = np.isfinite(numbers)
            self._means = numbers.sum(axis=0, where=known) / known.sum(axis=0).clip(1)

    def __call__(self, rows: Pool) -> Any:
        if sparse.issparse(rows.cells):
            return rows.cells[:, self._columns]
        numbers = _numbers(rows, self._columns)
        known = np.isfinite(numbers)
        return numbers if known.all() else np.where(known, numbers, getattr(self, "_means", 0))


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
        return _Frame(rows.cells.select(self.columns))


@dataclass(frozen=True)
class _Frame:
    """A table whose rows can be picked like a matrix's."""

    table: pa.Table

    @property
    def shape(self) -> tuple[int, int]:
        return self.table.num_rows, self.table.num_columns

    def __getitem__(self, rows: Ints | slice) -> "_Frame":
        return _Frame(self.table.take(np.arange(self.table.num_rows)[rows]))


def reader_for(
    estimator: Any, pool: Pool, columns: list[int]
) -> Features | Numbers | Texts | Cells:
    """Give an estimator the columns as nearly untouched as it can take them."""
    if estimator is None:
        return Features(pool, columns)
    if isinstance(pool.cells, pa.Table):
        first = _first_step(getattr(estimator, "estimator", estimator))
        if not _takes(first).two_d_array:
            return Texts(columns)
        is_encoder = _takes(first).categorical and hasattr(first, "transform")
        if is_encoder or isinstance(first, ColumnTransformer):
            return Cells(columns)
        if any(_role(pool, i) != Role.NUMBER for i in columns):
            return Features(pool, columns)
    return Numbers(pool, columns)


def _first_step(estimator: Any) -> Any:
    return _first_step(estimator[0]) if isinstance(estimator, Pipeline) else estimator


def _takes(estimator: Any) -> InputTags:
    return get_tags(estimator).input_tags if hasattr(estimator, "__sklearn_tags__") else InputTags()


class Fitted:
    """A copy of the user's estimator, fitted on `X`. It has no opinion on an empty row."""

    def __init__(self, estimator: Any, X: Any, labels: Ints | None = None, n_classes: int = 0):
        self._n_classes = n_classes
        self._needs_dense = sparse.issparse(X) and not _takes(estimator).sparse
        self.estimator = clone(estimator)
        self.estimator.fit(self._given(X), labels)

    def scores(self, X: Any) -> Floats:
        parts = [class_scores(self.estimator, part, self._n_classes) for part in self._parts(X)]
        scores = np.ascontiguousarray(np.concatenate(parts).T, np.float32)
        return np.asarray((scores - scores.mean(axis=0)) * _has_content(X))

    def covers(self, X: Any) -> Mask:
        verdicts = np.concatenate([self.estimator.predict(part) for part in self._parts(X)])
        return np.asarray((verdicts > 0) & _has_content(X))

    def _parts(self, X: Any) -> Iterable[Any]:
        if not self._needs_dense:
            return [self._given(X)]
        step = 1 + _MAX_DENSE_CELLS // X.shape[1]
        return (self._given(X[start : start + step]) for start in range(0, X.shape[0], step))

    def _given(self, X: Any) -> Any:
        if isinstance(X, _Frame):
            return X.table.to_pandas() if find_spec("pandas") else X.table
        return X.toarray() if self._needs_dense and sparse.issparse(X) else X


def _has_content(X: Any) -> Mask:
    if sparse.issparse(X):
        return filled(X)
    return np.asarray(X != "") if len(X.shape) == 1 else np.ones(X.shape[0], bool)


@dataclass(frozen=True)
class EstimatorView:
    """A view that the user's estimator learns, from each row's likeliest class."""

    estimator: Any
    X: Any

    def fit(self, rows: Ints, labels: Ints, n_classes: int) -> Fitted:
        return Fitted(self.estimator, self.X[rows], labels, n_classes)

    def fit_softly(self, weights: Floats) -> tuple["Fitted | _Halves", Floats]:
        """Fit one copy on each half of the rows, to score the other. True labels are too few."""
        rows = np.flatnonzero(weights.any(axis=0))
        labels, n_classes = weights[:, rows].argmax(axis=0), len(weights)
        halves = list(splits(labels, 2))
        if len(rows) < weights.shape[1] or len(halves) < 2:
            model = self.fit(rows, labels, n_classes)
            return model, model.scores(self.X)
        models, held_out = [], np.empty_like(weights)
        for shown, held in halves:
            models.append(self.fit(shown, labels[shown], n_classes))
            held_out[:, held] = models[-1].scores(self.X[held])
        return _Halves(*models), held_out


@dataclass(frozen=True)
class _Halves:
    first: Fitted
    second: Fitted

    def scores(self, X: Any) -> Floats:
        return (self.first.scores(X) + self.second.scores(X)) / 2


class Together:
    """One supervised model on all views side by side: `estimator`, or logistic regression."""

    def __init__(self, estimator: Any, Xs: Sequence[Any], labels: Ints, n_classes: int) -> None:
        X = _beside(Xs)
        self._model = (
            Logistic(X, labels, n_classes)
            if estimator is None
            else Fitted(estimator, X, labels, n_classes)
        )

    def scores(self, Xs: Sequence[Any]) -> Floats:
        scores = self._model.scores(_beside(Xs))
        return scores if isinstance(self._model, Fitted) else np.ascontiguousarray(scores.T)


def _beside(Xs: Sequence[Any]) -> Any:
    if any(map(sparse.issparse, Xs)):
        return sparse.hstack([sparse.csr_array(X) for X in Xs], format="csr")
    return np.hstack(Xs)
