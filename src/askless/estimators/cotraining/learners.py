"""The user's estimators in the shapes that co-training asks for, and its supervised model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone

from askless.arrays import Floats, Ints, Mask
from askless.estimators.base import takes
from askless.estimators.cotraining.readers import Frame
from askless.estimators.cotraining.shortcuts import Shortcut, shortcut_for
from askless.models.centroids import filled
from askless.models.cotraining import Model
from askless.models.folds import class_scores, splits
from askless.models.logistic import Logistic, TunedLogistic

_MAX_DENSE_CELLS = 2**24
_LABELS_TO_TUNE_ON = 30


@dataclass(frozen=True)
class Fitted:
    """A fitted copy of the user's estimator. It has no opinion on an empty row."""

    estimator: Any
    n_classes: int
    needs_dense: bool = False

    @classmethod
    def of(cls, estimator: Any, X: Any, labels: Ints | None = None, n_classes: int = 0) -> Self:
        model = cls(clone(estimator), n_classes, sparse.issparse(X) and not takes(estimator).sparse)
        model.estimator.fit(model._given(X), labels)
        return model

    def scores(self, X: Any) -> Floats:
        parts = [class_scores(self.estimator, part, self.n_classes) for part in self._parts(X)]
        scores = np.ascontiguousarray(np.concatenate(parts).T)
        return np.asarray((scores - scores.mean(axis=0)) * _has_content(X))

    def covers(self, X: Any) -> Mask:
        verdicts = np.concatenate([self.estimator.predict(part) for part in self._parts(X)])
        return np.asarray((verdicts > 0) & _has_content(X))

    def _parts(self, X: Any) -> Iterable[Any]:
        if not self.needs_dense:
            return [self._given(X)]
        step = 1 + _MAX_DENSE_CELLS // X.shape[1]
        return (self._given(X[start : start + step]) for start in range(0, X.shape[0], step))

    def _given(self, X: Any) -> Any:
        if isinstance(X, Frame):
            return X.pool.cells.to_pandas() if find_spec("pandas") else X.pool.cells
        return X.toarray() if self.needs_dense and sparse.issparse(X) else X


@dataclass(frozen=True)
class _Mean:
    """The mean of some models' scores. With no models, it has no opinion."""

    models: Sequence[Model]
    n_classes: int

    def scores(self, X: Any) -> Floats:
        zeros = np.zeros((self.n_classes, X.shape[0]), np.float32)
        return sum((model.scores(X) / len(self.models) for model in self.models), zeros)


def _has_content(X: Any) -> Mask:
    if sparse.issparse(X):
        return filled(X)
    return np.asarray(X != "") if len(X.shape) == 1 else np.ones(X.shape[0], bool)


@dataclass(frozen=True)
class EstimatorView:
    """A view that the user's estimator learns, from each row's likeliest class."""

    estimator: Any
    X: Any

    def fit(self, rows: Ints, labels: Ints, n_classes: int, earlier: Any = None) -> Model:
        if earlier is None:
            quick = shortcut_for(self.estimator, self.X, n_classes)
        else:
            quick = getattr(earlier, "estimator", None)
        if not isinstance(quick, Shortcut):
            return self._afresh(rows, labels, n_classes)
        return Fitted(quick.plus(self.X[rows[quick.n_rows :]], labels[quick.n_rows :]), n_classes)

    def fit_softly(self, weights: Floats) -> tuple[Model, Floats]:
        """Fit one copy on each half of the rows, to score the other. True labels are too few."""
        rows = np.flatnonzero(weights.any(axis=0))
        labels, n_classes = weights[:, rows].argmax(axis=0), len(weights)
        halves = list(splits(labels, 2))
        if len(rows) < weights.shape[1] or len(halves) < 2:
            model = self._afresh(rows, labels, n_classes)
            return model, model.scores(self.X)
        models, held_out = [], np.empty_like(weights)
        for shown, held in halves:
            models.append(self._afresh(shown, labels[shown], n_classes))
            held_out[:, held] = models[-1].scores(self.X[held])
        return _Mean(models, n_classes), held_out

    def _afresh(self, rows: Ints, labels: Ints, n_classes: int) -> Model:
        X = self.X[rows]
        if not _has_content(X).any():
            return _Mean([], n_classes)
        return Fitted.of(self.estimator, X, labels, n_classes)


class Together:
    """One supervised model on all views side by side: `estimator`, or logistic regression."""

    def __init__(self, estimator: Any, Xs: Sequence[Any], labels: Ints, n_classes: int) -> None:
        X = _beside(Xs)
        self._model: Fitted | Logistic | TunedLogistic
        if estimator is not None:
            self._model = Fitted.of(estimator, X, labels, n_classes)
        elif len(labels) < _LABELS_TO_TUNE_ON:
            self._model = Logistic(X, labels, n_classes, freedom=2)
        else:
            self._model = TunedLogistic(X, labels, n_classes)

    def scores(self, Xs: Sequence[Any]) -> Floats:
        scores = self._model.scores(_beside(Xs))
        return scores if isinstance(self._model, Fitted) else np.ascontiguousarray(scores.T)


def _beside(Xs: Sequence[Any]) -> Any:
    if any(map(sparse.issparse, Xs)):
        return sparse.hstack([sparse.csr_array(X) for X in Xs], format="csr")
    return np.hstack(Xs)
