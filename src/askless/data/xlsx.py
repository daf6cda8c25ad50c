"""Excel workbooks. Text is always stored as text, so no cell is ever a formula."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from python_calamine import CalamineWorkbook
from xlsxwriter.exceptions import FileCreateError

from askless.classes import is_blank
from askless.data.layout import guess
from askless.data.tables import as_text, batches, cell_text, to_column
from askless.errors import InputError

_MAX_ROWS, _MAX_COLUMNS, _MAX_TEXT = 1_048_575, 16_384, 32_767
_MAX_WHOLE = 10**15  # Excel keeps 15 digits.
_DATE_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss"}
_FIRST_YEAR = 1901  # Excel has no dates before 1900, and gets that year's leap day wrong.
_MIN_WIDTH, _MAX_WIDTH, _ANSWER_WIDTH = 8, 80, 28


class _InFull(float):
    """XlsxWriter formats a number to 16 digits, and some need 17 to come back unchanged."""

    def __format__(self, _: str) -> str:
        return repr(self)


def parse(content: bytes) -> tuple[pa.Table, list[int]]:
    """Return the first worksheet without its titles and empty rows, and each row's number."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    worksheet = book.get_sheet_by_index(0, load_merged_cells=False)
    numbered = enumerate(worksheet.to_python(skip_empty_area=False), start=1)
    rows = {number: row for number, row in numbered if not all(map(is_blank, row))}
    columns = [cells for cells in zip(*rows.values(), strict=True) if not all(map(is_blank, cells))]
    top = [list(map(cell_text, row)) for row in zip(*(c[:60] for c in columns), strict=True)]
    header = found.n_above - 1 if (found := guess(list(enumerate(top)))) else 0
    names = [cell_text(_value(cells[header])) for cells in columns]
    table = pa.table([_column(cells[header + 1 :]) for cells in columns], names=names)
    return table, list(rows)[header + 1 :]


def _value(cell: Any) -> Any:
    """Excel knows only one kind of number, but a class 1 must not become 1.0."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell


def _column(cells: Sequence[Any]) -> pa.Array:
    values = list(map(_value, cells))
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {date, datetime}:  # Midnight is read as a date.
        values = [datetime.combine(v, time()) if type(v) is date else v for v in values]
    elif len(kinds) > 1 and kinds != {int, float}:
        values = list(map(cell_text, values))
    return to_column(values)


def write(table: pa.Table, file: IO[bytes]) -> None:
    with _workbook(table, file) as (book, worksheet):
        if not _fill(book, worksheet, table):
            raise InputError(
                f"A cell is longer than the {_MAX_TEXT:,} characters that xlsx can hold. "
                "Write a .csv or .parquet file instead."
            )


def write_form(table: pa.Table, file: IO[bytes], answer: int, choices: Sequence[str]) -> None:
    """Write a table to fill in from column `answer` on, which offers `choices` and takes others."""
    with _workbook(table, file) as (book, worksheet):
        wrapped = book.add_format({"text_wrap": True, "valign": "top"})
        for i, column in enumerate(table.columns[:answer]):
            longest = max(pc.max(pc.utf8_length(as_text(column))).as_py(), len(table.field(i).name))
            worksheet.set_column(i, i, min(max(longest + 2, _MIN_WIDTH), _MAX_WIDTH), wrapped)
        # As text, so that an answer like 007 or 1-2 stays as it was typed.
        typed = book.add_format({"num_format": "@", "valign": "top"})
        worksheet.set_column(answer, table.num_columns - 1, _ANSWER_WIDTH, typed)
        _fill(book, worksheet, table)

        # A list written into the rule itself could hold neither commas nor 256 characters.
        listing = book.add_worksheet("choices")
        listing.hide()
        for row, choice in enumerate(choices):
            _write_text(listing, row, 0, choice)
        source = f"=choices!$A$1:$A${len(choices)}"
        rule = {"validate": "list", "source": source, "show_error": False}
        worksheet.data_validation(1, answer, table.num_rows, answer, rule)


@contextmanager
def _workbook(table: pa.Table, file: IO[bytes]) -> Iterator[tuple[Any, Any]]:
    if table.num_rows > _MAX_ROWS or table.num_columns > _MAX_COLUMNS:
        raise InputError(
            f"xlsx holds at most {_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns. "
            "Write a .csv or .parquet file instead."
        )
    packed = io.BytesIO()  # A zip file that fails half-way complains again when it is collected.
    try:
        with xlsxwriter.Workbook(packed, {"constant_memory": True, "use_zip64": True}) as book:
            worksheet = book.add_worksheet()
            worksheet.freeze_panes(1, 0)
            worksheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
            yield book, worksheet
    except FileCreateError as error:
        raise error.args[0] from None
    file.write(packed.getbuffer())


def _fill(book: Any, worksheet: Any, table: pa.Table) -> bool:
    """Write the header and the cells. Return False if any text had to be cut short."""
    formats = {kind: book.add_format({"num_format": code}) for kind, code in _DATE_FORMATS.items()}
    worksheet.set_row(0, None, book.add_format({"bold": True}))
    for i, name in enumerate(table.column_names):
        _write_text(worksheet, 0, i, name)
    rows = (row for columns in batches(table) for row in zip(*columns, strict=True))
    is_whole = True
    for row, values in enumerate(rows, start=1):
        for i, value in enumerate(values):
            if not isinstance(value, str) and is_blank(value):
                continue
            if isinstance(value, float) and math.isfinite(value):
                worksheet.write_number(row, i, _InFull(value))
            elif _is_native(value):
                worksheet.write(row, i, value, formats.get(type(value)))
            elif text := cell_text(value):
                is_whole &= len(text) <= _MAX_TEXT
                _write_text(worksheet, row, i, text[:_MAX_TEXT])
    return is_whole


def _is_native(value: object) -> bool:
    """Tell whether a value is a date, a time or a whole number that Excel holds unchanged."""
    if isinstance(value, date | time):
        is_naive = getattr(value, "tzinfo", None) is None and type(value) in _DATE_FORMATS
        return is_naive and getattr(value, "year", _FIRST_YEAR) >= _FIRST_YEAR
    return isinstance(value, int) and abs(value) < _MAX_WHOLE


def _write_text(worksheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and copy it into the file unescaped.
        worksheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        worksheet.write_string(row, column, text)
