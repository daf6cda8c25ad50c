"""`askless.read`: a file, read with options, to be passed as `data`."""

import os
from pathlib import Path

from askless.data import files
from askless.data.reading import Reading
from askless.data.sheet import Sheet


def read(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    header: int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
) -> Sheet:
    """Read a file or a folder as the commands do. What is not given is worked out from it.

    Parameters
    ----------
    sheet
        The worksheet of a workbook, by name or by number from 1.
    header
        The line that names the columns, counting from 1, or 0 if none does.
    separator
        The character between cells.
    encoding
        The encoding of a text file that is not Unicode, like "cp1250".
    decimal
        "point" or "comma", where 1.234 could be read in two ways.
    dates
        "dmy" or "mdy", where 01/02/2024 could be read in two ways.
    """
    reading = Reading(
        sheet=None if sheet is None else str(sheet),
        header=header,
        separator=separator,
        encoding=encoding,
        decimal=decimal,
        dates=dates,
    )
    return files.read(Path(path).expanduser(), reading)
