"""A classifier whose views of the data teach one another, from few labels and many rows."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.utils import Tags

from askless import threads
from askless.arrays import Floats, Ints
from askless.data.views import find_views
from askless.errors import InputError, suggest
from askless.estimators.base import Classifier, adopted, has_tags, labelled, noting
from askless.estimators.cotraining import positives, stopping
from askless.estimators.cotraining.blum_mitchell import blum_mitchell, fit_each
from askless.estimators.cotraining.expansion import expansion
from askless.estimators.cotraining.learners import EstimatorView, Fitted, Together
from askless.estimators.cotraining.readers import Frame, MatrixReader, natural_views, reader_for
from askless.estimators.reader import select
from askless.models.centroids import CentroidView
from askless.models.cotraining import Round, View, co_em, working_pool
from askless.models.folds import seeded
from askless.models.stacking import softmax

_METHODS = ("co-em", "blum-mitchell", "positives")
_POOL, _POOL_FOR_ESTIMATORS = 40_000, 4_000
_BATCH = 20_000
_MEANT_AS_BLANK = (-1, "-1", "nan", "None")


class CoTrainingClassifier(Classifier):
    """Learns from labelled and unlabelled rows, where groups of columns each tell the class.

    `X` may be an array, a sparse matrix, or a frame of numbers, categories and texts. In `y`, None,
    NaN, a blank or `askless.UNSURE` marks an unlabelled row. Any other value is a class, even -1.

    Parameters
    ----------
    views : list, optional
        Each view is a column's name or position, a list of those, or a slice. Other columns are
        not used. By default each text column is a view and the rest are one; with no text, the
        columns are halved.
    estimator : estimator or list of them, optional
        For all views, or one for each. The default is a nearest-centroid rule. For "positives" it
        is a novelty detector, and by default the smallest box around the rows.
    method : "co-em", "blum-mitchell" or "positives"
    stop_early : bool
        Stop before accuracy turns down, and lean on a supervised model where that does better.
    max_rounds : int
    pool_size : int, optional
        How many unlabelled rows to work on at once.
    positive : label, optional
        For "positives": the class to grow. Needed if `y` has two, other than 0 and 1.
    random_state : int or generator, optional

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    views_ : list of lists
        The positions of each view's columns.
    n_rounds_ : int
    added_ : list of arrays
        For each round, the positions of the rows that got their first pseudo-label in it.
    stop_reason_ : str
        "settled", "max_rounds", "turned down", "views disagree" or "nothing to learn".
    held_out_errors_ : array
        The share of held-out labels missed by the supervised model, then after each round tried.
    cotrained_share_ : float
        The co-trained model's part in the predictions. The supervised model has the rest.
    agreement_ : float
        The correlation of the views' scores. Near 0, they have nothing to teach one another.

    Examples
    --------
    >>> X = [["goal", "match"], ["vote", "party"], ["goal", "team"], ["vote", "law"]] * 5
    >>> y = ["sport", "politics"] + [None] * 18
    >>> model = CoTrainingClassifier(views=[0, 1]).fit(X, y)
    >>> model.predict([["new", "team"], ["new", "law"]]).tolist()
    ['sport', 'politics']
    """

    def __init__(
        self,
        views: Any = None,
        estimator: Any = None,
        *,
        method: str = "co-em",
        stop_early: bool = True,
        max_rounds: int = 30,
        pool_size: int | None = None,
        positive: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.views = views
        self.estimator = estimator
        self.method = method
        self.stop_early = stop_early
        self.max_rounds = max_rounds
        self.pool_size = pool_size
        self.positive = positive
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the rows that `y` labels, and from the rest."""
        self._check_options()
        pool = self._load(X, reset=True)
        rows, known = labelled(y, len(pool))
        self.classes_, labels = np.unique(known, return_inverse=True)
        commonest = self.classes_.tolist()[np.bincount(labels).argmax()]
        if len(rows) == len(pool) and len(self.classes_) > 2 and commonest in _MEANT_AS_BLANK:
            message = f"{commonest!r} is taken for a class. If it means no label, pass None for it."
            warnings.warn(message, stacklevel=2)
        self.views_ = natural_views(pool) if self.views is None else find_views(pool, self.views)
        rng = self._generator()
        estimators = self._estimators(rng)

        rows = working_pool(len(pool), rows, self._n_unlabelled(len(pool)), rng)
        views = list(map(partial(select, pool.take(rows)), self.views_))
        self._readers = list(map(reader_for, estimators, views))
        Xs = [read(view) for read, view in zip(self._readers, views, strict=True)]
        note = (
            f"Your estimator is fitted on each view, from {len(labels):,} labels or, with "
            "stop_early, three quarters of them. If that is too few, add labels or choose another."
        )
        with threads.suited_to(len(rows)), noting(None if self.estimator is None else note):
            learn = self._grow if self.method == "positives" else self._cotrain
            self._outcome = outcome = learn(estimators, Xs, labels, rng)

        self.added_ = [rows[added] for added in outcome.added]
        self.n_rounds_, self.stop_reason_ = len(outcome.added), outcome.reason
        self.held_out_errors_, self.cotrained_share_ = outcome.record, float(outcome.share)
        self.agreement_ = outcome.agreement
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return each row's chance of being in each of `classes_`."""
        pool, scores = self._load(self._as_fitted(X), reset=False), []
        if len(self.classes_) == 1:
            return np.ones((len(pool), 1))
        for rows in map(pool.take, np.array_split(np.arange(len(pool)), 1 + len(pool) // _BATCH)):
            pairs = zip(self._readers, self.views_, strict=True)
            scores.append(self._outcome.scores([read(select(rows, view)) for read, view in pairs]))
        return softmax(np.hstack(scores, dtype=np.float64)).T

    def expansion(self, X: Any) -> float:
        """Measure on `X` how far the views differ within a class, from 0 (copies) to 1.

        Co-training can help when this and `agreement_` are both well above 0. It needs no labels,
        and is NaN for a single view or under 20 rows a class.
        """
        predicted, pool = self.predict(X), self._load(self._as_fitted(X), reset=False)
        classes = [self.positive_] if self.method == "positives" else self.classes_
        groups = [np.flatnonzero(predicted == label) for label in classes]
        Xs = [MatrixReader(view)(view) for view in map(partial(select, pool), self.views_)]
        with threads.suited_to(len(pool)):
            return expansion(Xs, groups, self._generator())

    def _cotrain(
        self, estimators: list[Any], Xs: list[Any], labels: Ints, rng: np.random.Generator
    ) -> stopping.Outcome:
        n_classes, seed = len(self.classes_), rng.integers(2**32)
        if n_classes == 1:
            return stopping.Outcome([], "nothing to learn")
        views: list[View] = [
            CentroidView.of(X) if estimator is None else EstimatorView(estimator, X)
            for estimator, X in zip(estimators, Xs, strict=True)
        ]
        are_matrices = all(not isinstance(X, Frame) and X.ndim == 2 for X in Xs)
        is_joint = are_matrices and not isinstance(self.estimator, list | tuple)
        has_unlabelled = len(labels) < Xs[0].shape[0]

        def start(rows: Ints) -> tuple[stopping.Scorer, Iterator[Round]]:
            task = views, rows, labels[rows], n_classes
            supervised: stopping.Scorer = (
                Together(estimators[0], [X[rows] for X in Xs], labels[rows], n_classes)
                if is_joint
                else fit_each(*task)
            )
            if not has_unlabelled:
                return supervised, iter(())
            if self.method == "co-em":
                return supervised, co_em(*task, supervised.scores(Xs))
            order = np.random.default_rng(seed)
            return supervised, blum_mitchell(*task, pool_size=self.pool_size, rng=order)

        run = stopping.run_warily if self.stop_early and has_unlabelled else stopping.run
        return run(start, Xs, labels, self.max_rounds)

    def _grow(
        self, estimators: list[Any], Xs: list[Any], labels: Ints, rng: np.random.Generator
    ) -> stopping.Outcome:
        seen = self.classes_.tolist()
        self.positive_, self.classes_ = _positive_and_classes(seen, self.positive)
        learners = [positives.Box if e is None else partial(Fitted.of, e) for e in estimators]
        is_positive = labels == seen.index(self.positive_)
        grown = positives.run(
            learners, Xs, is_positive, self.max_rounds, stop_early=self.stop_early
        )
        sign = 1 if self.classes_[1] == self.positive_ else -1
        return replace(grown, parts=[(sign * weight, model) for weight, model in grown.parts])

    def _check_options(self) -> None:
        if self.method not in _METHODS:
            cure = suggest(str(self.method), _METHODS)
            raise InputError(f"There is no method {self.method!r}. {cure}")
        sizes = {"max_rounds": self.max_rounds, "pool_size": self.pool_size}
        for name, value in sizes.items():
            is_default = name == "pool_size" and value is None
            if not is_default and not (isinstance(value, int | np.integer) and value > 0):
                raise InputError(f"{name} is {value!r}. Pass a whole number, 1 or more.")
        if self.positive is not None and self.method != "positives":
            raise InputError("positive= is only for method='positives'. Pass both, or neither.")

    def _generator(self) -> np.random.Generator:
        if isinstance(self.random_state, np.random.RandomState):
            return np.random.default_rng(self.random_state.randint(2**31))
        return np.random.default_rng(self.random_state)

    def _estimators(self, rng: np.random.Generator) -> list[Any]:
        """Return one estimator a view, each with a seed wherever the user gave none."""
        n_views, is_list = len(self.views_), isinstance(self.estimator, list | tuple)
        given = list(self.estimator) if is_list else [self.estimator] * n_views
        if len(given) != n_views:
            raise InputError(
                f"There are {n_views} views and {len(given)} estimators. Pass one, or one a view."
            )
        return [e if e is None else self._adopt(e, rng) for e in given]

    def _adopt(self, estimator: Any, rng: np.random.Generator) -> Any:
        estimator = adopted(estimator, self.classes_)
        if self.method == "positives" and has_tags(estimator) and is_classifier(estimator):
            raise InputError(
                f"{estimator!r} needs two classes. For method='positives', pass a novelty "
                "detector, such as OneClassSVM()."
            )
        return seeded(estimator, int(rng.integers(2**31)))

    def _n_unlabelled(self, n_rows: int) -> int:
        """Blum and Mitchell's `pool_size` is a window that moves along these rows."""
        if self.method == "co-em":
            return self.pool_size or (_POOL if self.estimator is None else _POOL_FOR_ESTIMATORS)
        if self.method == "positives":
            return self.pool_size or n_rows
        return max(_POOL, 2 * (self.pool_size or 0))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.classifier_tags.multi_class = self.method != "positives"
        return tags


def _positive_and_classes(seen: list[Any], positive: Any) -> tuple[Any, NDArray[Any]]:
    """Settle which class to grow. If there is no other, make up a name for the rest."""
    if len(seen) > 2:
        raise InputError(
            f"Only binary classification is supported by method='positives', and y has {len(seen)} "
            "classes. Merge all but one, or use method='co-em'."
        )
    if positive is None and len(seen) == 2 and seen != [0, 1]:
        raise InputError(f"Say which class to grow: positive={seen[0]!r} or positive={seen[1]!r}.")
    if positive is not None and positive not in seen:
        raise InputError(
            f"No row is labelled {positive!r}. {suggest(str(positive), map(str, seen))}"
        )
    positive = seen[-1 if positive is None else seen.index(positive)]
    rest = f"not {positive}" if isinstance(positive, str) else type(positive)(not positive)
    return positive, np.unique(seen if len(seen) == 2 else [positive, rest])
