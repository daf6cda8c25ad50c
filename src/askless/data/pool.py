"""The rows to be labelled, from whatever the user passed."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
import pyarrow as pa
from scipy import sparse

from askless import threads
from askless.arrays import Floats, Ints
from askless.data import files, frames
from askless.data.notation import USUAL, Notation, numbers
from askless.data.partitions import Partitions
from askless.data.reading import Reading
from askless.data.sheet import Sheet
from askless.data.tables import (
    TEXT_COLUMN,
    from_frame,
    from_records,
    is_text,
    locate,
    take,
    to_column,
    with_distinct_names,
)
from askless.errors import InputError

PART_ROWS = 4_096

# Called with the name of a long task, the units done, and the units in all.
OnProgress = Callable[[str, int, int], None]
T = TypeVar("T")


@dataclass(frozen=True)
class Pool:
    """Cells with named columns, or a dense or sparse matrix of numbers.

    The attributes from `folder` on are those of the `Sheet` that the cells came from.
    """

    cells: Any  # pa.Table, np.ndarray or sparse.csr_array
    is_list_of_texts: bool = False
    folder: Path = Path()
    notation: Notation = USUAL
    reading: Reading = field(default_factory=Reading)
    roles: Mapping[str, str] = field(default_factory=dict)
    is_in_memory: ClassVar[bool] = True

    def __len__(self) -> int:
        return int(self.cells.shape[0])

    @cached_property
    def names(self) -> list[str]:
        """The columns' names. Those of a matrix are "0", "1" and so on."""
        if isinstance(self.cells, pa.Table):
            return list(self.cells.column_names)
        return [str(i) for i in range(self.cells.shape[1])]

    @cached_property
    def known_roles(self) -> dict[tuple[int, str | None], Any]:
        """Roles that have been worked out, which is slow, by column and by what the user wished."""
        return {}

    def numbers(self, i: int) -> Floats | None:
        """Return a column as numbers with NaN for empty cells, or None if it is not one."""
        return numbers(self.array(i), self.notation, self.names[i])

    def values(self, row: int) -> dict[str, Any]:
        """Return one row's cells by column name. A sparse row gives only those that it stores."""
        if sparse.issparse(self.cells):
            stored = slice(*self.cells.indptr[row : row + 2])
            names, values = map(str, self.cells.indices[stored]), self.cells.data[stored].tolist()
            return dict(zip(names, values, strict=True))
        if isinstance(self.cells, pa.Table):
            return dict(self.cells.slice(row, 1).to_pylist()[0])
        return dict(zip(self.names, self.cells[row].tolist(), strict=True))

    def column(self, i: int) -> list[Any]:
        return list(self.array(i).to_pylist())

    def array(self, i: int) -> pa.ChunkedArray:
        """Return one whole column, as of labels or scores."""
        if isinstance(self.cells, pa.Table | Partitions):
            return self.cells.column(i)
        cells = self.cells[:, [i]]
        return pa.chunked_array([(cells.toarray() if sparse.issparse(cells) else cells).ravel()])

    def take(self, rows: Ints) -> "Pool":
        """Return these rows, in this order."""
        if len(rows) == len(self) and np.array_equal(rows, np.arange(len(self))):
            return self
        is_table = isinstance(self.cells, pa.Table)
        return replace(self, cells=take(self.cells, rows) if is_table else self.cells[rows])

    def map(self, work: Callable[["Pool", int], T], n_rows: int = PART_ROWS) -> Iterator[T]:
        """Yield `work(part, start)` for each run of at most `n_rows` rows, in order.

        Parts are in memory. They are worked on side by side, and perhaps on other machines.
        """

        def on_part(start: int) -> T:
            return work(replace(self, cells=self.cells[start : start + n_rows]), start)

        return threads.side_by_side(on_part, range(0, len(self), n_rows))

    def like(self, records: list[dict[str, Any]], names: list[str] | None = None) -> "Pool":
        """Make a pool of the same kind, with these or the same columns, from rows' `values`."""
        names = self.names if names is None else names
        if sparse.issparse(self.cells):
            place = {name: i for i, name in enumerate(names)}
            matrix = sparse.dok_array((len(records), len(names)))
            for row, record in enumerate(records):
                for name in record.keys() & place.keys():
                    matrix[row, place[name]] = record[name]
            return Pool(matrix.tocsr())
        table = from_records(records)
        places = locate(table.column_names, names)
        columns = [pa.nulls(len(records)) if i is None else table.column(i) for i in places]
        if isinstance(self.cells, np.ndarray) and not any(map(is_text, columns)):
            return Pool(np.column_stack([c.cast(pa.float64(), safe=False) for c in columns]))
        return replace(self, cells=pa.table(columns, names=names), is_list_of_texts=False)


class Partitioned(Pool):
    """A pool whose `cells` are `Partitions`. Whatever is taken from it is in memory."""

    is_in_memory: ClassVar[bool] = False

    @cached_property
    def names(self) -> list[str]:
        return list(self.cells.schema.names)

    def values(self, row: int) -> dict[str, Any]:
        return dict(self.cells.row(int(row)).to_pylist()[0])

    def take(self, rows: Ints) -> Pool:
        return self._holding(self.cells.take(rows))

    def map(self, work: Callable[[Pool, int], T], n_rows: int = PART_ROWS) -> Iterator[T]:
        holding = self._holding
        results: Iterator[T] = self.cells.map(lambda x, start: work(holding(x), start), n_rows)
        return results

    def like(self, records: list[dict[str, Any]], names: list[str] | None = None) -> Pool:
        return self._holding(self.cells.schema.empty_table()).like(records, names)

    @property
    def _holding(self) -> Callable[[pa.Table], Pool]:
        return partial(Pool, **_facts(self))


def _facts(pool: Pool) -> dict[str, Any]:
    return {each.name: getattr(pool, each.name) for each in fields(pool) if each.name != "cells"}


def spread(pool: Pool) -> Pool:
    """Have Dask's workers work on a table, even if it is in memory."""
    return Partitioned(Partitions.of(pool.cells), **_facts(pool)) if pool.is_in_memory else pool


def load(data: Any, reading: Reading | None = None) -> Pool:
    """Make a pool from a sheet, a frame, an array, a sparse matrix, a list, or a path to read."""
    if isinstance(data, Pool):
        return data
    if isinstance(data, str | os.PathLike):
        return load(files.read(Path(data).expanduser(), reading))
    if isinstance(data, Sheet):
        facts = data.is_list, data.folder, data.notation, data.reading, data.roles
        if data.partitions is not None:
            return Partitioned(data.partitions, *facts)
        return Pool(with_distinct_names(data.table), *facts)
    if frames.is_lazy(data):
        found = frames.partitions(data)
        return load(Sheet(found.schema.empty_table(), is_list=data.ndim == 1, partitions=found))
    if sparse.issparse(data):
        return Pool(sparse.csr_array(data))
    if hasattr(data, "columns") and hasattr(data, "shape"):
        return load(Sheet(from_frame(data)))
    if not isinstance(data, Sequence) and not hasattr(data, "__array__"):
        raise InputError(
            f"askless cannot read rows from a {type(data).__name__}. "
            "Pass a path, a frame, an array, a sparse matrix or a list of strings."
        )
    # As objects, so that a list of texts is not padded to the length of its longest.
    array = np.asarray(data, object if isinstance(data, Sequence) else None)
    if array.ndim == 0 or array.size == 0:
        return Pool(np.empty((0, 0)))
    if array.ndim == 1 and all(isinstance(item, Mapping) for item in array):
        return load(Sheet(from_records(array.tolist())))
    if array.ndim == 1 and any(isinstance(item, list | tuple | np.ndarray) for item in array):
        raise InputError("The rows differ in length. Give each the same number of values.")
    if array.ndim == 1 and any(isinstance(item, str) for item in array):
        return Pool(pa.table({TEXT_COLUMN: to_column(array.tolist())}), is_list_of_texts=True)
    array = array.reshape(len(array), -1)
    if array.dtype.kind in "biuf":
        return Pool(array)
    return Pool(pa.table({str(i): to_column(cells.tolist()) for i, cells in enumerate(array.T)}))
