"""The user's own classifier, as one of the labeler's members."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from askless.arrays import Floats, Ints
from askless.errors import EstimatorError
from askless.models.folds import Folds, seeded

# Many estimators fail on a class of a few rows. This leaves five in each fold's training rows.
LEAST_CLASS = 8


class UsersEstimator:
    """Learns the classes that have enough answers, of which there must be two.

    The others get each row's mean score. Any failure is raised as an `EstimatorError`.
    """

    def __init__(self, estimator: Any, X: Any, labels: Ints, n_classes: int, *, seed: int) -> None:
        self._name, self._n_rows = type(estimator).__name__, len(labels)
        self._is_learned = np.bincount(labels, minlength=n_classes) >= LEAST_CLASS
        is_shown = self._is_learned[labels]
        classes, codes = np.unique(labels[is_shown], return_inverse=True)
        with self._blamed():
            self._folds = Folds(seeded(estimator, seed), X[is_shown], codes, len(classes))
            self.held_out = self._for_all_classes(self._folds.scores(X))
            self.held_out[is_shown] = self._for_all_classes(self._folds.held_out)

    def scores(self, X: Any) -> Floats:
        with self._blamed():
            return self._for_all_classes(self._folds.scores(X))

    def _for_all_classes(self, learned: Floats) -> Floats:
        if not np.isfinite(learned).all():
            raise ValueError("Some of its scores are NaN or infinite.")
        scores = np.repeat(learned.mean(axis=1, keepdims=True), len(self._is_learned), axis=1)
        scores[:, self._is_learned] = learned
        return scores

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise EstimatorError(
                f"{self._name} failed after {self._n_rows:,} answers, with {error!r}. Mend it or "
                "leave it out, and pass the answers so far as answers=."
            ) from error
