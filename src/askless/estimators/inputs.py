"""From whatever an estimator is given to the blocks of columns that its models take."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.validation import check_array, validate_data

from askless.arrays import Floats, Ints
from askless.data import columns as cells
from askless.data.columns import Role
from askless.data.pool import Pool, load
from askless.data.tables import find_column, is_text
from askless.errors import InputError
from askless.models.bayes import Blocks

_MAX_LEVELS = 256
_MAX_TERMS = 50_000
_WORDS_IN_TEXT = 4


def checked(estimator: Any, X: Any, *, reset: bool) -> Pool:
    """Load `X`. With `reset`, note its width and names on `estimator`; without, insist on them."""
    is_frame = hasattr(X, "columns")
    if not is_frame and not sparse.issparse(X):
        X = np.asarray(X, object if isinstance(X, list | tuple) else None)
        if X.ndim == 1 and any(isinstance(item, str) for item in X):
            texts = load(X)
            _validate(estimator, X[:, None], reset)
            return texts
    _validate(estimator, X, reset)
    pool = load(X)
    if not len(pool) or not pool.names:
        raise InputError(f"X has shape {X.shape}. Pass at least one row and one column.")
    return pool


def _validate(estimator: Any, X: Any, reset: bool) -> None:
    try:
        if not hasattr(X, "columns"):
            check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False)
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    except ValueError as error:
        raise InputError(str(error)) from None


def positions(pool: Pool, columns: Iterable[str | int]) -> list[int]:
    """Return where some columns are, given their names or their positions."""
    width, found = len(pool.names), []
    for column in columns:
        if isinstance(column, str):
            found.append(find_column(pool.names, column))
        elif -width <= column < width:
            found.append(int(column) % width)
        else:
            raise InputError(f"There is no column {column}. Choose from 0 to {width - 1}.")
    return found


class Reader:
    """Fitted on all or some `columns` of a pool. Called with rows, it returns their `Blocks`.

    Numbers are scaled by their range, and an empty one is the mean. An empty category is a level
    like any other, and an unseen one is ignored. Texts become TF-IDF. A sparse matrix holds counts.
    """

    def __init__(self, pool: Pool, columns: Iterable[str | int] | None = None) -> None:
        chosen = range(len(pool.names)) if columns is None else positions(pool, columns)
        self.roles = {i: _role(pool, i) for i in chosen}
        numeric = [i for i, role in self.roles.items() if role == Role.NUMBER]
        self._counted, self._measured = (
            (numeric, []) if sparse.issparse(pool.cells) else ([], numeric)
        )
        self._is_signed = bool(self._counted and (pool.cells.data < 0).any())

        numbers = np.ma.masked_invalid(_numbers(pool, self._measured), copy=False)
        self._centre = numbers.mean(axis=0).filled(0).astype(numbers.dtype)
        ranges = numbers.ptp(axis=0).filled(0)
        self._scale = np.divide(1, ranges, out=np.zeros_like(ranges), where=ranges > 0)
        self._levels = {i: _commonest(_words(pool, i)) for i in self._having(Role.CATEGORY)}
        self._vocabularies = {i: _vocabulary(_words(pool, i)) for i in self._having(Role.TEXT)}

    def __call__(self, rows: Pool) -> Blocks:
        numbers = (_numbers(rows, self._measured) - self._centre) * self._scale
        numbers[~np.isfinite(numbers)] = 0
        counts = [
            vocabulary.transform(_words(rows, i).to_pylist())
            for i, vocabulary in self._vocabularies.items()
        ]
        counts = self._counts(rows) if self._counted else counts
        nothing = sparse.csr_array((len(rows), 0), dtype=np.float32)
        beside = sparse.hstack(counts, format="csr") if counts else nothing
        levels, column_of_level = self._indicators(rows)
        return Blocks(numbers, levels, sparse.csr_array(beside), column_of_level)

    def _having(self, role: Role) -> list[int]:
        return [i for i in self.roles if self.roles[i] == role]

    def _indicators(self, rows: Pool) -> tuple[Any, Ints]:
        codes = np.empty((len(rows), len(self._levels)), np.int32)
        for place, (i, levels) in enumerate(self._levels.items()):
            codes[:, place] = pc.index_in(_words(rows, i), levels).fill_null(-1).to_numpy()
        widths = np.array([len(levels) for levels in self._levels.values()], np.int32)
        known = np.nonzero(codes >= 0)
        cell = np.array([known[0], (codes + widths.cumsum() - widths)[known]], np.int32)
        matrix = sparse.csr_array(
            (np.ones_like(cell[0], np.float32), cell), (len(rows), widths.sum())
        )
        return matrix, np.repeat(np.arange(len(widths)), widths)

    def _counts(self, rows: Pool) -> list[Any]:
        """Counts cannot be negative, so each sign gets columns of its own."""
        if sparse.issparse(rows.cells):
            matrix = rows.cells[:, self._counted].astype(_float_type(rows.cells))
        else:
            matrix = sparse.csr_array(_numbers(rows, self._counted))
        matrix.data[~np.isfinite(matrix.data)] = 0
        return [(sign * matrix).maximum(0) for sign in ([1, -1] if self._is_signed else [1])]


def _role(pool: Pool, i: int) -> Role:
    if not isinstance(pool.cells, pa.Table):
        return Role.NUMBER
    column = pool.cells.column(i)
    if pool.is_list_of_texts:
        return Role.TEXT
    if pa.types.is_dictionary(column.type) or pa.types.is_boolean(column.type):
        return Role.CATEGORY
    values = cells.numbers(column)
    if values is not None and (not is_text(column) or np.isfinite(values).any()):
        return Role.NUMBER
    distinct = cells.words(column).unique()
    n_words = 1 + pc.mean(pc.count_substring(distinct, " ")).as_py()
    is_varied = len(distinct) > _MAX_LEVELS or len(distinct) > max(20, len(column) / 2)
    return Role.TEXT if n_words >= (1.5 if is_varied else _WORDS_IN_TEXT) else Role.CATEGORY


def _float_type(matrix: Any) -> type:
    return np.float32 if matrix.dtype == np.float32 else np.float64


def _numbers(pool: Pool, columns: list[int]) -> Floats:
    if not isinstance(pool.cells, pa.Table):
        matrix = pool.cells[:, columns]
        matrix = matrix.toarray() if sparse.issparse(matrix) else matrix
        return np.ascontiguousarray(matrix, _float_type(matrix))
    numbers = np.empty((len(pool), len(columns)))
    for place, i in enumerate(columns):
        if (values := cells.numbers(pool.cells.column(i))) is None:
            raise InputError(
                f"Column {pool.names[i]!r} held numbers when the model was fitted, but not now. "
                "Correct its cells, or leave them empty."
            )
        numbers[:, place] = values
    return numbers


def _words(pool: Pool, i: int) -> pa.Array:
    if not isinstance(pool.cells, pa.Table):
        return cells.words(pa.chunked_array([pool.column(i)]))
    column = pool.cells.column(i)
    if not pa.types.is_dictionary(column.type):
        return cells.words(column)
    coded = column.combine_chunks()
    return cells.words(pa.chunked_array([coded.dictionary])).take(coded.indices).fill_null("")


def _commonest(words: pa.Array) -> pa.Array:
    counts = pc.value_counts(words)
    order = np.argsort(-counts.field("counts").to_numpy(), kind="stable")
    return counts.field("values").take(order[:_MAX_LEVELS])


def _vocabulary(texts: pa.Array) -> Any:
    vectorizer = TfidfVectorizer(
        token_pattern=r"\w+", sublinear_tf=True, max_features=_MAX_TERMS, dtype=np.float32
    )
    # One more text keeps the vocabulary from being empty, whatever the others are.
    return vectorizer.fit([*texts.to_pylist(), "_"])
