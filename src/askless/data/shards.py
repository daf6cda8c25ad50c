"""Exporting partitions to a folder of Parquet files, each written by the worker that reads it."""

import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from askless.data.partitions import Held, Partitions, Piece
from askless.errors import InputError

GROUP_ROWS = 16_384
_SHARD = re.compile(r"askless-\d+\.parquet")


def check_replaceable(path: Path) -> None:
    """Refuse to take the place of anything but an earlier export."""
    if path.exists() and not (path.is_dir() and all(map(_is_own, path.iterdir()))):
        raise InputError(
            f"{str(path)!r} exists, and is not a folder that askless wrote. Choose another name."
        )


def _is_own(file: Path) -> bool:
    return file.name == ".DS_Store" or _SHARD.fullmatch(file.name) is not None


def beside(table: pa.Table, added: pa.Table, start: int = 0) -> pa.Table:
    """Append to a table the added cells of its rows, the first of which is at `start`."""
    for name, cells in zip(added.column_names, added.columns, strict=True):
        table = table.append_column(name, cells.slice(start, len(table)))
    return table


def labelled(parts: Iterable[pa.Table], names: list[str], added: pa.Table) -> Iterator[pa.Table]:
    """Yield these columns of each part, with the added cells of the same rows."""
    start = 0
    for part in parts:
        yield beside(part.select(names), added, start)
        start += len(part)
    assert start == len(added)


def write(path: Path, rows: Partitions, names: list[str], added: pa.Table) -> None:
    """Write the folder whole or not at all. Its files are in the order of their names."""
    check_replaceable(path := path.resolve())
    draft = draft_for(path)
    old = draft.with_suffix(".old")
    files = (draft / f"askless-{number:08}.parquet" for number in count())
    schema = beside(rows.schema.empty_table().select(names), added).schema
    labels = (Held(added[start:end]) for start, end in pairwise(rows.starts.tolist()))
    try:
        draft.mkdir()
        for file in rows.each(partial(_write_shard, names, schema), labels, files):
            file.stat()
        for unfinished in draft.glob(".*"):  # A worker died while writing it.
            unfinished.unlink()
        if path.exists():
            path.rename(old)
        draft.rename(path)
    except OSError as error:
        raise InputError(
            f"{str(path)!r} could not be written ({error.strerror or error}), and is as it was. "
            "Free some space, and check that every worker can write in the folder above it."
        ) from None
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
        for folder in (draft, old):
            shutil.rmtree(folder, ignore_errors=True)


def draft_for(path: Path) -> Path:
    """Return a hidden name beside a path, which no other thread or machine will choose."""
    return path.with_name(f".askless-{secrets.token_hex(6)}.part")


def write_parquet(file: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    # To try a dictionary on floats would take most of the time.
    coded = [x.name for x in schema if not pa.types.is_floating(x.type) and not x.type.num_fields]
    with pq.ParquetWriter(file, schema, use_dictionary=coded) as writer:
        for table in tables:
            writer.write_table(table)


def _write_shard(
    names: list[str], schema: pa.Schema, piece: Piece, added: Held, path: Path
) -> Path:
    """Write one piece. Dask may call this twice, even at once, and the file is whole either way."""
    with (draft := draft_for(path)).open("wb") as file:
        write_parquet(file, schema, labelled(piece.parts(GROUP_ROWS), names, added.table))
        file.flush()
        os.fsync(file.fileno())
    return draft.replace(path)
