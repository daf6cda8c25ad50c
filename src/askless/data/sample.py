"""Judging a pool's columns on some of its rows, and looking further where those may mislead."""

from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askless.data.hashes import count_distinct, row_hashes
from askless.data.pool import Pool

SAMPLE_ROWS = 10_000
_PART_ROWS = 65_536
_FEW_VALUES = 50
_MAX_UNSEEN = 100  # Too few, beside the sample, to make a column of numbers look like words.
_LEAST_PAIRS = 20


def is_matrix(pool: Pool) -> bool:
    return pool.is_in_memory and not isinstance(pool.cells, pa.Table)


class Sample:
    """Some `columns` of a table, at random `rows` since it may be sorted. A small one is whole.

    A column with few values in those rows may be constant or empty but for a few others. So its
    cells are followed by some that the rows missed.
    """

    def __init__(self, pool: Pool, columns: Iterable[int]) -> None:
        self.pool, self.is_whole = pool, len(pool) <= SAMPLE_ROWS
        n_rows, rng = min(len(pool), SAMPLE_ROWS), np.random.default_rng(0)
        self.rows = np.sort(rng.choice(len(pool), n_rows, replace=False))
        table = pool.take(self.rows).cells
        self.columns = {i: table.column(i) for i in columns}
        if not self.is_whole:
            self._add_unseen()

    def counts(self, i: int, n_distinct: int, n_filled: int) -> tuple[float, float]:
        """Return a column's distinct and filled cells in the pool, given those in the sample.

        Values that repeat a few times each look distinct in a sample, so they may need counting.
        """
        scale = len(self.pool) / len(self.rows)
        # If half the cells were repeats, at least this many equal pairs would be expected.
        is_distinct = n_distinct == n_filled and n_filled / scale / 2 >= _LEAST_PAIRS
        if self.is_whole or is_distinct:
            return n_distinct * scale, n_filled * scale
        hashes = row_hashes(self.pool, [i])
        filled = hashes[hashes != row_hashes(Pool(pa.table({"": [""]})), [0])]
        return count_distinct(filled), len(filled)

    def _add_unseen(self) -> None:
        values = {i: _comparable(column).unique() for i, column in self.columns.items()}
        seen = {i: distinct for i, distinct in values.items() if len(distinct) <= _FEW_VALUES}
        for found in self.pool.map(partial(_unseen, seen), _PART_ROWS) if seen else ():
            for i, cells in found.items():
                column = self.columns[i]
                if (room := len(self.rows) + _MAX_UNSEEN - len(column)) > 0:
                    self.columns[i] = pa.chunked_array(column.chunks + cells[:room].chunks)


def _unseen(seen: Mapping[int, pa.Array], part: Pool, start: int) -> dict[int, pa.ChunkedArray]:
    found = {}
    for i, values in seen.items():
        is_new = pc.invert(pc.is_in(_comparable(column := part.cells.column(i)), values))
        if len(rows := pc.indices_nonzero(is_new)):
            found[i] = column.take(rows[:_MAX_UNSEEN])
    return found


def _comparable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the cells or, if Arrow cannot look such cells up, only which of them are filled."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    try:
        pc.is_in(column[:1], column[:1].unique())
    except pa.ArrowException:
        return column.is_valid()
    return column
