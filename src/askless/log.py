"""The append-only record of a job, and the state that follows from it.

Classes appear here as ids: 0, 1, 2 ... in the order they were first seen.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction

import numpy as np

from askless.arrays import Floats, Ints

NO_ANSWER = -1
CANNOT_TELL = -2


class Kind(IntEnum):
    """Why a row was asked."""

    GIVEN = 0  # The user knew its label beforehand.
    TEACH = 1  # Chosen for what the model would learn.
    DRAW = 2  # Drawn at random. Only these are evidence.
    OUTRIGHT = 3  # Chosen because its frozen label is probably wrong.


@dataclass(frozen=True, slots=True)
class Asked:
    """A question was issued. Its id is its place among the questions; a row is asked only once."""

    row: int
    kind: Kind
    prediction: int = NO_ANSWER
    doubt: float = 1.0  # The model's own chance that `prediction` is wrong.
    chance: float = 1.0  # q: the probability with which this row was drawn.
    bet: float = 0.0  # λ: below the chance of every row that could have been drawn.


@dataclass(frozen=True, slots=True)
class Answered:
    """A question was answered, corrected or, with `NO_ANSWER`, opened again."""

    question: int
    label: int


@dataclass(frozen=True, slots=True, eq=False)
class Frozen:
    """An audit began. These are the labels that it checks, and that are delivered."""

    labels: Ints
    confidence: Floats
    default_max_error: Fraction
    share_of_delta: Fraction


@dataclass(frozen=True, slots=True, eq=False)
class Planned:
    """The draws that follow pick among the rows not yet asked in proportion to `weights`."""

    weights: Ints
    stake: float  # Each draw bets this over the total weight left.


@dataclass(frozen=True, slots=True)
class Targeted:
    """The promise to reach was set. A `max_error` of None stands for the default."""

    max_error: Fraction | None
    confidence: Fraction


Event = Asked | Answered | Frozen | Planned | Targeted

_QUESTION = np.dtype(
    [
        ("row", np.intp),
        ("kind", np.int8),
        ("prediction", np.int32),
        ("doubt", np.float64),
        ("chance", np.float64),
        ("bet", np.float64),
        ("answer", np.int32),
        ("once_disagreed", np.bool_),
    ],
    align=True,
)


class Log:
    """The events of one job on `n_rows` rows. Only `append` changes it."""

    def __init__(self, n_rows: int, seed: int, events: Iterable[Event] = ()) -> None:
        self.n_rows = n_rows
        self.seed = seed
        self.events = list(events)
        self._replay()

    def append(self, event: Event) -> None:
        try:
            self.events.append(event)
            self._apply(event)
        except KeyboardInterrupt:
            self._replay()  # Ctrl-C must not leave an event half applied.
            raise

    @property
    def questions(self) -> np.ndarray:
        """One record a question, in the order issued: the fields of `Asked`, and `answer`."""
        return self._questions[: self.n_asked]

    @property
    def n_answered(self) -> int:
        return self.n_asked - len(self.open)

    def answers(self) -> tuple[Ints, Ints]:
        """Return the answered rows and their answers, in the order asked."""
        rows, labels = self.questions["row"], self.questions["answer"]
        return rows[labels != NO_ANSWER], labels[labels != NO_ANSWER]

    def _replay(self) -> None:
        self._questions = np.zeros(self.n_rows, _QUESTION)
        self.is_asked = np.zeros(self.n_rows, bool)
        self.open: set[int] = set()
        self.n_asked = self.n_given = self.n_unsure = self.n_audits = self.n_corrections = 0
        self.n_before_audit = 0
        self.frozen: Frozen | None = None
        self.target = Targeted(None, Fraction(19, 20))
        for event in self.events:
            self._apply(event)

    def _apply(self, event: Event) -> None:
        match event:
            case Asked(row, kind, prediction, doubt, chance, bet):
                record = (row, kind, prediction, doubt, chance, bet, NO_ANSWER, False)
                self._questions[self.n_asked] = record
                self.is_asked[row] = True
                self.open.add(self.n_asked)
                self.n_asked += 1
                self.n_given += kind is Kind.GIVEN
            case Answered(question, label):
                self._answer(question, label)
            case Frozen():
                self.frozen = event
                self.n_audits += 1
                self.n_before_audit = self.n_asked
                self.questions["once_disagreed"] = False
            case Targeted():
                self.target = event

    def _answer(self, question: int, label: int) -> None:
        record = self._questions[question]
        before = int(record["answer"])
        self.n_corrections += before != NO_ANSWER
        self.n_unsure += (label == CANNOT_TELL) - (before == CANNOT_TELL)
        record["answer"] = label
        if label == NO_ANSWER:
            self.open.add(question)
            return
        self.open.discard(question)
        if self.frozen is not None and label != self.frozen.labels[record["row"]]:
            record["once_disagreed"] = True
