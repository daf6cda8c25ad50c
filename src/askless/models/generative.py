"""Naive Bayes that learns what each class looks like from the rows that nobody has answered."""

import numpy as np
from scipy import sparse

from askless.arrays import Floats, Ints
from askless.data.features import View
from askless.models.bayes import Bayes, GaussianBayes, MultinomialBayes

_LOWEST_LOG_ODDS = -3


class SelfTaught:
    """One step of EM from `proba`, soft labels of shape (n_classes, n_rows) for the pool.

    The `answered` rows are left out, as they were chosen for being unusual. Their answers have
    still shaped `proba`, so `held_out` is too kind.
    """

    def __init__(self, view: View, proba: Floats, answered: Ints) -> None:
        weights = proba.T.copy()
        weights[answered] = 0
        kind = MultinomialBayes if sparse.issparse(view) else GaussianBayes
        self._model: Bayes = kind(view, weights).without_rows()
        self.held_out = self.scores(view[answered])

    def scores(self, view: View) -> Floats:
        """Its certainty is capped, as it would hide the very errors that it was taught."""
        scores = np.ascontiguousarray(self._model.scores(view).T)
        return np.asarray(np.maximum(scores - scores.max(axis=0), _LOWEST_LOG_ODDS).T)
