"""Text as hashed words and pairs of words, which needs no vocabulary fixed beforehand."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from askless.arrays import Floats, Ints
from askless.compiled import compiled

N_KEYS = 2**20
_PRIME = np.uint64(0x100000001B3)  # Of the FNV hash.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_LONGEST_CATEGORY = 40
_SPACE, _LETTER, _ALONE = range(3)
# What each byte of UTF-8 starts. Punctuation and the scripts of three bytes or more, among them
# all that are written without spaces, go a character at a time. 0xE1 is Vietnamese and Georgian.
_KINDS = np.full(256, _ALONE, np.uint8)
_KINDS[:33] = _SPACE
_KINDS[[*(b for b in range(128) if chr(b).isalnum()), *range(0x80, 0xE0), 0xE1]] = _LETTER


def tokenize(cells: Sequence[str], n_columns: int) -> tuple[Ints, Ints, Floats]:
    """Hash the cells of some rows, given row after row, into the three arrays of a CSR matrix.

    A token counts once in a cell. A short cell without spaces is one token: a category.
    """
    text = b"\0".join([x.encode() if x.isascii() else _folded(x) for x in cells]).lower() + b"\0"
    if text.count(0) > max(len(cells), 1):
        return tokenize([cell.replace("\0", " ") for cell in cells], n_columns)
    return _tokenize(text, len(cells) // n_columns, n_columns)


def _folded(cell: str) -> bytes:
    return unicodedata.normalize("NFKC", cell).lower().encode("utf-8", "replace")


@compiled
def strength(n_tokens: Any) -> Any:
    """Return the value of each of a cell's tokens, in log-odds that it may be expected to add."""
    return np.minimum(1.0, 4 / np.sqrt(n_tokens))


@compiled
def _tokenize(text: bytes, n_rows: int, n_columns: int) -> tuple[Ints, Ints, Floats]:
    starts = np.zeros(n_rows + 1, np.int64)
    keys, values = np.empty(2 * len(text), np.int32), np.empty(2 * len(text), np.float64)
    seen = np.full(256, -1, np.int64)
    start = n_keys = 0
    for cell in range(n_rows * n_columns):
        stop = start
        while text[stop]:
            stop += 1
        while len(seen) < 2 * (stop - start) + 1:
            seen = np.full(2 * len(seen), -1, np.int64)
        first = n_keys
        n_keys = _hash_cell(text, start, stop, np.uint64(cell % n_columns + 1), keys, n_keys)
        n_keys = _drop_repeats(keys, first, n_keys, seen)
        values[first:n_keys] = strength(n_keys - first)
        starts[cell // n_columns + 1], start = n_keys, stop + 1
    return starts, keys[:n_keys], values[:n_keys]


@compiled
def _hash_cell(text: bytes, at: int, stop: int, salt: np.uint64, keys: Ints, n_keys: int) -> int:
    while at < stop and text[at] <= 32:
        at += 1
    while at < stop and text[stop - 1] <= 32:
        stop -= 1
    is_category = stop - at <= _LONGEST_CATEGORY
    for i in range(at, stop if is_category else at):
        is_category &= 32 < text[i] < 0xE0
    before = np.uint64(0)
    while at < stop:
        kind = _KINDS[text[at]]
        word = (salt * _GOLDEN ^ np.uint64(text[at])) * _PRIME
        at += 1
        if kind == _SPACE:
            continue
        while at < stop and (
            is_category or text[at] >> 6 == 2 or kind == _KINDS[text[at]] == _LETTER
        ):
            word = (word ^ np.uint64(text[at])) * _PRIME
            at += 1
        keys[n_keys] = word * _GOLDEN >> np.uint64(44)
        n_keys += 1
        if before:
            keys[n_keys] = (before * _PRIME ^ word) * _GOLDEN >> np.uint64(44)
            n_keys += 1
        before = word
    return n_keys


@compiled
def _drop_repeats(keys: Ints, first: int, stop: int, seen: Ints) -> int:
    """`seen` is a hash table of places in `keys`. Those before `first` count as free."""
    kept = first
    for key in keys[first:stop]:
        place = key & (len(seen) - 1)
        while seen[place] >= first and keys[seen[place]] != key:
            place = (place + 1) & (len(seen) - 1)
        if seen[place] < first:
            seen[place], keys[kept] = kept, key
            kept += 1
    return kept
