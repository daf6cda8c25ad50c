"""Writing Excel workbooks. Text is always stored as text, so no cell is ever a formula."""

import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import IO, Any

import pyarrow.compute as pc

from askless.data.sheet import Sheet
from askless.data.tables import as_text, cell_text
from askless.errors import InputError
from askless.log.classes import is_blank

_MAX_ROWS, _MAX_COLUMNS, _MAX_TEXT = 1_048_575, 16_384, 32_767
_MAX_WHOLE = 10**15  # Excel keeps 15 digits.
_DATE_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_FIRST_YEAR = 1901  # Excel has no dates before 1900, and gets that year's leap day wrong.
_MIN_WIDTH, _MAX_WIDTH, _ANSWER_WIDTH = 8, 80, 28
_TITLE = re.compile(r"[^][:*?/\\']{1,31}")

Links = Mapping[tuple[int, int], Path]  # By row and column.


class _InFull(float):
    """XlsxWriter formats a number to 16 digits, and some need 17 to come back unchanged."""

    def __format__(self, _: str) -> str:
        return repr(self)


def check_shape(n_rows: int, n_columns: int) -> None:
    if n_rows > _MAX_ROWS or n_columns > _MAX_COLUMNS:
        raise InputError(
            f"xlsx holds at most {_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns. "
            "Write a .csv or .parquet file instead."
        )


def write(sheet: Sheet, file: IO[bytes]) -> None:
    with _workbook(sheet, file) as (book, worksheet):
        if not _fill(book, worksheet, sheet, {}):
            raise InputError(
                f"A cell is longer than the {_MAX_TEXT:,} characters that xlsx can hold. "
                "Write a .csv or .parquet file instead."
            )


def write_form(
    sheet: Sheet, file: IO[bytes], answer: int, choices: Sequence[str], links: Links
) -> None:
    """Write a table to fill in from column `answer` on, which offers `choices` and takes others."""
    with _workbook(sheet, file) as (book, worksheet):
        wrapped = book.add_format({"text_wrap": True, "valign": "top"})
        for i in range(answer):
            worksheet.set_column(i, i, _width(sheet, i), wrapped)
        # As text, so that an answer like 007 or 1-2 stays as it was typed.
        typed = book.add_format({"num_format": "@", "valign": "top"})
        worksheet.set_column(answer, sheet.table.num_columns - 1, _ANSWER_WIDTH, typed)
        _fill(book, worksheet, sheet, links)

        # A list written into the rule itself could hold neither commas nor 256 characters.
        listing = book.add_worksheet("choices")
        listing.hide()
        for row, choice in enumerate(choices):
            _write_text(listing, row, 0, choice)
        source = f"=choices!$A$1:$A${len(choices)}"
        rule = {"validate": "list", "source": source, "show_error": False}
        worksheet.data_validation(1, answer, len(sheet), answer, rule)


@contextmanager
def _workbook(sheet: Sheet, file: IO[bytes]) -> Iterator[tuple[Any, Any]]:
    import xlsxwriter  # Slow to import.
    from xlsxwriter.exceptions import FileCreateError

    check_shape(len(sheet), sheet.table.num_columns)
    title = _TITLE.fullmatch(sheet.reading.sheet or "")
    packed = io.BytesIO()  # A zip file that fails half-way complains again when it is collected.
    try:
        with xlsxwriter.Workbook(packed, {"constant_memory": True, "use_zip64": True}) as book:
            worksheet = book.add_worksheet(title and title[0])
            worksheet.freeze_panes(1, 0)
            worksheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
            for i in range(sheet.table.num_columns):  # A date that does not fit is shown as ####.
                worksheet.set_column(i, i, _width(sheet, i))
            yield book, worksheet
    except FileCreateError as error:
        raise error.args[0] from None
    file.write(packed.getbuffer())


def _width(sheet: Sheet, i: int) -> int:
    longest = pc.max(pc.utf8_length(as_text(sheet.table.column(i)[:1_000]))).as_py() or 0
    return min(max(longest + 2, len(sheet.table.field(i).name) + 2, _MIN_WIDTH), _MAX_WIDTH)


def _fill(book: Any, worksheet: Any, sheet: Sheet, links: Links) -> bool:
    """Write the header and the cells. Return False if any text had to be cut short."""
    styles = sheet.styles()
    codes = {*styles.values(), *_DATE_FORMATS.values()}
    formats = {code: book.add_format({"num_format": code}) for code in sorted(codes)}
    worksheet.set_row(0, None, book.add_format({"bold": True}))
    for i, name in enumerate(sheet.table.column_names):
        _write_text(worksheet, 0, i, name)
    is_whole = True
    for row, values in enumerate(sheet.rows(), start=1):
        for i, value in enumerate(values):
            if not isinstance(value, str) and is_blank(value):
                continue
            if _is_native(value):
                usual = _DATE_FORMATS.get(type(value), "")
                style = formats.get(styles.get((i, bool(usual)), usual))
                worksheet.write(
                    row, i, _InFull(value) if isinstance(value, float) else value, style
                )
            elif text := cell_text(value):
                if path := links.get((row - 1, i)):
                    worksheet.write_url(row, i, f"external:{path}")
                is_whole &= len(text) <= _MAX_TEXT
                _write_text(worksheet, row, i, text[:_MAX_TEXT])
    return is_whole


def _is_native(value: object) -> bool:
    """Tell whether a value is a date, a time or a number that Excel holds unchanged."""
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, date | time):
        is_naive = getattr(value, "tzinfo", None) is None and type(value) in _DATE_FORMATS
        is_round = not getattr(value, "microsecond", 0) % 1_000
        return is_naive and is_round and getattr(value, "year", _FIRST_YEAR) >= _FIRST_YEAR
    if isinstance(value, timedelta):
        return value.days >= 0 and not value.microseconds % 1_000
    return isinstance(value, int) and abs(value) < _MAX_WHOLE


def _write_text(worksheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and copy it into the file unescaped.
        worksheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        worksheet.write_string(row, column, text)
