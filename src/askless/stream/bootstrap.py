"""The bootstrap rule, for any classifier that takes weights: ask where a committee disagrees.

With the 0-1 loss, the largest difference in loss between two members is 1 if they disagree and 0
if not. So a row is asked about either for certain or at the floor.

References
----------
Beygelzimer, Dasgupta and Langford (2009), "Importance weighted active learning".
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from askless.arrays import Floats, Ints
from askless.errors import EstimatorError, InputError
from askless.stream.coin import KEY
from askless.stream.rows import Rows
from askless.stream.rule import Design, Refitting, require_positive
from askless.stream.sample import Answer

_AHEAD = 1024  # scikit-learn predicts this many rows about as fast as one.


@dataclass(frozen=True)
class Bootstrap:
    """Every row is asked about until `n_initial` answers have come, and the committee is fitted.

    With `renew`, it is fitted again whenever the answers have doubled; the paper fits it once.
    The default `estimator` is a decision tree.
    """

    estimator: Any = None
    n_members: int = 10
    n_initial: int = 100
    renew: bool = True

    def __post_init__(self) -> None:
        from sklearn.utils.validation import has_fit_parameter

        require_positive("n_members", self.n_members, whole=True)
        require_positive("n_initial", self.n_initial, whole=True)
        if self.estimator is not None and not has_fit_parameter(self.estimator, "sample_weight"):
            raise InputError(
                f"{type(self.estimator).__name__} does not take weights. "
                "Pass a classifier whose `fit` has a `sample_weight`."
            )


class _Committee:
    """Copies of an estimator. One alone is fitted on the answers, and more on resamples of them."""

    def __init__(self, estimator: Any, design: Design, n_members: int, seed: list[int]) -> None:
        from sklearn.dummy import DummyClassifier
        from sklearn.tree import DecisionTreeClassifier

        from askless.models.folds import seeded

        if estimator is None:
            estimator = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=5)
        self.design, self.members, self.n_answers = design, [], len(design.y)
        rng, n = np.random.default_rng(seed), self.n_answers
        for _ in range(n_members):
            rows = rng.integers(n, size=n) if n_members > 1 else np.arange(n)
            y, weights = design.y[rows], design.weights[rows]
            member = estimator if len(set(y)) > 1 else DummyClassifier()
            member = seeded(member, int(rng.integers(2**31)))
            _call(member.fit, design.X[rows], y, sample_weight=weights / weights.mean())
            self.members.append(member)
        self._rows: Rows | None = None
        self._start = 0

    def votes(self, rows: Rows, i: int) -> Ints:
        # A single row may be another one in the same place.
        if rows is not self._rows or not 0 < i - self._start < _AHEAD:
            matrix = self.design(rows, i, i + _AHEAD)
            votes = np.column_stack([_call(member.predict, matrix) for member in self.members])
            self._rows, self._start, self._votes = rows, i, votes
        return np.asarray(self._votes[i - self._start])


@dataclass(kw_only=True)
class BootstrapLearner(Refitting):
    """Each fit is on the first so many answers, so a resumed stream can make it again."""

    rule: Bootstrap

    def __post_init__(self) -> None:
        self._fits: dict[str, _Committee] = {}
        self._n_seen = len(self.answers)

    def learn(self, answer: Answer) -> None:
        if len(self.answers) != self._n_seen + 1:  # The sample was thinned.
            self._fits = {}
        self._n_seen = len(self.answers)

    def judge(self, rows: Rows, i: int) -> tuple[int, float]:
        n_answers, n_initial = len(self.answers), self.rule.n_initial
        unused_bits = max(n_answers.bit_length() - 3, 0)  # Four refits for each doubling.
        (label,) = self._fit("running", n_answers >> unused_bits << unused_bits).votes(rows, i)
        if n_answers < n_initial:
            return int(label), 1.0
        n_used = n_initial << (int(n_answers // n_initial).bit_length() - 1) * self.rule.renew
        committee = self._fit("committee", n_used, self.rule.n_members)
        if not np.ptp(committee.design.y):  # It has met one class, so it agrees on everything.
            return int(label), 1.0
        return int(label), float(len(set(committee.votes(rows, i).tolist())) > 1)

    def probabilities(self, rows: Rows) -> Floats:
        final = self._fit("final", len(self.answers))
        (model,), matrix = final.members, final.design(rows, 0, len(rows.numbers))
        if not hasattr(model, "predict_proba"):
            return np.asarray(np.eye(self.n_classes)[_call(model.predict, matrix)])
        chances = np.zeros((len(rows.numbers), self.n_classes))
        chances[:, model.classes_] = _call(model.predict_proba, matrix)
        return chances

    def _fit(self, role: str, n_answers: int, n_members: int = 1) -> _Committee:
        if role not in self._fits or self._fits[role].n_answers != n_answers:
            design, seed = Design(self.layout, self.answers[:n_answers]), int(self.coin[KEY])
            self._fits[role] = _Committee(self.rule.estimator, design, n_members, [seed, n_answers])
        return self._fits[role]


def _call(method: Any, *arguments: Any, **options: Any) -> Any:
    try:
        return method(*arguments, **options)
    except Exception as error:
        raise EstimatorError(
            f"{method.__qualname__} failed ({type(error).__name__}: {error}). The answers are "
            "kept: save the stream, and load it with another estimator."
        ) from error
