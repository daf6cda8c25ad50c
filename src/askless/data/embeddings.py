"""The user's own embeddings, whose distances must be kept: as a list a cell, or as many columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askless.arrays import Floats
from askless.data.tables import as_text, is_list_of_numbers, is_text, some_filled
from askless.errors import InputError

_LEAST_LISTED = 4  # "(0, 10]" is a category.
_LEAST_UNBRACKETED = 16
_LEAST_COLUMNS = 64
_MAX_SPREAD = 8  # Times the median column's.
_MAX_KURTOSIS = 30  # A bell curve has 3, and counts of words have hundreds.
_OPENING, _CLOSING = "[({", "])}"
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|\.\.\.", re.IGNORECASE)


def holds_embeddings(column: pa.ChunkedArray) -> bool:
    """Say whether nearly all filled cells are lists of equally many numbers."""
    if not is_text(column) and not is_list_of_numbers(column.type):
        return False
    lengths = Counter(_length(cell) for cell in some_filled(column) if cell not in ([], "[]"))
    length, count = max(lengths.items(), key=lambda item: item[1], default=(0, 0))
    return length >= _LEAST_LISTED and count >= 0.9 * lengths.total()


def _length(cell: str | list[float]) -> int:
    if isinstance(cell, list):
        return len(cell)
    items = cell.strip().strip(_OPENING + _CLOSING).replace(",", " ").split()
    is_list = cell.lstrip()[0] in _OPENING or len(items) >= _LEAST_UNBRACKETED
    return len(items) if is_list and all(map(_NUMBER.fullmatch, items)) else 0


def read_embeddings(column: pa.ChunkedArray, name: str, width: int | None = None) -> Floats:
    """Return a row of numbers for each cell, or of NaN for an empty one."""
    lists = column.combine_chunks() if is_list_of_numbers(column.type) else _split(as_text(column))
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    try:
        values = pc.list_flatten(lists).cast(pa.float32(), safe=False).to_numpy(False)
    except pa.ArrowInvalid as error:
        cure = "NumPy cut them short when it printed them. Save each with .tolist()."
        cure = cure if "'...'" in str(error) else "Correct it, or leave the cell empty."
        raise InputError(
            f"The embeddings in column {name!r} are not all numbers ({error}). {cure}"
        ) from None
    widths = sorted({*lengths.tolist(), width or 0} - {0})
    if len(widths) != 1:
        found = f"of {widths[0]:,} and of {widths[-1]:,} numbers" if widths else "in no cell"
        raise InputError(
            f"Column {name!r} has embeddings {found}. Make them all with one model, "
            "or leave the column out with --ignore (ignore= in Python)."
        )
    if lengths.all():
        return np.asarray(values.reshape(-1, widths[0]))
    vectors = np.full((len(lengths), widths[0]), np.nan, np.float32)
    vectors[lengths > 0] = values.reshape(-1, widths[0])
    return vectors


def _split(cells: pa.Array) -> pa.Array:
    bare = pc.ascii_trim(pc.replace_substring(cells, ",", " "), f"{_OPENING}{_CLOSING} \t\r\n")
    is_empty = pc.is_in(pc.utf8_lower(bare), pa.array(["", "na", "nan", "none", "null"], bare.type))
    return pc.ascii_split_whitespace(pc.if_else(is_empty, None, bare))


def stem(name: str) -> str:
    """Return what the names of a run of columns share, such as `dim_1` and `dim_2`."""
    return re.sub(r"\d+", "", name)


def embedding_columns(
    columns: list[int], names: Sequence[str], read: Callable[[int], Floats]
) -> list[list[int]]:
    """Return the groups of numeric `columns` that are embeddings, if they are most of them.

    An embedding is many columns that are named alike, share a unit, are not counts, and have no
    long tails. `read` gives some of a column's values.
    """
    runs = defaultdict(list)
    for i in columns:
        runs[stem(names[i])].append(i)
    groups = []
    for run in (run for run in runs.values() if len(run) >= _LEAST_COLUMNS):
        values = np.array([read(i) for i in run])
        is_member = _is_coordinate(values[:, np.isfinite(values).mean(axis=0) > 0.5])
        if is_member.sum() >= max(_LEAST_COLUMNS, 0.9 * len(run)):
            groups.append(np.array(run)[is_member].tolist())
    return groups if sum(map(len, groups)) > len(columns) / 2 else []


def _is_coordinate(values: Floats) -> np.ndarray:
    """Say which columns belong to one embedding. Each row of `values` is a column."""
    with np.errstate(all="ignore"):  # A column with gaps comes out as NaN, and is not one.
        centred = values - values.sum(axis=1, keepdims=True) / values.shape[1]
        variances = np.square(centred).sum(axis=1) / values.shape[1]
        kurtoses = np.square(np.square(centred)).sum(axis=1) / values.shape[1] / variances**2
    varies = np.isfinite(kurtoses)
    if not varies.any() or np.median(kurtoses[varies]) > _MAX_KURTOSIS:
        return np.zeros(len(values), bool)
    spreads = np.sqrt(variances / np.median(variances[varies]))
    is_count = varies & ((values == values.round()) & (values >= 0)).all(axis=1)
    # Encoders have a few dead coordinates. Many tiny columns are in another unit.
    shares_unit = np.mean(spreads < 1 / _MAX_SPREAD) < 0.1
    return np.asarray(shares_unit & (spreads < _MAX_SPREAD) & ~is_count)
