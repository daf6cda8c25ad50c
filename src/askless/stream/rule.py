"""What a stream needs from a rule, and what the two rules that refit on the sample share."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from askless.arrays import Floats, Ints
from askless.errors import InputError
from askless.stream.coin import blind_wish, toss
from askless.stream.rows import Layout, Rows
from askless.stream.sample import Answer

_MAX_DENSE_KEYS = 512
_ANSWERS_PER_WEIGHT = 300

# The row at which a rule stopped, its predicted class id, its probability's level, and the toss.
Stop = tuple[int, int, int, bool]


@dataclass
class Learner(ABC):
    """A rule at work on one stream. The stream owns `coin` and `answers`, and keeps them fresh."""

    layout: Layout
    coin: Ints
    answers: list[Answer]
    n_classes: int = 0
    state: dict[str, np.ndarray] = field(default_factory=dict)  # Whatever else must be saved.

    @abstractmethod
    def advance(self, rows: Rows, start: int, out: Ints) -> Stop:
        """Decide on rows from `start`, up to the first question or the end.

        `out` takes each row's predicted class id and its probability's level.
        """

    @abstractmethod
    def learn(self, answer: Answer) -> None:
        """Take in an answer. `answers` and `n_classes` already count it."""

    @abstractmethod
    def probabilities(self, rows: Rows) -> Floats:
        """Return a column for each of two or more classes. This changes no later decision."""


class Refitting(Learner):
    """A learner whose model depends on the sample alone."""

    def advance(self, rows: Rows, start: int, out: Ints) -> Stop:
        for i in range(start, len(rows.numbers)):
            blind = self.n_classes - 1, blind_wish(self.coin)
            label, wish = blind if self.n_classes < 2 else self.judge(rows, i)
            level, ask = toss(self.coin, wish)
            out[i] = label, level
            if ask:
                break
        return i, label, level, ask

    @abstractmethod
    def judge(self, rows: Rows, i: int) -> tuple[int, float]:
        """Return a row's predicted class id, and the probability with which to ask."""


class Design:
    """Some answers as a matrix `X`, with `y` and `weights`. Call it to read other rows alike.

    Its columns are the numbers, then the hashed features that the answers have.
    """

    def __init__(self, layout: Layout, answers: list[Answer]) -> None:
        rows = layout.join([answer.row for answer in answers])
        self.y = np.array([answer.label for answer in answers])
        self.weights = np.array([answer.weight for answer in answers])
        filled = self.weights @ ~np.isnan(rows.numbers)
        self.means = self.weights @ np.nan_to_num(rows.numbers) / np.maximum(filled, 1)
        self._keys = np.unique(rows.keys)
        self.X = self(rows, 0, len(answers))

    def __call__(self, rows: Rows, start: int, stop: int) -> Any:
        numbers = rows.numbers[start:stop]
        numbers = np.where(np.isnan(numbers), self.means, numbers)
        if not len(self._keys):
            return numbers if numbers.shape[1] else np.zeros((len(numbers), 1))
        starts = rows.starts[start : stop + 1]
        keys, values = (part[starts[0] : starts[-1]] for part in (rows.keys, rows.values))
        places = np.searchsorted(self._keys, keys) % len(self._keys)
        parts = values * (self._keys[places] == keys), places, starts - starts[0]
        hashed = sparse.csr_array(parts, (len(numbers), len(self._keys)))
        if len(self._keys) <= _MAX_DENSE_KEYS:
            return np.hstack([numbers, hashed.toarray()])
        matrix = sparse.hstack([sparse.csr_array(numbers), hashed], "csr")
        matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix)
        matrix.sum_duplicates()
        return matrix


def weight_cap(n_answers: float) -> float:
    """Return the most that one answer may weigh in a linear model.

    A heavy answer would swamp a young model. The cap grows past 1/floor, so its bias fades to none.
    """
    return 1 + n_answers / _ANSWERS_PER_WEIGHT


def require_positive(name: str, value: Any, *, whole: bool = False) -> None:
    kinds = (int, np.integer) if whole else (int, np.integer, float, np.floating)
    if isinstance(value, bool) or not isinstance(value, kinds) or not 0 < value < math.inf:
        raise InputError(f"{name} is {value!r}. Give a {'whole ' * whole}number above 0.")
