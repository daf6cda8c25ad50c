"""A stream's questions and what became of them, in memory that does not grow with the stream."""

import operator
from collections import Counter, OrderedDict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from askless.arrays import Floats, Ints
from askless.errors import InputError
from askless.log.classes import CANNOT_TELL, MAX_CLASSES, Classes, plain
from askless.stream.coin import KEY, LEVELS, N_ASKED, N_ROWS
from askless.stream.interval import Tally
from askless.stream.rows import Row
from askless.stream.sample import Answer, thinned

_SIMPLE = frozenset({str, int, bool, np.int64, np.str_, np.bool_})
_COUNTERS = ("right", "wrong", "unanswered")


class Question(NamedTuple):
    row: Row
    predicted: int
    level: int


class Ledger:
    """Keeps about `max_kept` each of open questions, closed ones, and answers to learn from."""

    def __init__(self, coin: Ints, max_kept: int) -> None:
        self._coin, self.max_kept, self.n_answers = coin, max_kept, 0
        self.classes, self.tally = Classes(), Tally()
        self.answers: list[Answer] = []
        self.open: OrderedDict[int, Question] = OrderedDict()
        self.closed: OrderedDict[int, int] = OrderedDict()  # The latest answers' class ids.
        self._forgotten = -1  # Of rows up to this one, it may not be known whether they were asked.
        self._found: dict[tuple[type, Any], int | None] = {}

    def ask(self, row_id: int, question: Question) -> None:
        self.open[row_id] = question
        self.tally.unanswered[question.level] += 1

    def expire(self) -> None:
        """Give up the oldest questions. They count as unanswered for ever."""
        while len(self.open) > self.max_kept:
            self._forgotten = max(self._forgotten, self.open.popitem(last=False)[0])

    def tell(self, row_id: int, label: Any) -> Answer | None:
        """Record an answer and return it, unless it is known, too late, or "cannot tell"."""
        class_id = self._find(label)
        if not self._is_open(row_id, class_id, label) or class_id == CANNOT_TELL:
            return None
        if class_id is None:
            self.classes.name(class_id := self.classes.n_ids, plain(label))
        row_id = int(row_id)
        row, predicted, level = self.open.pop(row_id)
        self.closed[row_id] = class_id
        if len(self.closed) > self.max_kept:
            self._forgotten = max(self._forgotten, self.closed.popitem(last=False)[0])
        if len(self.answers) >= self.max_kept:
            rng = np.random.default_rng([self._coin[KEY], self.n_answers])
            self.answers[:] = thinned(self.answers, rng)
        if not self.n_answers:  # The rows so far had no prediction.
            self.tally = self.fresh_tally()
        self.n_answers += 1
        self.tally.record(row_id, level, predicted != class_id)
        self.answers.append(answer := Answer(row_id, row, class_id, LEVELS / level))
        return answer

    def check(self, row_ids: Sequence[int], labels: Sequence[Any]) -> None:
        """Raise if any of these answers could not be told, one after another."""
        if len(row_ids) != len(labels):
            raise InputError(
                f"There are {len(row_ids):,} ids and {len(labels):,} labels. Give one for each id."
            )
        told: dict[int, Any] = {}
        new_classes = set()
        for row_id, label in zip(row_ids, labels, strict=True):
            self._is_open(row_id, class_id := self._find(label), label)
            if class_id == CANNOT_TELL:
                continue
            if class_id is None:
                new_classes.add(name := str(plain(label)))
            if told.setdefault(row_id, key := name if class_id is None else class_id) != key:
                raise InputError(f"Row {row_id} is given two different answers. Keep one.")
        if len(new_classes) + self.classes.n_ids > MAX_CLASSES:
            raise InputError(
                f"These answers make more than {MAX_CLASSES:,} classes. "
                "Check that they are classes, not free text or measurements."
            )

    def fresh_tally(self) -> Tally:
        """Return a tally of the rows that are yet to come."""
        return Tally(self._coin.item(N_ROWS), self._coin.item(N_ASKED))

    def stored(self) -> tuple[dict[str, Any], Floats]:
        """Return facts that JSON can hold, and the numbers in the rows that are kept."""
        rows = [x.row for x in self.answers] + [x.row for x in self.open.values()]
        facts = {
            "classes": list(self.classes.values.values()),
            "n_answers": self.n_answers,
            "forgotten": self._forgotten,
            "tally_start": (self.tally.first_row, self.tally.n_asked_before),
            **{name: list(getattr(self.tally, name).items()) for name in _COUNTERS},
            "answers": [(answer.id, answer.label, answer.weight) for answer in self.answers],
            "open": [(i, question.predicted, question.level) for i, question in self.open.items()],
            "closed": list(self.closed.items()),
            "rest": [rest for _, rest in rows],
        }
        return facts, np.array([numbers for numbers, _ in rows])

    def restore(self, facts: dict[str, Any], numbers: Floats) -> None:
        """Fill an empty ledger with what `stored` returned."""
        self.n_answers, self._forgotten = facts["n_answers"], facts["forgotten"]
        for class_id, value in enumerate(facts["classes"]):
            self.classes.name(class_id, value)
        counters: list[Counter[int]] = [Counter(dict(facts[name])) for name in _COUNTERS]
        self.tally = Tally(*facts["tally_start"], *counters)
        rows = zip(numbers, facts["rest"], strict=True)
        self.answers += [Answer(i, next(rows), *others) for i, *others in facts["answers"]]
        self.open.update([(i, Question(next(rows), *others)) for i, *others in facts["open"]])
        self.closed.update(facts["closed"])

    def _find(self, label: Any) -> int | None:
        """Return an answer's class id, or None if its class is new. Most are in the cache."""
        if type(label) not in _SIMPLE:
            return self.classes.find(label)
        if (class_id := self._found.get(key := (type(label), label))) is None:
            class_id = self._found[key] = self.classes.find(label)
        return class_id

    def _is_open(self, row_id: Any, class_id: int | None, label: Any) -> bool:
        """Tell whether an answer is needed, or raise if it cannot be right."""
        try:
            row_id = operator.index(row_id)
        except TypeError:
            raise InputError(f"{row_id!r} is not a row's id. Pass a decision's `id`.") from None
        if row_id in self.open:
            return True
        if (known := self.closed.get(row_id)) is not None and class_id not in (known, CANNOT_TELL):
            raise InputError(
                f"Row {row_id} was answered {self.classes.value_of(known)!r}, and the model has "
                f"learnt that, so it cannot become {label!r}. Leave the second answer out."
            )
        if known is None and not 0 <= row_id <= self._forgotten:
            n_rows = self._coin.item(N_ROWS)
            seen = "" if 0 <= row_id < n_rows else f" (the stream has {n_rows:,} rows)"
            raise InputError(
                f"Row {row_id} was never asked about{seen}. Its label would bias the model and "
                "the error, so answer only the rows that were asked about."
            )
        return False
