"""The user's estimators in the shapes that co-training asks for, and its supervised model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB, MultinomialNB

from askless.arrays import Floats, Ints, Mask
from askless.estimators.views import Frame, takes
from askless.models.centroids import filled
from askless.models.cotraining import Model
from askless.models.folds import class_scores, splits
from askless.models.logistic import Logistic, TunedLogistic
from askless.models.tallies import GaussianTally, MultinomialTally, Tally

_MAX_DENSE_CELLS = 2**24
_LABELS_TO_TUNE_ON = 30


class Fitted:
    """A copy of the user's estimator, fitted on `X`. It has no opinion on an empty row."""

    def __init__(self, estimator: Any, X: Any, labels: Ints | None = None, n_classes: int = 0):
        self._n_classes = n_classes
        self._needs_dense = sparse.issparse(X) and not takes(estimator).sparse
        self.estimator = clone(estimator)
        self.estimator.fit(self._given(X), labels)

    def scores(self, X: Any) -> Floats:
        parts = [class_scores(self.estimator, part, self._n_classes) for part in self._parts(X)]
        return _opinion(np.concatenate(parts).T, X)

    def covers(self, X: Any) -> Mask:
        verdicts = np.concatenate([self.estimator.predict(part) for part in self._parts(X)])
        return np.asarray((verdicts > 0) & _has_content(X))

    def _parts(self, X: Any) -> Iterable[Any]:
        if not self._needs_dense:
            return [self._given(X)]
        step = 1 + _MAX_DENSE_CELLS // X.shape[1]
        return (self._given(X[start : start + step]) for start in range(0, X.shape[0], step))

    def _given(self, X: Any) -> Any:
        if isinstance(X, Frame):
            return X.table.to_pandas() if find_spec("pandas") else X.table
        return X.toarray() if self._needs_dense and sparse.issparse(X) else X


@dataclass(frozen=True)
class _Tallied:
    tally: Tally

    def scores(self, X: Any) -> Floats:
        return _opinion(class_scores(self.tally, X, len(self.tally.classes_)).T, X)


def _empty_tally(estimator: Any, X: Any, n_classes: int) -> Tally | None:
    """Return a tally that gives this estimator's scores, if there is one."""
    if type(estimator) is GaussianNB and estimator.priors is None and isinstance(X, np.ndarray):
        return GaussianTally(n_classes, estimator.var_smoothing)
    if type(estimator) is MultinomialNB and estimator.fit_prior and estimator.class_prior is None:
        is_plain = np.isscalar(estimator.alpha) and estimator.alpha != 0 and X.min() >= 0
        return MultinomialTally(n_classes, estimator.alpha) if is_plain else None
    return None


def _opinion(scores: Floats, X: Any) -> Floats:
    scores = np.ascontiguousarray(scores, np.float32)
    return np.asarray((scores - scores.mean(axis=0)) * _has_content(X))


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
            tally = _empty_tally(self.estimator, self.X, n_classes)
        else:
            tally = earlier.tally if isinstance(earlier, _Tallied) else None
        if tally is None:
            return Fitted(self.estimator, self.X[rows], labels, n_classes)
        return _Tallied(tally.plus(self.X[rows[tally.n_rows :]], labels[tally.n_rows :]))

    def fit_softly(self, weights: Floats) -> tuple[Model, Floats]:
        """Fit one copy on each half of the rows, to score the other. True labels are too few."""
        rows = np.flatnonzero(weights.any(axis=0))
        labels, n_classes = weights[:, rows].argmax(axis=0), len(weights)
        halves = list(splits(labels, 2))
        if len(rows) < weights.shape[1] or len(halves) < 2:
            model = Fitted(self.estimator, self.X[rows], labels, n_classes)
            return model, model.scores(self.X)
        models, held_out = [], np.empty_like(weights)
        for shown, held in halves:
            models.append(Fitted(self.estimator, self.X[shown], labels[shown], n_classes))
            held_out[:, held] = models[-1].scores(self.X[held])
        return _Halves(*models), held_out


@dataclass(frozen=True)
class _Halves:
    first: Fitted
    second: Fitted

    def scores(self, X: Any) -> Floats:
        return (self.first.scores(X) + self.second.scores(X)) / 2


class Together:
    """One supervised model on all views side by side: `estimator`, or logistic regression."""

    def __init__(self, estimator: Any, Xs: Sequence[Any], labels: Ints, n_classes: int) -> None:
        X = _beside(Xs)
        self._model: Fitted | Logistic | TunedLogistic
        if estimator is not None:
            self._model = Fitted(estimator, X, labels, n_classes)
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
