"""A table as it was read, with what is needed to understand it and to write it back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from askless.arrays import Ints
from askless.data.notation import Notation, survey
from askless.data.partitions import Partitions
from askless.data.reading import Reading
from askless.data.tables import ABSENT, BATCH_CELLS, take


@dataclass(frozen=True, repr=False)
class Sheet:
    """What `askless.read` returns. It can be passed wherever `data` is taken.

    Attributes
    ----------
    table
        The cells, as an Arrow table. Those of a CSV are all text.
    partitions
        The rows, if they are read by partition. `table` then has the columns alone.
    separator, lines
        The separator and each row's line number, if the file has such things.
    reading
        The options that it was read with, and the name of its worksheet.
    folder
        Where relative paths in its cells start.
    roles
        The roles of columns that the format itself settles.
    is_list
        Whether the file is a plain list of texts.
    written
        The cells with their apostrophes, if the file is a CSV that askless exported.
    references
        The text of each record of a RIS file.
    originals
        Finds the cells of the columns that `table` cannot hold as they are, by position.
    styles
        Finds a workbook's number formats, by column and by whether they are for dates.
    """

    table: pa.Table
    separator: str | None = None
    lines: Sequence[int] = ()
    reading: Reading = field(default_factory=Reading)
    folder: Path = Path()
    roles: Mapping[str, str] = field(default_factory=dict)
    is_list: bool = False
    written: pa.Table | None = None
    references: Sequence[str] = ()
    originals: Callable[[], Mapping[int, Sequence[Any]]] = dict
    styles: Callable[[], Mapping[tuple[int, bool], str]] = dict
    partitions: Partitions | None = None

    @cached_property
    def notation(self) -> Notation:
        """How its numbers and dates are written."""
        cells = self.table if self.partitions is None else self.partitions.texts()
        return survey(cells, self.separator, self.reading)

    def take(self, rows: Ints) -> pa.Table:
        """Return the cells of these rows, wherever they lie."""
        if self.partitions is None:
            return take(self.table, rows)
        return self.partitions.take(rows).select(self.table.column_names)

    def as_written(self) -> "Sheet":
        """Return it with the apostrophes that an export put before possible formulas."""
        return self if self.written is None else replace(self, table=self.written, written=None)

    def without(self, is_unwanted: Callable[[str], bool]) -> "Sheet":
        """Leave out the columns that have such names."""
        kept = [i for i, name in enumerate(self.table.column_names) if not is_unwanted(name)]
        to = {old: new for new, old in enumerate(kept)}
        return replace(
            self,
            table=self.table.select(kept),
            written=None if self.written is None else self.written.select(kept),
            originals=lambda: {to[i]: x for i, x in self.originals().items() if i in to},
            styles=lambda: {(to[i], d): x for (i, d), x in self.styles().items() if i in to},
        )

    def batches(self, *, as_json: bool = False) -> Iterator[list[Any]]:
        """Yield the columns of some rows at a time, as Arrow's or, as the file had them, lists."""
        table, originals = self.table, self.originals()
        if not as_json:  # Nested values are written as the text by which projects know them.
            originals = {
                i: [None if cell is ABSENT else cell for cell in cells]
                for i, cells in originals.items()
                if not pa.types.is_nested(table.field(i).type)
            }
        n_cells = max(len(table) * table.num_columns, table.nbytes // 8, 1)  # Some are long.
        step = 1 + len(table) * BATCH_CELLS // n_cells
        for start in range(0, len(table), step):
            part = slice(start, start + step)
            yield [
                list(originals[i][part]) if i in originals else cells[part]
                for i, cells in enumerate(table.columns)
            ]

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """Yield each row's cells as Python values, as they were in the file."""
        for columns in self.batches():
            yield from zip(
                *(x if isinstance(x, list) else x.to_pylist() for x in columns), strict=True
            )

    def __len__(self) -> int:
        return len(self.table if self.partitions is None else self.partitions)

    def __repr__(self) -> str:
        return f"<Sheet of {len(self):,} rows: {', '.join(self.table.column_names[:12])}>"
