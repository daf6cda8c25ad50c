"""CSV and TSV text to a table whose cells are all text, exactly as written."""

import csv
import io
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from askless.data.tables import BATCH_CELLS
from askless.errors import InputError

SEPARATORS = ",;\t|"
_SAMPLE = 2_000_000
_SAMPLE_ROWS = 60
_MAX_TITLE_ROWS = 10
_MAX_CELL = 2**31 - 1


@dataclass(frozen=True)
class _Layout:
    separator: str
    n_titles: int = 0
    one_column: bool = False


def parse(text: str, name: str) -> tuple[pa.Table, str, Sequence[int]]:
    """Return the table without titles and empty rows, its separator, and each row's first line."""
    csv.field_size_limit(_MAX_CELL)
    layout = _find_layout(text)
    if (table := _read_tidy(text, layout)) is not None:
        return table, layout.separator, _first_lines(table)
    try:
        return _read(text, layout, name, csv.QUOTE_MINIMAL)
    except csv.Error as error:
        if layout.separator != "\t" and not layout.one_column:
            raise InputError(
                f"{name} has a stray or unclosed quote in the row {error}. "
                'Put the whole cell in quotes, and write each quote inside it as "".'
            ) from None
    # In tab-separated files and plain lists, a quote is often just a character.
    return _read(text, layout, name, csv.QUOTE_NONE)


def count_titles(rows: list[list[str]]) -> int | None:
    """Count the rows above the header, or return None if no row looks like a header."""
    return next((i for i, x in enumerate(rows[: _MAX_TITLE_ROWS + 1]) if not _is_title(x)), None)


def _find_layout(text: str) -> _Layout:
    """Take the separator under which most rows are as wide as the header."""
    best, best_score = _Layout(",", one_column=True), (0.0, 0, 0)
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text[:_SAMPLE], newline=""), delimiter=separator)
        rows = list(islice(filter(_has_text, reader), _SAMPLE_ROWS))
        if (n_titles := count_titles(rows)) is None:
            continue
        header, *body = rows[n_titles:]
        width = len(header)
        fit = sum(len(row) >= width and not _has_text(row[width:]) for row in body) / (
            len(body) or 1
        )
        # One column of sentences, some with commas, must not pass for a title over a table.
        if (fit >= 0.9 or n_titles == 0) and (score := (fit, -n_titles, width)) > best_score:
            best, best_score = _Layout(separator, n_titles), score
    return best


def _has_text(row: list[str]) -> bool:
    return any(cell.strip() for cell in row)


def _is_title(row: list[str]) -> bool:
    n_filled = sum(bool(cell.strip()) for cell in row)
    return len(row) == 1 or (not row[-1].strip() and n_filled <= min(2, len(row) / 2))


def _read_tidy(text: str, layout: _Layout) -> pa.Table | None:
    """Read many times faster than `_read`, or return None if there is anything to mend or name."""
    header = next(
        csv.reader(io.StringIO(text[:_SAMPLE], newline=""), delimiter=layout.separator), []
    )
    if layout.n_titles or not _has_text(header) or (layout.one_column and len(header) > 1):
        return None
    content, mark = text.rstrip("\r\n").encode() + b"\n", f"\\x{ord(layout.separator):02x}"
    # Arrow lets an unclosed quote swallow the rest of the file, so the quotes are checked first.
    well_quoted = rf'\A(("([^"]|"")*"|[^"{mark}\r\n][^{mark}\r\n]*|)({mark}|\r?\n))*\z'
    if not pc.match_substring_regex(pa.scalar(content, pa.large_binary()), well_quoted).as_py():
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            parse_options=pyarrow.csv.ParseOptions(
                delimiter=layout.separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(header, pa.large_string())
            ),
        )
    except pa.ArrowInvalid:
        return None
    empty_rows = table
    for i in range(table.num_columns):
        empty_rows = empty_rows.filter(pc.equal(pc.utf8_trim_whitespace(empty_rows[i]), ""))
    return table if table.column_names == header and not empty_rows.num_rows else None


def _first_lines(table: pa.Table) -> Sequence[int]:
    heights = 1 + sum(pc.count_substring(column, "\n").to_numpy() for column in table.columns)
    n_header_lines = 1 + "".join(table.column_names).count("\n")
    return array("q", (1 + n_header_lines + np.cumsum(heights) - heights).tobytes())


def _rows(text: str, layout: _Layout, quoting: int) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not empty, with the line on which it starts."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=layout.separator, quoting=quoting, strict=True)  # type: ignore[arg-type]
    line = 1
    try:
        for row in reader:
            if _has_text(row):
                yield line, [layout.separator.join(row)] if layout.one_column else row
            line = reader.line_num + 1
    except csv.Error:
        raise csv.Error(f"that starts on line {line}") from None


def _read(
    text: str, layout: _Layout, name: str, quoting: int
) -> tuple[pa.Table, str, Sequence[int]]:
    rows = islice(_rows(text, layout, quoting), layout.n_titles, None)
    _, header = next(rows, (0, [""]))
    width = len(header)
    schema = pa.schema([(column, pa.large_string()) for column in header])

    def fitted(line: int, row: list[str]) -> list[str]:
        if _has_text(row[width:]):
            raise InputError(
                f"Line {line} of {name} has {len(row)} cells, but the header has {width}. "
                f"Put quotes around any cell that contains {layout.separator!r}."
            )
        return row[:width] + [""] * (width - len(row))  # Spreadsheets drop trailing empty cells.

    batches, lines = [], array("q")
    while batch := list(islice(rows, 1 + BATCH_CELLS // width)):
        cells = (row if len(row) == width else fitted(line, row) for line, row in batch)
        lines.extend(line for line, _ in batch)
        batches.append(pa.record_batch(list(zip(*cells, strict=True)), schema))
    return pa.Table.from_batches(batches, schema), layout.separator, lines
