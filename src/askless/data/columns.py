"""Working out what each column holds."""

import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askless.arrays import Floats
from askless.data import dates, embeddings, images, languages
from askless.data.notation import is_written, numbers, style_of
from askless.data.pool import Pool
from askless.data.sample import Sample, is_matrix
from askless.data.tables import OWN_PREFIX, find_column, is_text, words
from askless.errors import InputError

logger = logging.getLogger("askless")

ID_NAME = re.compile(
    r"(?i:^(index|key|uuid|guid|unnamed: 0|(.*[\W_])?(id|no\.|nr\.?))$)|[a-z]I[dD]$"
)

_UNSEEN = (images.CHECKSUM, images.FOLDER)  # A project adds them to the user's columns.


class Role(StrEnum):
    """What a column is to the model. Only the first five are features."""

    TEXT = "text"
    NUMBER = "number"
    CATEGORY = "category"
    IMAGE = "image"
    EMBEDDING = "embedding"
    IDENTIFIER = "identifier"
    CONSTANT = "constant"
    IGNORED = "ignored"


FEATURE_ROLES = (Role.TEXT, Role.NUMBER, Role.CATEGORY, Role.IMAGE, Role.EMBEDDING)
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
            shown = (self.names[i] for i in self.having(role) if self.names[i] not in _UNSEEN)
            if names := [" ".join(name.split()) or "(unnamed)" for name in shown]:
                more = f" and {len(names) - 3:,} more" if len(names) > 4 else ""
                unused = " (unused)" if role in (Role.IDENTIFIER, Role.CONSTANT) else ""
                parts.append(f"{role}{unused}: {', '.join(names[: 3 if more else 4])}{more}")
        return "; ".join(parts)


def assign_pool_roles(
    pool: Pool, use: Mapping[str, str], ignore: Names, *, may_be_bare: bool = False
) -> Columns:
    """Guess each column's role, except where `use` or `ignore` says.

    Unless `may_be_bare`, some column must be left to learn from.
    """
    if not is_matrix(pool):
        return _assign_table_roles(pool, use, ignore, may_be_bare)
    if use:
        raise InputError("Every column of a matrix is used, as a number. For use=, pass a frame.")
    ignored = {find_column(pool.names, name) for name in listed(ignore)}
    roles = (Role.IGNORED if i in ignored else Role.NUMBER for i in range(len(pool.names)))
    return Columns(tuple(pool.names), tuple(roles))


def assign_roles(table: pa.Table, use: Names | Mapping[str, str], ignore: Names) -> Columns:
    return assign_pool_roles(Pool(table), wishes(use), ignore)


def with_styles(pool: Pool, columns: Columns) -> Pool:
    """Settle how each column of numbers is written, so that all parts of the pool read alike.

    None of them can then fail to be read, even if it holds all of a column's stray words.
    """
    if is_matrix(pool) or not (places := columns.having(Role.NUMBER)):
        return pool
    types = pool.take(np.arange(1)).cells.schema.types
    if not (places := [i for i in places if is_written(types[i])]):
        return pool
    styles = {
        pool.names[i]: style_of(column, pool.notation, pool.names[i])
        for i, column in Sample(pool, places).columns.items()
    }
    return replace(pool, notation=replace(pool.notation, styles=styles))


def _assign_table_roles(
    pool: Pool, use: Mapping[str, str], ignore: Names, may_be_bare: bool
) -> Columns:
    names = pool.names
    ignored = {find_column(names, name) for name in listed(ignore)}
    used = {find_column(names, name): role for name, role in use.items()}
    if both := sorted(used.keys() & ignored):
        raise InputError(f"Column {names[both[0]]!r} is both used and ignored. Choose one.")
    ignored |= {i for i, name in enumerate(names) if name.startswith(OWN_PREFIX) and i not in used}
    keys = {i: (i, used.get(i)) for i in range(len(names)) if i not in ignored}
    if unknown := [i for i, key in keys.items() if key not in pool.known_roles]:
        sample = Sample(pool, unknown)
        for i in unknown:
            role = _role(sample, *keys[i])
            if role is Role.EMBEDDING and not sample.is_whole:
                _check_embeddings(sample, i)
            pool.known_roles[keys[i]] = role
    roles = (pool.known_roles[keys[i]] if i in keys else Role.IGNORED for i in range(len(names)))
    columns = Columns(tuple(names), tuple(roles))
    if not may_be_bare and not columns.having(*FEATURE_ROLES, Role.CONSTANT):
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


def _role(sample: Sample, i: int, wish: str | None) -> Role:
    """Return a column's role. `wish` names one, or is "" for any, or None if none was asked for."""
    pool, column = sample.pool, sample.columns[i]
    read = partial(numbers, column, pool.notation, name := pool.names[i])
    if wish and wish not in FEATURE_ROLES:
        known = "text, number or category, or else image or embedding"
        raise InputError(f"Column {name!r} cannot be a {wish!r}. Choose {known}.")
    if wish == Role.NUMBER and read() is None:
        raise InputError(f"Column {name!r} does not hold numbers. Use it as a category or text.")
    if wish or (wish is None and name in pool.roles):
        return Role(wish or pool.roles[name])
    if images.names_images(column, pool.folder):
        return Role.IMAGE
    if embeddings.holds_embeddings(column):
        return Role.EMBEDDING
    if pool.is_list_of_texts:
        return Role.TEXT
    if wish is not None:
        return Role.TEXT if read() is None else Role.NUMBER
    if (values := read()) is None:
        return _role_of_words(sample, i, may_be_dates=True)
    return _role_of_numbers(sample, i, values) or _role_of_words(sample, i, may_be_dates=False)


def _role_of_numbers(sample: Sample, i: int, values: Floats) -> Role | None:
    """Return None for codes, which are judged as words are."""
    name, column, n_rows = sample.pool.names[i].strip(), sample.columns[i], len(sample.pool)
    distinct = np.unique(finite := values[np.isfinite(values)])
    if len(distinct) + (len(finite) < len(values)) < 2:
        return Role.CONSTANT
    are_distinct = len(distinct) == len(values) == len(sample.rows)
    counts_rows = are_distinct and n_rows > 20 and (np.diff(values) == np.diff(sample.rows)).all()
    # pandas leaves its index without a name, and it may have been shuffled.
    if counts_rows or (are_distinct and not name and not (distinct % 1).any()):
        return Role.IDENTIFIER
    if ID_NAME.search(name):
        n_distinct, _ = sample.counts(i, len(distinct), len(finite))
        return Role.IDENTIFIER if n_distinct > n_rows / 2 else None
    is_code = is_text(column) and pc.any(pc.match_substring_regex(column, r"^\s*0\d+\s*$")).as_py()
    return None if is_code else Role.NUMBER


def _role_of_words(sample: Sample, i: int, *, may_be_dates: bool) -> Role:
    name, cells = sample.pool.names[i], words(sample.columns[i])
    distinct = cells.unique()
    if len(distinct) < 2:
        return Role.CONSTANT
    if may_be_dates and dates.are_ambiguous(distinct[:1_000]):
        logger.warning(
            "Column %r is not read as dates, because %s could have its day or its month first. "
            "Say which with --dates dmy or --dates mdy (dates= in askless.read).",
            name,
            pc.max(distinct),
        )
    if languages.mean_words(distinct) < 4 and _repeats(sample, i, cells, len(distinct)):
        return Role.CATEGORY
    codes = pc.match_substring_regex(distinct, r"^[!-~]*\d[!-~]*$|^[\d\s:/.+-]+$")
    is_id = ID_NAME.search(name.strip()) or pc.mean(codes).as_py() > 0.9
    return Role.IDENTIFIER if is_id else Role.TEXT


def _repeats(sample: Sample, i: int, cells: pa.Array, n_values: int) -> bool:
    """Tell whether there are at most half as many values, the empty one too, as filled cells."""
    n_filled = pc.sum(pc.not_equal(cells, "")).as_py()
    if n_values <= n_filled / 2:
        return True
    has_empty = n_filled < len(cells)
    n_distinct, n_filled = sample.counts(i, n_values - has_empty, n_filled)
    return bool(n_distinct + has_empty <= n_filled / 2)


def _check_embeddings(sample: Sample, i: int) -> None:
    """Refuse a bad cell now, and not after many answers, when all rows are first scored."""
    width = embeddings.read_embeddings(sample.columns[i], sample.pool.names[i]).shape[1]
    list(sample.pool.map(partial(_read_embeddings, i, width)))


def _read_embeddings(i: int, width: int, part: Pool, start: int) -> None:
    embeddings.read_embeddings(part.cells.column(i), part.names[i], width)
