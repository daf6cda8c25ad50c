"""From a feed's cells to a stream's rows. The first rows settle what each column holds."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from askless.arrays import Floats
from askless.data import notation
from askless.data.columns import ID_NAME, Columns, Role, assign_pool_roles
from askless.data.embeddings import read_embeddings
from askless.data.feed import SAMPLE_ROWS, Feed
from askless.data.pool import Pool
from askless.data.reading import Reading
from askless.data.scanning import Block
from askless.data.tables import locate, with_distinct_names
from askless.errors import InputError
from askless.stream.rows import LARGEST, Layout, Rows

_EMPTY = re.compile(rf"(?!nan$)({notation.MISSING})|#[a-z/0]+[!?]")  # Or a spreadsheet's error.
_FEW_ROWS = 20  # Among more, the usual guess forgives a stray cell.
_EXPONENTS = re.compile(r"[-+0-9.eE ]*")


@dataclass
class Features:
    """The columns that a stream learns from, by name. `vectors` gives each embedding's length."""

    numbers: list[str] = field(default_factory=list)
    vectors: dict[str, int] = field(default_factory=dict)
    texts: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [*self.numbers, *self.vectors, *self.texts]

    @property
    def layout(self) -> Layout:
        parts = [f"{name}[{k}]" for name, width in self.vectors.items() for k in range(width)]
        return Layout("table", 0, [*self.numbers, *parts], self.texts)


def first_pool(feed: Feed, block: Block, reading: Reading) -> Pool:
    table = with_distinct_names(block[:SAMPLE_ROWS].table(feed.names))
    separator = feed.separator if feed.form == "csv" else None
    return Pool(table, notation=notation.survey(table, separator, reading))


def choose(pool: Pool, use: Mapping[str, str], ignore: Sequence[str]) -> tuple[Features, Columns]:
    """Guess roles as for a whole file, except that a column which has not varied yet still may."""
    roles, features = list(assign_pool_roles(pool, use, ignore).roles), Features()
    wished = locate(pool.names, list(use))
    for i, name in enumerate(pool.names):
        if roles[i] == Role.CONSTANT and ID_NAME.search(name.strip()):
            roles[i] = Role.IDENTIFIER
        elif roles[i] == Role.CONSTANT:
            values = pool.numbers(i)
            roles[i] = Role.TEXT if values is None or np.isnan(values).all() else Role.NUMBER
        elif roles[i] in (Role.TEXT, Role.CATEGORY, Role.IDENTIFIER) and _has_one_slip(pool, i):
            roles[i] = roles[i] if i in wished else Role.NUMBER
        if roles[i] == Role.NUMBER:
            features.numbers.append(name)
        elif roles[i] in (Role.TEXT, Role.CATEGORY):
            features.texts.append(name)
        elif roles[i] == Role.EMBEDDING:
            features.vectors[name] = read_embeddings(pool.cells.column(i), name).shape[1]
        elif roles[i] == Role.IMAGE:
            raise InputError(
                f"Column {name!r} names images, which a stream does not read. "
                "Leave it out with --ignore, or put the images' embeddings in a column."
            )
    if not features.names:
        raise InputError("No column is left to learn from. Name one with --use COLUMN.")
    # Columns that are empty so far go last, where they leave the others' hashes alone.
    features.texts.sort(key=lambda name: not "".join(pool.cells[name].to_pylist()).strip())
    return features, Columns(tuple(pool.names), tuple(roles))


def _has_one_slip(pool: Pool, i: int) -> bool:
    """Tell whether all of a few cells but one are numbers. That one is a fault, to be named."""
    if not 3 <= len(pool) < _FEW_ROWS or ID_NAME.search(pool.names[i].strip()):
        return False
    is_number = [_EXPONENTS.fullmatch(cell) is not None for cell in pool.column(i) if cell]
    return is_number.count(False) == 1 < is_number.count(True)


class Intake:
    """Reads `features` from the blocks of a feed, whose first rows are `pool`."""

    def __init__(self, features: Features, pool: Pool, name: str, *, lenient: bool) -> None:
        places = dict(zip(features.names, locate(pool.names, features.names), strict=True))
        if lost := [column for column, place in places.items() if place is None]:
            raise InputError(
                f"{name} has no column {lost[0]!r}, which the saved stream learns from. "
                "Add it, or start another stream with a new --state."
            )
        self._places = {column: place or 0 for column, place in places.items()}
        self._features, self._layout, self._name = features, features.layout, name
        self._lenient = lenient
        self._notations = [_notation(pool, self._places[column]) for column in features.numbers]
        self._marks = np.array([ord(x.decimal or ".") for x in self._notations], np.uint8)
        self._numeric = np.array([self._places[column] for column in features.numbers], np.int64)

    def read(self, block: Block) -> Iterator[tuple[Block, Rows]]:
        """Yield the rows above the first with a fault, if any, and then raise."""
        values = block.plain_numbers(self._numeric, self._marks)
        unread = np.flatnonzero(np.isnan(values.sum(axis=0))).tolist()
        faults = [self._fill(block, values, k) for k in unread]
        if self._features.vectors:
            vectors = (self._vectors(block, name, faults) for name in self._features.vectors)
            values = np.hstack([values, *vectors])
        n_sound, fault = min(filter(None, faults), default=(len(block), ""))
        if sound := block[:n_sound]:
            texts = sound.cells([self._places[column] for column in self._features.texts])
            yield sound, self._layout.assemble(values[:n_sound], texts)
        if fault:
            raise InputError(f"Line {block.lines[n_sound]} of {self._name} {fault}")

    def _fill(self, block: Block, values: Floats, k: int) -> tuple[int, str] | None:
        """Read the cells of a column that are not plain numbers. Return the first fault."""
        name, rows = self._features.numbers[k], np.flatnonzero(np.isnan(values[:, k]))
        cells = block.cells([self._places[name]], rows)
        read = _numbers(cells, self._notations[k], name)
        is_sound = np.abs(read) <= LARGEST
        values[rows, k] = np.where(is_sound, read, np.nan)
        for i in () if self._lenient else np.flatnonzero(~is_sound):
            if not _EMPTY.fullmatch(cells[i].strip().lower()):
                return int(rows[i]), (
                    f"has {cells[i][:40]!r} in column {name!r}, which takes finite numbers. "
                    "Correct or empty the cell, or pass --lenient to take such cells as empty."
                )
        return None

    def _vectors(self, block: Block, name: str, faults: list[tuple[int, str] | None]) -> Floats:
        cells, width = block.cells([self._places[name]]), self._features.vectors[name]
        vectors = np.full((len(block), width), np.nan)
        for i, cell in enumerate(cells):
            try:
                parts = np.array(cell.strip("[](){} \n").replace(",", " ").split(), float)
            except ValueError:
                parts = np.array([np.nan])
            if len(parts) == width and (np.abs(parts) <= LARGEST).all():
                vectors[i] = parts
            elif len(parts) and not self._lenient:
                faults.append((i, f"lacks {width} finite numbers in {name!r}. Correct the cell."))
        return vectors


def _numbers(cells: list[str], written: notation.Notation, name: str) -> Floats:
    if written.decimal == "." and _EXPONENTS.fullmatch(" ".join(cells)):
        with suppress(ValueError):  # Exponents are common, and this is many times faster.
            return np.array([cell or "nan" for cell in cells], float)
    column = pa.chunked_array([cells], pa.large_string())
    return np.asarray(notation.numbers(column, written, name, lenient=True))


def _notation(pool: Pool, i: int) -> notation.Notation:
    """Find the decimal mark that a column's first cells show, from how they make 1,000 read."""
    cells = pa.chunked_array([[*pool.cells.column(i).to_pylist(), "1,000"]], pa.large_string())
    read = notation.numbers(cells, pool.notation.over(notation.USUAL), lenient=True)
    is_comma = read is not None and read[-1] == 1
    return notation.Notation("," if is_comma else ".", pool.notation.day_first)
