"""Reading a data file, whose format follows its name."""

import gzip
import json
import zlib
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError

from askless.data import delimited, xlsx
from askless.data.dialect import encoding_of
from askless.data.reading import Reading
from askless.data.sheet import Sheet as Sheet
from askless.data.tables import from_records
from askless.errors import InputError

_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".xlsx": "xlsx",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}


def is_data(path: Path) -> bool:
    return _suffix(path) in _FORMATS


def format_of(path: Path) -> tuple[str, bool]:
    """Return the format that a name stands for, and whether it is gzipped."""
    if not is_data(path):
        raise InputError(
            f"The name {path.name!r} gives no format that askless knows. "
            "Use a .csv, .tsv, .xlsx, .jsonl or .parquet file, gzipped (.gz) or not."
        )
    return _FORMATS[_suffix(path)], path.name.lower().endswith(".gz")


def named_after(path: Path, ending: str) -> Path:
    """Name a file beside a data file, in the same format unless `ending` has a suffix.

    >>> [named_after(Path("a.b.csv.gz"), ending).name for ending in ("labelled", "report.html")]
    ['a.b-labelled.csv.gz', 'a.b-report.html']
    """
    _, gzipped = format_of(path)
    stem = Path(path.stem).stem if gzipped else path.stem
    suffix = "" if Path(ending).suffix else path.name.removeprefix(stem)
    return path.with_name(f"{stem}-{ending}{suffix}")


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read(path: Path, reading: Reading | None = None) -> Sheet:
    return replace(_read(path, reading or Reading()), folder=path.absolute().parent)


def _read(path: Path, reading: Reading) -> Sheet:
    if not path.exists():
        raise InputError(f"There is no file {str(path)!r}. Check its name and folder.")
    if path.is_dir():
        raise InputError(f"{str(path)!r} is a folder. Name one data file in it.")
    form, gzipped = format_of(path)
    try:
        content = gzip.decompress(path.read_bytes()) if gzipped else path.read_bytes()
        if not content.strip():
            raise InputError(f"{path.name} is empty. It needs a header and at least two rows.")
        if form == "parquet":
            return Sheet(pq.ParquetFile(pa.BufferReader(content)).read())
        if form == "xlsx":
            table, lines = xlsx.parse(content)
            return Sheet(table, None, lines)
        text = content.decode(encoding_of(content, path.name))
    except PermissionError:
        raise InputError(f"You may not read {str(path)!r}. Change its permissions.") from None
    except (OSError, EOFError, zlib.error, UnicodeError, pa.ArrowException, CalamineError) as error:
        raise InputError(
            f"{path.name} is damaged, or is not what its name says ({error}). Save it again."
        ) from None
    if form == "jsonl":
        return Sheet(_parse_json_lines(text, path.name))
    return delimited.parse(text.encode(), path.name, reading)


def _parse_json_lines(text: str, name: str) -> pa.Table:
    records = []
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except json.JSONDecodeError:
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f"Line {number} of {name} is not a JSON object. "
                'Write each row on one line, like {"text": "hello"}.'
            )
        records.append(record)
    return from_records(records)
