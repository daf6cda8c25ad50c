"""Updates in place of refits, for a procedure that adds a few rows at a time, many times over.

These give the probabilities of three of scikit-learn's classifiers, which at this size spend most
of their time checking their input and calling their optimiser.
"""

from abc import ABC, abstractmethod
from copy import copy
from typing import Any, Self

import numpy as np
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB

from askless.arrays import Floats, Ints
from askless.models.stacking import softmax

_MAX_NEWTON_COLUMNS = 150
_MAX_NEWTON_SPREAD = 1e4  # Far beyond it, the penalty is lost in the rounding of the curvature.


class Shortcut(ABC):
    """What is known after some rows. To predict, each class needs a row."""

    def __init__(self, n_classes: int, smoothing: float) -> None:
        self.classes_ = np.arange(n_classes)
        self.n_rows = 0
        self._smoothing = smoothing
        self._sizes = np.zeros((n_classes, 1))
        self._sums: Any = 0.0

    def plus(self, X: Any, labels: Ints) -> Self:
        """Return a copy with these rows added."""
        more, members = copy(self), np.eye(len(self._sizes))[:, labels]
        more._sizes = self._sizes + members.sum(axis=1, keepdims=True)
        more._add(X, members)
        more.n_rows += len(labels)
        return more

    def predict_proba(self, X: Any) -> Floats:
        return softmax(self._scores(X)).T

    @abstractmethod
    def _add(self, X: Any, members: Floats) -> None: ...

    @abstractmethod
    def _scores(self, X: Any) -> Floats: ...


class _Multinomial(Shortcut):
    def _add(self, X: Any, members: Floats) -> None:
        self._sums = self._sums + members @ X

    def _scores(self, X: Any) -> Floats:
        counts = self._sums + self._smoothing
        chances = counts / counts.sum(axis=1, keepdims=True)
        return np.asarray((X @ np.log(chances).T).T + np.log(self._sizes))


class _Gaussian(Shortcut):
    """Every variance is raised by `smoothing` times the largest variance of any column."""

    def _add(self, X: Any, members: Floats) -> None:
        if not self.n_rows:
            self._origin = X.mean(axis=0, dtype=np.float64)  # Keeps the squares from cancelling.
        z = X - self._origin
        self._sums = self._sums + np.array([members @ z, members @ (z * z)])

    def _scores(self, X: Any) -> Floats:
        mean, square = self._sums.sum(axis=1) / self._sizes.sum()
        means, squares = self._sums / self._sizes
        floor = self._smoothing * (square - mean**2).max() or 1.0
        precisions = 1 / (np.maximum(squares - means**2, 0) + floor)
        z = X - self._origin
        constants = (means**2 * precisions - np.log(precisions)).sum(axis=1, keepdims=True)
        distances = precisions @ (z * z).T - 2 * (means * precisions) @ z.T + constants
        return np.asarray(np.log(self._sizes) - distances / 2)


class _Logistic(Shortcut):
    """Minimises Σ log(1 + exp(-z·w)) + smoothing |slopes|² / 2, where z is ±(row, 1) by class.

    Newton's method starts from the last solution, which a few new rows hardly move.
    """

    def _add(self, X: Any, members: Floats) -> None:
        if not self.n_rows:
            self._origin = X.mean(axis=0, dtype=np.float64)
            self._Z, self._w = np.zeros((0, X.shape[1] + 1)), np.zeros(X.shape[1] + 1)
        new = np.column_stack([X - self._origin, np.ones(len(X))])
        self._Z = Z = np.vstack([self._Z, (2 * members[1, :, None] - 1) * new])
        penalty = np.append(np.full(X.shape[1], self._smoothing), 1e-9)

        def loss(w: Floats) -> float:
            return float(np.logaddexp(0, -Z @ w).sum() + penalty @ w**2 / 2)

        for _ in range(100):
            wrong = special.expit(-Z @ self._w)
            slope = penalty * self._w - wrong @ Z
            weighted = np.sqrt(wrong * (1 - wrong))[:, None] * Z
            step = np.linalg.solve(weighted.T @ weighted + np.diag(penalty), slope)
            gain, before = slope @ step / 2, loss(self._w)
            while loss(self._w - step) > before:
                step /= 2
            self._w = self._w - step
            if gain < 1e-4 * before:
                return

    def _scores(self, X: Any) -> Floats:
        return np.outer([0, 1], (X - self._origin) @ self._w[:-1] + self._w[-1])


def shortcut_for(estimator: Any, X: Any, n_classes: int) -> Shortcut | None:
    """Return a shortcut with no rows yet that gives this estimator's scores, if there is one."""
    is_dense = isinstance(X, np.ndarray)
    if is_dense and _is_plain(estimator, GaussianNB, "var_smoothing"):
        return _Gaussian(n_classes, estimator.var_smoothing)
    if _is_plain(estimator, MultinomialNB, "alpha") and X.min() >= 0:
        return _Multinomial(n_classes, estimator.alpha)
    is_small = is_dense and n_classes == 2 and X.shape[-1] <= _MAX_NEWTON_COLUMNS
    if is_small and _is_plain(estimator, LogisticRegression, "C") and X.std() < _MAX_NEWTON_SPREAD:
        return _Logistic(n_classes, 1 / estimator.C)
    return None


def _is_plain(estimator: Any, kind: Any, setting: str) -> bool:
    """Tell whether `estimator` is `kind()`, but for a positive number as one `setting`."""
    if type(estimator) is not kind:
        return False
    value, given = getattr(estimator, setting), estimator.get_params()
    fixed = kind().get_params().items()
    free = setting, "random_state"
    is_default = all(np.array_equal(given[name], v) for name, v in fixed if name not in free)
    return is_default and isinstance(value, int | float) and 0 < value < np.inf
