"""Everything that can happen in a job. Classes appear as ids, and rows as positions in the pool."""

from dataclasses import dataclass, field
from enum import IntEnum
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from askless.arrays import Floats, Ints
from askless.log.classes import NO_ANSWER

N_TIERS = 50


class Kind(IntEnum):
    """Why a row was asked."""

    GIVEN = 0  # Its label was known beforehand.
    TEACH = 1  # Chosen for what the model would learn.
    DRAW = 2  # Drawn at random. Only these are evidence.
    OUTRIGHT = 3  # Chosen because its frozen label is probably wrong.
    VOLUNTEERED = 4  # Chosen by the expert.
    CARRIED = 5  # Answered in an earlier version of the same data.


AUDITING = Kind.DRAW, Kind.OUTRIGHT


@dataclass(frozen=True, slots=True)
class Asked:
    """A question was issued. Its id is its place among the questions; a row is asked only once."""

    row: int
    kind: Kind
    prediction: int = NO_ANSWER
    doubt: float = 1.0  # The model's own chance that `prediction` is wrong.
    chance: float = 1.0  # q: the probability with which this row was drawn.
    bet: float = 0.0  # λ: below the chance of every row that could have been drawn.
    membership: float | None = None  # The model's own chance that it is of a class being sought.


@dataclass(frozen=True, slots=True)
class Compared:
    """A comparison was issued: does `row` lean at least as far toward a class as `other`?

    Its id is `FIRST_COMPARISON` plus its place among the comparisons. It is never evidence.
    """

    row: int
    other: int
    toward: int
    cost: float  # Where a label costs 1.
    prior: float | None = None  # The model's own chance that `row` is of that class.


@dataclass(frozen=True, slots=True)
class Answered:
    """A question was answered, corrected or, with `NO_ANSWER`, opened again."""

    question: int
    label: int  # For a comparison, a `Verdict`.
    who: str = ""
    at: str = ""  # ISO 8601, in UTC.
    via: str = ""  # "page", "terminal", "sheet" and so on.


@dataclass(frozen=True, slots=True)
class Noted:
    question: int
    text: str


@dataclass(frozen=True, slots=True)
class PutOff:
    """A question stays open, but rests for a while."""

    question: int


@dataclass(frozen=True, slots=True)
class Repeated:
    """A row was answered again, blind, to measure consistency. The first answer stands."""

    question: int
    label: int


@dataclass(frozen=True, slots=True, eq=False)
class Taught:
    """The labels of examples from outside the pool. They teach, and are never delivered."""

    labels: Ints


@dataclass(frozen=True, slots=True)
class Named:
    """A class was added, renamed or defined."""

    label: int
    value: Any
    definition: str = ""


@dataclass(frozen=True, slots=True)
class Merged:
    label: int
    into: int


@dataclass(frozen=True, slots=True)
class Removed:
    """A class was given up, as when it is split. Its answers reopen, and an audit of it ends."""

    label: int


@dataclass(frozen=True, slots=True)
class Revoked:
    """A class edit was undone: the log is read as if the event at this place were not there."""

    event: int


@dataclass(frozen=True, eq=False)
class Frozen:
    """An audit began. These are the labels that it checks, and that are delivered."""

    labels: Ints
    confidence: Floats
    default_max_error: Fraction
    share_of_delta: Fraction
    tiers: Ints | None = None  # When abstaining. The subsets are the rows up to each tier.

    @cached_property
    def counts(self) -> Ints:
        """How many rows have each label."""
        return np.bincount(self.labels)


@dataclass(frozen=True, slots=True, eq=False)
class Planned:
    """The draws that follow pick among the rows not yet asked in proportion to `weights`."""

    weights: Ints
    stake: float  # Each draw bets this over the total weight left.


@dataclass(frozen=True, slots=True)
class Targeted:
    """The promise to reach was set.

    A `max_error` of None stands for the default or, beside a `min_recall`, for no such target.
    """

    max_error: Fraction | None = None
    confidence: Fraction = Fraction(19, 20)
    max_answers: int | None = None
    min_recall: dict[int, Fraction] = field(default_factory=dict)
    abstain: bool = False

    @property
    def limits_error(self) -> bool:
        return self.max_error is not None or not self.min_recall

    @property
    def is_default(self) -> bool:
        return self.max_error is None and not self.min_recall

    @property
    def reserved(self) -> tuple[int, ...]:
        """Classes that only the expert may give, since calling every row one would pass."""
        return () if self.limits_error else tuple(self.min_recall)

    @property
    def n_targets(self) -> int:
        return self.limits_error + len(self.min_recall)


@dataclass(frozen=True, slots=True, eq=False)
class Predicted:
    """Labels made elsewhere were given, or `NO_ANSWER` where they are missing."""

    labels: Ints
    levels: Ints  # How each row's score ranks, from 1 up. 0 is no score.
    digest: str  # Of the predictions as given, to know them again after classes are edited.


@dataclass(frozen=True, slots=True)
class Offered:
    """The expert will compare rows at this `cost`, or with None no longer will."""

    cost: float | None
    positive: int | None


@dataclass(frozen=True, slots=True)
class Assumed:
    """Exact mode began, or began anew: the rule is taken to be linear in these `columns`."""

    method: str
    compare_cost: float | None
    positive: int | None
    noise: float
    spot_check: bool
    columns: str


@dataclass(frozen=True, slots=True, eq=False)
class Concluded:
    """The answers settled these labels. Without noise, every linear rule that fits them agrees."""

    labels: Ints


@dataclass(frozen=True, slots=True)
class Refuted:
    """Exact mode gave way to the main job."""

    why: str


Event = (
    Asked
    | Compared
    | Answered
    | Noted
    | PutOff
    | Repeated
    | Taught
    | Named
    | Merged
    | Removed
    | Revoked
    | Frozen
    | Planned
    | Targeted
    | Predicted
    | Offered
    | Assumed
    | Concluded
    | Refuted
)


def rests_on_classes(event: Event) -> bool:
    """Tell whether an event would lose its meaning if an earlier class edit were undone."""
    match event:
        case Targeted(min_recall=sought):
            return bool(sought)
        case Offered(positive=positive):
            return positive is not None
    return isinstance(event, Answered | Repeated | Taught | Predicted)
