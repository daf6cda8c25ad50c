"""From a pool's cells to features, in the same way for the pool and for any later rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from askless.arrays import Floats, Ints
from askless.data import columns as cells
from askless.data.blocks import NumberScale, OneHot, Projection, TextBlock, unit_rows
from askless.data.cache import Cache
from askless.data.columns import Columns, Role
from askless.data.encoder import OnProgress
from askless.data.features import Features, spread
from askless.data.hashes import digests
from askless.data.pool import Pool
from askless.data.tables import find_column
from askless.errors import InputError

_MAX_PLAIN_WIDTH = 200  # Wider tables are projected, and wider sparse ones count as words.
_TEXT_WEIGHT = 12  # Beside a table, the text weighs as much as this many columns.
_TEXT_COLUMNS_FOR_TREES = 16


class Featurizer:
    """Fitted on a pool, whose `features` and `copies` it holds. `transform` reads new rows.

    Rows share a number in `copies` when their features come from equal cells, letter case and
    spacing apart.
    """

    def __init__(
        self,
        pool: Pool,
        columns: Columns,
        on_progress: OnProgress | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.columns = columns
        self._is_sparse = sparse.issparse(pool.cells) and len(pool.names) > _MAX_PLAIN_WIDTH
        self._fitted: dict[object, Any] = {}
        self.features, self.copies = self._read(pool, on_progress, cache or Cache())

    def transform(self, rows: Pool) -> Features:
        return self._read(rows, None, Cache())[0]

    def _step(self, key: object, fit: Any, *data: Any) -> Any:
        """Return a step of the pipeline. The first rows through it, the pool's, fit it."""
        if key not in self._fitted:
            self._fitted[key] = fit(*data)
        return self._fitted[key]

    def _read(
        self, rows: Pool, on_progress: OnProgress | None, cache: Cache
    ) -> tuple[Features, Ints]:
        if self._is_sparse:
            return self._read_sparse(rows)
        table = self._read_table(rows)
        n_columns = len(self.columns.having(Role.NUMBER, Role.CATEGORY))
        identity = [row.tobytes() for row in table]
        dense, words = table, None
        if table.shape[1] > _MAX_PLAIN_WIDTH:
            dense = self._step("projection", Projection, table, _MAX_PLAIN_WIDTH)(table)
            table = table if n_columns <= _MAX_PLAIN_WIDTH else table[:, :0]
        dense = self._standardise("table", dense)

        if self.columns.having(Role.TEXT):
            texts = self._read_texts(rows)
            distinct, text_of = texts.dictionary.to_pylist(), texts.indices.to_numpy()
            meaning, words = self._step("text", TextBlock, distinct)(distinct, on_progress, cache)
            meaning, words = self._standardise("meaning", meaning[text_of]), words[text_of]
            identity = [row + text.tobytes() for row, text in zip(identity, text_of, strict=True)]
            share = _TEXT_WEIGHT / (_TEXT_WEIGHT + n_columns)
            dense = np.hstack([dense * (1 - share) ** 0.5, meaning * share**0.5])
            if table.shape[1]:
                topics = self._step("topics", Projection, meaning, _TEXT_COLUMNS_FOR_TREES)
                table = np.hstack([table, topics(meaning)])
        return Features(dense, words, table), _number_copies(identity)

    def _standardise(self, key: str, points: Floats) -> Floats:
        centre, scale = self._step(key, lambda: (points.mean(axis=0), spread(points)))
        return np.asarray((points - centre) / scale)

    def _read_table(self, rows: Pool) -> Floats:
        self._check_width(rows)
        matrix = rows.cells.toarray() if sparse.issparse(rows.cells) else rows.cells
        parts = [np.empty((0, len(rows)), np.float32)]
        for i in self.columns.having(Role.NUMBER):
            if not isinstance(matrix, pa.Table):
                values = matrix[:, i].astype(np.float64)
            elif (values := cells.numbers(self._column(rows, i))) is None:
                raise InputError(
                    f"Column {self.columns.names[i]!r} held numbers in the labelled rows, but not "
                    "in these. Correct its cells, or leave them empty."
                )
            parts.append(self._step(i, NumberScale, values)(values))
        for i in self.columns.having(Role.CATEGORY):
            levels = cells.words(self._column(rows, i))
            parts.append(self._step(i, OneHot, levels)(levels))
        return np.ascontiguousarray(np.vstack(parts).T)

    def _read_texts(self, rows: Pool) -> pa.DictionaryArray:
        parts = [cells.words(self._column(rows, i)) for i in self.columns.having(Role.TEXT)]
        joined = pc.binary_join_element_wise(*parts, pa.scalar(". ", pa.large_string()))
        return joined.dictionary_encode()

    def _read_sparse(self, rows: Pool) -> tuple[Features, Ints]:
        self._check_width(rows)
        matrix = sparse.csr_array(rows.cells, dtype=np.float32)[:, self.columns.having(Role.NUMBER)]
        matrix.data[~np.isfinite(matrix.data)] = 0
        matrix.sum_duplicates()
        words = unit_rows(matrix)
        topics = unit_rows(self._step("topics", Projection, words, 128)(words))
        stored = map(slice, matrix.indptr[:-1], matrix.indptr[1:])
        identity = (matrix.indices[row].tobytes() + matrix.data[row].tobytes() for row in stored)
        features = Features(self._standardise("meaning", topics), words, topics[:, :0])
        return features, _number_copies(identity)

    def _check_width(self, rows: Pool) -> None:
        if isinstance(rows.cells, pa.Table) and not self._is_sparse:
            return
        width = len(self.columns.names)
        if rows.cells.shape[1] != width or self.columns.having(Role.TEXT, Role.CATEGORY):
            raise InputError(
                f"These rows are not like the labelled ones, which had {width:,} columns "
                f"({self.columns}). Pass rows of the same kind."
            )

    def _column(self, rows: Pool, i: int) -> pa.ChunkedArray:
        if tuple(rows.names) == self.columns.names:
            return rows.cells.column(i)
        if rows.is_list_of_texts and self.columns.having(*cells.FEATURE_ROLES) == [i]:
            return rows.cells.column(0)
        return rows.cells.column(find_column(rows.names, self.columns.names[i]))


def _number_copies(identities: Iterable[bytes]) -> Ints:
    return np.unique(digests(identities), return_inverse=True)[1]
