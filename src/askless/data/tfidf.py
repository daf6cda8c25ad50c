"""TF-IDF of words, word pairs and letter groups, with Python's work done once a distinct word.

It is what scikit-learn's `TfidfVectorizer` gives with `sublinear_tf` and `min_df=2`, once for
words and once with `analyzer="char_wb"`, side by side. That goes through every text in Python.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from askless.arrays import Floats, Ints
from askless.data.languages import WORD

TOKEN = re.compile(rf"{WORD}|[^\w\s]")
_MAX_TERMS = 50_000  # Of each kind.
_TEXT = pa.large_string()


class Tfidf:
    """Fitted on some texts, it maps any texts to sparse rows of length 1, or of zeros."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._vocabularies = [_vocabulary(found) for found in _find_terms(texts)]

    def __call__(self, texts: Sequence[str]) -> Any:
        parts = []
        for found, (terms, weights) in zip(_find_terms(texts), self._vocabularies, strict=True):
            parts.append(counts := found.count(terms))
            counts.data = (1 + np.log(counts.data)) * weights[counts.indices]
            _normalise(counts)
        _normalise(matrix := sparse.hstack(parts, format="csr"))
        return matrix


@dataclass(frozen=True)
class _Found:
    """Texts as runs of units, and the terms that each unit stands for."""

    units: Any  # A sparse row for each text.
    terms: pa.Array
    owners: Ints  # The unit of each term.

    def count(self, vocabulary: pa.Array) -> Any:
        places = pc.index_in(self.terms, vocabulary).fill_null(-1).to_numpy()
        known = self.owners[places >= 0].astype(np.int32), places[places >= 0]
        shape = self.units.shape[1], len(vocabulary)
        return self.units @ sparse.csr_array((np.ones(len(known[0]), np.float32), known), shape)


def _vocabulary(found: _Found) -> tuple[pa.Array, Floats]:
    """Return the commonest terms that are in two texts or more, and their weights."""
    counts = found.count(terms := found.terms.unique().drop_null().sort())
    n_texts = np.bincount(counts.indices, minlength=len(terms))
    kept = np.flatnonzero(n_texts >= 2)
    kept = np.sort(kept[np.argsort(-counts.sum(axis=0)[kept], kind="stable")[:_MAX_TERMS]])
    weights = 1 + np.log((1 + counts.shape[0]) / (1 + n_texts[kept]))
    return terms.take(kept), weights.astype(np.float32)


def _find_terms(texts: Sequence[str]) -> tuple[_Found, _Found]:
    split = pc.utf8_split_whitespace(pa.array(texts, _TEXT))
    coded, bounds = split.flatten().dictionary_encode(), split.offsets.to_numpy()
    words, codes = [x.lower() for x in coded.dictionary.to_pylist()], coded.indices.to_numpy()
    return _tokens_and_pairs(words, codes, bounds), _letter_groups(words, codes, bounds)


def _tokens_and_pairs(words: list[str], codes: Ints, bounds: Ints) -> _Found:
    found = ([word] if word.isascii() and word.isalnum() else TOKEN.findall(word) for word in words)
    by_word = pa.array(found, pa.large_list(_TEXT), size=len(words))
    tokens = by_word.flatten().dictionary_encode()
    runs = pa.LargeListArray.from_arrays(by_word.offsets, tokens.indices).take(codes)
    firsts, bounds = runs.flatten().to_numpy(), runs.offsets.to_numpy()[bounds]
    # Each token pairs with the next. A text's last pairs with a null, which makes no term.
    names = pa.concat_arrays([tokens.dictionary, pa.nulls(1, _TEXT)])
    seconds = np.roll(firsts, -1)
    seconds[bounds[bounds > 0] - 1] = len(names) - 1
    pairs = pa.array(firsts.astype(np.int64) * len(names) + seconds).dictionary_encode()
    halves = map(names.take, np.divmod(pairs.dictionary.to_numpy(), len(names)))
    terms = pa.concat_arrays([names, pc.binary_join_element_wise(*halves, pa.scalar(" ", _TEXT))])
    units = np.column_stack([firsts, len(names) + pairs.indices.to_numpy()]).ravel()
    return _Found(_rows(units, 2 * bounds, len(terms)), terms, np.arange(len(terms)))


def _letter_groups(words: list[str], codes: Ints, bounds: Ints) -> _Found:
    text = np.frombuffer("".join(f" {word} " for word in words).encode(), np.uint8)
    starts = np.append(np.flatnonzero(text >> 6 != 0b10), len(text))  # Of characters, in UTF-8.
    buffers = [None, pa.py_buffer(starts), pa.py_buffer(text)]
    letters = pa.Array.from_buffers(_TEXT, len(starts) - 1, buffers)
    word_of = np.repeat(np.arange(len(words)), [len(word) + 2 for word in words])
    groups, owners = [], []
    for n in (3, 4):
        firsts = np.flatnonzero(word_of[: 1 - n] == word_of[n - 1 :])
        shifted = (letters.take(firsts + i) for i in range(n))
        groups.append(pc.binary_join_element_wise(*shifted, pa.scalar("", _TEXT)))
        owners.append(word_of[firsts])
    return _Found(
        _rows(codes, bounds, len(words)), pa.concat_arrays(groups), np.concatenate(owners)
    )


def _rows(units: Ints, bounds: Ints, n_units: int) -> Any:
    ones = np.ones(len(units), np.float32)
    return sparse.csr_array((ones, units, bounds.astype(np.int32)), (len(bounds) - 1, n_units))


def _normalise(matrix: Any) -> None:
    squares = sparse.csr_array((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)
    matrix.data /= np.repeat(np.sqrt(squares.sum(axis=1)), np.diff(matrix.indptr))
