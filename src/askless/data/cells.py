"""Finding a pool's columns in any rows, and reading them as numbers, levels or texts."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from askless.arrays import Floats, Ints
from askless.data import columns as parse
from askless.data.columns import FEATURE_ROLES, Columns, Role
from askless.data.pool import Pool
from askless.data.tables import find_column
from askless.errors import InputError


class Cells:
    """Some `rows`, seen through the `columns` of the pool. Columns go by their place in that."""

    def __init__(self, rows: Pool, columns: Columns, *, keep_sparse: bool = False) -> None:
        width = len(columns.names)
        if (keep_sparse or not isinstance(rows.cells, pa.Table)) and (
            rows.cells.shape[1] != width or columns.having(Role.TEXT, Role.CATEGORY)
        ):
            raise InputError(
                f"These rows are not like the labelled ones, which had {width:,} columns "
                f"({columns}). Pass rows of the same kind."
            )
        is_unpacked = sparse.issparse(rows.cells) and not keep_sparse
        self._rows = Pool(rows.cells.toarray()) if is_unpacked else rows
        self._columns = columns

    def __len__(self) -> int:
        return len(self._rows)

    def numbers(self, i: int) -> Floats:
        if not isinstance(self._rows.cells, pa.Table):
            return np.asarray(self._rows.cells[:, i], np.float64)
        if (values := parse.numbers(self._column(i))) is None:
            raise InputError(
                f"Column {self._columns.names[i]!r} held numbers in the labelled rows, but not "
                "in these. Correct its cells, or leave them empty."
            )
        return values

    def levels(self, i: int) -> pa.Array:
        return parse.words(self._column(i))

    def texts(self, columns: list[int]) -> tuple[list[str], Ints]:
        """Join these columns. Return the distinct texts, and which of them each row has."""
        stop = pa.scalar(". ", pa.large_string())
        coded = pc.binary_join_element_wise(*map(self.levels, columns), stop).dictionary_encode()
        return coded.dictionary.to_pylist(), coded.indices.to_numpy()

    def counts(self, columns: list[int]) -> Any:
        matrix = sparse.csr_array(self._rows.cells, dtype=np.float32)[:, columns]
        matrix.data[~np.isfinite(matrix.data)] = 0
        matrix.sum_duplicates()
        return matrix

    def pixels(self) -> Floats:
        """Return all the numbers. A column that never varied keeps its place, and is empty."""
        places = self._columns.having(Role.NUMBER, Role.CONSTANT)
        pixels = np.full((len(places), len(self)), np.nan, np.float32)
        for place, i in enumerate(places):
            if self._columns.roles[i] == Role.NUMBER:
                values = self.numbers(i)
                np.copyto(pixels[place], values, where=np.abs(values) < 1e9)
        return np.ascontiguousarray(pixels.T)

    def _column(self, i: int) -> pa.ChunkedArray:
        rows, columns = self._rows, self._columns
        if tuple(rows.names) == columns.names:
            return rows.cells.column(i)
        if rows.is_list_of_texts and columns.having(*FEATURE_ROLES) == [i]:
            return rows.cells.column(0)
        return rows.cells.column(find_column(rows.names, columns.names[i]))
