"""Working out what each column holds."""

import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askless.arrays import Floats
from askless.data import dates, embeddings, images, languages
from askless.data.notation import numbers as numbers
from askless.data.pool import Pool
from askless.data.tables import OWN_PREFIX as OWN_PREFIX
from askless.data.tables import find_column, is_text
from askless.data.tables import words as words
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
    if isinstance(pool.cells, pa.Table):
        return _assign_table_roles(pool, use, ignore, may_be_bare)
    if use:
        raise InputError("Every column of a matrix is used, as a number. For use=, pass a frame.")
    ignored = {find_column(pool.names, name) for name in listed(ignore)}
    roles = (Role.IGNORED if i in ignored else Role.NUMBER for i in range(len(pool.names)))
    return Columns(tuple(pool.names), tuple(roles))


def assign_roles(table: pa.Table, use: Names | Mapping[str, str], ignore: Names) -> Columns:
    return assign_pool_roles(Pool(table), wishes(use), ignore)


def _assign_table_roles(
    pool: Pool, use: Mapping[str, str], ignore: Names, may_be_bare: bool
) -> Columns:
    names = pool.names
    ignored = {find_column(names, name) for name in listed(ignore)}
    used = {find_column(names, name): role for name, role in use.items()}
    roles = []
    for i, name in enumerate(names):
        if i in used and i in ignored:
            raise InputError(f"Column {name!r} is both used and ignored. Choose one.")
        if i in ignored or (name.startswith(OWN_PREFIX) and i not in used):
            roles.append(Role.IGNORED)
            continue
        if (key := (i, used.get(i))) not in pool.known_roles:
            pool.known_roles[key] = _role(pool, *key)
        roles.append(pool.known_roles[key])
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


def _role(pool: Pool, i: int, wish: str | None) -> Role:
    """Return a column's role. `wish` names one, or is "" for any, or None if none was asked for."""
    name, column = pool.names[i], pool.cells.column(i)
    if wish and wish not in FEATURE_ROLES:
        known = "text, number or category, or else image or embedding"
        raise InputError(f"Column {name!r} cannot be a {wish!r}. Choose {known}.")
    if wish == Role.NUMBER and pool.numbers(i) is None:
        raise InputError(f"Column {name!r} does not hold numbers. Use it as a category or text.")
    if wish or (wish is None and name in pool.roles):
        return Role(wish or pool.roles[name])
    if images.names_images(column, pool.folder):
        return Role.IMAGE
    if embeddings.holds_embeddings(column):
        return Role.EMBEDDING
    if pool.is_list_of_texts:
        return Role.TEXT
    if wish is None:
        return _guess_role(name, column, pool.numbers(i))
    return Role.TEXT if pool.numbers(i) is None else Role.NUMBER


def _guess_role(name: str, column: pa.ChunkedArray, values: Floats | None) -> Role:
    named_like_id = ID_NAME.search(name.strip()) is not None
    if values is not None:
        distinct = np.unique(values[np.isfinite(values)])
        if len(distinct) + (not np.isfinite(values).all()) < 2:
            return Role.CONSTANT
        counts_rows = len(distinct) == len(values) > 20 and (np.diff(values) == 1).all()
        # pandas leaves its index without a name, and it may have been shuffled.
        is_index = not name.strip() and len(distinct) == len(values) and not (distinct % 1).any()
        if counts_rows or is_index or (named_like_id and len(distinct) > len(values) / 2):
            return Role.IDENTIFIER
        is_code = is_text(column) and pc.any(pc.match_substring_regex(column, r"^\s*0\d+\s*$"))
        if not named_like_id and not (is_code and is_code.as_py()):
            return Role.NUMBER

    cells = words(column)
    distinct = cells.unique()
    if len(distinct) < 2:
        return Role.CONSTANT
    if values is None and dates.are_ambiguous(distinct[:1_000]):
        logger.warning(
            "Column %r is not read as dates, because %s could have its day or its month first. "
            "Say which with --dates dmy or --dates mdy (dates= in askless.read).",
            name,
            pc.max(distinct),
        )
    n_words = languages.mean_words(distinct)
    if len(distinct) <= pc.sum(pc.not_equal(cells, "")).as_py() / 2 and n_words < 4:
        return Role.CATEGORY
    codes = pc.match_substring_regex(distinct, r"^[!-~]*\d[!-~]*$|^[\d\s:/.+-]+$")
    return Role.IDENTIFIER if named_like_id or pc.mean(codes).as_py() > 0.9 else Role.TEXT
