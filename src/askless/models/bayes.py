"""Naive Bayes from hard or soft labels, with exact leave-one-out scores.

Each model is fitted on `weights` of shape (n_rows, n_classes): how much of each row belongs to each
class. A row of zeros is unlabelled. Scores have the same shape, and are log probabilities up to a
constant for each row.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from askless.arrays import Floats, Ints

_CHUNK = 2**17  # Cells worked on at once, so that temporary arrays stay in the processor's cache.
_MAX_DENSE_LEVELS = 256
_CENTRE_ROWS = 0.1  # Each class starts with this many rows at the centre, so none lacks a mean.


@dataclass(frozen=True)
class Blocks:
    """The same rows' columns, grouped by kind. A kind that is absent has no columns."""

    numbers: Floats
    levels: Any  # Sparse indicators, one for each level of each categorical column.
    counts: Any  # Sparse and never negative: counts of words, or TF-IDF.
    column_of_level: Ints

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def matrix(self) -> Any:
        """All the columns side by side. Sparse where there are counts, or many levels."""
        if self.counts.shape[1] or self.levels.shape[1] > _MAX_DENSE_LEVELS:
            parts = [sparse.csr_array(self.numbers), self.levels, self.counts]
            return sparse.hstack(parts, format="csr")
        if self.levels.shape[1]:
            return np.hstack([self.numbers, self.levels.toarray()])
        return self.numbers


class Bayes(ABC):
    """Class shares with Laplace's smoothing, times a likelihood."""

    def __init__(self, weights: Floats) -> None:
        self._weights = weights
        self._sizes = weights.sum(axis=0, dtype=np.float64)
        self.log_prior: Floats = np.log((self._sizes + 1) / (self._sizes + 1).sum())

    def scores(self, X: Any) -> Floats:
        scores = self.log_likelihood(X)
        scores += self.log_prior.astype(scores.dtype)
        return scores

    def without_rows(self) -> Self:
        """Let go of the training rows, which only `held_out` needs."""
        for name in ("_X", "_weights"):
            vars(self).pop(name, None)
        return self

    @cached_property
    def held_out(self) -> Floats:
        """For each training row, the scores that it would get if its own weights were zero."""
        sizes = self._sizes + 1 - self._weights
        return np.asarray(self._held_out_likelihood() + np.log(sizes / sizes.sum(axis=1)[:, None]))

    @abstractmethod
    def log_likelihood(self, X: Any) -> Floats:
        """Return the scores without the class shares."""

    @abstractmethod
    def _held_out_likelihood(self) -> Floats: ...


class GaussianBayes(Bayes):
    """For dense numbers. The classes share each column's variance, so the rule is linear.

    With z a row less the mean of all rows, class c has the sum S_c = Σ w_ic z_i and the size N_c.
    Its mean is S_c / N_c, and the scatter about the means is Σ w_ic z_i² - Σ S_c² / N_c. A column's
    variance counts one more row with that column's overall variance, and is raised by `smoothing`
    times the mean of those, so columns should be on like scales.
    """

    def __init__(self, X: Floats, weights: Floats, *, smoothing: float = 0.1) -> None:
        super().__init__(weights)
        self._X = X
        self._centre = X.mean(axis=0, dtype=np.float64).astype(np.result_type(X, np.float32))
        weights = weights.astype(self._centre.dtype, copy=False)
        shares = np.stack([weights.sum(axis=1), np.full(len(X), 1 / len(X), weights.dtype)])
        self._sums, squares = np.zeros((weights.shape[1], X.shape[1])), np.zeros((2, X.shape[1]))
        for rows, z in self._centred():
            self._sums += weights[rows].T @ z
            squares += shares[:, rows] @ np.square(z, out=z)
        self._squares = squares.sum(axis=0)
        self._floor = smoothing * squares[1].mean() + 1e-12

        means = self._sums / (self._sizes + _CENTRE_ROWS)[:, None]
        scatter = self._squares - (means * self._sums).sum(axis=0)
        slopes = means / (scatter.clip(0) / (self._sizes.sum() + 1) + self._floor)
        self._slopes = slopes.T.astype(weights.dtype)
        self._offsets = -(slopes * (self._centre + means / 2)).sum(axis=1).astype(weights.dtype)

    def log_likelihood(self, X: Floats) -> Floats:
        return np.asarray(X @ self._slopes + self._offsets)

    def _held_out_likelihood(self) -> Floats:
        """Put S_c - w_ic z_i for S_c throughout, and expand the squares into matrix products."""
        sums, sums_squared = self._sums, self._sums**2
        scores = np.empty(self._weights.shape)
        for rows, z in self._centred():
            w = self._weights[rows].astype(np.float64)
            sizes = self._sizes + _CENTRE_ROWS - w
            own = (w + w * w / sizes).sum(axis=1, keepdims=True)
            scatter = self._squares - (1 / sizes) @ sums_squared
            scatter += z * (2 * (w / sizes) @ sums - own * z)
            n_others = self._sizes.sum() - w.sum(axis=1, keepdims=True)
            precision = 1 / (scatter.clip(0) / (n_others + 1) + self._floor)
            zs, ss = (z * precision) @ sums.T, precision @ sums_squared.T
            zz = (z * z * precision).sum(axis=1, keepdims=True)
            scores[rows] = (zs - w * zz) / sizes - (ss - 2 * w * zs + w * w * zz) / (2 * sizes**2)
        return scores

    def _centred(self) -> Iterator[tuple[slice, Floats]]:
        step = 1 + _CHUNK // self._X.shape[1]
        for start in range(0, len(self._X), step):
            rows = slice(start, start + step)
            yield rows, self._X[rows] - self._centre


class CategoricalBayes(Bayes):
    """For sparse indicators of levels, where `column_of_level` says which ones are alternatives.

    A level's chance in a class is its count plus `smoothing`, over the sum of those in its column.
    A row with no level in some column says nothing there.
    """

    def __init__(
        self, X: Any, weights: Floats, column_of_level: Ints, *, smoothing: float = 1.0
    ) -> None:
        super().__init__(weights)
        self._X = X = sparse.csr_array(X, dtype=np.result_type(X.dtype, np.float32))
        n_levels = len(column_of_level)
        ones = np.ones(n_levels, X.dtype)
        self._columns = sparse.csr_array((ones, column_of_level, np.arange(n_levels + 1)))
        self._counts = X.T @ weights.astype(X.dtype, copy=False) + smoothing
        self._totals = self._columns.T @ self._counts
        self._log_chances = np.log(self._counts / self._totals[column_of_level])

    def log_likelihood(self, X: Any) -> Floats:
        return np.asarray(X @ self._log_chances)

    def _held_out_likelihood(self) -> Floats:
        X = self._X.copy()
        X.sum_duplicates()
        change = self._change(X, self._counts) - self._change(X @ self._columns, self._totals)
        return self.log_likelihood(X) + change

    def _change(self, X: Any, counts: Floats) -> Floats:
        """Return how Σ_j x_ij log counts_jc changes when row i is taken out of the counts."""
        change = np.zeros(self._weights.shape)
        for c, weights in enumerate(self._weights.T):
            rows = np.flatnonzero(weights)
            own = X[rows].astype(np.float64)
            share = own.data * np.repeat(weights[rows], np.diff(own.indptr))
            own.data *= np.log1p(-np.minimum(share / counts[own.indices, c], 1 - 1e-9))
            change[rows, c] = own.sum(axis=1)
        return change


class MultinomialBayes(CategoricalBayes):
    """For counts or TF-IDF: each word of a text is a draw from one column with many levels."""

    def __init__(self, X: Any, weights: Floats, *, smoothing: float = 0.1) -> None:
        super().__init__(X, weights, np.zeros(X.shape[1], np.intp), smoothing=smoothing)


class NaiveBayes(Bayes):
    """For `Blocks`: the product of the likelihood that suits each kind of column."""

    def __init__(self, X: Blocks, weights: Floats) -> None:
        super().__init__(weights)
        self._parts: dict[str, Bayes] = {}
        if X.numbers.shape[1]:
            self._parts["numbers"] = GaussianBayes(X.numbers, weights)
        if X.levels.shape[1]:
            self._parts["levels"] = CategoricalBayes(X.levels, weights, X.column_of_level)
        if X.counts.shape[1]:
            self._parts["counts"] = MultinomialBayes(X.counts, weights)

    def log_likelihood(self, X: Blocks) -> Floats:
        parts = (part.log_likelihood(getattr(X, kind)) for kind, part in self._parts.items())
        return sum(parts, np.zeros((len(X), len(self._sizes)), np.float32))

    def _held_out_likelihood(self) -> Floats:
        parts = (part._held_out_likelihood() for part in self._parts.values())
        return sum(parts, np.zeros(self._weights.shape))
