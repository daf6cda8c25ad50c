"""Knowing a row by its content, wherever it has moved and however its numbers are spelled.

Stored projects depend on every detail, so a change is a new rule. Under rule 1, a cell that is no
number is known by its BLAKE2b, which takes a call from Python for each. Under rule 2, a cell's
bytes are hashed eight at a time, just as a row's cells are, and a list of numbers goes by value.
"""

import hashlib
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from askless.arrays import Ints, Mask
from askless.data.notation import read_numerals
from askless.data.pool import Pool
from askless.data.tables import as_text, is_list_of_numbers

RULE = 2
_PART_ROWS = 16_384
_BLOCK = 65_536  # Numbers that are mixed together, few enough to stay in the processor's cache.
# Numbers that a double holds exactly enough to tell apart. Longer ones are identifiers.
_NUMBER = r"^[+-]?(\d{1,15}(\.\d*)?|\.\d+)([eE][+-]?\d{1,2})?$"
_ITEM = r"-?\d+(\.\d+)?(e[+-]\d+)?"
_LIST = rf"^\[{_ITEM}(, {_ITEM})*\]$"  # As `as_text` writes one.
_EMPTY = np.uint64(2**64 - 1)
_STEP = np.uint64(0x9E3779B97F4A7C15)  # That of SplitMix64.


def digests(items: Iterable[bytes]) -> np.ndarray:
    """Return 64 bits for each item."""
    return np.frombuffer(b"".join(hashlib.blake2b(x, digest_size=8).digest() for x in items), "<u8")


def row_hashes(pool: Pool, columns: Sequence[int], rule: int = RULE) -> np.ndarray:
    """Return 64 bits a row, from its cells in these columns.

    A number counts by its value, since spreadsheets respell numbers. Only where that alone would
    make different rows equal, as 1.1 and 1.10 or 007 and 7 can, does the spelling count.
    """
    hashes = by_value(pool, columns, rule)
    if len(twins := np.flatnonzero(are_repeated(hashes))):
        spelled = by_spelling(pool, columns, twins, rule)
        order = np.argsort(shared := hashes[twins])
        is_split = (np.diff(shared[order]) == 0) & (np.diff(spelled[order]) != 0)
        differ = are_among(shared, shared[order[1:][is_split]])
        hashes[twins[differ]] = spelled[differ]
    return hashes


def by_value(pool: Pool, columns: Sequence[int], rule: int = RULE) -> np.ndarray:
    return _joined(pool.map(partial(_by_value, list(columns), rule), _PART_ROWS))


def by_spelling(pool: Pool, columns: Sequence[int], rows: Ints, rule: int = RULE) -> np.ndarray:
    """Hash these rows, which are sorted, with every cell taken as text."""
    return _joined(pool.map(partial(_by_spelling, list(columns), rule, rows), _PART_ROWS))


def are_among(hashes: np.ndarray, others: np.ndarray) -> Mask:
    return np.asarray(pc.is_in(hashes, pa.array(others)).to_numpy(False))  # NumPy's would sort.


def are_repeated(hashes: np.ndarray) -> Mask:
    ordered = np.sort(hashes)
    return are_among(hashes, ordered[1:][ordered[1:] == ordered[:-1]])


def count_distinct(hashes: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)))) + bool(len(hashes))


def match(wanted: np.ndarray, among: np.ndarray) -> Ints:
    """Return the position of each wanted hash, or -1. Equal hashes pair off in order."""
    if np.array_equal(wanted, among):
        return np.arange(len(wanted))
    by_hash, by_wanted = np.argsort(among, kind="stable"), np.argsort(wanted, kind="stable")
    among, ordered = among[by_hash], wanted[by_wanted]
    nth = np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
    places = np.searchsorted(among, ordered) + nth
    found = places < np.searchsorted(among, ordered, side="right")
    positions = np.full(len(wanted), -1)
    positions[by_wanted[found]] = by_hash[places[found]]
    return positions


def _by_value(columns: list[int], rule: int, part: Pool, start: int) -> np.ndarray:
    if isinstance(part.cells, pa.Table):
        return _hash_table(part.cells.select(columns), rule, by_value=True)
    return _hash_matrix(part.cells, columns)


def _by_spelling(columns: list[int], rule: int, rows: Ints, part: Pool, start: int) -> np.ndarray:
    rows = rows[slice(*np.searchsorted(rows, [start, start + len(part)]))] - start
    if not len(rows):
        return np.empty(0, np.uint64)
    if isinstance(cells := part.take(rows).cells, pa.Table):
        return _hash_table(cells.select(columns), rule, by_value=False)
    return _hash_matrix(cells, columns)  # It has no spellings.


def _hash_matrix(matrix: np.ndarray, columns: list[int]) -> np.ndarray:
    salts, total = _salts(len(columns)), np.zeros(matrix.shape[0], np.uint64)
    if sparse.issparse(matrix):
        stored = sparse.coo_array(matrix[:, columns])
        salt = salts[stored.col]
        np.add.at(total, stored.row, _mix(_bits(stored.data) ^ salt) - _mix(salt))
        return total
    wanted = slice(None) if columns == list(range(matrix.shape[1])) else columns
    for start in range(0, len(matrix), step := 1 + _BLOCK // max(len(columns), 1)):
        bits = _bits(matrix[start : start + step, wanted])
        bits ^= salts
        total[start : start + step] = _mix(bits).sum(axis=1)
    return np.asarray(total - _mix(salts).sum())  # A zero adds nothing, as in a sparse matrix.


def _hash_table(table: pa.Table, rule: int, *, by_value: bool) -> np.ndarray:
    salts, total = _salts(table.num_columns), np.zeros(len(table), np.uint64)
    for salt, column in zip(salts, table.columns, strict=True):
        bits = _typed_bits(column, rule) if by_value else None
        total += _mix((_text_bits(column, rule, by_value) if bits is None else bits) ^ salt)
    return np.asarray(total - _mix(salts).sum())


def _typed_bits(column: pa.ChunkedArray, rule: int) -> np.ndarray | None:
    """Return what `_text_bits` would, without spelling numbers out, or None if that may differ."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        sizes = np.abs(values := np.asarray(column.to_numpy(), np.float64))
        is_extreme = (sizes >= 1e15) | ((sizes < 1e-98) & (sizes > 0))
        return None if is_extreme.any() else _bits(values)
    if rule == 1 or not is_list_of_numbers(column.type):
        return None
    is_filled, lists = column.is_valid().to_numpy(), column.drop_null().combine_chunks()
    values, lengths = lists.flatten().to_numpy(False), pc.list_value_length(lists).to_numpy()
    if not lengths.all() or not np.isfinite(values).all():
        return None
    bits = np.full(len(column), _EMPTY)
    bits[is_filled] = _hash_runs(_bits(values), lengths)
    return bits


def _text_bits(column: pa.ChunkedArray, rule: int, by_value: bool) -> np.ndarray:
    cells = as_text(column)
    is_short = pc.binary_length(cells).to_numpy().max(initial=0) <= 15  # As `_NUMBER` demands.
    if by_value and is_short and (values := read_numerals(cells)) is not None:
        return _bits(values)
    cells = pc.utf8_trim_whitespace(pc.replace_substring(cells, "\r\n", "\n"))
    bits, is_word = np.full(len(cells), _EMPTY), pc.binary_length(cells).to_numpy() > 0
    if by_value and (is_number := _fit(cells, _NUMBER)).any():
        bits[is_number] = _bits(cells.filter(is_number).cast(pa.float64()).to_numpy())
        is_word &= ~is_number
    if by_value and rule > 1 and (is_list := _fit(cells, _LIST, start="[")).any():
        lists = pc.split_pattern(pc.ascii_trim(cells.filter(is_list), "[]"), ", ")
        values = _bits(lists.flatten().cast(pa.float64()).to_numpy())
        bits[is_list] = _hash_runs(values, pc.list_value_length(lists).to_numpy())
        is_word &= ~is_list
    if is_word.any():
        words = (cells if is_word.all() else cells.filter(is_word)).cast(pa.large_binary())
        bits[is_word] = digests(words.to_pylist()) if rule == 1 else _hash_bytes(words)
    return bits


def _hash_bytes(cells: pa.Array) -> np.ndarray:
    """Pad each to a multiple of eight bytes with n bytes of value n, which keeps all distinct."""
    lengths = pc.binary_length(cells).to_numpy()
    pads = pa.array([bytes([n] * n) for n in range(8, 0, -1)], cells.type).take(lengths & 7)
    padded = pc.binary_join_element_wise(cells, pads, pa.scalar(b"", cells.type))
    counts = (lengths >> 3) + 1
    return _hash_runs(np.frombuffer(padded.buffers()[2], "<u8", counts.sum()), counts)


def _hash_runs(items: np.ndarray, lengths: Ints) -> np.ndarray:
    """Return the sum of mix(item + place·step) over each run of items. None may be empty."""
    ends, total = np.cumsum(lengths), np.empty(len(lengths), np.uint64)
    starts = ends - lengths
    for first in range(0, len(lengths), step := 1 + _BLOCK * len(lengths) // max(len(items), 1)):
        runs = slice(first, first + step)
        block, offsets = items[starts[first] : ends[runs][-1]], starts[runs] - starts[first]
        salts = np.arange(1, len(block) + 1, dtype=np.uint64)
        salts -= np.repeat(offsets.astype(np.uint64), lengths[runs])
        salts *= _STEP
        salts += block
        total[runs] = np.add.reduceat(_mix(salts), offsets)
    return total


def _fit(cells: pa.Array, pattern: str, start: str = "") -> Mask:
    fits = pc.starts_with(cells, start)  # It is many times faster.
    if pc.any(fits).as_py():
        fits = pc.match_substring_regex(cells, pattern)
    return np.asarray(fits.to_numpy(False))


def _joined(parts: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty(0, np.uint64), *parts])


def _salts(n: int) -> np.ndarray:
    return _mix(np.arange(1, n + 1, dtype=np.uint64))


def _bits(values: np.ndarray) -> np.ndarray:
    doubles = np.add(values, 0.0, dtype=np.float64)  # Adding zero turns -0.0 into 0.0.
    bits = doubles.view(np.uint64)
    bits[np.isnan(doubles)] = _EMPTY
    return np.asarray(bits)


def _mix(bits: np.ndarray) -> np.ndarray:
    """Apply the finaliser of SplitMix64, in place."""
    bits ^= bits >> 30
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> 27
    bits *= np.uint64(0x94D049BB133111EB)
    bits ^= bits >> 31
    return bits
