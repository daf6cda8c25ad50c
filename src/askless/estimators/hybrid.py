"""A generative and a discriminative classifier, blended by their record on held-out labels."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags, indexable

from askless import threads
from askless.arrays import Floats, Ints
from askless.errors import InputError
from askless.estimators.base import Classifier, adopted, labelled, noting, takes
from askless.estimators.reader import Reader
from askless.models.bayes import NaiveBayes
from askless.models.folds import Folds
from askless.models.logistic import TunedLogistic
from askless.models.stacking import error_rates, judged, softmax, stack

# The weights before there is a record. The generative one falls as each class gains labels.
_GENERATIVE_PRIOR, _LEAST_GENERATIVE_PRIOR = 2.0, 0.04
_DISCRIMINATIVE_PRIOR = 0.7
_PRIOR_SPREAD = 1.25
_PLAUSIBLE_SPREAD = 1.5  # Of one row's scores across the classes.
_N_FOLDS = 5
_NOTE = "A parent of your own is fitted on X as you passed it, and on four fifths of its rows."


class HybridClassifier(Classifier):
    """Naive Bayes and logistic regression, each weighted by how well it predicts unseen labels.

    `X` may be an array, a sparse matrix of counts, a list of texts, or a frame of numbers,
    categories and texts. Cells may be empty.

    Parameters
    ----------
    generative, discriminative : classifier, optional
        Takes the place of naive Bayes, or of logistic regression. It is given `X` unchanged, and
        its record comes from five folds.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    weights_ : array of shape (2,)
        The probabilities are the softmax of the parents' scores times these, generative first.
    held_out_errors_ : array of shape (2,)
        The share of training rows that each parent gets wrong when it is not shown them.
        A class's only row does not count.

    Examples
    --------
    >>> X = [[1.0, "red"], [1.5, "red"], [4.0, "blue"], [None, "blue"]]
    >>> HybridClassifier().fit(X, ["a", "a", "b", "b"]).predict([[3.5, "green"]]).tolist()
    ['b']
    """

    def __init__(self, generative: Any = None, discriminative: Any = None) -> None:
        self.generative = generative
        self.discriminative = discriminative

    def fit(self, X: Any, y: Any) -> Self:
        """Fit both parents on every row, and weigh them."""
        pool = self._load(X, reset=True)
        rows, known = labelled(y, len(pool))
        if len(rows) < len(pool):
            raise InputError("Some labels are empty. Drop those rows, or use CoTrainingClassifier.")
        self.classes_, labels = np.unique(known, return_inverse=True)
        if len(self.classes_) == 1:
            only = self.classes_.item()
            raise InputError(f"The labels hold one class, {only!r}. Add rows of another.")
        n_classes = len(self.classes_)
        is_read = self.generative is None or self.discriminative is None
        self._reader = Reader(pool) if is_read else None
        blocks: Any = self._reader and self._reader(pool)

        def fit_own(estimator: Any) -> Folds:
            estimator = adopted(estimator, self.classes_)
            with noting(_NOTE):
                return Folds(
                    estimator, indexable(X)[0], labels, n_classes, n_folds=_N_FOLDS, refit=True
                )

        with threads.suited_to(len(pool)):
            self._generative = (
                NaiveBayes(blocks, np.eye(n_classes, dtype=np.float32)[labels])
                if self.generative is None
                else fit_own(self.generative)
            )
            self._discriminative = (
                TunedLogistic(blocks.matrix, labels, n_classes)
                if self.discriminative is None
                else fit_own(self.discriminative)
            )
            held_out = np.array([self._generative.held_out.T, self._discriminative.held_out.T])
            self.weights_ = _weigh(held_out, labels)
        rows = judged(labels)
        self.held_out_errors_ = error_rates(held_out[..., rows], labels[rows])
        return self

    def parent_scores(self, X: Any) -> Floats:
        """Return each parent's own scores, with shape (2, n_rows, n_classes)."""
        X = self._as_fitted(X)
        pool = self._load(X, reset=False)
        blocks: Any = self._reader and self._reader(pool)
        first, second = self._generative, self._discriminative
        return np.array(
            [
                first.scores(X if isinstance(first, Folds) else blocks),
                second.scores(X if isinstance(second, Folds) else blocks.matrix),
            ]
        )

    def predict_proba(self, X: Any) -> Floats:
        """Return each row's chance of being in each of `classes_`."""
        scores = self.parent_scores(X)
        return softmax(np.tensordot(self.weights_, scores, 1).T).T

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        own = [takes(e) for e in (self.generative, self.discriminative) if e is not None]
        for kind in ("sparse", "allow_nan", "string"):
            setattr(tags.input_tags, kind, all(getattr(t, kind) for t in own))
        return tags


def _weigh(held_out: Floats, labels: Ints) -> Floats:
    """Weigh two parents, given their scores with shape (2, n_classes, n_rows)."""
    # Naive Bayes counts related columns again and again, so its scores can be of any size.
    overconfidence = max(1, np.sqrt(held_out[0].var(axis=0).mean()) / _PLAUSIBLE_SPREAD)
    rows = judged(labels)
    generative = max(_LEAST_GENERATIVE_PRIOR, _GENERATIVE_PRIOR / np.bincount(labels).mean())
    prior = np.array([generative / overconfidence, _DISCRIMINATIVE_PRIOR])
    return stack(held_out[..., rows], labels[rows], prior, spread=_PRIOR_SPREAD)
