"""Scores for any scikit-learn classifier, and its record on rows that it was not shown."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from askless import threads
from askless.arrays import Floats, Ints

_LEAST_CHANCE = 1e-4
_LEAST_VOTE = 0.1


class Folds:
    """One copy of `estimator` a fold, so that every row also gets a score made without it.

    `scores` is the copies' mean. With `refit`, it comes from one more copy, fitted on all the rows.
    `X` is anything that the estimator takes, and `labels` run from 0 to `n_classes` - 1.
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        labels: Ints,
        n_classes: int,
        *,
        n_folds: int = 3,
        refit: bool = False,
    ) -> None:
        from sklearn.base import clone  # Slow to import.
        from sklearn.utils import _safe_indexing as take  # Public, despite its name.

        self._n_classes = n_classes
        self.models = []
        self.held_out: Floats = np.zeros((len(labels), n_classes), np.float32)
        with threads.suited_to(len(labels)):
            for shown, held in splits(labels, n_folds):
                model = clone(estimator).fit(take(X, shown), labels[shown])
                self.held_out[held] = class_scores(model, take(X, held), n_classes)
                self.models.append(model)
            if refit or not self.models:
                self.models = [clone(estimator).fit(X, labels)]

    def scores(self, X: Any) -> Floats:
        total = sum(class_scores(model, X, self._n_classes) for model in self.models)
        return np.asarray(total / len(self.models))


def seeded(estimator: Any, seed: int) -> Any:
    """Return a copy of `estimator` in which every part that has no seed gets this one."""
    from sklearn.base import clone  # Slow to import.

    parameters = estimator.get_params()
    unset = [n for n in parameters if n.endswith("random_state") and parameters[n] is None]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed % 2**32))


def splits(labels: Ints, n_folds: int) -> Iterator[tuple[Ints, Ints]]:
    """Deal each class evenly into folds, and yield the rows shown and the rows held out.

    A fold that would leave one class to learn from is passed over.
    """
    folds = np.argsort(np.argsort(labels, kind="stable")) % n_folds
    for fold in np.unique(folds):
        shown, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        if len(np.unique(labels[shown])) > 1:
            yield shown, held


def class_scores(model: Any, X: Any, n_classes: int) -> Floats:
    """Return log probabilities, or else margins, or else votes, with shape (n_rows, n_classes).

    A class that the model never saw scores lowest.
    """
    if hasattr(model, "predict_proba"):
        known, lowest = np.log(model.predict_proba(X) + _LEAST_CHANCE), np.log(_LEAST_CHANCE)
    elif hasattr(model, "decision_function"):
        margins = model.decision_function(X)
        known = np.outer(margins, [-1, 1]) if margins.ndim == 1 else margins
        lowest = known.min(axis=1, keepdims=True) - 1
    else:
        votes = np.asarray(model.predict(X))[:, None] == np.arange(n_classes)
        return np.asarray(np.log(votes + _LEAST_VOTE), np.float32)
    scores = np.full((len(known), n_classes), lowest, np.float32)
    scores[:, model.classes_] = known
    return scores
