"""Rows as they arrive, from a file or a pipe, in blocks and in flat memory.

`dialect` decides how text is read, as it does for whole files. Tidy CSV is then scanned where it
lies, and anything else is first written out again as tidy CSV.
"""

import codecs
import csv
import gzip
import io
import json
import math
import queue
import re
import threading
import time
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from askless.data import dialect as dialects
from askless.data import files, layout, limits
from askless.data.dialect import FENCE, HEAD_BYTES, Dialect, QuoteError
from askless.data.layout import Layout
from askless.data.reading import Reading
from askless.data.scanning import Block, scan
from askless.data.sheet import Sheet
from askless.data.tables import cell_text, keys_of, locate
from askless.errors import InputError

T = TypeVar("T")
Taken = Generator[Block, None, tuple[int, int]]  # Blocks, then the bytes and lines that they took.
Take = Callable[[bytes, int], Taken]

SAMPLE_ROWS = 1_000  # The rows by which columns are judged.
PAUSE = 0.3  # Seconds of silence, after which what has come is taken to be all there is for now.
_UTF8 = "utf-8-sig"
_CHUNK = 2**21
_LONGEST_WAIT = 2.0
_HABIT = 3  # With so many short rows among its first, a file leaves out trailing empty cells.
_JSON_NAME = re.compile(r"\.(jsonl|ndjson)(\.gz)?$", re.IGNORECASE)


class _Number(str):
    """A number in JSON, as it was spelt."""


_JSON = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number)


class Mark(NamedTuple):
    """Some first rows of a file: how many, and their checksum."""

    n_rows: int = 0
    checksum: int = 0

    def after(self, block: Block) -> "Mark":
        return Mark(self.n_rows + len(block), block.checksum(self.checksum))


class Feed:
    """Yields blocks, and None after each pause. A malformed line raises after the rows above it.

    `source` is a path or an unbuffered binary file. With `is_growing`, a last line that has no end
    is taken to be half-written, and is left out.
    """

    def __init__(self, source: Any, reading: Reading, *, is_growing: bool = False) -> None:
        self.name = source.name if isinstance(source, Path) else "the input"
        self.form, self.separator, self.is_plain_utf8 = "csv", ",", True
        self.names: list[str] = []
        self._reading, self._is_growing = reading, is_growing
        self._blocks: Iterator[Block | None] = iter(())
        if isinstance(source, Path) and not _is_lines(source):
            self._open_whole(source)
        else:
            self._open_lines(ahead(_chunks(source, self.name)))

    def __iter__(self) -> Iterator[Block | None]:
        return self._blocks

    def starts_with(self, mark: Mark) -> bool:
        """Tell whether these are the first rows. This uses the feed up."""
        found = Mark()
        with suppress(InputError):
            for block in filter(None, self):
                if (found := found.after(block[: mark.n_rows - found.n_rows]))[0] == mark.n_rows:
                    break
        return found == mark

    def _open_whole(self, path: Path) -> None:
        sheet = files.read(path, self._reading)
        self.form, self.names = "table", sheet.table.column_names
        size = max(SAMPLE_ROWS, _CHUNK // 8 // len(self.names))
        parts: Iterable[Sheet] = [sheet]
        if sheet.partitions is not None:
            parts = map(Sheet, sheet.partitions.map(lambda table, _: table, size))
        lines = sheet.lines if len(sheet.lines) else range(1, 1 + len(sheet))
        cells = (map(cell_text, row) for part in parts for row in part.rows())
        rows = zip(lines, cells, strict=True)
        self._blocks = map(self._tidy, iter(lambda: list(islice(rows, size)), []))

    def _open_lines(self, chunks: Iterator[bytes | None]) -> None:
        head, is_whole = _head(chunks)
        if self._is_growing and is_whole and b"\0" not in head:
            head = head[: head.rfind(b"\n") + 1]
        encoding = dialects.encoding_of(head, self.name, self._reading)
        opening = head[:HEAD_BYTES].decode(encoding, "replace").removeprefix("\ufeff")
        if not opening.strip():
            return
        self.is_plain_utf8 = opening.encode("utf-8", "replace")[:1000] == head[:1000]
        texts = self._decoded(chain([head], chunks), encoding)
        if re.match(r"\s*\[\s*\{", opening):
            raise InputError(
                f"There is a JSON array in {self.name}, which cannot be read as it comes. "
                "Put one object on each line, or name a .json file."
            )
        looks_like_json = dialects.unfenced(opening).lstrip().startswith("{")
        if _JSON_NAME.search(self.name) or (looks_like_json and not self._reading.separator):
            self.form, self._blocks = "jsonl", self._stretches(texts, self._take_json)
        else:
            found = dialects.sniff(head[:HEAD_BYTES], self.name, self._reading, is_whole=is_whole)
            layout.announce(self.name, found.layout.doubt)
            self.names, self.separator, self._dialect = found.names, found.separator, found
            above = "".join(islice(io.StringIO(opening + "\n", newline=""), found.n_lines))
            take = partial(self._take_csv, len(above.encode()))
            self._blocks = self._without_totals(self._stretches(texts, take), found.layout)
        if not self.names:  # Those of JSON come with its first rows.
            first = next(filter(None, self._blocks), None)
            self._blocks = chain([first], self._blocks)

    def _decoded(self, chunks: Iterator[bytes | None], encoding: str) -> Iterator[bytes | None]:
        """Yield UTF-8 that ends with a line's end."""
        decoder = None
        for chunk in chunks:
            if not chunk or (not decoder and encoding == _UTF8 and chunk.isascii()):
                yield chunk
                continue
            if not decoder:  # A file that began as ASCII may yet be anything.
                if encoding == _UTF8:
                    encoding = dialects.encoding_of(chunk, self.name, self._reading)
                decoder = codecs.getincrementaldecoder(encoding)()
            try:
                yield decoder.decode(chunk).encode().removeprefix(codecs.BOM_UTF8)
            except UnicodeDecodeError as error:
                yield error.object[: error.start].decode(error.encoding, "ignore").encode()
                raise _UnreadableError(encoding.removesuffix("-sig")) from None
        if not self._is_growing:
            yield b"\n"

    def _stretches(self, texts: Iterator[bytes | None], take: Take) -> Iterator[Block | None]:
        """Hand `take` the text that has come, and the number of its first line, again and again."""
        rest, line = b"", 1
        try:
            for text in texts:
                if text is None:
                    yield None
                    continue
                rest += text
                n_bytes, n_lines = yield from take(rest, line)
                rest, line = rest[n_bytes:], line + n_lines
                if len(rest) > limits.MAX_CELL_BYTES:
                    break
        except _UnreadableError as error:
            raise InputError(
                f"Line {line} of {self.name} is not {error}. "
                "Save the text as UTF-8, or name its encoding with --encoding."
            ) from None
        if rest and not (self._is_growing and len(rest) <= limits.MAX_CELL_BYTES):
            raise InputError(
                f"The row on line {line} of {self.name} has an unclosed quote, or is over "
                f"{limits.MAX_CELL_BYTES // 10**6} MB. Close the quote, or shorten the row."
            )

    def _take_csv(self, n_above: int, text: bytes, line: int) -> Taken:
        """`n_above` counts the bytes above the rows of data."""
        if (skipped := n_above if line == 1 else 0) > len(text):
            return 0, 0
        dialect = self._dialect
        first, body = max(line, 1 + dialect.n_lines), text[skipped:]
        block, widths, n_bytes, n_lines = scan(body, dialect, first)
        fault = None
        if (widths != len(self.names)).any() or dialect.skips_spaces or dialect.is_list:
            counts = dict(zip(block.lines.tolist(), widths.tolist(), strict=True))
            block, fault = self._mended(body[:n_bytes].decode(), first, counts)
        if isinstance(fault, QuoteError) and dialect.may_lack_quotes:
            self._dialect = replace(dialect, has_quotes=False)
            return (yield from self._take_csv(n_above, text, line))
        yield block
        if fault:
            raise fault
        return skipped + n_bytes, first - line + n_lines

    def _mended(
        self, text: str, first: int, widths: dict[int, int]
    ) -> tuple[Block, InputError | None]:
        """Return the rows above the first fault, and that fault. `widths` goes by line."""
        found, width, rows = self._dialect.layout, len(self.names), []
        is_habit = sum(len(row) < width for row in found.sample) >= _HABIT
        lines = io.StringIO(text, newline="")
        try:
            for line, cells in dialects.rows(lines, self._dialect, self.name, first):
                if 0 < widths.get(line, 0) < width and not (is_habit or found.is_totals(cells)):
                    raise InputError(
                        f"Line {line} of {self.name} has only {widths[line]} of the header's "
                        f"{width} cells. Complete it, with empty cells if need be, or remove it."
                    )
                rows.append((line, cells))
        except InputError as fault:
            return self._tidy(rows), fault
        return self._tidy(rows), None

    def _without_totals(
        self, blocks: Iterator[Block | None], found: Layout
    ) -> Iterator[Block | None]:
        held = None
        for block in blocks:
            if block and held:
                yield held
            if block and (held := block[-1:] if found.is_totals(block[-1:].cells()) else None):
                block = block[:-1]
            yield block
        if held:
            layout.announce(self.name, layout.totals_on(held.lines[0]))

    def _take_json(self, text: bytes, line: int) -> Taken:
        n_bytes = text.rfind(b"\n") + 1
        found, written, fault = [], [], 0
        for number, row in enumerate(text[:n_bytes].decode().split("\n"), line):
            if not (row := row.strip()) or (row[0] != "{" and FENCE.fullmatch(row)):
                continue
            try:
                record = _JSON.decode(row)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                fault = number
                break
            found.append((number, record))
            written.append(row)
        self.names = self.names or keys_of([record for _, record in found[:SAMPLE_ROWS]])
        limits.check_shape(self.name, 0, len(self.names))
        if self.names:
            block = self._tidy([(number, self._cells(record)) for number, record in found])
            yield replace(block, written=written)
        if fault:
            raise InputError(
                f"Line {fault} of {self.name} is not a JSON object. "
                'Write each row on one line, like {"text": "hello"}.'
            )
        return n_bytes, text.count(b"\n")

    def _cells(self, record: dict[str, Any]) -> list[Any]:
        cells = list(record.values())
        if list(record) != self.names:
            cells = [None if i is None else cells[i] for i in locate(list(record), self.names)]
        return [x if isinstance(x, str) else _json_text(x) for x in cells]

    def _tidy(self, rows: Sequence[tuple[int, Iterable[str]]]) -> Block:
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator).writerows(cells for _, cells in rows)
        tidy = Dialect(encoding=_UTF8, separator=self.separator, layout=Layout(self.names, 0, []))
        block, *_ = scan(text.getvalue().encode("utf-8", "replace"), tidy, 0)
        return replace(block, lines=np.array([line for line, _ in rows], np.int64))


class _UnreadableError(Exception):
    """Some bytes are not in the encoding named."""


def resumed(source: Any, reading: Reading, mark: Mark, **options: bool) -> tuple[Feed, Mark]:
    """Open a feed. Return with it `mark` if it starts with those rows, or else an empty mark."""
    is_same = mark.n_rows and Feed(source, reading, **options).starts_with(mark)
    return Feed(source, reading, **options), mark if is_same else Mark()


def below(blocks: Iterable[Block | None], n_rows: int) -> Iterator[Block | None]:
    """Leave out the first `n_rows`."""
    for block in blocks:
        yield block and block[n_rows:]
        n_rows = max(0, n_rows - len(block or ()))


def ahead(items: Iterator[T]) -> Generator[T | None, None, None]:
    """Draw items in another thread, a few ahead. Yield None after each pause."""
    waiting: queue.Queue[Any] = queue.Queue(2)
    is_wanted = True

    def draw() -> None:
        try:
            for item in items:
                waiting.put((item,))
                if not is_wanted:
                    return
            waiting.put(())
        except BaseException as error:
            waiting.put(error)

    threading.Thread(target=draw, daemon=True).start()
    try:
        while True:
            try:
                message = waiting.get(timeout=PAUSE)
            except queue.Empty:
                message = (None,)
            if isinstance(message, BaseException):
                raise message
            if not message:
                return
            yield message[0]
    finally:
        is_wanted = False
        while not waiting.empty():
            waiting.get()


def _is_lines(path: Path) -> bool:
    """Tell whether a file can be read as it comes. An odd name, as a pipe has, is tried."""
    if not path.exists() or path.is_dir():
        return False
    return not files.is_data(path) or files.format_of(path)[0] in ("csv", "tsv", "jsonl")


def _chunks(source: Any, name: str) -> Iterator[bytes]:
    with ExitStack() as stack:
        if isinstance(source, Path):
            is_gzipped = source.suffix.lower() == ".gz"
            source = stack.enter_context(source.open("rb", buffering=0))
            source = gzip.GzipFile(fileobj=source) if is_gzipped else source
        try:
            yield from iter(partial(source.read, _CHUNK), b"")
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{name} is damaged ({error}). Save it again.") from None


def _head(chunks: Iterator[bytes | None]) -> tuple[bytes, bool]:
    """Wait for enough to tell the dialect by, but not for long. Say whether that is all."""
    head, deadline = b"", math.inf
    for chunk in chunks:
        head += chunk or b""
        n_needed = 1 if head.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{") else 2
        if deadline == math.inf and head.lstrip().count(b"\n") >= n_needed:
            deadline = time.monotonic() + _LONGEST_WAIT
        is_pause = chunk is None and deadline < math.inf
        if len(head) > HEAD_BYTES or is_pause or time.monotonic() > deadline:
            return head, False
    return head, True


def _json_text(value: Any) -> str:
    with suppress(RecursionError):
        if isinstance(value, list | dict):
            return _nested(value)
    return cell_text(value)


def _nested(value: Any) -> str:
    """Write JSON again, with its numbers as they were spelt."""
    if isinstance(value, list):
        return f"[{', '.join(map(_nested, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_nested(k)}: {_nested(x)}" for k, x in value.items()) + "}"
    return value if type(value) is _Number else json.dumps(value, ensure_ascii=False)
