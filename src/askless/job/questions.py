"""Questions as the expert meets them, and who is holding which."""

import getpass
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from askless.data.images import CHECKSUM, FOLDER
from askless.data.pool import Pool
from askless.data.tables import find_column
from askless.errors import InputError
from askless.job import options
from askless.log import Log
from askless.log.classes import NO_ANSWER
from askless.log.comparisons import ANSWERS, is_comparison, verdict_for
from askless.log.events import Answered, Asked, Kind
from askless.project.catalogue import id_for
from askless.project.opening import Opened

HOLD_SECONDS = 90.0


@dataclass(frozen=True)
class Question:
    """Asks for the class of the row at position `row`. It carries no hint of the model's label.

    If `other` is not None, it asks instead whether `row` leans at least as far toward the class
    `toward` as the row at that position does.
    """

    id: int
    row: int
    _values: Callable[[int], dict[str, Any]] = field(repr=False, compare=False)
    other: int | None = None
    toward: Any = field(default=None, compare=False)

    @cached_property
    def values(self) -> dict[str, Any]:
        """The row's cells, by column name."""
        return self._values(self.row)

    @cached_property
    def other_values(self) -> dict[str, Any] | None:
        """The other row's cells, in a comparison."""
        return None if self.other is None else self._values(self.other)


@dataclass(frozen=True, kw_only=True)
class Record:
    """A question with what became of it. `label` is a class, `UNSURE`, or None while open.

    For a comparison, True, False or `TIE` stands in place of a class.
    """

    question: Question
    label: Any
    who: str
    at: str
    via: str
    note: str
    is_put_off: bool
    repeated: Any  # The answer given in a blind repeat, or None.


class Questions:
    """Translates between the log's places and rows, and the ids and positions that callers see."""

    def __init__(self, pool: Pool, opened: Opened) -> None:
        self._pool, self._order, self._first_id = pool, opened.order, opened.first_id
        self._row_at = opened.row_at
        hints = [pool.names[find_column(pool.names, name)] for name in opened.choices.hints]
        self.hidden = frozenset([CHECKSUM, FOLDER, *hints])

    def at(self, log: Log, place: int) -> Question:
        position, *other = self._order[log.rows_of(place)].tolist()
        question = Question(self._first_id + place, position, self._values)
        if not other:
            return question
        toward = log.classes.value_of(log.compared[place].toward)
        return replace(question, other=other[0], toward=toward)

    def _values(self, position: int) -> dict[str, Any]:
        cells = self._pool.values(position)
        return {name: cell for name, cell in cells.items() if name not in self.hidden}

    def place_of(self, log: Log, question: Question | int) -> int:
        number = question.id if isinstance(question, Question) else question
        place = options.whole(number, "A question's id", 0) - self._first_id
        if log.was_asked(place) and question in (number, self.at(log, place)):
            return place
        raise InputError(
            f"This labeler never asked {question!r}, or the data has changed since. "
            "Pass a question from its ask()."
        )

    def place_for_row(self, log: Log, position: int, kind: Kind) -> int:
        """Return the place of a row's question, issuing one of this kind if there is none."""
        row = int(self._row_at[options.position(position, self._pool)])
        if not log.is_asked[row]:
            log.append(Asked(row, kind))
        return log.question_of[row]

    def record(self, log: Log, place: int) -> Record:
        event = log.latest.get(place, Answered(place, NO_ANSWER))
        meaning = ANSWERS.get if is_comparison(place) else log.classes.value_of
        return Record(
            question=self.at(log, place),
            label=meaning(log.answer_to(place)),
            who=event.who,
            at=event.at,
            via=event.via,
            note=log.notes.get(place, ""),
            is_put_off=place in log.resting,
            repeated=meaning(log.repeats.get(place, NO_ANSWER)),
        )


def encode(log: Log, place: int, answer: object) -> int:
    """Return what the log holds for an answer to this question, adding its class if it is new."""
    return verdict_for(answer) if is_comparison(place) else id_for(log, answer)


def sign(log: Log, place: int, label: int, who: str, via: str) -> None:
    """Log an answer with who gave it and when, unless it is the one that stands."""
    if label != log.answer_to(place):
        at = datetime.now(UTC).isoformat(timespec="seconds")
        log.append(Answered(place, label, who or _login(), at, via or "python"))


def _login() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # A container may run as a user with no name.
        return ""


class Holds:
    """Keeps a question for the person looking at it, until they stop asking for it."""

    def __init__(self) -> None:
        self._held: dict[int, tuple[Hashable, float]] = {}

    def offer(self, log: Log, holder: Hashable) -> tuple[list[int], list[int]]:
        """Return the open questions that `holder` may have: those ready, and those put off."""
        now, waiting = time.monotonic(), log.waiting
        self._held = {q: hold for q, hold in self._held.items() if q in waiting and hold[1] > now}
        ready: list[int] = []
        resting: list[int] = []
        for question in sorted(waiting, key=lambda q: (q not in self._held, q)):
            if self._held.get(question, (holder,))[0] == holder:
                is_resting = log.resting.get(question, (0,))[0] > log.n_asked
                (resting if is_resting else ready).append(question)
        return ready, sorted(resting, key=lambda question: log.resting[question][::-1])

    def hold(self, questions: list[int], holder: Hashable) -> None:
        """Make these the questions that `holder` has. A holder of None keeps nothing."""
        self._held = {q: hold for q, hold in self._held.items() if hold[0] != holder}
        if holder is not None:
            self._held |= dict.fromkeys(questions, (holder, time.monotonic() + HOLD_SECONDS))
