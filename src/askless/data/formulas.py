"""Keeping a spreadsheet that opens a CSV from running its text as a formula."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from askless.data.tables import cell_text

# Text that looks escaped is escaped again, so that unescaping always gives back what there was.
MAY_BE_FORMULA = r"^'*[=+\-@\t\r]"
_FORMULA = re.compile(r"'*([=+\-@\t\r].+)", re.DOTALL)
_NUMBER = re.compile(r"[+-][$€£¥]?[\d.,][\d.,\xa0\u202f ]*([eE][+-]?\d+)?[%$€£¥]?")


def escape(value: object) -> str:
    """Write a value so that no spreadsheet takes it for a formula.

    >>> [escape(value) for value in ("=1+1", "-1 234,5", -2)]
    ["'=1+1", '-1 234,5', '-2']
    """
    text = cell_text(value)
    found = _FORMULA.fullmatch(text)
    return f"'{text}" if found and not _NUMBER.fullmatch(found[1]) else text


def unescape(cell: str) -> str:
    """Undo `escape`."""
    return cell[1:] if cell.startswith("'") and escape(cell[1:]) == cell else cell


def unescaped(table: pa.Table) -> pa.Table:
    """Undo `escape` throughout a table of text."""
    columns = [
        pa.array(map(unescape, cells.to_pylist()), cells.type)
        if pc.any(pc.starts_with(cells, "'")).as_py()
        else cells
        for cells in table.columns
    ]
    return pa.table(columns, names=list(map(unescape, table.column_names)))
