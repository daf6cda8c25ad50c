"""Writing the input's columns with the labels beside them."""

import codecs
import gzip
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from askless import threads
from askless.arrays import Floats
from askless.data import limits, lines, ris, shards, xlsx
from askless.data.files import format_of
from askless.data.sheet import Sheet
from askless.data.tables import ADDED, as_text, is_text, to_column, with_distinct_names
from askless.errors import InputError

Parts = Callable[[], Iterable[Sheet]]  # Gives a table's rows, a run at a time, as often as asked.


def check_destination(path: Path, *, source: Path | None = None, rows: Sheet | None = None) -> None:
    """Refuse a path to which these rows could not be written, before any answer is spent."""
    partitions = None if rows is None else rows.partitions
    source = source or (partitions.path if partitions is not None else None)
    precious = {"the input file": source} if source else {}
    if _is_folder(path, rows):
        check_apart(path, precious)
        _check_parent(path)
        shards.check_replaceable(path)
        form = "parquet"
    else:
        form, _ = format_of(path)
        check_writable(path, precious)
    if form == "xlsx" and rows is not None:
        xlsx.check_shape(len(rows), rows.table.num_columns)
    is_inside = source is not None and path.resolve().is_relative_to(source.resolve())
    if partitions is not None and is_inside and form == "parquet":
        raise InputError(f"{str(path)!r} would become part of the input. Write it elsewhere.")


def _is_folder(path: Path, rows: Sheet | None) -> bool:
    return rows is not None and rows.partitions is not None and (not path.suffix or path.is_dir())


def check_writable(path: Path, precious: Mapping[str, Path]) -> None:
    """Refuse a path that cannot be written, or that is one of the files described."""
    if path.is_dir():
        raise InputError(f"{str(path)!r} is a folder. Name a file to write.")
    check_apart(path, precious)
    _check_parent(path)


def check_apart(path: Path, precious: Mapping[str, Path]) -> None:
    for description, other in precious.items():
        both_exist = path.exists() and other.exists()
        if path.samefile(other) if both_exist else path.resolve() == other.resolve():
            raise InputError(f"The output {str(path)!r} is {description}. Choose another name.")


def _check_parent(path: Path) -> None:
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
    form = "folder" if _is_folder(path, sheet) else format_of(path)[0]
    is_delimited = form in ("csv", "tsv", "txt")
    columns = list(map(to_column, (labels, source, confidence.round(4).astype(float, copy=False))))
    if is_delimited and sheet.separator and sheet.notation.decimal == ",":
        columns[-1] = pc.replace_substring(as_text(pa.chunked_array([columns[-1]])), ".", ",")
    added = pa.table(dict(extra or {}) | dict(zip(ADDED, columns, strict=True)))
    sheet = sheet.without(added.column_names.__contains__)
    if sheet.partitions is not None and form in ("xlsx", "ris"):
        check_destination(path, rows=sheet)
        limits.check_shape(path.name, *sheet.partitions.shape)
        sheet = replace(sheet, table=sheet.take(np.arange(len(sheet))), partitions=None)
    if is_delimited:
        sheet = sheet.as_written()
    names, rows = sheet.table.column_names, sheet.partitions
    labelled = replace(sheet, table=shards.beside(sheet.table, added), partitions=None)
    if rows is None:
        write_sheet(path, labelled, len(names) if sheet.separator else 0)
    elif form == "folder":
        shards.write(path, rows, names, added)
    else:

        def parts() -> Iterator[Sheet]:
            return map(Sheet, shards.labelled(rows.stream(shards.GROUP_ROWS), names, added))

        write_sheet(path, labelled, parts=parts)


def write_sheet(path: Path, sheet: Sheet, n_verbatim: int = 0, parts: Parts | None = None) -> None:
    """Write a table, or `parts` that have its columns.

    In CSV, possible formulas are escaped after the first `n_verbatim` columns.
    """
    form, gzipped = format_of(path)
    with whole_or_nothing(path, gzipped) as file:
        if form == "parquet" and parts:
            shards.write_parquet(file, sheet.table.schema, (part.table for part in parts()))
        elif form == "parquet":
            pq.write_table(with_distinct_names(sheet.table), file)
        elif form in ("json", "jsonl"):
            _write_json(sheet, parts or (lambda: [sheet]), file, as_array=form == "json")
        elif form == "xlsx":
            xlsx.write(sheet, file)
        elif form == "ris" or (form == "txt" and sheet.references):
            ris.write(sheet, file)
        else:
            separator = _separator(sheet) if form == "csv" else "\t"
            _write_delimited(sheet, parts or (lambda: [sheet]), file, separator, n_verbatim)


def _separator(sheet: Sheet) -> str:
    """Return the input's separator or, for a tab, what its spreadsheet expects of a .csv file."""
    if sheet.separator == "\t":
        return ";" if sheet.notation.decimal == "," else ","
    return sheet.separator or ","


@contextmanager
def whole_or_nothing(path: Path, gzipped: bool = False) -> Iterator[Any]:
    """Yield a binary file that takes the place of `path` only once it is complete."""
    draft = shards.draft_for(path)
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


def _write_delimited(
    sheet: Sheet, parts: Parts, file: IO[bytes], separator: str, n_verbatim: int
) -> None:
    """Write CSV. The first `n_verbatim` columns came from CSV, and go back as they were."""
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    names, kinds = sheet.table.column_names, sheet.table.schema.types
    worded = [
        i
        for i, x in enumerate(kinds)
        if not pa.types.is_primitive(x) and not lines.holds_vectors(x)
    ]
    texts = (part.table.column(i) for part in parts() for i in worded)
    if not ("".join(names).isascii() and all(map(_is_ascii, texts))):
        file.write(codecs.BOM_UTF8)
    spell = partial(lines.delimited, separator=separator, n_verbatim=n_verbatim)
    file.write(spell([[name] for name in names]))
    for content in threads.side_by_side(
        spell, (batch for part in parts() for batch in part.batches())
    ):
        file.write(content)


def _is_ascii(cells: pa.ChunkedArray) -> bool:
    text = cells if is_text(cells) else as_text(cells)
    return bool(pc.all(pc.string_is_ascii(text), min_count=0).as_py())


def _write_json(sheet: Sheet, parts: Parts, file: IO[bytes], *, as_array: bool) -> None:
    names = with_distinct_names(sheet.table).column_names
    before, after = (",\n", "") if as_array else ("", "\n")
    spell = partial(lines.objects, names=names, before=before, after=after)
    batches = (batch for part in parts() for batch in part.batches(as_json=True))
    file.write(b"[" * as_array)
    for i, content in enumerate(threads.side_by_side(spell, batches)):
        file.write(content[1:] if as_array and not i else content)  # No comma before the first.
    file.write(b"\n]\n" * as_array)
