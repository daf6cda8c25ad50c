"""Whatever the user calls a row, in the one form that the rules read."""

import math
import numbers
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from askless.arrays import Floats, Ints
from askless.compiled import compiled
from askless.errors import InputError
from askless.log.classes import is_blank
from askless.stream.tokens import N_KEYS, strength, tokenize

LARGEST = 1e100  # Squares of numbers, summed over any stream, must stay finite.
_NARROW = 200  # A sparse matrix with no more columns is a table of numbers, not a bag of words.
_KINDS = {"dense": "numbers", "sparse": "sparse", "text": "texts", "table": "dicts or frames"}

# One row as it is kept: its numbers, and its texts or its sparse columns and values.
Row = tuple[Floats, Sequence[Any]]


class Rows(NamedTuple):
    """Numbers, with NaN for empty cells, beside the arrays of a CSR matrix of hashed features."""

    numbers: Floats
    starts: Ints
    keys: Ints
    values: Floats
    rest: Callable[[int], Sequence[Any]]

    def row(self, i: int) -> Row:
        return self.numbers[i].copy(), self.rest(i)


# With no keys, `starts` is never read.
_NO_KEYS = np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0), lambda _: ()


@dataclass(frozen=True)
class Layout:
    """The kind of rows in a stream, which its first row settles."""

    kind: str
    width: int = 0  # Of a dense or sparse row.
    numbers: Sequence[Any] = ()  # A table's columns.
    texts: Sequence[Any] = ()

    @classmethod
    def of(cls, rows: Any) -> "Layout":
        """Look at a block that is not empty. A column is of the kind of its first filled cell."""
        kind, first = _kind(rows := _named(rows)), _first(rows)
        if kind == "text":
            return cls(kind)
        width = first.shape[-1] if kind == "sparse" or is_frame(rows) else _width(first)
        if not width:
            raise InputError("These rows have no columns. Pass something to learn from.")
        if kind != "table":
            return cls(kind, width)
        names = list(first.columns if is_frame(rows) else first)
        numeric = [name for name in names if _holds_numbers(rows, name)]
        return cls(kind, 0, numeric, [name for name in names if name not in numeric])

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the buffers of `read_one`, which in a copy would no longer share memory."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def n_numbers(self) -> int:
        is_wide = self.kind == "sparse" and self.width > _NARROW
        return 0 if is_wide else self.width + len(self.numbers)

    @cached_property
    def has_keys(self) -> bool:
        return bool(self.texts) or not self.n_numbers

    def read_one(self, x: Any) -> Rows:
        """Do as `read` does with `[x]`, but faster. The next call may overwrite the result."""
        try:
            if type(x) is np.ndarray and x.shape == self._line.shape and not self.has_keys:
                self._line[:] = x
            elif type(x) is dict and len(x) == len(self.numbers) > 1 and not self.texts:
                self._packer.pack_into(self._line, 0, *(cells := self._getter(x)))  # type: ignore[arg-type]
                return self._one if math.hypot(*cells) <= LARGEST else self.read([x])
            elif type(x) is str and self.kind == "text":
                return self.assemble(self._one.numbers, [x])
            else:
                return self.read([x])
            if _first_fault(self._line) < 0:
                return self._one
        except (KeyError, OverflowError, TypeError, ValueError, struct.error):
            pass
        return self.read([x])

    def read(self, rows: Any) -> Rows:
        """Check a whole block, so that a fault leaves the stream as it was."""
        if isinstance(rows, Rows):
            return rows
        kind = _kind(rows := _named(rows) if self.kind == "table" else rows)
        if kind == self.kind == "table":
            return self._read_table(rows)
        if kind == self.kind == "text" and all(isinstance(x, str) for x in rows):
            return self.assemble(np.empty((len(rows), 0)), list(rows))
        if self.width and kind == "sparse":
            return self._read_sparse(rows)
        if (self.width or not self.has_keys) and (kind == "dense" or is_frame(rows)):
            matrix = _floats(rows, self.width or self.n_numbers)
            return self._read_sparse(matrix) if self.has_keys else Rows(matrix, *_NO_KEYS)
        raise InputError(
            f"This stream's rows are {_KINDS[self.kind]}, and not all of these are. "
            "Pass rows of the same kind as its first."
        )

    def assemble(self, values: Floats, cells: Sequence[str]) -> Rows:
        """Put numbers that are known to be sound beside text cells, given row after row."""
        if not (n := len(self.texts) or int(self.kind == "text")):
            return Rows(values, *_NO_KEYS)
        return Rows(values, *tokenize(cells, n), lambda i: cells[i * n : (i + 1) * n])

    def join(self, rows: Sequence[Row]) -> Rows:
        """Undo `Rows.row`."""
        if self.kind == "sparse" and self.has_keys:
            return self._read_sparse(self.restore(rows))
        if len(rows) == 1:
            return self.assemble(rows[0][0][None], rows[0][1])
        values = np.array([numbers for numbers, _ in rows]).reshape(len(rows), self.n_numbers)
        return self.assemble(values, [cell for _, cells in rows for cell in cells])

    def restore(self, rows: Sequence[Row]) -> Any:
        """Return kept rows as the user gave them. Those of a table are dicts."""
        if self.kind == "text":
            return [text for _, (text,) in rows]
        if self.kind == "table":
            names = [*self.numbers, *self.texts]
            filled = ([None if math.isnan(x) else x for x in row.tolist()] for row, _ in rows)
            cells = ([*values, *texts] for values, (_, texts) in zip(filled, rows, strict=True))
            return [dict(zip(names, row, strict=True)) for row in cells]
        if not self.has_keys:
            matrix = self.join(rows).numbers
            return matrix if self.kind == "dense" else sparse.csr_array(matrix)
        starts = np.cumsum([0, *(len(columns) for _, (columns, _) in rows)], dtype=np.int32)
        columns, values = (np.concatenate([[], *(row[i] for _, row in rows)]) for i in (0, 1))
        kind = np.int32 if self.width < 2**31 else np.int64  # scikit-learn wants the shorter.
        return sparse.csr_array((values, columns.astype(kind), starts), (len(rows), self.width))

    @cached_property
    def _one(self) -> Rows:
        return Rows(self._line[None], *_NO_KEYS)

    @cached_property
    def _line(self) -> Floats:
        return np.empty(self.n_numbers)

    @cached_property
    def _packer(self) -> struct.Struct:
        return struct.Struct(f"{len(self.numbers)}d")

    @cached_property
    def _getter(self) -> Callable[[Any], tuple[Any, ...]]:
        return itemgetter(*self.numbers)

    def _read_sparse(self, rows: Any) -> Rows:
        blocks = rows if isinstance(rows, list | tuple) else [rows]
        for block in blocks:
            _require_width(np.shape(block)[-1], self.width)
        blocks = [sparse.csr_array(x.reshape(-1, self.width), dtype=np.float64) for x in blocks]
        matrix = sparse.vstack(blocks, "csr") if len(blocks) > 1 else blocks[0].copy()
        if self.n_numbers:
            return Rows(_floats(matrix.toarray(), self.width), *_NO_KEYS)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        starts, columns, values = matrix.indptr.astype(np.int64), matrix.indices, matrix.data
        counts = np.diff(starts)
        row_of = np.repeat(np.arange(len(counts)), counts)
        if (i := _first_fault(values)) >= 0:
            raise _unusable(values[i], row_of[i], int(columns[i]), len(counts))
        typical = np.sqrt(np.bincount(row_of, values**2, len(counts))[row_of] / counts[row_of])
        scaled = values / np.maximum(typical, 1 / LARGEST) * strength(counts)[row_of]

        def rest(i: int) -> Sequence[Any]:
            return [part[starts[i] : starts[i + 1]].copy() for part in (columns, values)]

        keys = (columns % N_KEYS).astype(np.int32)
        return Rows(np.empty((len(counts), 0)), starts, keys, scaled, rest)

    def _read_table(self, rows: Any) -> Rows:
        names = {*self.numbers, *self.texts}
        for row in [rows.columns] if is_frame(rows) else rows:
            if odd := sorted(map(repr, names ^ set(row if hasattr(row, "__iter__") else ()))):
                raise InputError(
                    f"A row's columns differ from the first row's in {', '.join(odd[:5])}. "
                    "Give every row the same columns, with None for an empty cell."
                )

        def column(name: Any) -> Any:
            return rows[name] if is_frame(rows) else [row[name] for row in rows]

        values = np.empty((len(rows), len(self.numbers)))
        for j, name in enumerate(self.numbers):
            cells = column(name)
            try:
                values[:, j] = cells
            except (TypeError, ValueError, OverflowError) as error:
                raise InputError(
                    f"Column {name!r} holds numbers, but not here ({error}). Correct the cell."
                ) from None
            if len(faults := np.flatnonzero(~(np.abs(values[:, j]) <= LARGEST))):
                given = list(cells)
                if (i := next((i for i in faults if given[i] is not None), None)) is not None:
                    raise _unusable(given[i], i, name, len(rows))
        texts = zip(*(map(_as_text, column(name)) for name in self.texts), strict=True)
        return self.assemble(values, [cell for row in texts for cell in row])


def as_block(X: Any) -> tuple[Any, int]:
    """Return rows that can be read twice, and their number."""
    if isinstance(X, Rows):
        return X, len(X.numbers)
    if hasattr(type(X), "divisions"):  # A Dask frame.
        raise InputError("A stream takes rows in memory. Compute and pass a partition at a time.")
    if sparse.issparse(X) and X.ndim == 1:
        return [X], 1
    if getattr(X, "shape", ()):
        return X, X.shape[0]
    if isinstance(X, str | bytes | Mapping) or not isinstance(X, Iterable):
        raise InputError(
            f"A {type(X).__name__} is not a block of rows. Pass an array, a frame or a list; give "
            "one row to a method that ends in _one, and a file to `askless stream`."
        )
    rows = list(X)
    return rows, len(rows)


def is_frame(rows: Any) -> bool:
    return hasattr(rows, "columns") and hasattr(rows, "shape")


def _first(rows: Any) -> Any:
    return rows if is_frame(rows) or sparse.issparse(rows) else next(iter(rows))


def _named(rows: Any) -> Any:
    """Turn rows that are pandas Series into dicts, so that their cells go by name, not by place."""
    if not isinstance(rows, list):
        return rows
    return [x.to_dict() if hasattr(x, "to_dict") and not is_frame(x) else x for x in rows]


def _kind(rows: Any) -> str:
    first = _first(rows)
    if is_frame(rows) or isinstance(first, Mapping):
        return "table"
    return "text" if isinstance(first, str) else "sparse" if sparse.issparse(first) else "dense"


def _width(row: Any) -> int:
    return len(row) if hasattr(row, "__len__") else 1


def _holds_numbers(rows: Any, name: Any) -> bool:
    cells = rows[name] if is_frame(rows) else (x.get(name) for x in rows if isinstance(x, Mapping))
    cell = next((x for x in cells if isinstance(x, str) or not is_blank(x)), None)
    if cell is None and not is_frame(rows):
        raise InputError(
            f"Column {name!r} has only None or NaN so far, so it could be numbers or text. "
            'In the first row, give it a number, or "" for text.'
        )
    return isinstance(cell, numbers.Number | np.bool_)


def _as_text(cell: Any) -> str:
    return cell if isinstance(cell, str) else "" if is_blank(cell) else str(cell)


def _floats(rows: Any, width: int) -> Floats:
    if isinstance(rows, list | tuple):
        for row in rows:
            _require_width(_width(row), width)
    try:
        matrix = np.require(np.asarray(rows, np.float64), requirements=["C", "W", "A"])
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"These rows are not all numbers ({error}). To mix numbers and text, pass dicts."
        ) from None
    if matrix.ndim != 2:
        raise InputError(
            f"These rows have the shape {matrix.shape}. Make each row one flat list of numbers, "
            "and give a single row to a method that ends in _one."
        )
    _require_width(matrix.shape[1], width)
    if (i := _first_fault(matrix.ravel())) >= 0:
        raise _unusable(matrix.flat[i], *divmod(i, width), len(matrix))
    return matrix


def _require_width(found: int, width: int) -> None:
    if found != width:
        raise InputError(
            f"A row has {found:,} columns, but this stream's rows have {width:,}. "
            "Give every row the same columns."
        )


def _unusable(value: Any, row: Any, column: Any, n_rows: int) -> InputError:
    return InputError(
        f"{f'Row {row} of these' if n_rows > 1 else 'The row'} has {value} in column {column!r}. "
        f"Put a number there, no larger than {LARGEST:g}, or leave the row out."
    )


@compiled
def _first_fault(values: Floats) -> int:
    for i in range(len(values)):
        if not abs(values[i]) <= LARGEST:
            return i
    return -1
