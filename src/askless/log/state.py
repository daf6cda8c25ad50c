"""Replaying events into the state of a job."""

import copy
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from operator import attrgetter
from typing import Self

import numpy as np

from askless.arrays import Ints
from askless.errors import InputError
from askless.log import events as ev
from askless.log.classes import CANNOT_TELL, NO_ANSWER, Classes
from askless.log.comparisons import FIRST_COMPARISON, is_comparison
from askless.log.targets import default_max_error

ABSTAINING_BUDGET = 1_000  # The answers that an abstaining job gets, unless told otherwise.
_QUESTION = np.dtype(
    [
        ("row", np.intp),
        ("kind", np.int8),
        ("prediction", np.int32),
        ("doubt", np.float64),
        ("chance", np.float64),
        ("bet", np.float64),
        ("membership", np.float64),
        ("answer", np.int32),
        ("once_disagreed", np.bool_),  # With the frozen label, in any answer so far.
        ("blurred", np.bool_),  # A merge may hide that it disagrees with the frozen label.
    ],
    align=True,
)
_REST = 10  # The questions for which one that is put off rests. It doubles each time.
_DISPROVED = (
    "An answer differs from a proved label. So the rule is not linear in these columns, or a label "
    "or a comparison was answered wrongly."
)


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

    def narrowed(self, rows: Ints, places: Callable[[Ints], Ints]) -> Self:
        """Return a snapshot, for teaching alone, of a pool of just these rows.

        `places` finds among them every row asked. It knows no audit, prediction or comparison.
        """
        twin = self.snapshot()
        twin.n_rows, twin.is_asked = len(rows), self.is_asked[rows]
        twin.questions["row"] = places(self.questions["row"])
        twin.frozen = twin.planned = twin.predicted = twin.offered = None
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
    def n_comparisons(self) -> int:
        return len(self.compared) - len(self.open_comparisons)

    @property
    def n_told(self) -> int:
        """What counts toward a budget."""
        return self.n_answers + self.n_comparisons

    @property
    def n_spot_checks(self) -> int:
        """The answers to random draws that were made to check exact mode's labels."""
        return len(self.spot_checks - self.open)

    @property
    def cost(self) -> float:
        answered = self.compared.keys() - self.open_comparisons
        return self.n_answers + math.fsum(self.compared[question].cost for question in answered)

    @property
    def is_exact(self) -> bool:
        """Whether exact mode is in charge."""
        return self.assumed is not None and self.refuted is None

    @property
    def is_proving(self) -> bool:
        return self.is_exact and self.concluded is None

    @property
    def is_unchecked(self) -> bool:
        """Whether exact mode has settled every label, and is to make no spot check."""
        return bool(self.concluded and self.assumed and not self.assumed.spot_check)

    @property
    def proves(self) -> bool:
        """Whether labels that follow from the answers count as proved."""
        return bool(self.is_exact and self.assumed and not self.assumed.noise)

    @property
    def compare_cost(self) -> float | None:
        """What a comparison costs, or None if none can help any more."""
        if self.assumed is not None:
            return self.assumed.compare_cost if self.is_proving else None
        is_teaching = self.frozen is None and len(self.classes.values) == 2
        return self.offered.cost if self.offered and is_teaching else None

    @property
    def positive(self) -> int | None:
        """The class that was named as the one toward which rows are compared."""
        stated = self.assumed or self.offered
        return stated.positive if stated and stated.positive in self.classes.values else None

    @property
    def n_issued(self) -> int:
        return self.n_asked + len(self.compared)

    @property
    def waiting(self) -> set[int]:
        """The open questions whose answers are still wanted."""
        if self.open_comparisons and self.compare_cost:
            return self.open | set(filter(self.stands, self.open_comparisons))
        return self.open

    def stands(self, comparison: int) -> bool:
        """Tell whether the class that a comparison asks about still exists."""
        return self.compared[comparison].toward in self.classes.values

    def was_asked(self, question: int) -> bool:
        return 0 <= question < self.n_asked or question in self.compared

    def rows_of(self, question: int) -> list[int]:
        if is_comparison(question):
            return [self.compared[question].row, self.compared[question].other]
        return [int(self.questions["row"][question])]

    def answer_to(self, question: int) -> int:
        if is_comparison(question):
            return self.latest[question].label if question in self.latest else NO_ANSWER
        return int(self.questions["answer"][question])

    @property
    def knows_a_class(self) -> bool:
        return self.n_answered > self.n_unsure or bool((self.examples >= 0).any())

    @property
    def has_labels(self) -> bool:
        """Whether there is anything to label the unanswered rows by."""
        return self.frozen is not None or self.predicted is not None or self.knows_a_class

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
        self._questions = np.zeros(0, _QUESTION)
        self.is_asked = np.zeros(self.n_rows, bool)
        self.examples: Ints = np.empty(0, np.int32)
        self.classes = Classes()
        self.open: set[int] = set()
        self.compared: dict[int, ev.Compared] = {}  # By question. `open` holds none of them.
        self.open_comparisons: set[int] = set()
        self.question_of: dict[int, int] = {}  # By row.
        self.latest: dict[int, ev.Answered] = {}  # By question, the most recent last.
        self.notes: dict[int, str] = {}
        self.repeats: dict[int, int] = {}
        self.resting: dict[int, tuple[int, int]] = {}  # Until how many questions, and how long.
        self.undoable: list[int] = []  # The places of class edits that nothing rests on yet.
        self.n_asked = self.n_given = self.n_unsure = self.n_audits = self.n_before_audit = 0
        self.frozen: ev.Frozen | None = None  # With any later merges applied.
        self.planned: ev.Planned | None = None
        self.target = self.audited = ev.Targeted()  # Now, and when the labels were frozen.
        # When abstaining: for each of the audit's draws, each subset's smallest weight.
        self.lightest: list[Ints] = []
        self._lightest: Ints | None = None
        self.predicted: ev.Predicted | None = None  # With any later class edits applied.
        self.offered: ev.Offered | None = None
        self.assumed: ev.Assumed | None = None
        self.concluded: ev.Concluded | None = None  # Only for as long as it stands.
        self.refuted: ev.Refuted | None = None
        self.spot_checks: set[int] = set()
        self.is_spot_check = False  # Exact mode froze the labels of the latest audit.
        self._n_grounds = 0  # The conclusion may rest on comparisons, and on this many questions.
        self._merged_at: dict[int, int] = {}  # By class: the questions that predate its last merge.
        revoked = {event.event for event in self.events if isinstance(event, ev.Revoked)}
        for place, event in enumerate(self.events):
            if place not in revoked:
                self._apply(place, event)

    def _apply(self, place: int, event: ev.Event) -> None:
        is_draw = isinstance(event, ev.Asked) and event.kind is ev.Kind.DRAW
        if is_draw or ev.rests_on_classes(event):
            self.undoable.clear()
        match event:
            case ev.Asked(row, kind, prediction, doubt, chance, bet, membership):
                record = (row, kind, prediction, doubt, chance, bet, membership)
                if self.n_asked == len(self._questions):
                    self._questions = np.resize(self._questions, 2 * self.n_asked + 1)
                self._questions[self.n_asked] = (*record, NO_ANSWER, False, False)
                self.is_asked[row] = True
                self.question_of[row] = self.n_asked
                self.open.add(self.n_asked)
                if is_draw and self.is_exact:
                    self.spot_checks.add(self.n_asked)
                if is_draw and self._lightest is not None:
                    self.lightest.append(self._lightest)
                self.n_asked += 1
                self.n_given += kind is ev.Kind.GIVEN
            case ev.Compared():
                self.open_comparisons.add(question := FIRST_COMPARISON + len(self.compared))
                self.compared[question] = event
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
                self.frozen, self.planned, self.audited = event, None, self.target
                self.is_spot_check, self.lightest = self.is_exact, []
                self.n_audits += 1
                self.n_before_audit = self.n_asked
                self.questions["once_disagreed"] = False
            case ev.Planned():
                self.planned, self._lightest = event, self._lightest_in_subsets(event)
            case ev.Targeted():
                self.target = event
                self.version += 1
                if self.frozen is not None and not self._audit_serves(event):
                    self.frozen = self.planned = None
            case ev.Predicted():
                before, self.predicted = self.predicted, event
                if before is None or not np.array_equal(before.labels, event.labels):
                    self.frozen = self.planned = None  # They would deliver the old predictions.
                self.version += 1
            case ev.Offered():
                self.offered = event
                self.version += 1
            case ev.Assumed():
                self.assumed, self.concluded, self.refuted = event, None, None
                self.version += 1
            case ev.Concluded():
                self.concluded, self._n_grounds = event, self.n_asked
            case ev.Refuted():
                self.concluded, self.refuted = None, event

    def _lightest_in_subsets(self, plan: ev.Planned) -> Ints | None:
        if self.frozen is None or self.frozen.tiers is None:
            return None
        lightest = np.full(ev.N_TIERS, plan.weights.max())
        np.minimum.at(lightest, self.frozen.tiers[~self.is_asked], plan.weights[~self.is_asked])
        return np.minimum.accumulate(lightest)

    def _audit_serves(self, target: ev.Targeted) -> bool:
        """Tell whether the draws so far may count toward a target that was chosen after them."""
        assert self.frozen is not None
        then, default = self.audited, self.frozen.default_max_error
        if target.abstain and (target.max_error or default) < (then.max_error or default):
            return False
        terms = attrgetter("limits_error", "min_recall", "abstain")
        return bool(terms(target) == terms(then))

    def _answer(self, event: ev.Answered) -> None:
        question, label = event.question, event.label
        if (before := self.answer_to(question)) != NO_ANSWER:
            self.version += 1
            if question < self._n_grounds:
                self.concluded = None
            if self.assumed and not self.assumed.noise:
                self.refuted = None  # If the answers still fit no rule, that is found again.
        self.latest.pop(question, None)
        self.latest[question] = event
        self.resting.pop(question, None)
        still_open = self.open_comparisons if is_comparison(question) else self.open
        (still_open.add if label == NO_ANSWER else still_open.discard)(question)
        if is_comparison(question):
            self.concluded = None
            return
        record = self._questions[question]
        self.n_unsure += (label == CANNOT_TELL) - (before == CANNOT_TELL)
        record["answer"] = label
        if self.proves and self.concluded and 0 <= label != self.concluded.labels[record["row"]]:
            opening = "The spot check failed. " if question in self.spot_checks else ""
            self.concluded, self.refuted = None, ev.Refuted(opening + _DISPROVED)
        if label != NO_ANSWER and self.frozen is not None:
            frozen_label = int(self.frozen.labels[record["row"]])
            record["once_disagreed"] |= label != frozen_label
            record["blurred"] |= question < self._merged_at.get(frozen_label, 0)

    def _merge(self, label: int, into: int) -> None:
        self.version += 1
        self.concluded = self.refuted = None
        for question, compared in self.compared.items():
            if compared.toward == label:
                self.compared[question] = replace(compared, toward=into)
        if self.assumed is not None and self.assumed.positive == label:
            self.assumed = replace(self.assumed, positive=into)
        if self.offered is not None and self.offered.positive == label:
            self.offered = replace(self.offered, positive=into)
        if self.target.abstain or self.target.min_recall.keys() & {label, into}:
            self.frozen = self.planned = None
        if label in (sought := dict(self.target.min_recall)):
            sought[into] = max(sought.pop(label), sought.get(into, Fraction(0)))
            self.target = replace(self.target, min_recall=sought)
        self._repredict(label, into)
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
        self.concluded = self.refuted = None
        self.classes.retire(label)
        self._repredict(label, NO_ANSWER)
        if self.predicted is not None and self.predicted.labels.max() == NO_ANSWER:
            raise InputError("That is the only class that the predictions name. Rename it instead.")
        reopened = np.flatnonzero(self.questions["answer"] == label)
        self.questions["answer"][reopened] = NO_ANSWER
        self.open.update(reopened.tolist())
        self.examples[self.examples == label] = NO_ANSWER
        if self.frozen is not None and (len(reopened) or label in self.frozen.labels):
            self.frozen = self.planned = None

    def _repredict(self, label: int, instead: int) -> None:
        if (old := self.predicted) is not None:
            self.predicted = replace(old, labels=np.where(old.labels == label, instead, old.labels))
