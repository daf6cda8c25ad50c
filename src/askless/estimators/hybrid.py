"""A generative and a discriminative classifier, blended by their record on held-out labels."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d

from askless import threads
from askless.arrays import Floats, Ints
from askless.classes import is_blank
from askless.errors import InputError
from askless.estimators.inputs import Reader, checked
from askless.models.bayes import NaiveBayes
from askless.models.folds import Folds
from askless.models.logistic import TunedLogistic
from askless.models.stacking import judged, softmax, stack

_PRIOR = np.array([0.1, 0.7])
_PRIOR_SPREAD = 2.0
_PLAUSIBLE_SPREAD = 1.5  # Of one row's scores across the classes.
_N_FOLDS = 5


class HybridClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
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
        pool = checked(self, X, reset=True)
        self.classes_, labels = _encode(y, len(pool))
        n_classes = len(self.classes_)
        is_read = self.generative is None or self.discriminative is None
        self._reader = Reader(pool) if is_read else None
        blocks: Any = self._reader and self._reader(pool)

        def fit_own(estimator: Any) -> Folds:
            (rows,) = indexable(X)
            return Folds(estimator, rows, labels, n_classes, n_folds=_N_FOLDS, refit=True)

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
        self.held_out_errors_ = np.mean(held_out.argmax(axis=1) != labels, axis=1)
        return self

    def parent_scores(self, X: Any) -> Floats:
        """Return each parent's own scores, with shape (2, n_rows, n_classes)."""
        check_is_fitted(self, "weights_")
        pool = checked(self, X, reset=False)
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

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        own = [get_tags(e) for e in (self.generative, self.discriminative) if e is not None]
        for kind in ("sparse", "allow_nan", "string"):
            setattr(tags.input_tags, kind, all(getattr(t.input_tags, kind) for t in own))
        return tags


def _encode(y: Any, n_rows: int) -> tuple[NDArray[Any], Ints]:
    """Return the classes, and each row's place among them."""
    if y is None:
        raise InputError("HybridClassifier requires y to be passed, but the target y is None.")
    given, y = np.asarray(y, object).ravel(), column_or_1d(y, warn=True)
    if len(y) != n_rows:
        raise InputError(f"X has {n_rows:,} rows and y has {len(y):,}. Pass one label a row.")
    if any(is_blank(label) or label in (np.inf, -np.inf) for label in given):
        raise InputError("Some labels are empty. Drop those rows, or use CoTrainingClassifier.")
    if len({isinstance(label, str) for label in given}) > 1:
        raise InputError("The labels mix strings and numbers. Give them all one type.")
    if type_of_target(y, "y", raise_unknown=True) == "continuous":
        raise InputError("The labels are continuous. Round them, or group them into classes.")
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"The labels hold one class, {y.tolist()[0]!r}. Add rows of another.")
    return classes, labels


def _weigh(held_out: Floats, labels: Ints) -> Floats:
    """Weigh two parents, given their scores with shape (2, n_classes, n_rows)."""
    # Naive Bayes counts related columns again and again, so its scores can be of any size.
    overconfidence = max(1, np.sqrt(held_out[0].var(axis=0).mean()) / _PLAUSIBLE_SPREAD)
    rows = judged(labels)
    prior = _PRIOR / [overconfidence, 1]
    return stack(held_out[..., rows], labels[rows], prior, spread=_PRIOR_SPREAD)
