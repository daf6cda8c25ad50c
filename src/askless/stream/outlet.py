"""Writing each row as it came, with the stream's decision beside it."""

import codecs
import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askless.data import files
from askless.data.feed import Feed
from askless.data.formulas import escape
from askless.data.scanning import Block
from askless.data.tables import locate, with_distinct_names
from askless.errors import InputError
from askless.stream.coin import LEVELS
from askless.stream.decisions import Decisions

ADDED = ("askless_row", "askless_prediction", "askless_ask", "askless_probability")
_TAIL = 2**20  # The bytes at the end of an output in which its last id is looked for.


def form_of(path: Path) -> str:
    if (form := files.is_data(path) and files.format_of(path)[0]) not in ("csv", "tsv", "jsonl"):
        raise InputError(
            f"{path.name} cannot be written a row at a time. Name a .csv, .tsv or .jsonl file."
        )
    return str(form)


class Outlet:
    """Writes to a binary file in the feed's format, or to a path in the format of its name.

    With `next_id`, the path is added to, and must have no row with that id or a later one.
    """

    def __init__(
        self, feed: Feed, output: Path | IO[bytes], *, next_id: int | None, decimal: str | None
    ) -> None:
        form = form_of(output) if isinstance(output, Path) else feed.form
        self._feed, self._output, self._is_json = feed, output, form == "jsonl"
        self._separator = "\t" if form == "tsv" else feed.separator
        if isinstance(output, Path) and form == "csv":
            self._separator = self._separator.replace("\t", ",")
        self._decimal = "," if decimal == "," != self._separator and not self._is_json else "."
        self._kept = [j for j, name in enumerate(feed.names) if name not in ADDED]
        self._own = list if feed.form == "csv" else lambda cells: list(map(escape, cells))
        self._file = self._open(next_id)

    def writable(self, block: Block) -> Iterator[Block]:
        """Yield the rows above the first JSON object with a key that has no column, and raise."""
        names = self._feed.names
        for i, line in enumerate(() if self._is_json else block.written or ()):
            if (keys := list(json.loads(line, parse_int=str))) == names:
                continue
            if strange := sorted(set(range(len(keys))) - set(locate(keys, names))):
                yield block[:i]
                raise InputError(
                    f"Line {block.lines[i]} of {self._feed.name} has a key, {keys[strange[0]]!r}, "
                    "that the first rows lack, so it has no column. Write to a .jsonl file."
                )
        yield block

    def write(self, block: Block, decisions: Decisions) -> None:
        values = [*decisions.classes.values.values(), None]
        used, labels = np.unique(decisions.labels, return_inverse=True)
        pieces = (
            self._rows(block),
            _text(self._lead(0)),
            pa.array(decisions.ids).cast(pa.large_string()),
            _texts(self._lead(1) + self._spell(values[i]) for i in used).take(labels),
            self._endings.take(2 * decisions.levels + decisions.ask),
        )
        lines = pc.binary_join_element_wise(*pieces, _text(""))
        _, offsets, content = lines.buffers()
        self._file.write(content[: np.frombuffer(offsets, np.int64)[len(lines)]])
        self._file.flush()

    def close(self) -> None:
        if self._file is not self._output:
            self._file.close()

    def _open(self, next_id: int | None) -> Any:
        names = self._own([self._feed.names[j] for j in self._kept])
        header = b"" if self._is_json else f"{self._line([*names, *ADDED])}\n".encode()
        if not isinstance(self._output, Path):
            self._output.write(header)
            return self._output
        opener: Any = gzip.open if files.format_of(self._output)[1] else open
        tail = b""
        if next_id is not None and self._output.is_file():
            with opener(self._output, "rb") as file:
                tail = self._checked_tail(file, self._output.name, header, next_id)
        file = opener(self._output, "ab" if tail else "wb")
        if not tail:  # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
            file.write(codecs.BOM_UTF8 * (bool(header) and not self._feed.is_plain_utf8) + header)
        elif not tail.endswith((b"\r", b"\n")):
            file.write(b"\n")
        return file

    def _checked_tail(self, file: IO[bytes], name: str, header: bytes, next_id: int) -> bytes:
        """Return the end of an earlier output, or raise if rows cannot be added to it."""
        try:
            start = file.read(len(header) + 3).removeprefix(codecs.BOM_UTF8)
            file.seek(max(0, file.seek(0, io.SEEK_END) - _TAIL))
            tail = file.read()
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise InputError(f"{name} is damaged. Write these rows to a new file.") from None
        if start and not (start.replace(b"\r", b"\n") + b"\n").lower().startswith(header.lower()):
            raise InputError(
                f"{name} has other columns, so these rows cannot be added to it. "
                "Write them to a new file."
            )
        s = re.escape(self._separator)
        ending = rf'{s}(\d+){s}(?:"(?:[^"]|"")*"|[^{s}"\n]*){s}[01]{s}[\d.,]+\r?$'
        pattern = rf'"{ADDED[0]}": *(\d+)' if self._is_json else ending
        ids = re.findall(pattern.encode(), tail, re.MULTILINE)
        if ids and int(ids[-1]) >= next_id:
            raise InputError(
                f"{name} has rows up to {ADDED[0]} {int(ids[-1])}, but this stream's next is "
                f"{next_id}, so an answer could go to the wrong row. Check the name of --state. "
                f"After a crash, remove the rows from {next_id} on, and any answers to them."
            )
        return tail

    def _rows(self, block: Block) -> pa.Array:
        """Return the rows' own cells, in JSON without the closing brace."""
        is_whole, width = len(self._kept) == len(self._feed.names), len(self._kept)
        if self._is_json and block.written:
            lines = block.written if is_whole else map(_without_added, block.written)
            return _texts(line[:-1] + "," * bool(line[1:-1].strip()) for line in lines)
        is_same = self._feed.form == "csv" and self._separator == self._feed.separator
        if is_same and is_whole and not self._is_json and block.quote == ord('"'):
            return block.verbatim()
        cells = block.cells(self._kept)
        rows = (cells[i : i + width] for i in range(0, len(cells), width))
        if not self._is_json:
            return _texts(self._line(self._own(row)) for row in rows)
        names = with_distinct_names(block[:0].table(self._feed.names)).column_names
        names = [names[j] for j in self._kept]
        return _texts(_dump(dict(zip(names, row, strict=True)))[:-1] + "," for row in rows)

    def _lead(self, k: int) -> str:
        return f'{"," * (k > 0)} "{ADDED[k]}": ' if self._is_json else self._separator

    def _spell(self, label: Any) -> str:
        if self._is_json:
            return _dump(label)
        return "" if label is None else self._line([escape(label)])

    @cached_property
    def _endings(self) -> pa.Array:
        """The rest of a line, for each level of probability and either toss."""
        chances = (f"{level / LEVELS:g}".replace(".", self._decimal) for level in range(LEVELS + 1))
        asks, end = (("false", "true"), "}\n") if self._is_json else ("01", "\n")
        leads = [self._lead(2) + ask + self._lead(3) for ask in asks]
        return _texts(lead + chance + end for chance in chances for lead in leads)

    def _line(self, cells: Sequence[str]) -> str:
        csv.writer(text := io.StringIO(), delimiter=self._separator).writerow(cells)
        return text.getvalue().removesuffix("\r\n")


def _dump(value: Any) -> str:
    """Write JSON. Half a surrogate pair, which UTF-8 cannot hold, stays an escape."""
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace").decode()


def _without_added(row: str) -> str:
    return _dump({key: value for key, value in json.loads(row).items() if key not in ADDED})


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def _texts(texts: Iterable[str]) -> pa.Array:
    return pa.array(list(texts), pa.large_string())
