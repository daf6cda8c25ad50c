"""Naive Bayes as running totals, for a procedure that adds a few rows and refits, many times over.

These give the probabilities of scikit-learn's `MultinomialNB` and `GaussianNB`, which at this size
spend most of their time checking their input.
"""

from abc import ABC, abstractmethod
from copy import copy
from typing import Any, Self

import numpy as np

from askless.arrays import Floats, Ints
from askless.models.stacking import softmax


class Tally(ABC):
    """Each class's size and sums over some rows. To predict, each class needs a row."""

    def __init__(self, n_classes: int, smoothing: float) -> None:
        self.classes_ = np.arange(n_classes)
        self.n_rows = 0
        self._smoothing = smoothing
        self._sizes = np.zeros((n_classes, 1))
        self._sums: Any = 0.0

    def plus(self, X: Any, labels: Ints) -> Self:
        """Return the tally with these rows added."""
        more, members = copy(self), np.eye(len(self._sizes))[:, labels]
        more.n_rows += len(labels)
        more._sizes = self._sizes + members.sum(axis=1, keepdims=True)
        more._count(X, members)
        return more

    def predict_proba(self, X: Any) -> Floats:
        return softmax(self._log_likelihood(X) + np.log(self._sizes)).T

    @abstractmethod
    def _count(self, X: Any, members: Floats) -> None: ...

    @abstractmethod
    def _log_likelihood(self, X: Any) -> Floats: ...


class MultinomialTally(Tally):
    def _count(self, X: Any, members: Floats) -> None:
        self._sums = self._sums + members @ X

    def _log_likelihood(self, X: Any) -> Floats:
        counts = self._sums + self._smoothing
        return np.asarray(X @ np.log(counts / counts.sum(axis=1, keepdims=True)).T).T


class GaussianTally(Tally):
    """Every variance is raised by `smoothing` times the largest variance of any column."""

    def _count(self, X: Any, members: Floats) -> None:
        if not hasattr(self, "_origin"):
            self._origin = X.mean(axis=0, dtype=np.float64)  # Keeps the squares from cancelling.
        z = X - self._origin
        self._sums = self._sums + np.array([members @ z, members @ (z * z)])

    def _log_likelihood(self, X: Any) -> Floats:
        mean, square = self._sums.sum(axis=1) / self._sizes.sum()
        means, squares = self._sums / self._sizes
        floor = self._smoothing * (square - mean**2).max() or 1.0
        precisions = 1 / (np.maximum(squares - means**2, 0) + floor)
        z = X - self._origin
        constants = (means**2 * precisions - np.log(precisions)).sum(axis=1, keepdims=True)
        return np.asarray((means * precisions) @ z.T - (precisions @ (z * z).T + constants) / 2)
