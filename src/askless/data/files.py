"""Reading a data file, whose format follows its name, or a folder."""

import gzip
import logging
import re
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError

from askless.data import datasets, delimited, folders, limits, parquet, records, ris, workbooks
from askless.data.dialect import HEAD_BYTES, as_utf8, sniff, unfenced
from askless.data.formulas import unescaped
from askless.data.reading import Reading
from askless.data.sheet import Sheet
from askless.data.tables import ADDED, TEXT_COLUMN, is_text
from askless.errors import InputError

logger = logging.getLogger("askless")

_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".txt": "txt",
    ".xlsx": "xlsx",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".ris": "ris",
}
_DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, UnicodeError, RecursionError)


def is_data(path: Path) -> bool:
    return _suffix(path) in _FORMATS or path.is_dir()


def format_of(path: Path) -> tuple[str, bool]:
    """Return the format that a name stands for, and whether it is gzipped."""
    if _suffix(path) not in _FORMATS:
        raise InputError(
            f"The name {path.name!r} gives no format that askless knows. Use a .csv, .tsv, .txt, "
            ".xlsx, .json, .jsonl, .parquet or .ris file, gzipped (.gz) or not."
        )
    return _FORMATS[_suffix(path)], path.name.lower().endswith(".gz")


def with_name(path: Path) -> Path:
    """Give "." and ".." their names, so that files can be put beside them."""
    return path.resolve() if path.name in ("", "..") else path


def named_after(path: Path, ending: str) -> Path:
    """Name a file beside a data file, in the same format unless `ending` has a suffix.

    >>> [named_after(Path("a.b.csv.gz"), ending).name for ending in ("labelled", "report.html")]
    ['a.b-labelled.csv.gz', 'a.b-report.html']
    """
    if path.is_dir():
        path = with_name(path).with_name(f"{with_name(path).name}.csv")
    _, gzipped = format_of(path)
    stem = Path(path.stem).stem if gzipped else path.stem
    suffix = "" if Path(ending).suffix else path.name.removeprefix(stem)
    return path.with_name(f"{stem}-{ending}{suffix}")


def export_name(path: Path, ending: str, rows: Sheet) -> Path:
    """Like `named_after`, but a folder of Parquet files gives a folder."""
    if rows.partitions is None or not path.is_dir():
        return named_after(path, ending)
    path = with_name(path)
    return path.with_name(f"{path.name.removesuffix('.parquet').replace('.', '-')}-{ending}")


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read(path: Path, reading: Reading | None = None, *, by_partition: bool = False) -> Sheet:
    """Read a file or a folder. One Parquet file may be left on disk, as a folder of them is."""
    if not path.exists():
        raise InputError(f"There is no file {str(path)!r}. Check its name and folder.")
    reading = reading or Reading()
    try:
        if path.is_dir():
            sheet = _read_folder(path, reading)
        elif format_of(path) == ("parquet", False) and path.stat().st_size:
            sheet = datasets.read(path) if by_partition else parquet.parse(path, path.name)
        else:
            sheet = _read_file(path, reading)
    except PermissionError:
        raise InputError(f"You may not read {str(path)!r}. Change its permissions.") from None
    except MemoryError:
        raise InputError(f"{path.name} does not fit in memory. Label a part of it.") from None
    except (*_DAMAGE, pa.ArrowException, CalamineError) as error:
        raise InputError(
            f"{path.name} is damaged, or is not what its name says ({error}). Save it again."
        ) from None
    for cells in filter(is_text, sheet.table.columns):
        limits.check_cell(path.name, pc.max(pc.binary_length(cells)).as_py() or 0)
    return replace(
        sheet,
        reading=replace(reading, sheet=sheet.reading.sheet),
        folder=(path if path.is_dir() else path.parent).absolute(),
    )


def _read_folder(path: Path, reading: Reading) -> Sheet:
    def read_text(file: Path) -> str:
        limits.check_cell(file.name, file.stat().st_size)
        return as_utf8(file.read_bytes(), file.name, reading).decode()

    names = folders.listing(path)
    if found := folders.parquet_files(names):
        return datasets.read(path, found)
    table = folders.read_folder(path, names, read_text)
    has_texts = TEXT_COLUMN in table.column_names
    return Sheet(table, roles={"file": "identifier", TEXT_COLUMN: "text"} if has_texts else {})


def _read_file(path: Path, reading: Reading) -> Sheet:
    name, (form, gzipped) = path.name, format_of(path)
    content = _unpacked(path, form, gzipped)
    if not content or content.isspace():
        raise InputError(f"{name} is empty. It needs a header and at least two rows.")
    if form == "parquet":
        return parquet.parse(pa.py_buffer(content), name)
    if form == "xlsx":
        return workbooks.parse(content, name, reading)
    content = as_utf8(content, name, reading)
    if form in ("json", "jsonl"):
        return records.parse(content.decode(), name, has_lines=form == "jsonl")
    if form == "ris" or (form == "txt" and ris.is_ris(content[:HEAD_BYTES])):
        return ris.parse(content.decode(), name)
    if form == "txt" and not _is_table(content, name, reading):
        return _read_lines(content.decode(), reading)
    sheet = delimited.parse(content, name, reading)
    is_export = set(ADDED) <= set(sheet.table.column_names)
    return replace(sheet, table=unescaped(sheet.table), written=sheet.table) if is_export else sheet


def _unpacked(path: Path, form: str, gzipped: bool) -> bytes:
    """Return a file's content, after a first pass that holds too little of it to do harm."""
    limits.check_size(path.name, path.stat().st_size)
    has_lines, has_quotes = form in ("csv", "tsv", "txt", "jsonl"), form in ("csv", "tsv")
    file: Any
    with gzip.open(path) if gzipped else path.open("rb") as file:
        limits.check_content(path.name, file, has_lines=has_lines, has_quotes=has_quotes)
        file.seek(0)
        return bytes(file.read())


def _is_table(content: bytes, name: str, reading: Reading) -> bool:
    """Tell a table in a .txt file, as spreadsheets save them, from sentences with commas."""
    if reading.separator:
        return True
    dialect = sniff(content[:HEAD_BYTES], name, replace(reading, encoding="utf-8"))
    rows = dialect.layout.sample
    fit = sum(len(row) == len(dialect.names) for row in rows) / (len(rows) or 1)
    if dialect.is_list or dialect.separator == "\t":
        return not dialect.is_list and fit >= 0.5
    if is_table := fit == 1 and len(rows) > 1 and not dialect.names[1].startswith(" "):
        logger.info(
            "Reading %s as a table, split at %r. For a row a line, pass %s.",
            *(name, dialect.separator, "--separator tab --header 0"),
        )
    return is_table


def _read_lines(text: str, reading: Reading) -> Sheet:
    lines = re.split(r"\r\n|\r|\n", unfenced(text))
    start = min(reading.header or 0, len(lines))
    filled = {number: x for number, x in enumerate(lines[start:], start + 1) if x.strip()}
    name = lines[start - 1] if start else TEXT_COLUMN
    table = pa.table({name: pa.array(filled.values(), pa.large_string())})
    return Sheet(table, lines=list(filled), is_list=True)
