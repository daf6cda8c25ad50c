"""Writing the input's columns with the labels beside them."""

import csv
import gzip
import io
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from askless.arrays import Floats
from askless.data import records, ris, xlsx
from askless.data.files import format_of
from askless.data.formulas import escape as escape
from askless.data.formulas import unescape as unescape
from askless.data.sheet import Sheet
from askless.data.tables import ADDED as ADDED
from askless.data.tables import as_text, to_column, with_distinct_names
from askless.errors import InputError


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
    path: Path,
    sheet: Sheet,
    labels: np.ndarray,
    source: np.ndarray,
    confidence: Floats,
    extra: Mapping[str, Any] | None = None,
) -> None:
    """Write every row, whole or not at all, in the format that the name stands for."""
    form, _ = format_of(path)
    is_delimited = form in ("csv", "tsv", "txt")
    columns = [to_column(values.tolist()) for values in (labels, source, confidence.round(4))]
    if is_delimited and sheet.separator and sheet.notation.decimal == ",":
        columns[-1] = pc.replace_substring(as_text(pa.chunked_array([columns[-1]])), ".", ",")
    added = dict(extra or {}) | dict(zip(ADDED, columns, strict=True))
    sheet = sheet.without(added.__contains__)
    if is_delimited:
        sheet = sheet.as_written()
    table = sheet.table
    n_verbatim = table.num_columns if sheet.separator else 0
    for name, cells in added.items():
        table = table.append_column(name, cells)
    write_sheet(path, replace(sheet, table=table), n_verbatim)


def write_sheet(path: Path, sheet: Sheet, n_verbatim: int = 0) -> None:
    """Write a table. In CSV, possible formulas are escaped after the first `n_verbatim` columns."""
    form, gzipped = format_of(path)
    with whole_or_nothing(path, gzipped) as file:
        if form == "parquet":
            pq.write_table(with_distinct_names(sheet.table), file)
        elif form in ("json", "jsonl"):
            records.write(sheet, file, as_array=form == "json")
        elif form == "xlsx":
            xlsx.write(sheet, file)
        elif form == "ris" or (form == "txt" and sheet.references):
            ris.write(sheet, file)
        else:
            _write_delimited(sheet, file, _separator(sheet) if form == "csv" else "\t", n_verbatim)


def _separator(sheet: Sheet) -> str:
    """Return the input's separator or, for a tab, what its spreadsheet expects of a .csv file."""
    if sheet.separator == "\t":
        return ";" if sheet.notation.decimal == "," else ","
    return sheet.separator or ","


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


def _write_delimited(sheet: Sheet, file: IO[bytes], separator: str, n_verbatim: int) -> None:
    """Write CSV. The first `n_verbatim` columns came from CSV, and go back as they were."""
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    names = sheet.table.column_names
    is_ascii = "".join(names).isascii() and all(
        pc.all(pc.string_is_ascii(as_text(cells)), min_count=0).as_py()
        for cells in sheet.table.columns
        if not pa.types.is_primitive(cells.type)
    )
    text = io.TextIOWrapper(file, "utf-8" if is_ascii else "utf-8-sig", newline="")
    csv.writer(text, delimiter=separator).writerows(
        [*row[:n_verbatim], *map(escape, row[n_verbatim:])] for row in chain([names], sheet.rows())
    )
    text.detach()
