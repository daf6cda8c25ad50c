"""Spelling rows as CSV or JSON, a column at a time.

The text is what Python's `csv` and `json` would write. Arrow spells the cells on which it agrees
with them, and Python the few others.
"""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askless.data.formulas import MAY_BE_FORMULA, escape
from askless.data.records import dumped
from askless.data.tables import ABSENT, cell_text, is_text

Cells = Any  # An Arrow column, or a list.
_TEXT = pa.large_string()


def delimited(columns: Sequence[Cells], separator: str, n_verbatim: int = 0) -> pa.Buffer:
    """Return lines of CSV. Possible formulas are escaped after the first `n_verbatim` columns."""
    special, fields = rf'["\r\n\x{ord(separator):02x}]', []
    for i, cells in enumerate(columns):
        if i < n_verbatim:
            text = _spelled(cells, cell_text)
        else:
            text = _spelled(cells, escape, MAY_BE_FORMULA)
        if len(columns) == 1 or not _is_number(cells) or separator not in ",;\t|":
            # A line with nothing on it would be no row.
            is_special = pc.match_substring_regex(text, special + "|^$" * (len(columns) == 1))
            quoted = pc.replace_substring(text.filter(is_special), '"', '""')
            text = pc.replace_with_mask(text, is_special, _joined('"', quoted, '"'))
        fields.append(text)
    return _content(_joined(*fields[:-1], _joined(fields[-1], "\r\n"), between=separator))


def objects(columns: Sequence[Cells], names: Sequence[str], before: str, after: str) -> pa.Buffer:
    """Return a JSON object for each row, each with this text before and after it."""
    pairs = []
    for name, cells in zip(names, columns, strict=True):
        text = _spelled(cells, _json_value, r'["\\\x00-\x1f]', quote='"')
        pairs.append(_joined(f"{dumped(name)}: ", text))
    inside = pc.binary_join_element_wise(*pairs, pa.scalar(", ", _TEXT), null_handling="skip")
    return _content(_joined(before + "{", inside, "}" + after))


def _json_value(value: Any) -> str | None:
    return None if value is ABSENT else dumped(value)


def _spelled(
    cells: Cells, spell: Callable[[Any], str | None], unusual: str = "", quote: str = ""
) -> pa.Array:
    """Return `spell(cell)` for each cell. It only quotes text that is not `unusual`."""
    if isinstance(cells, list):
        return pa.array(map(spell, cells), _TEXT)
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if is_text(cells):
        text = cells.cast(_TEXT)
        if unusual:
            text = _unless(pc.match_substring_regex(text, unusual), text)
        text = _joined(quote, text, quote) if quote else text
    elif _is_number(cells):
        text = _numbers(cells)
    elif holds_vectors(cells.type) and (text := _vectors(cells)) is not None:
        pass
    else:
        text = pa.nulls(len(cells), _TEXT)
    return _filled(text, cells, spell)


def _numbers(cells: pa.Array) -> pa.Array:
    """Spell numbers as Python does, leaving out those that it would give an exponent or a name."""
    if pa.types.is_integer(cells.type):
        return cells.cast(_TEXT)
    values = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    sizes = np.abs(values)
    is_usual = (sizes >= 1e-4) & (sizes < 1e10) | (sizes == 0)  # Arrow has exponents from 1e10.
    text = pa.array(values, mask=~is_usual).cast(_TEXT)
    if (is_whole := np.floor(values) == values).any():
        return _joined(text, pc.if_else(is_whole, pa.scalar(".0", _TEXT), pa.scalar("", _TEXT)))
    return text


def _vectors(cells: pa.Array) -> pa.Array | None:
    items = cells.flatten()
    if pa.types.is_floating(items.type) and np.isnan(items.to_numpy(zero_copy_only=False)).any():
        return None  # A cell of CSV has NaN where JSON has null.
    ends = np.cumsum(pc.list_value_length(cells).fill_null(0).to_numpy(), dtype=np.int64)
    lists = pa.LargeListArray.from_arrays(
        np.r_[0, ends], _filled(_numbers(items), items, json.dumps)
    )
    return _unless(
        cells.is_null(), _joined("[", pc.binary_join(lists, pa.scalar(", ", _TEXT)), "]")
    )


def holds_vectors(kind: pa.DataType) -> bool:
    is_list = isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    return is_list and not pa.types.is_map(kind) and _is_number(kind.value_field)


def _is_number(cells: Cells) -> bool:
    kind = getattr(cells, "type", pa.null())
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _filled(text: pa.Array, cells: pa.Array, spell: Callable[[Any], str | None]) -> pa.Array:
    """Spell in Python the cells that have no text yet."""
    if not text.null_count:
        return text
    is_left = text.is_null()
    left = cells if text.null_count == len(text) else cells.filter(is_left)
    return pc.replace_with_mask(text, is_left, pa.array(map(spell, left.to_pylist()), _TEXT))


def _unless(is_left_out: pa.Array, text: pa.Array) -> pa.Array:
    return pc.if_else(is_left_out, None, text)


def _joined(*texts: pa.Array | str, between: str = "") -> pa.Array:
    pieces = (pa.scalar(x, _TEXT) if isinstance(x, str) else x for x in (*texts, between))
    return pc.binary_join_element_wise(*pieces)


def _content(lines: pa.Array) -> pa.Buffer:
    _, offsets, content = lines.buffers()
    return content[: np.frombuffer(offsets, np.int64)[len(lines)]]
