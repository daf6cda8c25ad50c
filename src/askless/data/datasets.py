"""Parquet files as partitions: a folder of them, nested or in Hive's style, or one large file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from askless import threads
from askless.arrays import Ints
from askless.data import cluster, limits
from askless.data.parquet import BUFFER_BYTES
from askless.data.partitions import PIECE_ROWS, Partitions, common_schema, conformed
from askless.data.sheet import Sheet
from askless.errors import InputError

_SUFFIXES = (".parquet", ".parq", ".pq")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_UNNAMED_INDEX = re.compile(r"__null_dask_index__|__index_level_\d+__")
_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}")
_PICKED_ROWS = 8_192


def among(names: Sequence[str]) -> list[str]:
    """Return the Parquet files among a folder's, in Dask's order: part.2 comes before part.10."""

    def natural(name: str) -> list[Any]:
        return [int(x) if i % 2 else x for i, x in enumerate(re.split("([0-9]+)", name))]

    # Writers keep their notes and unfinished files under names that start with an underscore.
    finished = (name for name in names if not re.search(r"(^|/)_[^/=]*(/|$)", name))
    return sorted((name for name in finished if name.lower().endswith(_SUFFIXES)), key=natural)


def read(path: Path, names: Sequence[str] = ()) -> Sheet:
    """Open one file, or these files of a folder, reading nothing but their footers."""
    cluster.require_dask("Reading Parquet by partition")
    folder, names = (path, names) if names else (path.parent, [path.name])
    if (path / "_delta_log").exists():
        raise InputError(
            f"{folder.name} is a Delta table, whose files also hold rows that were deleted. "
            "Save its current rows as plain Parquet."
        )
    paths = [folder.absolute() / name for name in names]
    files = list(threads.side_by_side(_File, paths))
    for file, keys in zip(files, _hive_keys(names), strict=True):
        file.keys = {key: value for key, value in keys.items() if key not in file.schema.names}
    filled = {name: file for name, file in zip(names, files, strict=True) if file.sizes}
    filled = filled or {names[0]: files[0]}
    schema = common_schema({name: file.whole_schema() for name, file in filled.items()})
    pieces = [_RowGroups(file, run, schema) for file in filled.values() for run in file.runs()]
    sizes = [sum(piece.sizes.values()) for piece in pieces]
    limits.check_partitioned(path.name, sum(sizes))
    partitions = Partitions(schema, pieces, sizes, path.absolute())
    roles = dict.fromkeys(filter(_UNNAMED_INDEX.fullmatch, schema.names), "identifier")
    return Sheet(schema.empty_table(), partitions=partitions, roles=roles)


def _hive_keys(names: Sequence[str]) -> list[dict[str, pa.Scalar]]:
    """Return the cells that each file's folders stand for, as year=2024 does."""
    pairs = ((part.split("=", 1) for part in name.split("/")[:-1] if "=" in part) for name in names)
    found = [{unquote(k): None if v == _HIVE_NULL else unquote(v) for k, v in x} for x in pairs]
    texts = {k for keys in found for k, v in keys.items() if v and not _WHOLE.fullmatch(v)}
    return [
        {
            key: pa.scalar(value, pa.string())
            if key in texts
            else pa.scalar(int(value) if value else None, pa.int64())
            for key, value in keys.items()
        }
        for keys in found
    ]


class _File:
    """A Parquet file as it was when first seen. It refuses to be read once it has changed."""

    def __init__(self, path: Path) -> None:
        self._path, self._stamp = path, _stamp(path)
        self.keys: dict[str, pa.Scalar] = {}
        with self.open() as file:
            self.schema = file.schema_arrow
            sizes = (file.metadata.row_group(i).num_rows for i in range(file.num_row_groups))
            self.sizes = {group: size for group, size in enumerate(sizes) if size}

    def whole_schema(self) -> pa.Schema:
        keys = (pa.field(key, value.type) for key, value in self.keys.items())
        return pa.schema([*self.schema, *keys], self.schema.metadata)

    def runs(self) -> Iterator[dict[int, int]]:
        """Yield the sizes of the row groups, a task's worth at a time."""
        run: dict[int, int] = {}
        for group, size in self.sizes.items():
            if run and sum(run.values()) + size > PIECE_ROWS:
                yield run
                run = {}
            run[group] = size
        if run:
            yield run

    @contextmanager
    def open(self) -> Iterator[pq.ParquetFile]:
        try:
            self.require_unchanged()
            footer = _footer(self._path, self._stamp)
            with pq.ParquetFile(
                self._path, metadata=footer, buffer_size=BUFFER_BYTES, pre_buffer=False
            ) as file:
                yield file
            self.require_unchanged()
        except (OSError, pa.ArrowException) as error:
            raise InputError(
                f"{self._path} cannot be read as Parquet ({error}). Save it again or move it out, "
                "and check that every worker finds it at that path."
            ) from None

    def require_unchanged(self) -> None:
        if _stamp(self._path) != self._stamp:
            raise InputError(
                f"{self._path} has changed since askless opened it. Start askless again: a "
                "project's answers follow their rows."
            )


def _stamp(path: Path) -> tuple[int, int]:
    facts = path.stat()
    return facts.st_size, facts.st_mtime_ns


@lru_cache(8)
def _footer(path: Path, stamp: tuple[int, int]) -> pq.FileMetaData:
    return pq.read_metadata(path)


class _RowGroups:
    """A piece that is some row groups of one file, with their sizes."""

    def __init__(self, file: _File, sizes: dict[int, int], schema: pa.Schema) -> None:
        self._file, self.sizes, self._schema = file, sizes, schema

    def parts(self, n_rows: int) -> Iterator[pa.Table]:
        with self._file.open() as file:
            for batch in file.iter_batches(n_rows, list(self.sizes), use_threads=False):
                yield self._completed(pa.table(batch), self._schema)

    def pick(self, rows: Ints) -> pa.Table:
        found, start = [], 0
        with self._file.open() as file:
            for group, size in self.sizes.items():
                left, start = rows[(start <= rows) & (rows < start + size)] - start, start + size
                batches = file.iter_batches(_PICKED_ROWS, [group], use_threads=False)
                while len(left):
                    batch = next(batches)
                    found.append(batch.take(left[left < len(batch)]))
                    left = left[left >= len(batch)] - len(batch)
            return self._completed(pa.Table.from_batches(found).combine_chunks(), self._schema)

    def column(self, name: str) -> pa.ChunkedArray:
        with self._file.open() as file:
            table = file.read_row_groups(list(self.sizes), [name], use_threads=False)
            return self._completed(table, pa.schema([self._schema.field(name)])).column(0)

    def _completed(self, table: pa.Table, schema: pa.Schema) -> pa.Table:
        for key, value in self._file.keys.items():
            table = table.append_column(key, pa.repeat(value, len(table)))
        return conformed(table, schema)
