"""What the model makes of each row of the pool, once copies and unseen classes are allowed for."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Self

import numpy as np
from scipy import sparse

from askless.arrays import Floats, Ints

# A few answers can be fitted perfectly and still miss a pocket of one class inside another.
UNSEEN_POCKETS = 0.2


class Belief(ABC):
    """A label for every row, and the model's own doubt about any label.

    "Cannot tell" is learned like a class, so rows that may get it are doubted. It is never a label.
    An unanswered row is not labelled as one of the `reserved` classes, if there is any other.
    """

    def __init__(self, classes: Ints, rows: Ints, answers: Ints, reserved: Collection[int]) -> None:
        self._classes, self._rows, self._answers = classes, rows, answers
        self.n_answers, self.n_classes = len(rows), int(np.count_nonzero(classes >= 0))
        is_free = (classes >= 0) & ~np.isin(classes, list(reserved))
        self._is_free = is_free if is_free.any() else classes >= 0
        self.nearness: dict[int, tuple[Floats]] = {}  # More ways to rank rows, by class sought.
        self._settle()

    def chance_of(self, label: int) -> Floats:
        return self._chance(np.full(len(self.labels), label))

    def doubt_about(self, labels: Ints) -> Floats:
        """Return the model's chance that each row's entry in `labels` is wrong."""
        return np.asarray(1 - self._chance(labels))

    def _settle(self) -> None:
        labels = self._classes[self._likeliest()]
        is_told = (self._answers >= 0) & (self._rows < len(labels))  # Others are only examples.
        labels[self._rows[is_told]] = self._answers[is_told]
        self.labels: Ints = labels
        self.doubt = self.doubt_about(labels)

    def _chance(self, labels: Ints) -> Floats:
        columns = np.searchsorted(self._classes, labels).clip(max=len(self._classes) - 1)
        return np.asarray((self._proba_at(columns) * (self._classes[columns] == labels)).clip(0, 1))

    @abstractmethod
    def _likeliest(self) -> Ints:
        """Return for each row the place of its label among the classes that are free."""

    @abstractmethod
    def _proba_at(self, columns: Ints) -> Floats:
        """Return each row's chance of being of the class at its entry in `columns`."""


class Learned(Belief):
    """From `proba`, of shape (n_classes, n_rows), which examples may follow."""

    def __init__(
        self,
        classes: Ints,
        proba: Floats,
        rows: Ints,
        answers: Ints,
        copies: Ints,
        n_rows: int,
        reserved: Collection[int] = (),
    ) -> None:
        proba = _follow_copies(proba, rows, np.searchsorted(classes, answers), copies)
        self._proba = proba[:, :n_rows]
        super().__init__(classes, rows, answers, reserved)

    def revised(self, rows: Ints, label: int, chance: Floats) -> Self:
        """Return the same belief about two classes, but for these rows' `chance` of one."""
        twin = copy.copy(self)
        twin._proba = self._proba.copy()
        for column in np.flatnonzero(self._classes >= 0):
            twin._proba[column, rows] = chance if self._classes[column] == label else 1 - chance
        twin._settle()
        return twin

    def _likeliest(self) -> Ints:
        if self._is_free.all():
            return np.asarray(self._proba.argmax(axis=0))
        return np.asarray(np.flatnonzero(self._is_free)[self._proba[self._is_free].argmax(axis=0)])

    def _proba_at(self, columns: Ints) -> Floats:
        return np.asarray(self._proba[columns, np.arange(len(columns))])


def seen_share(answers: Ints) -> np.float32:
    """Guess the share of rows that are of kinds already seen among the answers."""
    counts = np.unique(answers, return_counts=True)[1]
    if len(counts) == 1:
        return np.float32(1 - 1 / (len(answers) + 2))  # Laplace's rule of succession.
    # Good and Turing's estimate, squared because teaching seeks out odd rows.
    new_classes = (np.count_nonzero(counts == 1) / len(answers)) ** 2
    return np.float32(1 - min(0.9, new_classes + UNSEEN_POCKETS / len(answers)))


def _follow_copies(proba: Floats, rows: Ints, columns: Ints, copies: Ints) -> Floats:
    """Give copies their answered rows' labels, as far as answered copies have agreed."""
    groups, group_of = np.unique(copies[rows], return_inverse=True)
    shape = len(proba), len(groups)
    votes = sparse.coo_array((np.ones(len(rows), np.float32), (columns, group_of)), shape).toarray()
    n_repeats, n_dissenting = len(rows) - len(groups), len(rows) - votes.max(axis=0).sum()
    trust = max(0.0, 1 - 3 * n_dissenting / (n_repeats + 1))

    followers = np.flatnonzero(np.isin(copies, groups))
    shares = (votes / votes.sum(axis=0))[:, np.searchsorted(groups, copies[followers])]
    proba[:, followers] = trust * shares + (1 - trust) * proba[:, followers]
    return proba
