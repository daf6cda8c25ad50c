"""The append-only record of a job, and the state that follows from it."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Self

import numpy as np

from askless import events as ev
from askless.arrays import Ints
from askless.classes import CANNOT_TELL, NO_ANSWER, Classes
from askless.targets import default_max_error

_QUESTION = np.dtype(
    [
        ("row", np.intp),
        ("kind", np.int8),
        ("prediction", np.int32),
        ("doubt", np.float64),
        ("chance", np.float64),
        ("bet", np.float64),
        ("answer", np.int32),
        ("once_disagreed", np.bool_),  # With the frozen label, in any answer so far.
        ("blurred", np.bool_),  # A merge may hide that it disagrees with the frozen label.
    ],
    align=True,
)
_REST = 10  # The questions for which one that is put off rests. It doubles each time.


class Log:
    """The events of one job on `n_rows` rows. The events only grow; all else is derived."""

    def __init__(self, n_rows: int, seed: int, events: Iterable[ev.Event] = ()) -> None:
        self.n_rows = n_rows
        self.seed = seed
        self.events = list(events)
        self.version = 0  # Changes whenever something that a plan relied on may have.
        self._replay()

    def append(self, event: ev.Event) -> None:
        self.events.append(event)
        if isinstance(event, ev.Revoked):
            self._replay()
        else:
            self._apply(len(self.events) - 1, event)

    def roll_back(self, n_events: int) -> None:
        """Forget events that could not be saved, and so were never shown or acknowledged."""
        del self.events[n_events:]
        self._replay()

    def snapshot(self) -> Self:
        """Return a copy to read at leisure, while this log goes on growing."""
        twin = copy.copy(self)
        twin._questions, twin.classes = self.questions.copy(), copy.deepcopy(self.classes)
        for name, state in vars(self).items():
            if name != "_questions" and isinstance(state, list | set | dict | np.ndarray):
                setattr(twin, name, state.copy())
        return twin

    @property
    def questions(self) -> np.ndarray:
        """One record a question, in the order issued: the fields of `Asked`, and `answer`."""
        return self._questions[: self.n_asked]

    @property
    def n_answered(self) -> int:
        return self.n_asked - len(self.open)

    @property
    def n_answers(self) -> int:
        """The expert's work: answers, less the labels known beforehand."""
        return max(0, self.n_answered - self.n_given)

    @property
    def knows_a_class(self) -> bool:
        return self.n_answered > self.n_unsure or bool((self.examples >= 0).any())

    def answers(self) -> tuple[Ints, Ints]:
        """Return the answered rows and their answers, in the order asked."""
        rows, labels = self.questions["row"], self.questions["answer"]
        return rows[labels != NO_ANSWER], labels[labels != NO_ANSWER]

    def lessons(self) -> tuple[Ints, Ints]:
        """Return all that there is to learn from. Examples are numbered on from the last row."""
        kept = np.flatnonzero(self.examples != NO_ANSWER)
        rows, labels = self.answers()
        return np.append(self.n_rows + kept, rows), np.append(self.examples[kept], labels)

    def _replay(self) -> None:
        self.version += 1
        self._questions = np.zeros(self.n_rows, _QUESTION)
        self.is_asked = np.zeros(self.n_rows, bool)
        self.examples: Ints = np.empty(0, np.int32)
        self.classes = Classes()
        self.open: set[int] = set()
        self.question_of: dict[int, int] = {}  # By row.
        self.latest: dict[int, ev.Answered] = {}  # By question, the most recent last.
        self.notes: dict[int, str] = {}
        self.repeats: dict[int, int] = {}
        self.resting: dict[int, tuple[int, int]] = {}  # Until how many questions, and how long.
        self.undoable: list[int] = []  # The places of class edits that nothing rests on yet.
        self.n_asked = self.n_given = self.n_unsure = self.n_audits = self.n_before_audit = 0
        self.frozen: ev.Frozen | None = None  # With any later merges applied.
        self.planned: ev.Planned | None = None
        self.target = ev.Targeted()
        self._merged_at: dict[int, int] = {}  # By class: the questions that predate its last merge.
        revoked = {event.event for event in self.events if isinstance(event, ev.Revoked)}
        for place, event in enumerate(self.events):
            if place not in revoked:
                self._apply(place, event)

    def _apply(self, place: int, event: ev.Event) -> None:
        is_draw = isinstance(event, ev.Asked) and event.kind is ev.Kind.DRAW
        if is_draw or isinstance(event, ev.Answered | ev.Repeated | ev.Taught):
            self.undoable.clear()
        match event:
            case ev.Asked(row, kind, prediction, doubt, chance, bet):
                record = (row, kind, prediction, doubt, chance, bet, NO_ANSWER, False, False)
                self._questions[self.n_asked] = record
                self.is_asked[row] = True
                self.question_of[row] = self.n_asked
                self.open.add(self.n_asked)
                self.n_asked += 1
                self.n_given += kind is ev.Kind.GIVEN
            case ev.Answered():
                self._answer(event)
            case ev.Noted(question, text):
                self.notes[question] = text
            case ev.PutOff(question):
                rest = 2 * self.resting[question][1] if question in self.resting else _REST
                self.resting[question] = self.n_asked + rest, rest
            case ev.Repeated(question, label):
                self.repeats[question] = label
            case ev.Taught(labels):
                self.examples = labels.copy()
            case ev.Named(label, value, definition):
                self.classes.name(label, value, definition)
                self.undoable.append(place)
            case ev.Merged(label, into):
                self._merge(label, into)
                self.undoable.append(place)
            case ev.Removed(label):
                self._remove(label)
                self.undoable.append(place)
            case ev.Frozen():
                self.frozen, self.planned = event, None
                self.n_audits += 1
                self.n_before_audit = self.n_asked
                self.questions["once_disagreed"] = False
            case ev.Planned():
                self.planned = event
            case ev.Targeted():
                self.target = event
                self.version += 1

    def _answer(self, event: ev.Answered) -> None:
        question, label = event.question, event.label
        record = self._questions[question]
        before = int(record["answer"])
        self.version += before != NO_ANSWER
        self.n_unsure += (label == CANNOT_TELL) - (before == CANNOT_TELL)
        record["answer"] = label
        self.latest.pop(question, None)
        self.latest[question] = event
        self.resting.pop(question, None)
        if label == NO_ANSWER:
            self.open.add(question)
            return
        self.open.discard(question)
        if self.frozen is not None:
            frozen_label = int(self.frozen.labels[record["row"]])
            record["once_disagreed"] |= label != frozen_label
            record["blurred"] |= question < self._merged_at.get(frozen_label, 0)

    def _merge(self, label: int, into: int) -> None:
        self.version += 1
        self.classes.retire(label, into)
        self._merged_at[into] = self.n_asked
        asked = self.questions
        if self.frozen is not None:
            labels = self.frozen.labels
            asked["blurred"] |= (asked["answer"] >= 0) & (asked["answer"] != labels[asked["row"]])
            labels = np.where(labels == label, into, labels)
            default = min(self.frozen.default_max_error, default_max_error(labels, self.n_rows))
            self.frozen = replace(self.frozen, labels=labels, default_max_error=default)
        for ids in (asked["answer"], asked["prediction"], self.examples):
            ids[ids == label] = into
        self.repeats = {q: into if again == label else again for q, again in self.repeats.items()}

    def _remove(self, label: int) -> None:
        self.version += 1
        self.classes.retire(label)
        reopened = np.flatnonzero(self.questions["answer"] == label)
        self.questions["answer"][reopened] = NO_ANSWER
        self.open.update(reopened.tolist())
        self.examples[self.examples == label] = NO_ANSWER
        if self.frozen is not None and (len(reopened) or label in self.frozen.labels):
            self.frozen = self.planned = None
