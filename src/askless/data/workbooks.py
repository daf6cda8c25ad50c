"""Reading Excel workbooks."""

import io
import logging
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from functools import partial
from typing import IO, Any

import pyarrow as pa
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from askless.data import layout, limits
from askless.data.layout import Layout
from askless.data.reading import Reading
from askless.data.sheet import Sheet
from askless.data.tables import OWN_PREFIX, cell_text, locate, to_column
from askless.errors import InputError, suggest
from askless.log.classes import is_blank

logger = logging.getLogger("askless")

_LEAST_ROWS = 20  # A shorter worksheet before a longer one is taken for a cover or notes.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c (?:[^>]*? )?r="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
_SHARED_TEXT = re.compile(rb't="s"[^>]*><(?:\w+:)?v>(\d+)<')


def parse(content: bytes, name: str, reading: Reading) -> Sheet:
    """Read one worksheet, leaving out empty rows and columns and whatever lies around the table."""
    _check_limits(content, name)
    title, grid = _worksheet(CalamineWorkbook.from_filelike(io.BytesIO(content)), name, reading)
    rows = {number: row for number, row in enumerate(grid, 1) if not all(map(is_blank, row))}
    all_columns = enumerate(zip(*rows.values(), strict=True))
    columns = {i: cells for i, cells in all_columns if not all(map(is_blank, cells))}

    def texts(line: int) -> list[str]:
        return [cell_text(_value(rows[line][i])) for i in columns]

    lines = list(rows)
    top = [(line, texts(line)) for line in lines[: layout.SAMPLE_ROWS + (reading.header or 0)]]
    found = _layout(top, name, reading)

    def column(i: int) -> pa.ChunkedArray:
        return pa.chunked_array([map(cell_text, [*columns.values()][i][found.n_above :])], "str")

    last = [(line, texts(line)) for line in lines[found.n_above :][-layout.TAIL_ROWS :]]
    body = slice(found.n_above, len(lines) - found.n_below(last, name, column))

    values = [list(map(_value, cells[body])) for cells in columns.values()]
    mixed = {i: cells for i, cells in enumerate(values) if _is_mixed(cells)}
    arrays = [to_column([*map(cell_text, x)] if i in mixed else x) for i, x in enumerate(values)]
    # Among fractions, a whole number is held as 3.0, and must not be exported so.
    fractional = {i: x for i, x in enumerate(values) if pa.types.is_floating(arrays[i].type)}
    return Sheet(
        pa.table(arrays, names=found.names[: len(arrays)]),
        lines=lines[body],
        reading=replace(reading, sheet=title),
        originals=lambda: mixed | fractional,
        styles=partial(_number_formats, content, title, lines[body][:100], list(columns)),
    )


def _worksheet(book: CalamineWorkbook, name: str, reading: Reading) -> tuple[str, list[Any]]:
    """Return the name and rows of the worksheet that was asked for, or else of the likeliest."""

    def rows_of(title: str) -> list[Any]:
        worksheet = book.get_sheet_by_name(title, load_merged_cells=False)
        return worksheet.to_python(skip_empty_area=False, preserve_errors=True)

    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    every = [sheet.name for sheet in sheets]
    titles = [x.name for x in sheets if x.visible == SheetVisibleEnum.Visible] or every
    if reading.sheet is not None:
        wanted = str(reading.sheet)
        numbered = {str(number): title for number, title in enumerate(titles, 1)}
        (place,) = locate(every, [wanted])
        if (title := numbered.get(wanted) if place is None else every[place]) is None:
            cure = suggest(wanted, titles)
            raise InputError(f"{name} has no sheet {wanted!r}. Name one with --sheet. {cure}")
        return title, rows_of(title)

    best: tuple[str, list[Any]] = (titles[0], []) if titles else ("", [])
    for title in titles:
        best = max(best, (title, rows_of(title)), key=lambda found: len(found[1]))
        is_own = any(str(cell).startswith(OWN_PREFIX) for row in best[1][:5] for cell in row)
        if is_own:
            return best
        if len(best[1]) >= _LEAST_ROWS:
            break
    if others := [repr(title) for title in titles if title != best[0]]:
        listed = ", ".join(others[:5])
        logger.info("Reading the sheet %r of %s. For %s, pass --sheet.", best[0], name, listed)
    return best


def _layout(top: list[layout.Row], name: str, reading: Reading) -> Layout:
    if reading.header is not None:
        return layout.given(top, reading.header, name)
    found = layout.guess(top) or layout.guess(top, is_list=True) or Layout([], 0, [])
    layout.announce(name, found.doubt)
    return found


def _value(cell: Any) -> Any:
    """Excel knows only one kind of number, but a class 1 must not become 1.0."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    return cell.value if isinstance(cell, CellError) else None if cell == "" else cell


def _is_mixed(values: list[Any]) -> bool:
    """Tell whether a column must be held as text. Dates among times are made times, in place."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {date, datetime}:  # Midnight is read as a date.
        values[:] = [datetime.combine(v, time()) if type(v) is date else v for v in values]
        return False
    return len(kinds) > 1 and kinds != {int, float}


def _number_formats(
    content: bytes, title: str, lines: Sequence[int], columns: list[int]
) -> dict[tuple[int, bool], str]:
    """Return how each column first shows its numbers and its dates, which calamine cannot say."""
    import openpyxl  # Slow to import.

    formats: dict[tuple[int, bool], str] = {}
    with warnings.catch_warnings(action="ignore"):  # Of the features that it would not save.
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        for row in book[title].iter_rows(lines[0], lines[-1], 1, columns[-1] + 1) if lines else ():
            for i, cell in enumerate(row[column] for column in columns):
                if cell.value is not None and cell.data_type in "nd":
                    formats.setdefault((i, cell.data_type == "d"), cell.number_format)
    return formats


def _check_limits(content: bytes, name: str) -> None:
    """A worksheet is read as a full grid, with each shared text copied into all its cells."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_size(name, sum(member.file_size for member in archive.infolist()))
        lengths: list[int] = []
        for path in sorted(archive.namelist(), key=lambda path: "sharedStrings" not in path):
            with archive.open(path) as part:
                if "sharedStrings" in path:
                    lengths = [len(x) for piece in _pieces(part, b"</si>") for x in _items(piece)]
                elif path.endswith(".xml"):
                    _check_worksheet(part, lengths, name)


def _items(piece: bytes) -> list[bytes]:
    return piece.split(b"</si>")[:-1]


def _check_worksheet(part: IO[bytes], lengths: list[int], name: str) -> None:
    n_cells = sum(piece.count(b"</c>") for piece in _pieces(part, b"row>"))
    limits.check_cells(name, n_cells, limits.MAX_WORKSHEET_CELLS)  # Far quicker than what follows.
    part.seek(0)
    n_rows = n_columns = n_bytes = 0
    for piece in _pieces(part, b"row>"):
        if cells := _FILLED_CELL.findall(piece):
            letters, numbers = map(set, zip(*cells, strict=True))
            n_rows = max(n_rows, *map(int, numbers))
            n_columns = max(n_columns, *map(_column_number, letters))
            limits.check_cells(name, n_rows * n_columns, limits.MAX_WORKSHEET_CELLS)
        n_bytes += sum(
            lengths[i] for i in map(int, _SHARED_TEXT.findall(piece)) if i < len(lengths)
        )
        limits.check_size(name, n_bytes)


def _pieces(part: IO[bytes], end: bytes) -> Iterator[bytes]:
    """Yield XML in pieces of about a chunk, cut after `end` wherever there is one."""
    rest = b""
    while chunk := part.read(limits.CHUNK):
        piece, found, rest = (rest + chunk).rpartition(end)
        yield piece + found
        rest = rest[-limits.CHUNK :]
    yield rest


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(reversed(letters)))
