"""Knowing a row by its content, wherever it has moved and however its numbers are spelled."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from askless.arrays import Ints
from askless.data.pool import Pool
from askless.data.tables import as_text

# Numbers that a double holds exactly enough to tell apart. Longer ones are identifiers.
_NUMBER = r"^[+-]?(\d{1,15}(\.\d*)?|\.\d+)([eE][+-]?\d{1,2})?$"


def digests(items: Iterable[bytes]) -> np.ndarray:
    """Return 64 bits for each item."""
    return np.frombuffer(b"".join(hashlib.blake2b(x, digest_size=8).digest() for x in items), "<u8")


def row_hashes(pool: Pool, columns: Sequence[int]) -> np.ndarray:
    """Return 64 bits a row, from its cells in these columns. Stored projects depend on the rule.

    A number counts by its value, since spreadsheets respell numbers. Only where that alone would
    make different rows equal, as 1.1 and 1.10 or 007 and 7 can, does the spelling count.
    """
    hashes = _hash(pool, columns, by_value=True)
    _, group, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    if isinstance(pool.cells, pa.Table) and len(twins := np.flatnonzero(counts[group] > 1)):
        spelled = _hash(pool.take(twins), columns, by_value=False)
        kinds = np.unique(np.c_[group[twins].astype(np.uint64), spelled], axis=0)[:, 0]
        differ = np.bincount(kinds.astype(np.intp))[group[twins]] > 1
        hashes[twins[differ]] = spelled[differ]
    return hashes


def _hash(pool: Pool, columns: Sequence[int], *, by_value: bool) -> np.ndarray:
    salts = _mix(np.arange(1, len(columns) + 1, dtype=np.uint64))
    total = np.zeros(len(pool), np.uint64)
    if sparse.issparse(pool.cells):
        stored = sparse.coo_array(pool.cells[:, columns])
        salt = salts[stored.col]
        np.add.at(total, stored.row, _mix(_bits(stored.data) ^ salt) - _mix(salt))
        return total
    for salt, i in zip(salts[:, None], columns, strict=True):
        is_table = isinstance(pool.cells, pa.Table)
        bits = _cell_bits(pool.cells.column(i), by_value) if is_table else _bits(pool.cells[:, i])
        total += _mix(bits ^ salt) - _mix(salt)  # A zero adds nothing, as in a sparse matrix.
    return total


def match(wanted: np.ndarray, among: np.ndarray) -> Ints:
    """Return the position of each wanted hash, or -1. Equal hashes pair off in order."""
    by_hash, by_wanted = np.argsort(among, kind="stable"), np.argsort(wanted, kind="stable")
    among, ordered = among[by_hash], wanted[by_wanted]
    nth = np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
    places = np.searchsorted(among, ordered) + nth
    found = places < np.searchsorted(among, ordered, side="right")
    positions = np.full(len(wanted), -1)
    positions[by_wanted[found]] = by_hash[places[found]]
    return positions


def _cell_bits(column: pa.ChunkedArray, by_value: bool) -> np.ndarray:
    coded = as_text(column).dictionary_encode()
    cells = pc.utf8_trim_whitespace(pc.replace_substring(coded.dictionary, "\r\n", "\n"))
    is_number = pc.and_(pc.match_substring_regex(cells, _NUMBER), by_value)
    is_word = pc.and_not(pc.not_equal(cells, ""), is_number)
    bits = _bits(pc.if_else(is_number, cells, None).cast(pa.float64()).to_numpy(False))
    bits[is_word.to_numpy(False)] = digests(
        cells.filter(is_word).cast(pa.large_binary()).to_pylist()
    )
    return np.asarray(bits[coded.indices.to_numpy()])


def _bits(values: np.ndarray) -> np.ndarray:
    doubles = values.astype(np.float64) + 0.0  # Adding zero turns -0.0 into 0.0.
    return np.where(np.isnan(doubles), np.uint64(2**64 - 1), doubles.view(np.uint64))


def _mix(bits: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64."""
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ bits >> 31)
