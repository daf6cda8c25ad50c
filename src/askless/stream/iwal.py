"""The stream: rows in, decisions out, and answers whenever they come."""

import operator
import os
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from askless.arrays import Floats
from askless.errors import InputError, suggest
from askless.log.classes import CANNOT_TELL, MAX_CLASSES, Classes, is_blank, plain
from askless.shares import Share, parse_share, percent
from askless.stream.bootstrap import Bootstrap, BootstrapLearner
from askless.stream.coin import FLOOR, KEY, LEVELS, N_ASKED, N_ROWS, new_coin
from askless.stream.decisions import Decision, Decisions, decode
from askless.stream.interval import RunningError, Tally
from askless.stream.online import Online, OnlineLearner
from askless.stream.rows import Layout, Row, Rows
from askless.stream.rule import Learner, require_positive
from askless.stream.sample import Answer, Sample, thinned
from askless.stream.weighting import LossWeighting, WeightingLearner

Rule = Online | LossWeighting | Bootstrap
Expert = Callable[[int], Any]

RULES: dict[str, Any] = {"online": Online, "loss-weighting": LossWeighting, "bootstrap": Bootstrap}
_LEARNERS: dict[type, Any] = {
    Online: OnlineLearner,
    LossWeighting: WeightingLearner,
    Bootstrap: BootstrapLearner,
}
_SIMPLE = frozenset({str, int, bool, np.int64, np.str_, np.bool_})


class Question(NamedTuple):
    row: Row
    predicted: int
    level: int


class IWAL:
    """Importance-weighted active learning: decide on each row whether to pay for its label.

    Parameters
    ----------
    rule
        "online", "loss-weighting" or "bootstrap"; or `Online`, `LossWeighting` or `Bootstrap`
        with settings.
    budget
        The largest share of the rows to ask about, like 0.05 or "5%".
    floor
        The least probability of asking. The default is 1%, or 10% for the bootstrap rule, or a
        quarter of the budget if that is less.
    max_kept
        How many open questions, and how many rows of the sample, stay in memory.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(5000, 3))
    >>> stream = IWAL(random_state=0).run(X, lambda row: "up" if X[row, 0] > 0 else "down")
    >>> stream.predict([[2, 0, 0], [-2, 0, 0]]).tolist(), stream.n_asked < 500
    (['up', 'down'], True)
    """

    def __init__(
        self,
        rule: str | Rule = "online",
        *,
        budget: Share | None = None,
        floor: Share | None = None,
        max_kept: int = 50_000,
        random_state: Any = None,
    ) -> None:
        if type(rule) not in _LEARNERS and rule not in list(RULES):
            raise InputError(f"There is no rule {rule!r}. {suggest(str(rule), RULES)}")
        require_positive("max_kept", max_kept, int)
        self.rule: Rule = RULES[rule]() if isinstance(rule, str) else rule
        self.budget = None if budget is None else parse_share(budget, "budget")
        self.max_kept = max(max_kept, 100)
        self.notes: dict[str, Any] = {}  # Saved with the stream, as JSON.
        self.n_answers = 0
        try:
            key = int(np.random.default_rng(random_state).integers(2**63))
        except (TypeError, ValueError):
            raise InputError(f"The seed is {random_state!r}. Give a whole number from 0.") from None
        self._coin = new_coin(key, self._choose_floor(floor), self.budget)
        self._classes, self._tally = Classes(), Tally()
        self._learner: Learner | None = None
        self._answers: list[Answer] = []
        self._open: OrderedDict[int, Question] = OrderedDict()
        self._closed: OrderedDict[int, int] = OrderedDict()  # The latest answers' class ids.
        self._forgotten = -1  # Of rows up to this one, it may not be known whether they were asked.
        self._found: dict[tuple[type, Any], int | None] = {}
        self._one = np.empty((1, 2), np.int32)

    def __repr__(self) -> str:
        return f"<IWAL: asked about {self.n_asked:,} of {self.n_rows:,} rows; error {self.error()}>"

    @property
    def n_rows(self) -> int:
        return self._coin.item(N_ROWS)

    @property
    def n_asked(self) -> int:
        return self._coin.item(N_ASKED)

    @property
    def floor(self) -> float:
        return self._coin.item(FLOOR) / LEVELS

    @property
    def layout(self) -> Layout | None:
        return self._learner.layout if self._learner else None

    @property
    def waiting(self) -> list[int]:
        """The ids of the questions that can still be answered, oldest first."""
        return list(self._open)

    @property
    def classes_(self) -> np.ndarray:
        """The classes met so far, sorted, as are the columns of `predict_proba`."""
        return decode(self._classes, self._order())

    def run(self, X: Any, expert: Expert) -> Self:
        """Go through the rows of `X`, calling `expert` with the position of each one to ask about.

        An iterator is read a row at a time, so the expert is asked about the latest that it gave.
        """
        if not callable(expert):
            raise InputError(
                "The expert must be a function from a row's position to its label. "
                "For labels that you have, pass `lambda row: y[row]`."
            )
        if hasattr(X, "__getitem__") or not isinstance(X, Iterable):
            self.decide_many(X, expert)
            return self
        for position, x in enumerate(X):
            if (decision := self.decide_one(x)).ask:
                self._consult(expert, position, decision.id)
        return self

    def decide_one(self, x: Any) -> Decision:
        """Predict a row's label, and say whether to ask for it. If so, `tell` takes the answer."""
        if learner := self._learner:
            rows = learner.layout.read_one(x)
        else:
            learner, rows = self._read([x])
        row_id = self._coin.item(N_ROWS)
        _, label, level, ask = learner.advance(rows, 0, self._one)
        if ask:
            self._expire()
            self._ask(row_id, Question(rows.row(0), label, level))
        decision = row_id, self._classes.values.get(label), ask, level / LEVELS
        return tuple.__new__(Decision, decision)  # Twice as fast as calling the class.

    def decide_many(self, X: Any, expert: Expert | None = None) -> Decisions:
        """Decide on each row of a block. An `expert` answers at once, as in `run`."""
        X, n_rows = _block(X)
        first, done = self.n_rows, 0
        out, asks = np.empty((n_rows, 2), np.int32), np.zeros(n_rows, bool)
        if n_rows:
            learner, rows = self._read(X)
            self._expire()
        while done < n_rows:
            i, label, level, ask = learner.advance(rows, done, out)
            done = i + 1
            if ask:
                asks[i] = True
                self._ask(first + i, Question(rows.row(i), label, level))
                if expert is not None:
                    self._expire()
                    self._consult(expert, i, first + i)
        return Decisions(
            np.arange(first, first + n_rows), asks, out[:, 0], out[:, 1], self._classes
        )

    def tell(self, row_id: int, label: Any) -> bool:
        """Take the answer to a question. Return False if it was known, or too late to use.

        `askless.UNSURE` is no answer: the question stays open.
        """
        class_id = self._find(label)
        if not self._is_open(row_id, class_id, label) or class_id == CANNOT_TELL:
            return False
        if class_id is None:
            self._classes.name(class_id := self._classes.n_ids, plain(label))
        row_id = int(row_id)
        row, predicted, level = self._open.pop(row_id)
        self._closed[row_id] = class_id
        if len(self._closed) > self.max_kept:
            self._forgotten = max(self._forgotten, self._closed.popitem(last=False)[0])
        if len(self._answers) >= self.max_kept:
            rng = np.random.default_rng([self._coin[KEY], self.n_answers])
            self._answers[:] = thinned(self._answers, rng)
        if not self.n_answers:  # The rows so far had no prediction.
            self.restart_error()
        self.n_answers += 1
        self._tally.record(row_id, level, predicted != class_id)
        self._answers.append(answer := Answer(row_id, row, class_id, LEVELS / level))
        assert self._learner
        self._learner.n_classes = self._classes.n_ids
        self._learner.learn(answer)
        return True

    def tell_many(self, row_ids: Iterable[int], labels: Iterable[Any]) -> int:
        """Take all of these answers or, if one has a fault, none. Return how many were new."""
        row_ids, labels = (
            x.tolist() if hasattr(x, "tolist") else list(x) for x in (row_ids, labels)
        )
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
        if len(new_classes) + self._classes.n_ids > MAX_CLASSES:
            raise InputError(
                f"These answers make more than {MAX_CLASSES:,} classes. "
                "Check that they are classes, not free text or measurements."
            )
        return sum(map(self.tell, row_ids, labels))

    def predict(self, X: Any) -> np.ndarray:
        """Predict labels, without counting the rows as part of the stream."""
        return decode(self._classes, self._probabilities(X).argmax(axis=1))

    def predict_proba(self, X: Any) -> Floats:
        return self._probabilities(X)[:, self._order()]

    def predict_one(self, x: Any) -> Any:
        """Return a row's label, or None before the first answer."""
        chances = self.predict_proba_one(x)
        return max(chances, key=chances.__getitem__, default=None)

    def predict_proba_one(self, x: Any) -> dict[Any, float]:
        chances = self._probabilities([x])[0].tolist() if self.n_answers else []
        return dict(zip(self._classes.values.values(), chances, strict=True))

    def error(self, confidence: Share = 0.95) -> RunningError:
        """Estimate the share of the stream's predictions that were wrong.

        With this confidence, the interval holds the true share at every moment, all at once. Rows
        before the first answer had no prediction, and do not count.
        """
        share = float(parse_share(confidence, "confidence"))
        tally = self._tally if self.n_answers else Tally(self.n_rows, self.n_asked)
        return tally.error(self.n_rows, self.n_asked, self._coin.item(FLOOR), share)

    def restart_error(self) -> None:
        """Make `error` describe only the rows that are yet to come, so that drift shows sooner."""
        self._tally = Tally(self.n_rows, self.n_asked)

    def sample(self) -> Sample:
        """Return the answered rows, with weights that make them stand for all the rows."""
        answers = sorted(self._answers, key=lambda answer: answer.id)
        return Sample(
            ids=np.array([answer.id for answer in answers], np.int64),
            X=self.layout.restore([answer.row for answer in answers]) if self.layout else [],
            y=decode(self._classes, np.array([answer.label for answer in answers], np.int64)),
            weights=np.array([answer.weight for answer in answers]),
            n_rows=self.n_rows,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state, open questions included, as arrays and JSON."""
        from askless.stream import saving

        saving.save(self, Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, estimator: Any = None) -> "IWAL":
        """Carry on from `save`. A bootstrap rule's own `estimator` must be given again."""
        from askless.stream import saving

        return saving.load(Path(path), estimator)

    def start(self, layout: Layout, **saved: Any) -> Learner:
        """Settle the kind of rows, which the first of them does otherwise."""
        make = _LEARNERS[type(self.rule)]
        learner: Learner = make(layout, self._coin, self._answers, rule=self.rule, **saved)
        self._learner = learner
        return learner

    def _choose_floor(self, floor: Share | None) -> Fraction:
        least, budget = Fraction(1, LEVELS), self.budget or Fraction(4)
        usual = Fraction(1, 10 if isinstance(self.rule, Bootstrap) else 100)
        default = max(least, min(usual, budget / 4))
        share = default if floor is None else parse_share(floor, "floor")
        if share < least or share + least > budget:
            raise InputError(
                f"The floor is {percent(share) if share >= least else floor}. It must be at least "
                f"{percent(least)}, and leave that much of any budget. Change one or the other."
            )
        return share

    def _read(self, X: Any) -> tuple[Learner, Rows]:
        layout = self.layout or Layout.of(X)
        rows = layout.read(X)
        return self._learner or self.start(layout), rows

    def _ask(self, row_id: int, question: Question) -> None:
        self._open[row_id] = question
        self._tally.unanswered[question.level] += 1

    def _expire(self) -> None:
        """Give up the oldest questions. They count as unanswered for ever."""
        while len(self._open) > self.max_kept:
            self._forgotten = max(self._forgotten, self._open.popitem(last=False)[0])

    def _consult(self, expert: Expert, position: int, row_id: int) -> None:
        try:
            if not is_blank(label := expert(position)):
                self.tell(row_id, label)
        except Exception as error:
            error.add_note(
                f"The expert was asked about position {position}, whose id is {row_id}. The stream "
                "keeps all that came before, and `tell` still takes this answer."
            )
            raise

    def _find(self, label: Any) -> int | None:
        """Return an answer's class id, or None if its class is new. Most are in the cache."""
        if type(label) not in _SIMPLE:
            return self._classes.find(label)
        if (class_id := self._found.get(key := (type(label), label))) is None:
            class_id = self._found[key] = self._classes.find(label)
        return class_id

    def _is_open(self, row_id: Any, class_id: int | None, label: Any) -> bool:
        """Tell whether an answer is needed, or raise if it cannot be right."""
        try:
            row_id = operator.index(row_id)
        except TypeError:
            raise InputError(f"{row_id!r} is not a row's id. Pass a decision's `id`.") from None
        if row_id in self._open:
            return True
        if (known := self._closed.get(row_id)) is not None and class_id not in (known, CANNOT_TELL):
            raise InputError(
                f"Row {row_id} was answered {self._classes.value_of(known)!r}, and the model has "
                f"learnt that, so it cannot become {label!r}. Leave the second answer out."
            )
        if known is None and not 0 <= row_id <= self._forgotten:
            seen = "" if 0 <= row_id < self.n_rows else f" (the stream has {self.n_rows:,} rows)"
            raise InputError(
                f"Row {row_id} was never asked about{seen}. Its label would bias the model and "
                "the error, so answer only the rows that were asked about."
            )
        return False

    def _probabilities(self, X: Any) -> Floats:
        if not self._learner or not self.n_answers:
            raise InputError("The stream has no answers yet, so it cannot predict. Give it some.")
        X, n_rows = _block(X)
        rows = self._learner.layout.read(X) if n_rows else None
        if rows is None or self._classes.n_ids == 1:
            return np.ones((n_rows, self._classes.n_ids))
        return self._learner.probabilities(rows)

    def _order(self) -> np.ndarray:
        def rank(class_id: int) -> tuple[bool, Any]:
            value = self._classes.values[class_id]
            return (False, value) if isinstance(value, int | float) else (True, str(value))

        return np.array(sorted(self._classes.values, key=rank), np.int64)


def _block(X: Any) -> tuple[Any, int]:
    """Return rows that can be read twice, and their number."""
    if isinstance(X, Rows):
        return X, len(X.numbers)
    if sparse.issparse(X) and X.ndim == 1:
        return [X], 1
    if getattr(X, "shape", ()):
        return X, X.shape[0]
    if isinstance(X, str | bytes | Mapping) or not isinstance(X, Iterable):
        raise InputError(
            f"A {type(X).__name__} is not a block of rows. Pass an array, a frame or a list; give "
            "one row to a method that ends in _one, and a file to `askless stream`."
        )
    rows = list(X)
    return rows, len(rows)
