"""How much a file may hold. What is over a limit is refused before it is unpacked into memory."""

from collections.abc import Iterable
from itertools import accumulate

from askless.errors import InputError

MAX_ROWS = 10_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 500_000_000
MAX_WORKSHEET_CELLS = 30_000_000
MAX_CELL_BYTES = 16_000_000
MAX_BYTES = 2_000_000_000
CHUNK = 1_000_000
_MAX_LINE_BYTES = 4 * MAX_CELL_BYTES
_MARGIN = 100  # Lines for titles, the header and the like.


def check_shape(name: str, n_rows: int, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise _over(name, f"{MAX_COLUMNS:,} columns", "Leave some out, or pass a matrix in Python.")
    if n_rows > MAX_ROWS:
        raise _over(name, f"{MAX_ROWS:,} rows")
    check_cells(name, n_rows * n_columns)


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


def check_chunks(name: str, chunks: Iterable[bytes]) -> None:
    for n_bytes in accumulate(map(len, chunks)):
        check_size(name, n_bytes)


def check_lines(name: str, chunks: Iterable[bytes], *, has_quotes: bool) -> None:
    """Look through a file that has a row a line, holding only one chunk at a time."""
    n_bytes = n_lines = n_unbroken = n_quotes = 0
    for chunk in chunks:
        check_size(name, n_bytes := n_bytes + len(chunk))
        n_breaks = chunk.count(b"\n") or chunk.count(b"\r")
        n_unbroken = 0 if n_breaks else n_unbroken + len(chunk)
        if n_unbroken > _MAX_LINE_BYTES:
            cure = "Check that it is a table, with a row on each line."
            raise _over(name, f"{_MAX_LINE_BYTES // 10**6} MB in one row", cure)
        if has_quotes and (n_quotes % 2 or b'"' in chunk):
            pieces = chunk.split(b'"')
            n_breaks = b"".join(pieces[n_quotes % 2 :: 2]).count(b"\n")
            n_quotes += len(pieces) - 1
        check_shape(name, (n_lines := n_lines + n_breaks) - _MARGIN, 1)


def _over(name: str, limit: str, cure: str = "") -> InputError:
    cure = cure or "Split it, label one part, and start the next with --from."
    return InputError(f"{name} is over askless's limit of {limit}. {cure}")
