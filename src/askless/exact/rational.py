"""Linear algebra with no rounding at all, on arrays of Python integers."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from askless.arrays import Floats, Ints, Mask

Integers = NDArray[np.object_]


def as_integers(values: Floats) -> Integers:
    """Multiply each column by a positive number that makes all of its values whole.

    >>> as_integers(np.array([[0.5, 30], [-0.75, 0]])).tolist()
    [[2, 1], [-3, 0]]
    """
    fractions, exponents = np.frexp(values)
    shifts = exponents - exponents.min(axis=0)
    whole = np.ldexp(fractions, 53).astype(np.int64).astype(object) << shifts.astype(object)
    reduced: Integers = whole // np.maximum(np.gcd.reduce(whole, keepdims=True, initial=0), 1)
    return reduced


@dataclass(frozen=True)
class Combination:
    """`scale` * target = `weights` @ generators[`used`], where all weights are positive."""

    used: Ints
    weights: Integers
    scale: int
    _inverse: Integers
    _is_generator: Mask

    def reaches(self, targets: Integers) -> Mask:
        """Say which other targets the same basis of generators adds up to."""
        left = np.arange(len(targets))
        for functional, is_generator in zip(self._inverse, self._is_generator, strict=True):
            weights = targets[left] @ functional
            left = left[weights >= 0 if is_generator else weights == 0]
        return np.isin(np.arange(len(targets)), left)


def combine(generators: Integers, target: Integers) -> Combination | None:
    """Write `target` as a non-negative sum of the rows of `generators`, if it is one.

    This is the first phase of the simplex method. Bland's rule makes it finite, and tries early
    generators first, so put the likely ones there. Bareiss's division keeps the numbers whole.
    """
    signs = np.where(target < 0, -1, 1).astype(object)
    table = np.column_stack([np.diag(signs), target * signs])  # The basis's inverse, and weights.
    basis = np.arange(-len(target), 0)  # Negative entries are the artificial variables.
    scale = 1
    while table[basis < 0, -1].any():
        prices = table[basis < 0, :-1].sum(axis=0)
        entering = next((i for i, each in enumerate(generators) if each @ prices > 0), None)
        if entering is None:
            return None
        column = table[:, :-1] @ generators[entering]
        *_, leaving = min(
            (Fraction(table[i, -1], column[i]), basis[i], i) for i in np.flatnonzero(column > 0)
        )
        pivot_row = table[leaving]
        table = (table * column[leaving] - np.outer(column, pivot_row)) // scale
        table[leaving], basis[leaving], scale = pivot_row, entering, column[leaving]
    is_used = table[:, -1] > 0
    return Combination(basis[is_used], table[is_used, -1], scale, table[:, :-1], basis >= 0)
