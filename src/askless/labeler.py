"""The one loop: ask and tell until the promise holds."""

import logging
import numbers
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

import numpy as np

from askless import threads
from askless.audit import ledger
from askless.audit.certificate import Certificate
from askless.classes import Classes, is_blank
from askless.data.columns import Columns, Names
from askless.data.encoder import OnProgress
from askless.data.featurizer import Featurizer
from askless.data.pool import Pool, load
from askless.errors import InputError
from askless.log import CANNOT_TELL, NO_ANSWER, Answered, Asked, Event, Kind, Log, Targeted
from askless.models.learner import Learner
from askless.result import Model, Result, Stop
from askless.shares import Share, parse_share, percent
from askless.steering import Steering

logger = logging.getLogger("askless")

_ONE_CLASS_NOTICE_AT = 30

Known = Mapping[int, Any] | Iterable[Any]
RandomState = int | np.random.Generator | None


@dataclass(frozen=True)
class Question:
    """Asks for the class of the row at position `row`. It carries no hint of the model's label."""

    id: int
    row: int
    _values: Callable[[int], dict[str, Any]] = field(repr=False, compare=False)

    @cached_property
    def values(self) -> dict[str, Any]:
        """The row's cells, by column name."""
        return self._values(self.row)


@dataclass(frozen=True, slots=True)
class Progress:
    """Where a job stands. The forecast moves in steps, so it never shows if one answer agreed."""

    phase: Literal["teaching", "auditing", "done"]
    n_answers: int
    n_left: int | None  # A forecast, or None while there is nothing to base one on.


class Labeler:
    """Chooses questions, takes answers, and says when the promise holds.

    Parameters
    ----------
    data
        A path, a pandas or polars frame, an array, a sparse matrix or a list of strings.
    classes
        Classes known beforehand. Any other answer adds one.
    max_error
        The share of labels that may be wrong, as 0.05 or "5%". The default is 5%, or a quarter of
        the share of rows outside the largest class if that is smaller.
    confidence
        The chance, over askless's own random draws, that the promise is true.
    answers
        Labels already known: {position: label}, or one entry a row with blanks where unknown.
    max_answers
        A budget. If it cannot meet the target, it is spent to make the bound as low as it can be.
    use
        Columns to learn from even if they look like identifiers. A mapping also sets their roles:
        "text", "number" or "category".
    ignore
        Columns not to learn from.
    random_state
        With the same seed and the same answers, the questions are the same.
    on_progress
        Called during long work with the task's name, the units done and the units in all.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> images, digits = load_digits(return_X_y=True)
    >>> labeler = Labeler(images, random_state=0)
    >>> while not labeler.done:
    ...     for question in labeler.ask(10):
    ...         labeler.tell(question, digits[question.row])
    >>> labeler.result().bound <= 0.05
    True
    """

    def __init__(
        self,
        data: Any,
        *,
        classes: Iterable[Hashable] | None = None,
        max_error: Share | None = None,
        confidence: Share = 0.95,
        answers: Known | None = None,
        max_answers: int | None = None,
        use: Names | Mapping[str, str] = (),
        ignore: Names = (),
        random_state: RandomState = None,
        on_progress: OnProgress | None = None,
    ) -> None:
        target = Targeted(_parse_max_error(max_error), parse_share(confidence, "confidence"))
        self._budget = None if max_answers is None else _whole(max_answers, "max_answers", 1)
        self._classes = Classes(() if classes is None else classes)
        self._pool = load(data)
        _require_rows(self._pool)
        self._log = Log(len(self._pool), _seed(random_state), [target])
        for row, label in _known_labels(answers, len(self._pool)):
            class_id = self._classes.id_of(label)
            self._log.append(Asked(row, Kind.GIVEN))
            self._log.append(Answered(self._log.n_asked - 1, class_id))

        self._featurizer = Featurizer(self._pool, use, ignore, on_progress)
        self._learner = Learner(self._featurizer.features, self._log.seed)
        self._steering = Steering(self._learner, self._featurizer.copies)
        self._course: Iterator[Event] | None = None
        self._course_ends = 0
        self._forecast_total: float | None = None
        self._checked: tuple[int, bool] = (-1, False)
        self._said_why = False

    @property
    def columns(self) -> Columns:
        """What each column was taken to hold. Print it for a summary in one line."""
        return self._featurizer.columns

    @property
    def classes(self) -> list[Any]:
        """The classes declared or answered so far."""
        return list(self._classes.values)

    @property
    def n_answers(self) -> int:
        return max(0, self._log.n_answered - self._log.n_given)

    @property
    def done(self) -> bool:
        """Whether the target is met or the budget spent. A correction may make it False again."""
        return self._stopped is not Stop.UNFINISHED

    @property
    def progress(self) -> Progress:
        if self.done:
            return Progress("done", self.n_answers, 0)
        total = self._forecast_total
        n_left = None if total is None else max(1, round(total) - self.n_answers)
        return Progress("auditing" if self._log.frozen else "teaching", self.n_answers, n_left)

    def ask(self, n: int = 1) -> list[Question]:
        """Return up to `n` questions, those still open first. Once done, there are none."""
        _whole(n, "The number of questions", 1)
        if self.done:
            return []
        log = self._log
        limit = log.n_rows if self._budget is None else min(log.n_rows, log.n_given + self._budget)
        while (n_wanted := min(n - len(log.open), limit - log.n_asked)) > 0:
            self._issue(n_wanted, None if self._budget is None else limit - log.n_asked)
        rows = log.questions["row"]
        return [Question(i, int(rows[i]), self._pool.values) for i in sorted(log.open)[:n]]

    def tell(self, question: Question | int, label: Any) -> None:
        """Record the answer to a question, or to its id: a class, or `UNSURE`.

        Answers may come in any order, and after `done`. A different answer replaces the last.
        """
        self._record(self._id_of(question), self._classes.id_of(label))

    def undo(self, question: Question | int) -> None:
        """Take an answer back. The same question is then open again."""
        self._record(self._id_of(question), NO_ANSWER)

    def retarget(self, *, max_error: Share | None = None, confidence: Share | None = None) -> None:
        """Change either part of the promise. Once the audit has begun, confidence may only rise."""
        before = self._log.target
        level = before.confidence if confidence is None else parse_share(confidence, "confidence")
        if level < before.confidence and self._log.frozen is not None:
            raise InputError(
                f"Confidence cannot fall below {percent(before.confidence)} once the audit has "
                "begun, as it would be chosen by the draws. Raise max_error instead."
            )
        self._log.append(Targeted(_parse_max_error(max_error) or before.max_error, level))
        self._course = None

    def result(self) -> Result:
        """Return every row's label as things stand, with the bound that holds for them."""
        log = self._log
        rows, answers = log.answers()
        if log.frozen is not None:
            ids, confidence = log.frozen.labels.copy(), log.frozen.confidence.astype(float)
        elif log.n_answered > log.n_unsure:
            belief = self._steering.believe(log)
            ids, confidence = belief.labels, 1 - belief.doubt.astype(float)
        else:
            ids, confidence = np.full(log.n_rows, CANNOT_TELL), np.empty(log.n_rows)
        source = np.full(log.n_rows, "model", object)
        ids[rows], confidence[rows], source[rows] = answers, 1.0, "expert"
        confidence[ids < 0], source[ids < 0] = np.nan, "unsure"

        evidence, level = ledger.gather(log), log.target.confidence
        claims = {"max_error": float(ledger.max_error(log)), "bound": float(evidence.bound(level))}
        certificate = Certificate(
            confidence=float(level),
            n_retracted=ledger.count_retracted(log),
            evidence=evidence,
            **claims,
        )
        return Result(
            labels=self._classes.decode(ids),
            source=source,
            confidence=confidence,
            n_answers=self.n_answers,
            stopped=self._stopped,
            certificate=certificate if self._stopped is Stop.CERTIFIED else None,
            evidence=evidence,
            model=Model(self._featurizer, self._learner, self._classes, rows, answers),
            _level=float(level),
            **claims,
        )

    @property
    def _stopped(self) -> Stop:
        log = self._log
        if self._checked[0] != len(log.events):
            self._checked = len(log.events), ledger.is_certified(log)
        if self._checked[1]:
            return Stop.CERTIFIED
        if log.n_answered == log.n_rows:
            return Stop.EXHAUSTED
        if self._budget is not None and self.n_answers >= self._budget:
            return Stop.BUDGET
        return Stop.UNFINISHED

    def _issue(self, n_wanted: int, n_affordable: int | None) -> None:
        """Log the next event of the course, or choose a new course if there is none."""
        # Held only locally meanwhile, so that Ctrl-C cannot leave a course with a step skipped.
        log, events, self._course = self._log, self._course, None
        if events is None or log.n_asked >= self._course_ends:
            self._explain_search()
            with threads.suited_to(log.n_rows):
                course = self._steering.next_course(log, n_wanted, n_affordable)
            events, self._course_ends = course.events(log), log.n_asked + course.length
            if course.forecast is not None:
                self._forecast_total = log.n_asked - log.n_given + course.forecast
        log.append(next(events))
        self._course = events

    def _explain_search(self) -> None:
        log = self._log
        if self._said_why or log.target.max_error or self.n_answers < _ONE_CLASS_NOTICE_AT:
            return
        self._said_why = True
        if ledger.max_error(log) == 0:
            logger.warning(
                "The answers so far name at most one class, so askless is searching for another. "
                "If there may be none, state a target (max_error, --max-error) and it will stop."
            )

    def _record(self, question: int, label: int) -> None:
        before = self._log.questions["answer"][question]
        if label != before:
            self._log.append(Answered(question, label))
            if before != NO_ANSWER:
                self._course = None

    def _id_of(self, question: Question | int) -> int:
        number = question.id if isinstance(question, Question) else _whole(question, "An id", 0)
        rows = self._log.questions["row"]
        if number >= len(rows) or (isinstance(question, Question) and question.row != rows[number]):
            raise InputError(f"This labeler never asked {question!r}. Pass one from its ask().")
        return number


def _parse_max_error(value: Share | None) -> Fraction | None:
    return None if value is None else parse_share(value, "max_error")


def _whole(value: object, name: str, least: int) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}. Give a whole number, {least} or more.")
    return int(value)


def _seed(random_state: RandomState) -> int:
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**63))
    return _whole(random_state, "The seed", 0)


def _require_rows(pool: Pool) -> None:
    if len(pool) < 2:
        raise InputError(
            f"The data has {'only one row' if len(pool) else 'no rows'}. askless needs at least "
            "two, and starts to save answers at a few hundred. Check that this is all of it."
        )


def _known_labels(answers: Known | None, n_rows: int) -> list[tuple[int, Any]]:
    if answers is None:
        return []
    if not isinstance(answers, Mapping):
        answers = dict(enumerate(answers))
        if len(answers) != n_rows:
            raise InputError(
                f"answers has {len(answers):,} entries for {n_rows:,} rows. "
                "Give one a row, with None where unknown, or a mapping {position: label}."
            )
    for row in answers:
        if not isinstance(row, numbers.Integral) or not 0 <= int(row) < n_rows:
            raise InputError(f"answers names row {row!r}. Use positions from 0 to {n_rows - 1}.")
    return [(int(row), label) for row, label in answers.items() if not is_blank(label)]
