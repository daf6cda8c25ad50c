"""What the models see of the rows."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from askless.arrays import Floats, Ints

# Either dense points, scaled so that two typical rows lie 1 apart, or sparse rows of length 1.
View = Any
_MANY, _N_FOR_SPREAD = 50_000, 10_000
_SPARSE = ("data", "indices", "indptr")


@dataclass(frozen=True)
class Features:
    """Several ways to see the same rows, all in single precision."""

    dense: Floats  # A view of the whole row.
    words: View | None  # A sparse view of all its text.
    table: Floats  # Columns in [0, 1] on which a threshold means something. There may be none.
    parts: tuple[View, ...] = ()  # Views of a part of the row, such as one of its texts.
    own: Any = None  # The user's own features, as given.

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: Ints) -> "Features":
        return _combined(lambda matrix: matrix[rows], self)

    def followed_by(self, more: "Features") -> "Features":
        return _combined(_stacked, self, more)

    def beside(self, other: "Features", own: Any) -> "Features":
        """Add `other` features, made from the user's `own`, with an equal say."""
        table = np.hstack([self.table, other.table])
        parts = (*self.parts, *other.views)
        return Features(mixed(self.dense, other.dense, 0.5), self.words, table, parts, own)

    def to_arrays(self) -> dict[str, Any]:
        """Return all but `own` as plain arrays, by name."""
        arrays = {"table": self.table, "has_words": self.words is not None}
        for i, view in enumerate(self.views):
            if sparse.issparse(view):
                arrays |= {f"{name}{i}": getattr(view, name) for name in (*_SPARSE, "shape")}
            else:
                arrays[f"view{i}"] = view
        return arrays | {"n_views": len(self.views)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "Features":
        def view(i: int) -> View:
            if f"view{i}" in arrays:
                return arrays[f"view{i}"]
            stored = tuple(arrays[f"{name}{i}"] for name in _SPARSE)
            return sparse.csr_array(stored, shape=tuple(arrays[f"shape{i}"]))

        dense, *parts = map(view, range(arrays["n_views"]))
        words = parts.pop(0) if arrays["has_words"] else None
        return cls(dense, words, arrays["table"], tuple(parts))

    @property
    def views(self) -> list[View]:
        return [*self.with_words(self.dense), *self.parts]

    def with_words(self, points: Floats) -> list[View]:
        return [points] if self.words is None else [points, self.words]


def spread(points: Floats) -> float:
    """Return the root mean square distance between two rows, or 1 if they are all equal."""
    some = points[:: 1 + len(points) // _N_FOR_SPREAD] if len(points) > _MANY else points
    distance = float(np.sqrt(2 * some.var(axis=0, dtype=np.float64).sum()))
    return distance if distance > 1e-4 else 1.0


def mixed(first: Floats, second: Floats, share: float) -> Floats:
    """Join two dense views into one, in which `second` makes up `share` of squared distances."""
    return np.hstack([first * (1 - share) ** 0.5, second * share**0.5])


def fingerprints(matrix: Any) -> np.ndarray:
    """Return 64 bits a row, of a dense or sparse matrix. Unequal rows all but never share them."""
    if sparse.issparse(matrix):
        bits = sparse.csr_array(
            (matrix.data.view(np.uint32), matrix.indices, matrix.indptr), matrix.shape
        )
        return np.asarray(bits @ _multipliers(matrix.shape[1]))
    bits = np.ascontiguousarray(matrix).view(np.uint32) if matrix.size else matrix.astype(np.uint32)
    return np.asarray(np.einsum("ij,j->i", bits, _multipliers(bits.shape[1])))


def among(prints: np.ndarray, wanted: np.ndarray) -> Ints:
    """Return the positions of the fingerprints that are `wanted`. A sieve rules out most."""
    sieve = np.zeros(2**16, bool)
    sieve[wanted >> 48] = True
    likely = np.flatnonzero(sieve.take((prints >> 48).view(np.int64)))
    return likely[np.isin(prints[likely], wanted)]


@functools.lru_cache(maxsize=8)
def _multipliers(n: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**64, size=n, dtype=np.uint64)


def _combined(combine: Callable[..., Any], *each: Features) -> Features:
    def field(name: str) -> Any:
        matrices = [getattr(features, name) for features in each]
        return None if matrices[0] is None else combine(*matrices)

    parts = tuple(map(combine, *(features.parts for features in each)))
    return Features(field("dense"), field("words"), field("table"), parts, field("own"))


def _stacked(*matrices: Any) -> Any:
    return sparse.vstack(matrices, "csr") if sparse.issparse(matrices[0]) else np.vstack(matrices)
