"""What the model makes of each row of the pool, once copies and unseen classes are allowed for."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Self

import numpy as np
from scipy import sparse

from askless.arrays import Floats, Ints, Mask
from askless.data.features import among
from askless.log.classes import CANNOT_TELL
from askless.models.learner import Blend

# A few answers can be fitted perfectly and still miss a pocket of one class inside another.
UNSEEN_POCKETS = 0.2


class Belief(ABC):
    """A label for every row, and the model's own doubt about any label.

    "Cannot tell" is learned like a class, so rows that may get it are doubted. It is never a label.
    """

    def __init__(self, classes: Ints, rows: Ints, answers: Ints) -> None:
        self._rows, self._answers = rows, answers
        self.n_answers, self.n_classes = len(rows), int(np.count_nonzero(classes >= 0))
        self.blend: Blend | None = None  # What it came from, if that has these rows.
        self.nearness: dict[int, Floats] = {}  # Another way to rank rows, by class sought.
        self._settle()

    @property
    def is_rough(self) -> bool:
        return self.blend is not None and self.blend.thorough.shape[1] < self.n_answers

    def chance_of(self, label: int) -> Floats:
        return self._chance(np.full(len(self.labels), label))

    def doubt_about(self, labels: Ints) -> Floats:
        """Return the model's chance that each row's entry in `labels` is wrong."""
        return self.doubt if labels is self.labels else np.asarray(1 - self._chance(labels))

    def agrees_with(self, rows: Ints, answers: Ints) -> bool:
        """Tell whether every answer behind this belief is among these."""
        learned = set(zip(self._rows.tolist(), self._answers.tolist(), strict=True))
        return learned.issubset(zip(rows.tolist(), answers.tolist(), strict=True))

    def _settle(self) -> None:
        labels = self._labels()
        is_told = (self._answers >= 0) & (self._rows < len(labels))  # Others are only examples.
        labels[self._rows[is_told]] = self._answers[is_told]
        self.labels: Ints = labels
        self.doubt: Floats = 1 - self._chance(labels)

    @abstractmethod
    def _labels(self) -> Ints:
        """Return a new array of each row's likeliest label."""

    @abstractmethod
    def _chance(self, labels: Ints) -> Floats:
        """Return each row's chance of having its entry in `labels`."""


class Shortlisted(Belief):
    """From a `shortlist` of each row's classes, which is small however many there are."""

    def __init__(self, listed: Ints, chances: Floats, rows: Ints, answers: Ints) -> None:
        self._listed, self._chances = listed, chances
        super().__init__(np.unique(answers), rows, answers)

    def _labels(self) -> Ints:
        return np.asarray(self._listed[0].astype(np.int32))

    def _chance(self, labels: Ints) -> Floats:
        return np.asarray((self._chances * (self._listed == labels)).max(axis=0).clip(0, 1))


class Tabulated(Belief):
    """A belief that knows each row's chance for every one of its `classes`."""

    def __init__(self, classes: Ints, rows: Ints, answers: Ints, reserved: Collection[int]) -> None:
        self._classes, self._is_free = classes, free_classes(classes, reserved)
        super().__init__(classes, rows, answers)

    def _labels(self) -> Ints:
        return self._classes[self._likeliest()]

    def _chance(self, labels: Ints) -> Floats:
        ids = np.arange(CANNOT_TELL, self._classes[-1] + 1)
        columns = np.searchsorted(self._classes, ids).take(labels - CANNOT_TELL, mode="clip")
        return np.asarray((self._proba_at(columns) * (self._classes[columns] == labels)).clip(0, 1))

    @abstractmethod
    def _likeliest(self) -> Ints:
        """Return for each row the place of its label among the classes that are free."""

    @abstractmethod
    def _proba_at(self, columns: Ints) -> Floats:
        """Return each row's chance of being of the class at its entry in `columns`."""


class Learned(Tabulated):
    """From `proba`, of shape (n_classes, n_rows), which examples may follow."""

    def __init__(
        self,
        classes: Ints,
        proba: Floats,
        rows: Ints,
        answers: Ints,
        copies: np.ndarray,
        n_rows: int,
        reserved: Collection[int] = (),
    ) -> None:
        proba = Copies(copies[rows], np.searchsorted(classes, answers)).follow(proba, copies)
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
        return _likeliest(self._proba, self._is_free)

    def _proba_at(self, columns: Ints) -> Floats:
        return np.asarray(self._proba[columns, np.arange(len(columns))])


def free_classes(classes: Ints, reserved: Collection[int]) -> Mask:
    """Mark what an unanswered row may be labelled as: no `reserved` class, if there is another."""
    is_free = (classes >= 0) & ~np.isin(classes, list(reserved))
    return np.asarray(is_free if is_free.any() else classes >= 0)


def shortlist(
    classes: Ints, proba: Floats, is_free: Mask, sought: Collection[int]
) -> tuple[Ints, Floats]:
    """Keep each row's label, its runner-up and the classes `sought`, with their chances."""
    best = _likeliest(proba, is_free)
    second = np.where(np.arange(len(classes))[:, None] == best, -1, proba).argmax(axis=0)
    watched = (np.full(len(best), i) for i in np.flatnonzero(np.isin(classes, list(sought))))
    columns = np.array([best, second, *watched])
    return classes[columns].astype(np.int32), np.take_along_axis(proba, columns, 0)


def _likeliest(proba: Floats, is_free: Mask) -> Ints:
    if is_free.all():
        return np.asarray(proba.argmax(axis=0))
    return np.asarray(np.flatnonzero(is_free)[proba[is_free].argmax(axis=0)])


def seen_share(answers: Ints) -> np.float32:
    """Guess the share of rows that are of kinds already seen among the answers."""
    counts = np.unique(answers, return_counts=True)[1]
    if len(counts) == 1:
        return np.float32(1 - 1 / (len(answers) + 2))  # Laplace's rule of succession.
    # Good and Turing's estimate, squared because teaching seeks out odd rows.
    new_classes = (np.count_nonzero(counts == 1) / len(answers)) ** 2
    return np.float32(1 - min(0.9, new_classes + UNSEEN_POCKETS / len(answers)))


class Copies:
    """The answers, as `columns` of a matrix of probabilities, to rows with these fingerprints."""

    def __init__(self, copies: np.ndarray, columns: Ints) -> None:
        self._groups, group_of = np.unique(copies, return_inverse=True)
        votes = sparse.coo_array((np.ones(len(copies), np.float32), (columns, group_of))).toarray()
        n_repeats = len(copies) - len(self._groups)
        n_dissenting = len(copies) - votes.max(axis=0).sum()
        self._trust = max(0.0, 1 - 3 * n_dissenting / (n_repeats + 1))
        self._shares = votes / votes.sum(axis=0)

    def follow(self, proba: Floats, copies: np.ndarray) -> Floats:
        """Give copies their answered rows' labels, as far as answered copies have agreed."""
        followers = among(copies, self._groups)
        shares = self._shares[:, np.searchsorted(self._groups, copies[followers])]
        proba[:, followers] *= 1 - self._trust
        proba[: len(shares), followers] += self._trust * shares
        return proba
