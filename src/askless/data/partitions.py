"""A table that is never whole in one place: it is read piece by piece, wherever Dask runs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import repeat
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from askless.arrays import Ints
from askless.data import cluster
from askless.data.tables import is_text
from askless.errors import InputError

T = TypeVar("T")

PIECE_ROWS = 65_536
_HELD_TAKES, _HELD_BYTES, _HELD_ROWS = 64, 200_000_000, 1_024
_SAMPLED_PIECES, _SAMPLED_ROWS = 4, 250


class Piece(Protocol):
    """A run of rows that one task reads."""

    def parts(self, n_rows: int) -> Iterator[pa.Table]:
        """Yield all the rows, at most so many at a time."""

    def pick(self, rows: Ints) -> pa.Table:
        """Return the rows at these rising positions in the piece."""

    def column(self, name: str) -> pa.ChunkedArray: ...


class Held:
    """A piece that is in memory."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table

    def __reduce__(self) -> tuple[Any, ...]:
        # Arrow would pickle all of the table that this one is a slice of.
        return Held, (self.pick(np.arange(len(self.table))),)

    def parts(self, n_rows: int) -> Iterator[pa.Table]:
        return (self.table.slice(start, n_rows) for start in range(0, len(self.table), n_rows))

    def pick(self, rows: Ints) -> pa.Table:
        return self.table.take(rows)

    def column(self, name: str) -> pa.ChunkedArray:
        return self.table.column(name)


class Partitions:
    """Pieces of known sizes and one schema. Each is a `Piece`, or a Dask task that gives one."""

    def __init__(
        self,
        schema: pa.Schema,
        pieces: Sequence[Any],
        sizes: Sequence[int],
        path: Path | None = None,
    ) -> None:
        self.schema, self._pieces, self.path = schema, pieces, path
        self.starts = np.cumsum([0, *sizes])
        self.shape = int(self.starts[-1]), len(schema)
        self._held: list[tuple[Ints, pa.Table]] = []
        self.row = lru_cache(_HELD_ROWS)(self._row)

    @classmethod
    def of(cls, table: pa.Table) -> "Partitions":
        """Cut up a table that is in memory, for a cluster to work on."""
        parts = list(Held(table).parts(PIECE_ROWS // 4))
        return cls(table.schema, list(map(Held, parts)), list(map(len, parts)))

    def __len__(self) -> int:
        return self.shape[0]

    def each(self, work: Callable[..., T], *arguments: Any) -> Iterator[T]:
        """Yield `work(piece, ...)` for each piece in order, with one item of each argument."""
        return cluster.run(work, zip(self._pieces, *arguments, strict=False))

    def map(self, work: Callable[[pa.Table, int], T], n_rows: int) -> Iterator[T]:
        """Yield `work(part, start)` for each run of at most `n_rows` rows, in order."""
        for results in self.each(partial(_by_parts, work, n_rows), self.starts.tolist()):
            yield from results

    def stream(self, n_rows: int) -> Iterator[pa.Table]:
        """Bring all the rows here in order, at most so many at a time."""
        is_lazy = any(map(_is_lazy, self._pieces))
        for piece in self.each(lambda piece: piece) if is_lazy else self._pieces:
            yield from piece.parts(n_rows)

    def column(self, i: int) -> pa.ChunkedArray:
        """Bring one whole column here."""
        field = self.schema.field(i)
        found = self.each(lambda piece, name: piece.column(name), repeat(field.name))
        return pa.chunked_array([chunk for cells in found for chunk in cells.chunks], field.type)

    def take(self, rows: Ints) -> pa.Table:
        """Bring these rows here in one pass, and hold on to them, as they will be asked about."""
        wanted, places = np.unique(np.asarray(rows, np.intp), return_inverse=True)
        found, missing = self._recall(wanted)
        if len(missing) or not found:
            found.append((missing, self._fetch(missing)))
        table = pa.concat_tables(cells for _, cells in found)
        if len(found) > 1:
            table = table.take(np.argsort(np.concatenate([known for known, _ in found])))
        if len(missing):
            self._hold(wanted, table)
        return table if np.array_equal(wanted, rows) else table.take(places)

    def texts(self) -> pa.Table:
        """Return the first cells of a few pieces' text columns, if there are any."""
        if not (columns := [i for i, field in enumerate(self.schema) if is_text(field)]):
            return pa.table({})
        starts = self.starts[: -1 : 1 + len(self._pieces) // _SAMPLED_PIECES]
        rows = np.unique(np.add.outer(starts, np.arange(_SAMPLED_ROWS)))
        return self._fetch(rows[rows < len(self)]).select(columns)

    def _row(self, row: int) -> pa.Table:
        found, missing = self._recall(np.array([row]))
        return found[0][1] if found else self._fetch(missing)

    def _recall(self, wanted: Ints) -> tuple[list[tuple[Ints, pa.Table]], Ints]:
        """Return those of the rows that are held, with their cells, and the others."""
        found = []
        for rows, table in self._held:
            places = np.searchsorted(rows, wanted).clip(max=len(rows) - 1)
            if (is_held := rows[places] == wanted).any():
                found.append((wanted[is_held], table.take(places[is_held])))
                wanted = wanted[~is_held]
        return found, wanted

    def _hold(self, rows: Ints, table: pa.Table) -> None:
        """Keep the latest takes that fit, but none that this one repeats."""
        held = [(rows, table), *(x for x in self._held if not np.isin(x[0], rows).all())]
        sizes = np.cumsum([cells.get_total_buffer_size() for _, cells in held[:_HELD_TAKES]])
        self._held = held[: np.searchsorted(sizes, _HELD_BYTES)]  # A new list, for other threads.

    def _fetch(self, wanted: Ints) -> pa.Table:
        if len(wanted) and not 0 <= wanted[0] <= wanted[-1] < len(self):
            raise IndexError(f"Rows run from 0 to {len(self) - 1}.")
        by_piece = np.split(wanted, np.searchsorted(wanted, self.starts[1:-1]))
        found = zip(self._pieces, by_piece, self.starts, strict=False)
        calls = [(piece, rows - start) for piece, rows, start in found if len(rows)]
        # A question must not wait in line behind a pass.
        if len(calls) == 1 and not _is_lazy(calls[0][0]):
            return _pick(*calls[0])
        tables = list(cluster.run(_pick, calls)) if calls else [self.schema.empty_table()]
        return pa.concat_tables(tables).combine_chunks()


def _is_lazy(piece: Any) -> bool:
    return hasattr(piece, "dask")


def _pick(piece: Piece, rows: Ints) -> pa.Table:
    return piece.pick(rows)


def _by_parts(work: Callable[[pa.Table, int], T], n_rows: int, piece: Piece, start: int) -> list[T]:
    results = []
    for part in piece.parts(n_rows):
        results.append(work(part, start))
        start += len(part)
    return results


def common_schema(schemas: Mapping[str, pa.Schema]) -> pa.Schema:
    """Return the schema that holds all these, which are keyed by what to call them in an error.

    A column may be empty in one, or narrower, as writers choose types for each piece by itself.
    """
    (first, common), *others = schemas.items()
    if len(set(common.names)) < len(common):
        raise InputError(f"Two columns of {first} have the same name. Rename one.")
    for name, schema in others:
        if schema == common:
            continue
        if odd := sorted(set(schema.names) ^ set(common.names)):
            has, lacks = (name, first) if odd[0] in schema.names else (first, name)
            raise InputError(
                f"The column {odd[0]!r} is in {has} but not in {lacks}. Give all the same columns."
            )
        try:
            common = pa.unify_schemas([common, schema], promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(
                f"A column of {name} is of another type than in {first} ({error}). "
                "Give it one type throughout."
            ) from None
    return pa.schema(map(_with_room, common), common.metadata)


def _with_room(field: pa.Field) -> pa.Field:
    """Pieces have categories of their own, which together may be too many for a narrow code."""
    if not pa.types.is_dictionary(kind := field.type):
        return field
    return field.with_type(pa.dictionary(pa.int32(), kind.value_type, kind.ordered))


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    return table if table.schema == schema else table.select(schema.names).cast(schema)
