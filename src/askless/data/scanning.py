"""A block of tidy CSV, read where it lies: no cell becomes an object unless it is asked for."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from askless.arrays import Floats, Ints
from askless.compiled import compiled
from askless.data.dialect import Dialect

_LF, _CR, _QUOTE, _SPACE, _MINUS, _ZERO = b'\n\r" -0'
_NO_QUOTE = 255  # A byte that UTF-8 never has.
_POWERS = np.array([float(10**k) for k in range(23)])


@dataclass(frozen=True, eq=False)
class Block:
    """Cell j of row i is `content[bounds[i, j] : bounds[i, j + 1] - 1]`, with any quotes."""

    content: Ints
    bounds: Ints
    lines: Ints  # On which each row starts.
    quote: int
    written: Sequence[str] | None = None  # The rows as they came, if that was as JSON.

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> "Block":
        written = self.written and self.written[rows]
        return replace(self, bounds=self.bounds[rows], lines=self.lines[rows], written=written)

    def cells(self, columns: Sequence[int] | None = None, rows: Ints | None = None) -> list[str]:
        """Return the text of some columns, or all, row after row."""
        return str(self._gathered(columns, rows).data, "utf-8").split("\0")[:-1]

    def table(self, names: Sequence[str]) -> pa.Table:
        return pa.table(
            [pa.array(self.cells([j]), pa.large_string()) for j in range(len(names))], names
        )

    def checksum(self, before: int) -> int:
        """Carry on a checksum of the cells, however they are quoted or grouped into blocks."""
        return zlib.crc32(self._gathered(None, None).data, before)

    def plain_numbers(self, columns: Ints, marks: Ints) -> Floats:
        """Read cells like -12.5, with each column's decimal mark. Any others give NaN."""
        return _numbers(self.content, self.bounds, columns, marks)

    def verbatim(self) -> pa.Array:
        """Return each row as it stands, without the end of its line."""
        edges = (self.bounds[:, [0, -1]] - [0, 1]).astype(np.int64, order="C").ravel()
        buffers = [None, pa.py_buffer(edges), pa.py_buffer(self.content)]
        rows_and_gaps = pa.Array.from_buffers(pa.large_string(), len(edges) - 1, buffers)
        return rows_and_gaps.take(np.arange(0, len(edges), 2))

    def _gathered(self, columns: Sequence[int] | None, rows: Ints | None) -> Ints:
        places = np.arange(self.bounds.shape[1] - 1) if columns is None else np.array(columns, int)
        bounds = self.bounds if rows is None else self.bounds[rows]
        return _gather(self.content, bounds, places, self.quote)


def scan(text: bytes, dialect: Dialect, first_line: int) -> tuple[Block, Ints, int, int]:
    """Find the whole rows in UTF-8 text.

    Return them, each one's number of cells or -1 if it is blank or misquoted, and the bytes and
    lines that they take. The block can be read only if every row is as wide as the header.
    """
    content, quote = np.frombuffer(text, np.uint8), _QUOTE if dialect.has_quotes else _NO_QUOTE
    form = ord(dialect.separator), quote, dialect.skips_spaces, len(dialect.names)
    bounds, lines, widths, n_bytes, n_lines = _split(content, *form)
    return Block(content, bounds, first_line + lines, quote), widths, n_bytes, n_lines


@compiled
def _split(
    text: Ints, separator: int, quote: int, skips: bool, width: int
) -> tuple[Ints, Ints, Ints, int, int]:
    most = 0
    for byte in text:
        most += (byte == _LF) | (byte == _CR)
    # The rows that are too short to be whole share the last place, so memory follows the text.
    bounds = np.empty((min(most, len(text) // width + 1) + 1, width + 1), np.int32)
    lines, widths = np.empty(most, np.int64), np.empty(most, np.int64)
    starts = np.empty(len(text) + 2, np.int32)
    is_special = np.zeros(256, np.bool_)
    is_special[_LF] = is_special[_CR] = is_special[quote] = True
    n_rows = done = n_lines = 0
    while done < len(text):
        at, n_cells, height, is_tidy, starts[0] = done, 1, 1, True, done
        while True:
            while at < len(text) and not is_special[text[np.uint64(at)]]:
                byte, at = text[np.uint64(at)], at + 1
                starts[np.uint64(n_cells)] = at  # Without a branch, which would often be misjudged.
                n_cells += byte == separator
            if at == len(text) or text[at] != quote:
                break
            if at == starts[n_cells - 1] or (
                skips and not _has_text(text, starts[n_cells - 1], at, 0, 0)
            ):
                at, n_breaks = _skip_quoted(text, at)
                height += n_breaks
                is_tidy &= at == len(text) or text[at] == separator or is_special[text[at]]
            else:
                at += 1
        # After a last CR, an LF may be yet to come.
        if at == len(text) or (text[at] == _CR and at + 1 == len(text)):
            break
        starts[n_cells] = at + 1
        for j in range(min(n_cells, width) + 1):
            bounds[min(n_rows, len(bounds) - 1), j] = starts[j]
        is_tidy &= _has_text(text, done, at, separator, quote)
        lines[n_rows], widths[n_rows] = n_lines, n_cells if is_tidy else -1
        done = at + 1 + (text[at] == _CR and text[at + 1] == _LF)
        n_rows, n_lines = n_rows + 1, n_lines + height
    return bounds[:n_rows], lines[:n_rows], widths[:n_rows], done, n_lines


@compiled
def _skip_quoted(text: Ints, start: int) -> tuple[int, int]:
    """Return the place after the closing quote, and the line breaks on the way."""
    at, n_breaks = start + 1, 0
    while at < len(text):
        if text[at] == _QUOTE:
            at += 1
            if at == len(text) or text[at] != _QUOTE:
                break
        n_breaks += text[at] == _CR or (text[at] == _LF and text[at - 1] != _CR)
        at += 1
    return at, n_breaks


@compiled
def _has_text(text: Ints, start: int, stop: int, separator: int, quote: int) -> bool:
    while start < stop and (text[start] <= _SPACE or text[start] in (separator, quote)):
        start += 1
    return start < stop


@compiled
def _gather(text: Ints, bounds: Ints, columns: Ints, quote: int) -> Ints:
    """Return the cells without their quotes, each followed by a zero byte."""
    size = 0
    for i in range(len(bounds)):
        for j in columns:
            size += bounds[i, j + 1] - bounds[i, j]
    cells, n = np.empty(size, np.uint8), 0
    for i in range(len(bounds)):
        for j in columns:
            is_quoted = int(text[bounds[i, j]] == quote)
            at, stop = bounds[i, j] + is_quoted, bounds[i, j + 1] - 1 - is_quoted
            while at < stop:
                byte = text[np.uint64(at)]
                cells[np.uint64(n)] = byte or _SPACE
                at, n = at + 1 + (is_quoted and byte == quote), n + 1
            cells[n], n = 0, n + 1
    return cells[:n]


@compiled
def _numbers(text: Ints, bounds: Ints, columns: Ints, marks: Ints) -> Floats:
    values = np.empty((len(bounds), len(columns)))
    for i in range(len(bounds)):
        for k in range(len(columns)):
            at, stop = np.int64(bounds[i, columns[k]]), np.int64(bounds[i, columns[k] + 1]) - 1
            is_negative = text[np.uint64(at)] == _MINUS
            at += is_negative
            first, digits, point = at, 0, -1
            while at < stop and digits < 10**17:
                byte = text[np.uint64(at)]
                if _ZERO <= byte < _ZERO + 10:
                    digits = 10 * digits + (byte - _ZERO)
                elif byte == marks[k] and point < 0:
                    point = at
                else:
                    break
                at += 1
            n_decimals = stop - point - 1 if point >= 0 else 0
            if at < stop or stop - first <= (point >= 0) or n_decimals >= len(_POWERS):
                values[i, k] = np.nan
            else:
                values[i, k] = (1 - 2 * is_negative) * _divide(digits, _POWERS[n_decimals])
    return values


@compiled
def _divide(whole: int, power: float) -> float:
    """Round whole/power as `float` would, even if `whole` has more digits than a float holds."""
    quotient = whole / power
    if whole <= 2**53:
        return quotient
    # Dekker's product: quotient·power is exactly product + rest.
    a, b, product = quotient * (2**27 + 1), power * (2**27 + 1), quotient * power
    a, b = a - (a - quotient), b - (b - power)
    rest = a * b - product + a * (power - b) + (quotient - a) * b + (quotient - a) * (power - b)
    return quotient + (whole - int(product) - rest) / power
