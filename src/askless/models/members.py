"""The ways of learning that the labeler blends, and when each is worth its time."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, Protocol

import numpy as np

from askless.arrays import Floats, Ints
from askless.data.features import Features, View
from askless.models import graph
from askless.models.centroids import CentroidView
from askless.models.cotraining import CoTrained
from askless.models.generative import SelfTaught
from askless.models.kernel import Kernel, KernelRidge, peaked, similarity
from askless.models.logistic import Logistic
from askless.models.placing import Placer
from askless.models.relevance import RelevanceRidge
from askless.models.trees import boosted_trees
from askless.models.users import LEAST_CLASS, UsersEstimator

_MAX_KERNEL_ROWS = 4_000
_FEW_CLASSES = 30  # With more, a model of every class on every word or column is slow.
_GENERATIVE_UNTIL = 2_000  # Answers times classes.
# Weights before there is a record. A kernel scores from 0 to 1, and the others in log odds.
_KERNEL_PRIOR, _STRONG_PRIOR, _WEAK_PRIOR = 4.0, 0.4, 0.12

Read = Callable[[Features], Any]
Schedule = Callable[[Ints, int], int]  # Of (labels, n_classes): how many to fit on, or 0.


class Scorer(Protocol):
    """A fitted member. Scores have shape (n_rows, n_classes), and higher is likelier."""

    @property
    def held_out(self) -> Floats:
        """For each training row, the scores made without its answer."""

    def scores(self, X: Any, /) -> Floats: ...


@dataclass(frozen=True)
class Member:
    """One way to learn."""

    read: Read  # What it sees of some rows.
    fit: Callable[[Ints, Ints, int], Scorer]  # On rows of the pool, their labels, and n_classes.
    n_training: Schedule
    prior: float


class Roster:
    """The `members` that suit a pool. `estimator` is the user's own."""

    def __init__(
        self,
        pool: Features,
        seed: int,
        estimator: Any = None,
        smooth: Floats | None = None,
        placer: Placer | None = None,
    ) -> None:
        self.pool, self._seed, self._estimator = pool, seed, estimator
        self._counts_words = pool.words is not None and pool.words.data.min(initial=0) >= 0
        if smooth is None:
            smooth = graph.smoothed(pool.dense, np.random.default_rng(seed))
        self._place = placer
        self.smooth = smooth  # The pool's points, pulled toward their neighbours.
        dense, words, table, views = map(attrgetter, ("dense", "words", "table", "views"))
        self._on_graph = self._kernel(lambda rows: rows.with_words(self.smooth), similarity, 0.1)
        self.members = [
            self._kernel(_plain, peaked, ridge=0.02),
            self._on_graph,
            self._supervised(dense, partial(Logistic, freedom=6), _steps(200, 1.3), _WEAK_PRIOR),
        ]
        if pool.parts:
            self.members.append(self._kernel(views, similarity, ridge=0.05))
        if len(pool.views) > 1:
            self.members.append(Member(views, self._co_train, _steps(16, 2, 400), _WEAK_PRIOR))
        if pool.words is not None:
            logistic = partial(Logistic, freedom=10)
            self.members.append(self._supervised(words, logistic, _after_kernels, _WEAK_PRIOR))
        if pool.table.shape[1]:
            self.members += [
                self._supervised(table, RelevanceRidge, _relevance_rows, _KERNEL_PRIOR),
                self._supervised(table, boosted_trees, _tree_rows, _STRONG_PRIOR),
            ]
        if estimator is not None:
            users = partial(UsersEstimator, estimator, seed=seed)
            self.members.append(self._supervised(_own, users, _users_rows, _STRONG_PRIOR))

    def joined_by(self, more: Features, n_before: int) -> "Roster":
        """Return the roster for a pool that has `more` rows after its first `n_before`."""
        pool, smooth = (
            self.pool.followed_by(more),
            np.vstack([self.smooth, self._placer()(more.dense)]),
        )
        if n_before < (n := len(self.pool)):
            order = np.r_[:n_before, n : len(pool), n_before:n]
            pool, smooth = pool[order], smooth[order]
        return Roster(pool, self._seed, self._estimator, smooth, self._place)

    def only(self, rows: Ints) -> "Roster":
        """Return the roster for a part of the pool. New rows are still placed among all of it."""
        smooth = self.smooth[rows]
        return Roster(self.pool[rows], self._seed, self._estimator, smooth, self._placer())

    def reader(self, member: Member) -> Read:
        """Return what a member sees of rows from outside the pool."""
        return partial(_placed, self._placer()) if member is self._on_graph else member.read

    def generative(self, proba: Floats) -> Member:
        """Return the member that learns from `proba`, which the others gave to the pool."""
        read = attrgetter("words" if self._counts_words else "dense")

        def fit(rows: Ints, labels: Ints, n_classes: int) -> Scorer:
            return SelfTaught(read(self.pool), proba, rows)

        return Member(read, fit, _generative_rows, 2 * _WEAK_PRIOR / len(proba))

    def _supervised(
        self, read: Read, learn: Callable[[Any, Ints, int], Scorer], when: Schedule, prior: float
    ) -> Member:
        def fit(rows: Ints, labels: Ints, n_classes: int) -> Scorer:
            return learn(rows_of(read(self.pool), rows), labels, n_classes)

        return Member(read, fit, when, prior)

    def _kernel(self, read: Read, kernel: Kernel, ridge: float) -> Member:
        learn = partial(KernelRidge, kernel=kernel, ridge=ridge)
        return self._supervised(read, learn, _kernel_rows, _KERNEL_PRIOR)

    def _placer(self) -> Placer:
        rng = np.random.default_rng(self._seed)
        return self._place or Placer(self.pool.dense, self.smooth, rng)

    @cached_property
    def _centroid_views(self) -> list[CentroidView]:
        return [CentroidView.of(view) for view in self.pool.views]

    def _co_train(self, rows: Ints, labels: Ints, n_classes: int) -> Scorer:
        rng = np.random.default_rng(self._seed)
        return CoTrained(self._centroid_views, rows, labels, n_classes, rng)


def rows_of(X: Any, rows: Ints | slice) -> Any:
    """Take some rows of what a member reads: a view, or a list of them."""
    return [view[rows] for view in X] if isinstance(X, list) else X[rows]


def _plain(rows: Features) -> list[View]:
    return rows.with_words(rows.dense)


def _placed(place: Placer, rows: Features) -> list[View]:
    return rows.with_words(place(rows.dense))


def _own(rows: Features) -> Any:
    return rows.dense if rows.own is None else rows.own


def _steps(first: int, growth: float, last: float = math.inf) -> Schedule:
    """Serve from `first` answers to `last`. Fit again on that much growth, or for a new class."""

    def n_training(labels: Ints, n_classes: int) -> int:
        if not first <= len(labels) <= last:
            return 0
        step = first * growth ** math.floor(math.log(len(labels) / first, growth))
        return max(int(step), 1 + int(np.unique(labels, return_index=True)[1].max()))

    return n_training


def _kernel_rows(labels: Ints, n_classes: int) -> int:
    return min(len(labels), _MAX_KERNEL_ROWS)


def _after_kernels(labels: Ints, n_classes: int) -> int:
    return _steps(_MAX_KERNEL_ROWS, 1.3)(labels, n_classes) if n_classes <= _FEW_CLASSES else 0


def _relevance_rows(labels: Ints, n_classes: int) -> int:
    return _kernel_rows(labels, n_classes) if len(labels) >= 16 else 0


def _tree_rows(labels: Ints, n_classes: int) -> int:
    """Trees are slow to grow, and need many answers of each class."""
    first = 200 * n_classes
    if n_classes <= _FEW_CLASSES:
        first = min(first, _MAX_KERNEL_ROWS)
    return _steps(first, 1.3)(labels, n_classes)


def _generative_rows(labels: Ints, n_classes: int) -> int:
    return len(labels) if len(labels) * n_classes <= _GENERATIVE_UNTIL else 0


def _users_rows(labels: Ints, n_classes: int) -> int:
    n = _steps(20, 1.2)(labels, n_classes)
    return n if np.count_nonzero(np.bincount(labels[:n]) >= LEAST_CLASS) > 1 else 0
