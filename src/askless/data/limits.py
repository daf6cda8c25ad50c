"""How much a file may hold. What is over a limit is refused before it is unpacked into memory."""

from collections.abc import Iterator
from typing import IO

import numpy as np

from askless.errors import InputError

MAX_ROWS = 10_000_000
MAX_PARTITIONED_ROWS = 50_000_000  # A freeze is up to 16 bytes a row, and an SQLite value 1 GB.
MAX_COLUMNS = 50_000
MAX_CELLS = 500_000_000
MAX_WORKSHEET_CELLS = 30_000_000
MAX_CELL_BYTES = 16_000_000
MAX_BYTES = 2_000_000_000
CHUNK = 1_000_000
_MAX_LINE_BYTES = 4 * MAX_CELL_BYTES
_LF, _CR, _QUOTE = b'\n\r"'
_SPLIT = "Split it, label one part, and start the next with --from."
_MARGIN = 100  # Lines for titles, the header and the like.


class TooLargeError(InputError):
    """There is more than askless holds in memory. `cause` is the message without its cure."""

    cause: str


def check_shape(name: str, n_rows: int, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise _over(name, f"{MAX_COLUMNS:,} columns", "Leave some out, or pass a matrix in Python.")
    if n_rows > MAX_ROWS:
        raise _over(name, f"{MAX_ROWS:,} rows")
    check_cells(name, n_rows * n_columns)


def check_partitioned(name: str, n_rows: int) -> None:
    if n_rows > MAX_PARTITIONED_ROWS:
        raise _over(name, f"{MAX_PARTITIONED_ROWS:,} rows in one job", _SPLIT)


def check_cells(name: str, n_cells: int, limit: int = MAX_CELLS) -> None:
    if n_cells > limit:
        cure = "Remove unused columns, and stray cells far from the table."
        raise _over(name, f"{limit:,} cells, empty ones included", cure)


def check_size(name: str, n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise _over(name, f"{MAX_BYTES // 10**9} GB of data, unpacked")


def check_cell(name: str, n_bytes: int) -> None:
    if n_bytes > MAX_CELL_BYTES:
        cure = "Shorten it, or close the quote that was left open."
        raise _over(name, f"{MAX_CELL_BYTES // 10**6} MB in one cell", cure)


def check_content(name: str, file: IO[bytes], *, has_lines: bool, has_quotes: bool) -> None:
    """Look through a file, holding one chunk at a time. A line break in quotes ends no row."""
    n_bytes = n_lines = n_unbroken = 0
    for chunk in _chunks(file):
        check_size(name, n_bytes := n_bytes + len(chunk))
        if not has_lines:
            continue
        n_breaks = int(np.count_nonzero(chunk == _LF) or np.count_nonzero(chunk == _CR))
        n_unbroken = 0 if n_breaks else n_unbroken + len(chunk)
        if n_unbroken > _MAX_LINE_BYTES:
            cure = "Check that it is a table, with a row on each line."
            raise _over(name, f"{_MAX_LINE_BYTES // 10**6} MB in one row", cure)
        if (n_lines := n_lines + n_breaks) > MAX_ROWS + _MARGIN:
            break
    if has_quotes and n_lines > MAX_ROWS + _MARGIN:
        _check_quoted_rows(name, file)
    else:
        check_shape(name, n_lines - _MARGIN, 1)


def _check_quoted_rows(name: str, file: IO[bytes]) -> None:
    n_bytes = n_rows = 0
    is_open = np.False_
    for chunk in _chunks(file):
        check_size(name, n_bytes := n_bytes + len(chunk))
        is_quoted = np.logical_xor.accumulate(chunk == _QUOTE) ^ is_open
        bare, is_open = chunk[~is_quoted], is_quoted[-1]
        n_rows += int(np.count_nonzero(bare == _LF) or np.count_nonzero(bare == _CR))
        check_shape(name, n_rows - _MARGIN, 1)


def _chunks(file: IO[bytes]) -> Iterator[np.ndarray]:
    file.seek(0)
    while chunk := file.read(CHUNK):
        yield np.frombuffer(chunk, np.uint8)


def _over(name: str, limit: str, cure: str = "") -> InputError:
    cure = cure or f"{_SPLIT} Or save it as a folder of Parquet files, to be read by partition."
    cause = f"{name} is over askless's limit of {limit}."
    error = TooLargeError(f"{cause} {cure}")
    error.cause = cause
    return error
