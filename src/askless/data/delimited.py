"""CSV and TSV to a table whose cells are all text, exactly as written."""

import io
import re
from array import array
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from askless.data import layout, limits
from askless.data.dialect import FENCE, HEAD_BYTES, Dialect, QuoteError, rows, sniff
from askless.data.reading import Reading
from askless.data.sheet import Sheet
from askless.data.tables import BATCH_CELLS, as_one_cell

Lined = tuple[pa.Table, Sequence[int]]


def parse(content: bytes, name: str, reading: Reading) -> Sheet:
    """Read UTF-8, leaving out empty rows and whatever lies around the table."""
    is_whole = len(content) <= HEAD_BYTES
    reading = replace(reading, encoding="utf-8")
    dialect = sniff(content[:HEAD_BYTES], name, reading, is_whole=is_whole)
    layout.announce(name, dialect.layout.doubt)
    table, lines = _body(content, dialect, name)
    start = max(0, len(table) - layout.TAIL_ROWS)
    cells = map(list, zip(*(column[start:].to_pylist() for column in table.columns), strict=True))
    last = list(zip(lines[start:], cells, strict=True))
    end = len(table) - dialect.layout.n_below(last, name, table.column)
    return Sheet(table[:end], dialect.separator, lines[:end])


def _body(content: bytes, dialect: Dialect, name: str) -> Lined:
    """Return the rows below the header, and the line on which each starts."""
    try:
        return _read_tidy(content, dialect, name) or _read(content, dialect, name)
    except QuoteError:
        if not dialect.may_lack_quotes:
            raise
        return _read(content, replace(dialect, has_quotes=False), name)


def _read_tidy(content: bytes, dialect: Dialect, name: str) -> Lined | None:
    """Read many times faster than `_read`, or return None if there is anything to mend or name."""
    above = re.match(rb"(?:[^\r\n]*(?:\r\n|\r|\n)){%d}+" % dialect.n_lines, content)
    if above is None or dialect.skips_spaces:
        return None
    end = len(content) - len(tail := content[-1_000:]) + len(tail.rstrip(b"\r\n"))
    body = pa.py_buffer(content)[above.end() : max(end, above.end())]
    has_quotes = dialect.has_quotes and content.find(b'"', above.end()) >= 0
    with ThreadPoolExecutor(1) as beside:
        is_sound = beside.submit(lambda: not has_quotes or _is_well_quoted(body, dialect.separator))
        table = _read_by_arrow(body, dialect, has_quotes)
    if table is None or not is_sound.result():
        return None
    if dialect.is_list and FENCE.fullmatch(table.column(0)[-1].as_py()):
        return None
    return _filled_rows(table, 1 + dialect.n_lines, has_quotes)


def _read_by_arrow(body: pa.Buffer, dialect: Dialect, has_quotes: bool) -> pa.Table | None:
    places = [str(i) for i in range(len(dialect.names))]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=places, use_threads=False),  # They cost more.
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=has_quotes and '"',
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(places, pa.large_string()), check_utf8=False
            ),
            pa.system_memory_pool(),  # Arrow's own is slower to get fresh memory.
        ).rename_columns(dialect.names)
    except pa.ArrowInvalid:
        return None


def _is_well_quoted(body: pa.Buffer, separator: str) -> bool:
    """Arrow lets an unclosed quote swallow the rest of the file, so the quotes are checked too."""
    mark = f"\\x{ord(separator):02x}"
    cell = rf'("([^"]|"")*"|[^"{mark}\r\n][^{mark}\r\n]*|)'
    pattern = rf"\A({cell}({mark}|\r?\n))*{cell}\z"
    return bool(pc.match_substring_regex(as_one_cell(body), pattern)[0].as_py())


def _filled_rows(table: pa.Table, first_line: int, has_quotes: bool) -> Lined:
    """Drop the empty rows, and return the line on which each of the others starts."""
    heights = np.ones(len(table), np.int64)
    for cells in table.columns if has_quotes else ():
        texts = (chunk.buffers()[2].to_pybytes() for chunk in cells.chunks)
        if any(b"\n" in text for text in texts):  # Many times faster than counting.
            heights += pc.count_substring(cells, "\n").to_numpy()
    lines = first_line + np.cumsum(heights) - heights
    is_empty = np.ones(len(table), bool)
    for cells in table.columns:
        is_empty &= pc.equal(pc.utf8_trim_whitespace(cells), "").to_numpy()
        if not is_empty.any():
            return table, array("q", lines.tobytes())
    return table.filter(~is_empty), array("q", lines[~is_empty].tobytes())


def _read(content: bytes, dialect: Dialect, name: str) -> Lined:
    width = len(dialect.names)
    limits.check_shape(name, min(content.count(b"\n"), limits.MAX_ROWS), width)
    found = rows(io.TextIOWrapper(io.BytesIO(content), "utf-8", newline=""), dialect, name)
    schema = pa.schema([(column, pa.large_string()) for column in dialect.names])
    batches, lines = [], array("q")
    while batch := list(islice(found, 1 + BATCH_CELLS // width)):
        lines.extend(line for line, _ in batch)
        columns = zip(*(cells for _, cells in batch), strict=True)
        batches.append(pa.record_batch(list(columns), schema))
    return pa.Table.from_batches(batches, schema), lines
