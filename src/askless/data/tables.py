"""Frames, records and lists as Arrow tables, the one form in which askless holds cells."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askless.arrays import Ints
from askless.errors import InputError, suggest
from askless.log.classes import is_blank, plain

OWN_PREFIX = "askless_"
ADDED = ("askless_label", "askless_source", "askless_confidence")  # By an export.
TEXT_COLUMN = "text"
ABSENT = object()  # In place of the value for a key that a JSON object lacks.
BATCH_CELLS = 1_000_000
_N_JUDGED = 40
_MAX_COPIED = 32_000_000  # Bytes a column.
_PUNCTUATION = {"\u2018\u2019": "'", "\u201c\u201d": '"', "\u2013\u2014\u2212": "-"}


def from_frame(frame: Any) -> pa.Table:
    """Convert a pandas or polars frame. A pandas index is dropped: rows go by position."""
    if not hasattr(frame, "iloc"):
        return pa.table(frame.to_arrow() if hasattr(frame, "to_arrow") else frame)
    columns = [to_column(frame.iloc[:, i]) for i in range(frame.shape[1])]
    return pa.table(columns, names=[str(name) for name in frame.columns])


def from_records(records: Sequence[Mapping[str, Any]]) -> pa.Table:
    """Convert one mapping a row. A key that a row lacks is an empty cell."""
    columns = {str(key): to_column([row.get(key) for row in records]) for key in keys_of(records)}
    return pa.table(columns)


def keys_of(records: Sequence[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for record in records for key in record))


def to_column(values: Any) -> pa.Array:
    """Keep the values' type if they share one. Otherwise hold them as text."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return pa.array([None if is_blank(v) else cell_text(v) for v in values], pa.large_string())


def take(table: pa.Table, rows: Ints) -> pa.Table:
    """Return these rows. Arrow would first copy each column into one piece, however large."""
    if table.nbytes <= _MAX_COPIED * table.num_columns or not len(rows):
        return table.take(rows)
    ordered, taken, start = np.unique(rows), [], 0
    for batch in table.to_batches():
        inside = slice(*np.searchsorted(ordered, [start, start + len(batch)]))
        taken.append(batch.take(ordered[inside] - start))
        start += len(batch)
    found = pa.Table.from_batches(taken)
    return found if np.array_equal(ordered, rows) else found.take(np.searchsorted(ordered, rows))


def as_one_cell(content: bytes | pa.Buffer) -> pa.Array:
    """View bytes as an array of one cell, for Arrow to check or search without a copy."""
    offsets = pa.array([0, len(content)], pa.int64()).buffers()[1]
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(content)])


def cell_text(value: object) -> str:
    """Write a cell as a person would type it."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def is_list_of_numbers(kind: pa.DataType) -> bool:
    inner = kind.value_type if pa.types.is_nested(kind) and hasattr(kind, "value_type") else None
    return inner is not None and bool(pa.types.is_floating(inner) or pa.types.is_integer(inner))


def as_text(column: pa.ChunkedArray) -> pa.Array:
    """Return the cells as text, with "" for empty ones."""
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column.cast(pa.float64()))
    elif not is_text(column) and not pa.types.is_integer(column.type):
        column = pa.chunked_array(map(_spelled, column.chunks), pa.large_string())
    return column.cast(pa.large_string()).fill_null("").combine_chunks()


def _spelled(cells: pa.Array) -> pa.Array:
    """Apply `cell_text`, but not to each cell in turn if that can be helped."""
    kind = cells.type
    if pa.types.is_dictionary(kind) and len(cells.dictionary) < len(cells):
        return _spelled(cells.dictionary).take(cells.indices)
    if pa.types.is_boolean(kind):
        return pc.ascii_capitalize(cells.cast(pa.large_string()))
    if pa.types.is_date32(kind) or pa.types.is_string_view(kind):
        return cells.cast(pa.large_string())
    if pa.types.is_timestamp(kind) and kind.tz is None:
        with suppress(pa.ArrowInvalid):  # Some time has a fraction of a microsecond.
            times = cells.cast(pa.timestamp("us")).cast(pa.large_string())
            return pc.replace_substring(times, ".000000", "")
    return pa.array(map(cell_text, cells.to_pylist()), pa.large_string())


def words(column: pa.ChunkedArray) -> pa.Array:
    """Return the cells in lower case, with single spaces and plain punctuation, or as ""."""
    text = as_text(column)
    if (is_accented := pc.invert(pc.string_is_ascii(text))).true_count:
        some = text.filter(is_accented).to_pylist()
        some = pa.array([unicodedata.normalize("NFKC", cell) for cell in some], text.type)
        for typeset, typed in _PUNCTUATION.items():
            some = pc.replace_substring_regex(some, f"[{typeset}]", typed)
        text = pc.replace_with_mask(text, is_accented, some)
    text = pc.utf8_lower(text)
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(text, r"\s\s+|[\t\r\n]", " "))


def some_filled(column: pa.ChunkedArray) -> list[Any]:
    """Return a few cells that are not empty, from all along a column."""
    is_filled = pc.greater(pc.binary_length(column), 0) if is_text(column) else column.is_valid()
    rows = pc.indices_nonzero(is_filled).to_numpy()
    cells = (column[row].as_py() for row in rows[:: 1 + len(rows) // _N_JUDGED].tolist())
    return [cell for cell in cells if not isinstance(cell, str) or cell.strip()]


def spelling(label: object, *, match_case: bool = False) -> str:
    """Return what is the same in all the ways in which people type one label.

    >>> [spelling(label) for label in (" Not  spam.", "ＮＡ", "1.0", "01", "1.10")]
    ['not spam', 'na', '1', '01', '1.10']
    """  # noqa: RUF002
    text = " ".join(unicodedata.normalize("NFKC", str(plain(label))).split())
    text = re.sub(r"(?<=[^\W\d]{2})\.$|^(-?\d+)[.,]0$", r"\1", text)
    return text if match_case else text.casefold()


def with_distinct_names(table: pa.Table) -> pa.Table:
    """Number repeated headers, which only CSV and spreadsheets can hold."""
    taken = set(table.column_names)
    names: dict[str, None] = {}
    for name in table.column_names:
        distinct, n = name, 1
        while distinct in names or (n > 1 and distinct in taken):
            n += 1
            distinct = f"{name}_{n}"
        names[distinct] = None
    return table.rename_columns(list(names))


def locate(names: Sequence[str], wanted: Sequence[str]) -> list[int | None]:
    """Return the position of each wanted column or None, forgiving letter case and spaces."""
    exact = {name: i for i, name in enumerate(names)}
    loose = {name.strip().casefold(): i for i, name in enumerate(names)}
    return [exact.get(name, loose.get(name.strip().casefold())) for name in wanted]


def find_column(names: Sequence[str], wanted: object) -> int:
    """Return the position of a column, forgiving letter case and stray spaces."""
    text = str(wanted)
    matches = [i for i, name in enumerate(names) if name == text] or [
        i for i, name in enumerate(names) if name.strip().casefold() == text.strip().casefold()
    ]
    if not matches:
        raise InputError(f"There is no column {text!r}. {suggest(text, names)}")
    if len(matches) > 1:
        raise InputError(f"{len(matches)} columns are called {text!r}. Rename all but one.")
    return matches[0]
