"""Finding a pool's columns in any rows, and reading them as numbers, texts or files."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from askless.arrays import Floats, Ints
from askless.data import embeddings, images
from askless.data.cache import Cache
from askless.data.columns import FEATURE_ROLES, Columns, Role
from askless.data.pool import Pool
from askless.data.tables import as_text, find_column, words
from askless.errors import InputError

_NOT_NUMBERS = (Role.TEXT, Role.CATEGORY, Role.IMAGE, Role.EMBEDDING)


class Cells:
    """Some `rows`, seen through the `columns` of the pool. Columns go by their place in that."""

    def __init__(self, rows: Pool, columns: Columns, *, keep_sparse: bool = False) -> None:
        width = len(columns.names)
        if (keep_sparse or not isinstance(rows.cells, pa.Table)) and (
            rows.cells.shape[1] != width or columns.having(*_NOT_NUMBERS)
        ):
            raise InputError(
                f"These rows are not like the labelled ones, which had {width:,} columns "
                f"({columns}). Pass rows of the same kind."
            )
        is_unpacked = sparse.issparse(rows.cells) and not keep_sparse
        self._rows = Pool(rows.cells.toarray()) if is_unpacked else rows
        self._columns = columns

    def __len__(self) -> int:
        return len(self._rows)

    def numbers(self, i: int) -> Floats:
        if not isinstance(self._rows.cells, pa.Table):
            return np.asarray(self._rows.cells[:, i], np.float64)
        if (values := self._rows.numbers(self._place(i))) is None:
            raise InputError(
                f"Column {self._columns.names[i]!r} held numbers in the labelled rows, but not "
                "in these. Correct its cells, or leave them empty."
            )
        return values

    def levels(self, i: int) -> pa.Array:
        return words(self._column(i))

    def texts(self, columns: list[int]) -> tuple[list[str], Ints]:
        """Join these columns. Return the distinct texts, and which of them each row has."""
        stop = pa.scalar(". ", pa.large_string())
        coded = pc.binary_join_element_wise(*map(self.levels, columns), stop).dictionary_encode()
        return coded.dictionary.to_pylist(), coded.indices.to_numpy()

    def counts(self, columns: list[int]) -> Any:
        matrix = sparse.csr_array(self._rows.cells, dtype=np.float32)[:, columns]
        matrix.data[~np.isfinite(matrix.data)] = 0
        matrix.sum_duplicates()
        return matrix

    def embeddings(self, columns: list[int], width: int | None = None) -> Floats:
        """Return a column of lists, or several columns of numbers, as they are."""
        if self._columns.roles[first := columns[0]] == Role.EMBEDDING:
            return embeddings.read_embeddings(
                self._column(first), self._columns.names[first], width
            )
        if isinstance(self._rows.cells, pa.Table):
            return np.column_stack([self.numbers(i).astype(np.float32) for i in columns])
        is_run = columns[-1] - columns[0] == len(columns) - 1  # A slice needs no copy.
        chosen = slice(columns[0], columns[-1] + 1) if is_run else columns
        return np.asarray(self._rows.cells[:, chosen], np.float32)

    def files(self, i: int, cache: Cache) -> tuple[list[Path | None], np.ndarray]:
        """Return the image that each row names, if any, and its checksum."""
        rows, cells = self._rows, as_text(self._column(i)).to_pylist()
        paths = [images.locate(cell, rows.folder) if cell.strip() else None for cell in cells]
        sums = images.checksums(paths, cache)
        if {images.CHECKSUM, images.FOLDER} <= set(rows.names):
            records = (rows.cells[name].to_pylist() for name in (images.CHECKSUM, images.FOLDER))
            for row, (recorded, folder) in enumerate(zip(*records, strict=True)):
                if recorded and images.spelled(sums[row]) not in recorded:
                    paths[row], sums[row] = images.as_recorded(cells[row], Path(folder), recorded)
        return paths, sums

    def pixel_columns(self) -> list[int]:
        """Return the columns of numbers and, in their places, the pixels that never vary."""
        columns, varied = self._columns, self._columns.having(Role.NUMBER)
        stems = {embeddings.stem(columns.names[i]) for i in varied}
        blank = [
            i
            for i in columns.having(Role.CONSTANT)
            if (len(stems) > 1 or embeddings.stem(columns.names[i]) in stems)
            and self._rows.numbers(i) is not None
        ]
        return sorted(varied + blank)

    def pixels(self, places: list[int]) -> Floats:
        """Return the numbers in these columns. One that never varied is empty."""
        pixels = np.full((len(places), len(self)), np.nan, np.float32)
        for place, i in enumerate(places):
            if self._columns.roles[i] == Role.NUMBER:
                values = self.numbers(i)
                np.copyto(pixels[place], values, where=np.abs(values) < 1e9)
        return np.ascontiguousarray(pixels.T)

    def _column(self, i: int) -> pa.ChunkedArray:
        return self._rows.cells.column(self._place(i))

    def _place(self, i: int) -> int:
        rows, columns = self._rows, self._columns
        if tuple(rows.names) == columns.names:
            return i
        if rows.is_list_of_texts and columns.having(*FEATURE_ROLES) == [i]:
            return 0
        return find_column(rows.names, columns.names[i])
