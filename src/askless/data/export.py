"""Writing the input's columns with the labels beside them."""

import csv
import gzip
import io
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from askless.arrays import Floats
from askless.classes import is_blank
from askless.data import xlsx
from askless.data.files import Sheet, format_of
from askless.data.tables import batches, cell_text, is_text, to_column, with_distinct_names
from askless.errors import InputError

ADDED = ("askless_label", "askless_source", "askless_confidence")
_FORMULA = re.compile(r"[=+\-@\t\r].", re.DOTALL)
_NUMBER = re.compile(r"[+-][\d.,]+([eE][+-]?\d+)?%?")


def check_destination(path: Path, *, source: Path | None = None) -> None:
    """Refuse a path to which no table could be written, before any answer is spent."""
    format_of(path)
    check_writable(path, {"the input file": source} if source else {})


def check_writable(path: Path, precious: Mapping[str, Path]) -> None:
    """Refuse a path that cannot be written, or that is one of the files described."""
    if path.is_dir():
        raise InputError(f"{str(path)!r} is a folder. Name a file to write.")
    for description, other in precious.items():
        both_exist = path.exists() and other.exists()
        if path.samefile(other) if both_exist else path.resolve() == other.resolve():
            raise InputError(f"The output {str(path)!r} is {description}. Choose another name.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {str(path.parent)!r}. Make it, or write elsewhere.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"You may not write in {str(path.parent)!r}. Choose another folder.")


def write(
    path: Path, sheet: Sheet, labels: np.ndarray, source: np.ndarray, confidence: Floats
) -> None:
    """Write every row, whole or not at all, in the format that the name stands for."""
    table = sheet.table
    table = table.select([i for i, name in enumerate(table.column_names) if name not in ADDED])
    n_verbatim = table.num_columns if sheet.separator else 0
    for name, values in zip(ADDED, (labels, source, confidence.round(4)), strict=True):
        table = table.append_column(name, to_column(values.tolist()))
    write_table(path, table, sheet.separator, n_verbatim)


def write_table(path: Path, table: pa.Table, separator: str | None, n_verbatim: int = 0) -> None:
    """Write a table. In CSV, possible formulas are escaped after the first `n_verbatim` columns."""
    form, gzipped = format_of(path)
    with whole_or_nothing(path, gzipped) as file:
        if form == "parquet":
            pq.write_table(with_distinct_names(table), file)
        elif form == "jsonl":
            _write_json_lines(with_distinct_names(table), file)
        elif form == "xlsx":
            xlsx.write(table, file)
        else:
            separator = "\t" if form == "tsv" else (separator or ",").replace("\t", ",")
            _write_delimited(table, file, separator, n_verbatim)


@contextmanager
def whole_or_nothing(path: Path, gzipped: bool = False) -> Iterator[Any]:
    """Yield a binary file that takes the place of `path` only once it is complete."""
    draft = path.with_name(f".askless-{os.getpid()}.part")
    try:
        with draft.open("wb") as raw:
            with ExitStack() as stack:
                yield stack.enter_context(gzip.GzipFile("", "wb", 6, raw, 0)) if gzipped else raw
            raw.flush()
            os.fsync(raw.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(
            f"{str(path)!r} could not be written ({error.strerror or error}), and is as it was. "
            "Free some space, or write elsewhere."
        ) from None
    finally:
        draft.unlink(missing_ok=True)


def _write_json_lines(table: pa.Table, file: IO[bytes]) -> None:
    names = table.column_names
    for columns in batches(table):
        for row in zip(*columns, strict=True):
            values = (None if isinstance(v, float) and is_blank(v) else v for v in row)
            cells = dict(zip(names, values, strict=True))
            file.write(json.dumps(cells, ensure_ascii=False, default=str).encode() + b"\n")


def _write_delimited(table: pa.Table, file: IO[bytes], separator: str, n_verbatim: int) -> None:
    """Write CSV. The first `n_verbatim` columns came from CSV, and go back as they were."""
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    is_ascii = "".join(table.column_names).isascii() and all(
        pc.all(pc.string_is_ascii(column), min_count=0).as_py()
        for column in table.columns
        if is_text(column)
    )
    text = io.TextIOWrapper(file, "utf-8" if is_ascii else "utf-8-sig", newline="")
    writer = csv.writer(text, delimiter=separator)
    names = table.column_names
    writer.writerow(names[:n_verbatim] + [escape(name) for name in names[n_verbatim:]])
    for columns in batches(table):
        columns[n_verbatim:] = [list(map(escape, cells)) for cells in columns[n_verbatim:]]
        writer.writerows(zip(*columns, strict=True))
    text.detach()


def escape(value: object) -> str:
    """Write a value so that no spreadsheet takes it for a formula."""
    text = cell_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescape(cell: str) -> str:
    """Undo `escape`."""
    return cell[1:] if cell.startswith("'") and escape(cell[1:]) == cell else cell
