"""From a pool's cells to the blocks of numbers, levels and counts that the classifiers take."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from askless.arrays import Floats, Ints
from askless.data.columns import Role
from askless.data.languages import WORD, mean_words
from askless.data.pool import Pool
from askless.data.tables import is_text, words
from askless.errors import InputError
from askless.models.bayes import Blocks

_MAX_TERMS = 50_000
_MANY_LEVELS = 256
_WORDS_IN_TEXT = 4


class Reader:
    """Fitted on a pool. Called with rows, it returns their `Blocks`.

    Numbers are scaled by their range, and an empty one is the mean. An empty category is a level
    like any other, and an unseen one is ignored. Texts become TF-IDF. A sparse matrix holds counts.
    """

    def __init__(self, pool: Pool) -> None:
        is_sparse = sparse.issparse(pool.cells)
        # Counts cannot be negative, so each sign gets columns of its own.
        self._signs = ([1, -1] if (pool.cells.data < 0).any() else [1]) if is_sparse else []
        self._numeric, categorical, texts = ([], [], []) if is_sparse else by_role(pool)
        values = np.ma.masked_invalid(as_numbers(select(pool, self._numeric)), copy=False)
        self._centre = values.mean(axis=0).filled(0).astype(values.dtype)
        ranges = values.ptp(axis=0).filled(0)
        self._scale = np.divide(1, ranges, out=np.zeros_like(ranges), where=ranges > 0)
        self._levels = {i: _words(pool, i).unique() for i in categorical}
        self._vocabularies = {i: _vocabulary(_words(pool, i)) for i in texts}

    def __call__(self, rows: Pool) -> Blocks:
        values = (as_numbers(select(rows, self._numeric)) - self._centre) * self._scale
        values[~np.isfinite(values)] = 0
        levels, column_of_level = self._indicators(rows)
        return Blocks(values, levels, self._counts(rows), column_of_level)

    def _indicators(self, rows: Pool) -> tuple[Any, Ints]:
        codes = np.empty((len(rows), len(self._levels)), np.int32)
        for place, (i, levels) in enumerate(self._levels.items()):
            codes[:, place] = pc.index_in(_words(rows, i), levels).fill_null(-1).to_numpy()
        widths = np.array([len(levels) for levels in self._levels.values()], np.int32)
        known = np.nonzero(codes >= 0)
        cell = np.array([known[0], (codes + widths.cumsum() - widths)[known]], np.int32)
        matrix = sparse.csr_array((np.ones_like(cell[0], "f"), cell), (len(rows), widths.sum()))
        return matrix, np.repeat(np.arange(len(widths)), widths)

    def _counts(self, rows: Pool) -> Any:
        parts = [v.transform(_words(rows, i).to_pylist()) for i, v in self._vocabularies.items()]
        if self._signs:
            cells = rows.cells if sparse.issparse(rows.cells) else as_numbers(rows)
            matrix = sparse.csr_array(cells).astype(_float_type(cells))
            matrix.data[~np.isfinite(matrix.data)] = 0
            parts = [(sign * matrix).maximum(0) for sign in self._signs]
        return sparse.csr_array(sparse.hstack(parts) if parts else (len(rows), 0))


def select(pool: Pool, columns: list[int]) -> Pool:
    """Return some columns. A run of a matrix's columns is not copied."""
    if isinstance(pool.cells, pa.Table):
        return replace(pool, cells=pool.cells.select(columns))
    is_run = columns and columns == list(range(columns[0], columns[-1] + 1))
    return Pool(pool.cells[:, slice(columns[0], columns[-1] + 1) if is_run else columns])


def by_role(pool: Pool) -> list[list[int]]:
    """Return the positions of the columns of numbers, of categories, and of texts."""
    columns = range(pool.cells.shape[1])
    if not isinstance(pool.cells, pa.Table):
        return [list(columns), [], []]
    roles = [_role(pool, i) for i in columns]
    return [[i for i in columns if roles[i] == r] for r in (Role.NUMBER, Role.CATEGORY, Role.TEXT)]


def _role(pool: Pool, i: int) -> Role:
    """Unlike the labeler's guess, this leaves no column out, and holds for a handful of rows."""
    column = pool.cells.column(i)
    if pool.is_list_of_texts:
        return Role.TEXT
    if pa.types.is_dictionary(column.type) or pa.types.is_boolean(column.type):
        return Role.CATEGORY
    values = pool.numbers(i)
    if values is not None and (not is_text(column) or np.isfinite(values).any()):
        return Role.NUMBER
    distinct = words(column).unique()
    n_words = mean_words(distinct)
    is_varied = len(distinct) > min(_MANY_LEVELS, max(20, len(column) / 2))
    return Role.TEXT if n_words >= (1.5 if is_varied else _WORDS_IN_TEXT) else Role.CATEGORY


def as_numbers(pool: Pool) -> Floats:
    """Return the cells as a dense matrix, with NaN for empty ones."""
    if not isinstance(pool.cells, pa.Table):
        matrix = pool.cells.toarray() if sparse.issparse(pool.cells) else pool.cells
        return np.asarray(matrix, _float_type(matrix))
    matrix = np.empty(pool.cells.shape)
    for i, name in enumerate(pool.names):
        if (values := pool.numbers(i)) is None:
            raise InputError(
                f"Column {name!r} held numbers when the model was fitted, but not now. "
                "Correct its cells, or leave them empty."
            )
        matrix[:, i] = values
    return matrix


def _float_type(matrix: Any) -> type:
    return np.float32 if matrix.dtype == np.float32 else np.float64


def _words(pool: Pool, i: int) -> pa.Array:
    if not isinstance(pool.cells, pa.Table):
        return words(pa.chunked_array([pool.column(i)]))
    column = pool.cells.column(i)
    if not pa.types.is_dictionary(column.type):
        return words(column)
    coded = column.combine_chunks()
    return words(pa.chunked_array([coded.dictionary])).take(coded.indices).fill_null("")


def _vocabulary(texts: pa.Array) -> Any:
    vectorizer = TfidfVectorizer(
        token_pattern=WORD, sublinear_tf=True, max_features=_MAX_TERMS, dtype=np.float32
    )
    # One more text keeps the vocabulary from being empty, whatever the others are.
    return vectorizer.fit([*texts.to_pylist(), "_"])
