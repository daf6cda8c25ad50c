"""Working out what each column holds, and reading its cells accordingly."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askless.arrays import Floats
from askless.data.pool import TEXT_COLUMN, Pool
from askless.data.tables import as_text, find_column, is_text
from askless.errors import InputError

OWN_PREFIX = "askless_"
_MISSING = r"^(|na|#?n/a|nan|null|none|\?|-)$"
_STRAY_SHARE = 0.05
_ID_NAME = re.compile(r"(?i:^(|index|key|uuid|guid|unnamed: 0|(.*[\W_])?id)$)|[a-z]I[dD]$")
# Ways to write a number: a pattern, the mark between thousands, and the decimal mark.
_SPELLINGS = (
    (r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$", "", "."),
    (r"^[+-]?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?$", ",", "."),
    (r"^[+-]?(\d+|[1-9]\d{0,2}([. ]\d{3})+)(,\d+)?(e[+-]?\d+)?$", r"[^\d,e+-]", ","),
)


class Role(StrEnum):
    """What a column is to the model. Only the first three are features."""

    TEXT = "text"
    NUMBER = "number"
    CATEGORY = "category"
    IDENTIFIER = "identifier"
    CONSTANT = "constant"
    IGNORED = "ignored"


FEATURE_ROLES = (Role.TEXT, Role.NUMBER, Role.CATEGORY)
Names = str | Iterable[str]


@dataclass(frozen=True)
class Columns:
    """The name and role of every column. As a string, a summary in one line."""

    names: tuple[str, ...]
    roles: tuple[Role, ...]

    def having(self, *roles: Role) -> list[int]:
        return [i for i, role in enumerate(self.roles) if role in roles]

    def __str__(self) -> str:
        parts = []
        for role in Role:
            if names := [" ".join(self.names[i].split()) or "(unnamed)" for i in self.having(role)]:
                more = f" and {len(names) - 3:,} more" if len(names) > 4 else ""
                unused = " (unused)" if role in (Role.IDENTIFIER, Role.CONSTANT) else ""
                parts.append(f"{role}{unused}: {', '.join(names[: 3 if more else 4])}{more}")
        return "; ".join(parts)


def assign_pool_roles(pool: Pool, use: Mapping[str, str], ignore: Names) -> Columns:
    if isinstance(pool.cells, pa.Table):
        use = {TEXT_COLUMN: Role.TEXT} if pool.is_list_of_texts else use
        return assign_roles(pool.cells, use, ignore)
    if use:
        raise InputError("Every column of a matrix is used, as a number. For use=, pass a frame.")
    ignored = {find_column(pool.names, name) for name in listed(ignore)}
    roles = (Role.IGNORED if i in ignored else Role.NUMBER for i in range(len(pool.names)))
    return Columns(tuple(pool.names), tuple(roles))


def assign_roles(table: pa.Table, use: Names | Mapping[str, str], ignore: Names) -> Columns:
    """Guess each column's role, except where `use` or `ignore` says."""
    names = table.column_names
    ignored = {find_column(names, name) for name in listed(ignore)}
    used = {find_column(names, name): role for name, role in wishes(use).items()}
    roles = []
    for i, (name, column) in enumerate(zip(names, table.columns, strict=True)):
        if i in used and i in ignored:
            raise InputError(f"Column {name!r} is both used and ignored. Choose one.")
        if i in used:
            roles.append(_wished_role(name, column, used[i]))
        elif i in ignored or name.startswith(OWN_PREFIX):
            roles.append(Role.IGNORED)
        else:
            roles.append(_guess_role(name, column))
    columns = Columns(tuple(names), tuple(roles))
    if not columns.having(*FEATURE_ROLES, Role.CONSTANT):
        raise InputError(
            f"No column is left to learn from ({columns}). "
            "Name one with --use COLUMN (use= in Python), or add one to the data."
        )
    return columns


def wishes(use: Names | Mapping[str, str]) -> dict[str, str]:
    """Return the role wished for each column, or "" where any will do."""
    return dict(use) if isinstance(use, Mapping) else dict.fromkeys(listed(use), "")


def listed(names: Names) -> list[str]:
    return [str(names)] if isinstance(names, str | int) else [str(name) for name in names]


def words(column: pa.ChunkedArray) -> pa.Array:
    """Return the cells as text, in lower case and with single spaces. Empty cells give ""."""
    text = as_text(column)
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pa.array([unicodedata.normalize("NFKC", t) for t in text.to_pylist()], text.type)
    text = pc.utf8_lower(text)
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(text, r"\s\s+|[\t\r\n]", " "))


def numbers(column: pa.ChunkedArray) -> Floats | None:
    """Return the cells as numbers with NaN for empty ones, or None if they are not numbers.

    A stray note or spreadsheet error among numbers counts as an empty cell.
    """
    kind = column.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        column = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    elif not (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        cells = column.fill_null("").combine_chunks() if is_text(column) else words(column)
        return _parse_numbers(cells.dictionary_encode())
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy())


def _parse_numbers(coded: pa.DictionaryArray) -> Floats | None:
    cells = words(pa.chunked_array([coded.dictionary]))
    cells = pc.replace_substring_regex(cells, r"^[$€£¥] ?| ?[%$€£¥]$", "")
    codes = coded.indices.to_numpy()
    is_missing = pc.match_substring_regex(cells, _MISSING).to_numpy(zero_copy_only=False)
    counts = np.bincount(codes, minlength=len(cells)) * ~is_missing

    fits = [pc.match_substring_regex(cells, pattern) for pattern, _, _ in _SPELLINGS]
    n_fitting = [counts @ fit.to_numpy(zero_copy_only=False) for fit in fits]
    best = int(np.argmax(n_fitting))
    if n_fitting[best] < (1 - _STRAY_SHARE) * counts.sum():
        return None
    _, thousands, decimal = _SPELLINGS[best]
    cells = pc.if_else(fits[best], cells, None)
    if thousands:
        cells = pc.replace_substring_regex(cells, thousands, "")
    cells = pc.replace_substring(cells, decimal, ".").cast(pa.float64())
    return np.asarray(cells.to_numpy(zero_copy_only=False)[codes])


def _wished_role(name: str, column: pa.ChunkedArray, wish: str) -> Role:
    if not wish:
        return Role.TEXT if numbers(column) is None else Role.NUMBER
    if wish not in FEATURE_ROLES:
        raise InputError(f"Column {name!r} cannot be a {wish!r}. Choose text, number or category.")
    if wish == Role.NUMBER and numbers(column) is None:
        raise InputError(f"Column {name!r} does not hold numbers. Use it as a category or text.")
    return Role(wish)


def _guess_role(name: str, column: pa.ChunkedArray) -> Role:
    named_like_id = _ID_NAME.search(name.strip()) is not None
    if (values := numbers(column)) is not None:
        distinct = np.unique(values[np.isfinite(values)])
        if len(distinct) + (not np.isfinite(values).all()) < 2:
            return Role.CONSTANT
        counts_rows = len(distinct) == len(values) > 20 and (np.diff(values) == 1).all()
        if counts_rows or (named_like_id and len(distinct) > len(values) / 2):
            return Role.IDENTIFIER
        is_code = is_text(column) and pc.any(pc.match_substring_regex(column.unique(), r"^0\d+$"))
        if not named_like_id and not (is_code and is_code.as_py()):
            return Role.NUMBER

    cells = words(column)
    distinct = cells.unique()
    if len(distinct) < 2:
        return Role.CONSTANT
    n_words = 1 + pc.mean(pc.count_substring(distinct, " ")).as_py()
    if len(distinct) <= pc.sum(pc.not_equal(cells, "")).as_py() / 2 and n_words < 4:
        return Role.CATEGORY
    codes = pc.match_substring_regex(distinct, r"^[!-~]*\d[!-~]*$|^[\d\s:/.+-]+$")
    return Role.IDENTIFIER if named_like_id or pc.mean(codes).as_py() > 0.9 else Role.TEXT
