"""Writing each row as it came, with the stream's decision beside it."""

import codecs
import csv
import gzip
import io
import json
from collections.abc import Iterable, Sequence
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
from askless.data.tables import with_distinct_names
from askless.errors import InputError
from askless.stream.coin import LEVELS
from askless.stream.decisions import Decisions

ADDED = ("askless_row", "askless_prediction", "askless_ask", "askless_probability")


def form_of(path: Path) -> str:
    if (form := files.is_data(path) and files.format_of(path)[0]) not in ("csv", "tsv", "jsonl"):
        raise InputError(
            f"{path.name} cannot be written a row at a time. Name a .csv, .tsv or .jsonl file."
        )
    return str(form)


class Outlet:
    """Writes to a binary file in the feed's format, or to a path in the format of its name."""

    def __init__(
        self, feed: Feed, output: Path | IO[bytes], *, appends: bool, decimal: str | None
    ) -> None:
        form = form_of(output) if isinstance(output, Path) else feed.form
        self._feed, self._output, self._is_json = feed, output, form == "jsonl"
        self._separator = "\t" if form == "tsv" else feed.separator
        if isinstance(output, Path) and form == "csv":
            self._separator = self._separator.replace("\t", ",")
        self._decimal = "," if decimal == "," != self._separator and not self._is_json else "."
        self._kept = [j for j, name in enumerate(feed.names) if name not in ADDED]
        self._own = list if feed.form == "csv" else lambda cells: list(map(escape, cells))
        self._file = self._open(appends and isinstance(output, Path) and output.is_file())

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

    def _open(self, appends: bool) -> Any:
        names = self._own([self._feed.names[j] for j in self._kept])
        header = b"" if self._is_json else f"{self._line([*names, *ADDED])}\n".encode()
        if not isinstance(self._output, Path):
            self._output.write(header)
            return self._output
        opener: Any = gzip.open if files.format_of(self._output)[1] else open
        start = b""
        if appends:
            with opener(self._output, "rb") as file:
                start = file.read(len(header) + 3).removeprefix(codecs.BOM_UTF8)
        if start and not start.replace(b"\r", b"\n").lower().startswith(header.lower()):
            raise InputError(
                f"{self._output.name} has other columns, so these rows cannot be added to it. "
                "Write them to a new file."
            )
        file = opener(self._output, "ab" if start else "wb")
        if not start:  # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
            file.write(codecs.BOM_UTF8 * (bool(header) and not self._feed.is_plain_utf8) + header)
        return file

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
    return json.dumps(value, ensure_ascii=False)


def _without_added(row: str) -> str:
    return _dump({key: value for key, value in json.loads(row).items() if key not in ADDED})


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def _texts(texts: Iterable[str]) -> pa.Array:
    return pa.array(list(texts), pa.large_string())
