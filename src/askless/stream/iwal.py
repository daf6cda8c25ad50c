"""The stream: rows in, decisions out, and answers whenever they come."""

import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, fields
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import numpy as np

from askless.arrays import Floats
from askless.errors import InputError, ProjectError, require_expert, suggest
from askless.log.classes import is_blank
from askless.shares import Share, parse_share, percent
from askless.stream import saving
from askless.stream.bootstrap import Bootstrap, BootstrapLearner
from askless.stream.coin import FLOOR, LEVELS, N_ASKED, N_ROWS, new_coin
from askless.stream.decisions import Decision, Decisions
from askless.stream.interval import RunningError
from askless.stream.ledger import Ledger, Question
from askless.stream.online import Online, OnlineLearner
from askless.stream.rows import Layout, Rows, as_block
from askless.stream.rule import Learner, require_positive
from askless.stream.sample import Sample
from askless.stream.weighting import LossWeighting, WeightingLearner

Rule = Online | LossWeighting | Bootstrap
Expert = Callable[[int], Any]

RULES: dict[str, Any] = {"online": Online, "loss-weighting": LossWeighting, "bootstrap": Bootstrap}
_LEARNERS: dict[type, Any] = {
    Online: OnlineLearner,
    LossWeighting: WeightingLearner,
    Bootstrap: BootstrapLearner,
}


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
        require_positive("max_kept", max_kept, whole=True)
        self.rule: Rule = RULES[rule]() if isinstance(rule, str) else rule
        self.budget = None if budget is None else parse_share(budget, "budget")
        self.notes: dict[str, Any] = {}  # Saved with the stream, as JSON.
        try:
            key = int(np.random.default_rng(random_state).integers(2**63))
        except (TypeError, ValueError):
            raise InputError(f"The seed is {random_state!r}. Give a whole number from 0.") from None
        self._coin = new_coin(key, self._choose_floor(floor), self.budget)
        self._ledger = Ledger(self._coin, max(max_kept, 100))
        self._learner: Learner | None = None
        self._one = np.empty((1, 2), np.int32)

    def __repr__(self) -> str:
        return f"<IWAL: asked about {self.n_asked:,} of {self.n_rows:,} rows; error {self.error()}>"

    @property
    def n_rows(self) -> int:
        """The rows decided on so far."""
        return self._coin.item(N_ROWS)

    @property
    def n_asked(self) -> int:
        """The questions so far, answered or not."""
        return self._coin.item(N_ASKED)

    @property
    def n_answers(self) -> int:
        """The answers that the stream has learned from."""
        return self._ledger.n_answers

    @property
    def max_kept(self) -> int:
        """As given, but at least 100."""
        return self._ledger.max_kept

    @property
    def floor(self) -> float:
        """The least probability with which any row is asked about."""
        return self._coin.item(FLOOR) / LEVELS

    @property
    def layout(self) -> Layout | None:
        """The kind of rows and their columns, or None before the first row."""
        return self._learner.layout if self._learner else None

    @property
    def waiting(self) -> list[int]:
        """The ids of the questions that can still be answered, oldest first."""
        return list(self._ledger.open)

    @property
    def classes_(self) -> np.ndarray:
        """The classes met so far, sorted, as are the columns of `predict_proba`."""
        return self._ledger.classes.decode(self._order())

    def run(self, X: Any, expert: Expert) -> Self:
        """Go through the rows of `X`, calling `expert` with the position of each one to ask about.

        An iterator is read a row at a time, so the expert is asked about the latest that it gave.
        """
        require_expert(expert)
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
            self._ledger.expire()
            self._ledger.ask(row_id, Question(rows.row(0), label, level))
        decision = row_id, self._ledger.classes.values.get(label), ask, level / LEVELS
        return tuple.__new__(Decision, decision)  # Twice as fast as calling the class.

    def decide_many(self, X: Any, expert: Expert | None = None) -> Decisions:
        """Decide on each row of a block. An `expert` answers at once, as in `run`."""
        if expert is not None:
            require_expert(expert)
        X, n_rows = as_block(X)
        first, done = self.n_rows, 0
        out, asks = np.empty((n_rows, 2), np.int32), np.zeros(n_rows, bool)
        if n_rows:
            learner, rows = self._read(X)
            self._ledger.expire()
        while done < n_rows:
            i, label, level, ask = learner.advance(rows, done, out)
            done = i + 1
            if ask:
                asks[i] = True
                self._ledger.ask(first + i, Question(rows.row(i), label, level))
                if expert is not None:
                    self._ledger.expire()
                    self._consult(expert, i, first + i)
        return Decisions(
            np.arange(first, first + n_rows), asks, out[:, 0], out[:, 1], self._ledger.classes
        )

    def tell(self, row_id: int, label: Any) -> bool:
        """Take the answer to a question. Return False if it was known, or too late to use.

        `askless.UNSURE` is no answer: the question stays open.
        """
        if (answer := self._ledger.tell(row_id, label)) is None:
            return False
        assert self._learner
        self._learner.n_classes = self._ledger.classes.n_ids
        self._learner.learn(answer)
        return True

    def tell_many(self, row_ids: Iterable[int], labels: Iterable[Any]) -> int:
        """Take all of these answers or, if one has a fault, none. Return how many were new."""
        row_ids, labels = (
            x.tolist() if hasattr(x, "tolist") else list(x) for x in (row_ids, labels)
        )
        self._ledger.check(row_ids, labels)
        return sum(map(self.tell, row_ids, labels))

    def predict(self, X: Any) -> np.ndarray:
        """Predict labels, without counting the rows as part of the stream."""
        return self._ledger.classes.decode(self._probabilities(X).argmax(axis=1))

    def predict_proba(self, X: Any) -> Floats:
        """Return each row's chance of being in each of `classes_`."""
        return self._probabilities(X)[:, self._order()]

    def predict_one(self, x: Any) -> Any:
        """Return a row's label, or None before the first answer."""
        chances = self.predict_proba_one(x)
        return max(chances, key=chances.__getitem__, default=None)

    def predict_proba_one(self, x: Any) -> dict[Any, float]:
        """Return a row's chances by class. There are none before the first answer."""
        chances = self._probabilities([x])[0].tolist() if self.n_answers else []
        return dict(zip(self._ledger.classes.values.values(), chances, strict=True))

    def error(self, confidence: Share = 0.95) -> RunningError:
        """Estimate the share of the stream's predictions that were wrong.

        With this confidence, the interval holds the true share at every moment, all at once. Rows
        before the first answer had no prediction, and do not count.
        """
        share = float(parse_share(confidence, "confidence"))
        tally = self._ledger.tally if self.n_answers else self._ledger.fresh_tally()
        return tally.error(self.n_rows, self.n_asked, self._coin.item(FLOOR), share)

    def restart_error(self) -> None:
        """Make `error` describe only the rows that are yet to come, so that drift shows sooner."""
        self._ledger.tally = self._ledger.fresh_tally()

    def sample(self) -> Sample:
        """Return the answered rows, with weights that make them stand for all the rows."""
        answers = sorted(self._ledger.answers, key=lambda answer: answer.id)
        return Sample(
            ids=np.array([answer.id for answer in answers], np.int64),
            X=self.layout.restore([answer.row for answer in answers]) if self.layout else [],
            y=self._ledger.classes.decode(np.array([answer.label for answer in answers], np.int64)),
            weights=np.array([answer.weight for answer in answers]),
            n_rows=self.n_rows,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state, open questions included, as arrays and JSON."""
        layout, (facts, numbers) = self.layout, self._ledger.stored()
        saving.require_storable(facts["classes"])
        saving.require_storable([*layout.numbers, *layout.texts] if layout else [])
        settings = {field.name: getattr(self.rule, field.name) for field in fields(self.rule)}
        estimator = settings.pop("estimator", None)
        facts |= {
            "rule": next(name for name, rule in RULES.items() if type(self.rule) is rule),
            "settings": settings,
            "estimator": None if estimator is None else type(estimator).__name__,
            "budget": self.budget and str(self.budget),
            "max_kept": self.max_kept,
            "notes": self.notes,
            "layout": layout and asdict(layout),
        }
        learned = self._learner.state if self._learner else {}
        arrays = {"coin": self._coin, "numbers": numbers, **learned}
        saving.write(Path(path).expanduser(), facts, arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, estimator: Any = None) -> Self:
        """Carry on from `save`. A bootstrap rule's own `estimator` must be given again."""
        with saving.read(path := Path(path).expanduser()) as (facts, arrays):
            if bool(needed := facts["estimator"]) != (estimator is not None):
                raise ProjectError(
                    f"{path.name} was saved with {needed or 'no estimator'} of your own. "
                    f"Load it in Python with{'' if needed else 'out'} estimator=."
                )
            settings = facts["settings"] | ({"estimator": estimator} if needed else {})
            rule = RULES[facts["rule"]](**settings)
            stream = cls(rule, budget=facts["budget"], max_kept=facts["max_kept"])
            stream._coin[:], stream.notes = arrays.pop("coin"), facts["notes"]
            stream._ledger.restore(facts, arrays.pop("numbers"))
            if layout := facts["layout"]:
                stream.start(Layout(**layout), n_classes=len(facts["classes"]), state=arrays)
            return stream

    def start(self, layout: Layout, **saved: Any) -> Learner:
        """Settle the `layout` now. Otherwise the first row does."""
        make = _LEARNERS[type(self.rule)]
        learner: Learner = make(layout, self._coin, self._ledger.answers, rule=self.rule, **saved)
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

    def _probabilities(self, X: Any) -> Floats:
        if not self._learner or not self.n_answers:
            raise InputError("The stream has no answers yet, so it cannot predict. Give it some.")
        X, n_rows = as_block(X)
        rows = self._learner.layout.read(X) if n_rows else None
        if rows is None or self._ledger.classes.n_ids == 1:
            return np.ones((n_rows, self._ledger.classes.n_ids))
        return self._learner.probabilities(rows)

    def _order(self) -> np.ndarray:
        def rank(class_id: int) -> tuple[bool, Any]:
            value = self._ledger.classes.values[class_id]
            return (False, value) if isinstance(value, int | float) else (True, str(value))

        return np.array(sorted(self._ledger.classes.values, key=rank), np.int64)
