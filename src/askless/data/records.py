"""JSON and JSON Lines, with an object for each row."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any

from askless.data import limits
from askless.data.dialect import unfenced
from askless.data.sheet import Sheet
from askless.data.tables import ABSENT, TEXT_COLUMN, from_records, keys_of
from askless.errors import InputError
from askless.log.classes import is_blank

_NEXT = re.compile(r"[^\s,]")
_BETWEEN_ROWS = re.compile(r"\}\s*,?\s*\{")
_EXAMPLE = 'Write each row like {"text": "hello"}, one a line or all in one array.'


class _Spelled(float):
    """A number that keeps its spelling, as 1.10 would not."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __repr__(self) -> str:
        return self._text


def parse(text: str, name: str, *, has_lines: bool) -> Sheet:
    text = unfenced(text)
    n_rows = sum(1 for _ in islice(_BETWEEN_ROWS.finditer(text), limits.MAX_ROWS + 1))
    limits.check_shape(name, n_rows, 1)
    read = partial(_rows, text, name, has_lines)
    rows = read(float)
    limits.check_shape(name, len(rows), len(keys_of(rows)))
    return Sheet(from_records(rows), originals=lambda: _originals(read(_Spelled)))


def _originals(rows: list[dict[str, Any]]) -> dict[int, Sequence[Any]]:
    """A table gives a column one type, and every row every key. An export must not."""
    return {i: [row.get(key, ABSENT) for row in rows] for i, key in enumerate(keys_of(rows))}


def _rows(
    text: str, name: str, has_lines: bool, read_float: Callable[[str], float]
) -> list[dict[str, Any]]:
    decoder, values, end = json.JSONDecoder(parse_float=read_float), {}, 0
    try:
        while found := _NEXT.search(text, end):
            values[found.start()], end = decoder.raw_decode(text, found.start())
    except json.JSONDecodeError as error:
        cause = f"{name} is not JSON at line {error.lineno}, column {error.colno} ({error.msg})."
        raise InputError(f"{cause} {_EXAMPLE}") from None
    if len(values) == 1 and not (has_lines and isinstance(next(iter(values.values())), dict)):
        return _unwrapped(values.popitem()[1], name)
    for start, value in values.items():
        if not isinstance(value, dict):
            line = 1 + text.count("\n", 0, start)
            raise InputError(f"Line {line} of {name} is not a JSON object. {_EXAMPLE}")
    return list(values.values())


def _unwrapped(value: Any, name: str) -> list[dict[str, Any]]:
    """Find the rows in a file's only value: an array, or an object that holds them."""
    if isinstance(value, dict):
        lists = [x for x in value.values() if x and isinstance(x, list) and isinstance(x[0], dict)]
        if len(lists) == 1:
            return _unwrapped(lists[0], name)
        if value and all(isinstance(cells, dict) for cells in value.values()):
            return _turned(value)
        return [value]
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return [{TEXT_COLUMN: item} for item in value]
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return value
    raise InputError(f"{name} holds something other than objects or texts. {_EXAMPLE}")


def _turned(value: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """Read an object of objects. pandas writes one for each column, with the rows by number."""
    keys = keys_of(list(value.values()))
    if not all(map(str.isdigit, keys)):
        return [{"key": key, **row} for key, row in value.items()]
    return [{name: cells.get(key) for name, cells in value.items()} for key in keys]


_plainly = json.JSONEncoder(ensure_ascii=False, default=str).encode


def dumped(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{_plainly(str(k))}: {dumped(v)}" for k, v in value.items() if v is not ABSENT)
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(dumped, value))}]"
    if isinstance(value, _Spelled):
        return repr(value)
    return "null" if isinstance(value, float) and is_blank(value) else _plainly(value)
