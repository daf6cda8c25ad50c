"""A table as it was read, with what is needed to understand it and to write it back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from askless.data.notation import Notation, survey
from askless.data.reading import Reading


@dataclass(frozen=True, repr=False)
class Sheet:
    """What `askless.read` returns. It can be passed wherever `data` is taken.

    Attributes
    ----------
    table
        The cells, as an Arrow table. Those of a CSV are all text.
    separator, lines
        The separator and each row's line number, if the file has such things.
    reading
        The options that it was read with, and the name of its worksheet.
    folder
        Where relative paths in its cells start.
    roles
        The roles of columns that the format itself settles.
    originals
        By column name, the cells as the file has them, where `table` holds them otherwise.
    references
        The text of each record of a RIS file.
    styles
        Finds a workbook's number format for each column's name and type of value.
    """

    table: pa.Table
    separator: str | None = None
    lines: Sequence[int] = ()
    reading: Reading = field(default_factory=Reading)
    folder: Path = Path()
    roles: Mapping[str, str] = field(default_factory=dict)
    originals: Mapping[int, Sequence[Any]] = field(default_factory=dict)
    references: Sequence[str] = ()
    styles: Callable[[], Mapping[tuple[int, type], str]] = dict

    @cached_property
    def notation(self) -> Notation:
        return survey(self.table, self.separator, self.reading)

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"<Sheet of {len(self):,} rows: {', '.join(self.table.column_names[:12])}>"
