"""The loss-weighting rule, for linear models with a bounded convex loss.

The models still in play at row t are those whose weighted mean loss is within slack/√t of the
best. Two convex programs find the least and the greatest score that they give the row. It is asked
about with probability equal to the largest difference in loss that either label would make between
those two. Scores are clipped, which bounds the loss, and differences are scaled to [0, 1].

The paper's ball ‖w‖² <= B is in its Lagrangian form, a ridge, so each program has one constraint.
With more than two classes, each is set against the rest and the largest probability is taken.

References
----------
Beygelzimer, Dasgupta and Langford (2009), "Importance weighted active learning".
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse, special
from scipy.sparse.linalg import LinearOperator, cg

from askless.arrays import Floats
from askless.errors import InputError, suggest
from askless.stream.coin import N_ROWS
from askless.stream.rows import Layout, Rows
from askless.stream.rule import Design, Refitting, require_positive, weight_cap
from askless.stream.sample import Answer

_PRIOR_SPREAD = 3.0
_TOLERANCE = 1e-4
_MAX_STEPS = 50
_MAX_DIRECT = 300


@dataclass(frozen=True)
class Loss:
    """A loss of the margin, its two derivatives, and the score at which predictions are clipped."""

    value: Callable[[Any], Any]
    slope: Callable[[Any], Any]
    bend: Callable[[Any], Any]
    bound: float
    chance: Callable[[Any], Any] = lambda score: np.clip((1 + score) / 2, 1e-9, 1)


LOSSES = {
    "logistic": Loss(
        lambda m: np.logaddexp(0, -m),
        lambda m: -special.expit(-m),
        lambda m: special.expit(m) * special.expit(-m),
        1.0,
        special.expit,
    ),
    "squared": Loss(lambda m: (1 - m) ** 2, lambda m: 2 * (m - 1), lambda m: 2 + 0 * m, 1.0),
    "squared-hinge": Loss(
        lambda m: np.maximum(1 - m, 0) ** 2,
        lambda m: 2 * np.minimum(m - 1, 0),
        lambda m: 2.0 * (m < 1),
        1.0,
    ),
}


@dataclass(frozen=True)
class LossWeighting:
    """`loss` is logistic, squared or squared-hinge. More `slack` asks more.

    `cap_weights` limits what one answer weighs in the model, as in `Online`.
    """

    loss: str = "logistic"
    slack: float = 0.06
    cap_weights: bool = True

    def __post_init__(self) -> None:
        if self.loss not in LOSSES:
            raise InputError(f"There is no loss {self.loss!r}. {suggest(str(self.loss), LOSSES)}")
        require_positive("slack", self.slack)


class Objective:
    """F(w) = Σ weight·loss(sign·⟨w, row⟩) + ‖w‖²/2, whose minimum is at `best`."""

    def __init__(self, X: Any, signs: Floats, weights: Floats, loss: Loss) -> None:
        self._X, self._signs, self._weights, self._loss = X, signs, weights, loss
        self.best = np.zeros(X.shape[1])
        for _ in range(_MAX_STEPS):
            gradient, solve = self._derivatives(self.best)
            step, value = solve(gradient), self(self.best)
            while self(self.best - step) > value + 1e-9:
                step /= 2
            self.best = self.best - step
            if gradient @ step < _TOLERANCE:
                break
        self._at_best = self._derivatives(self.best)

    def __call__(self, w: Floats) -> float:
        return float(self._weights @ self._loss.value(self._signs * (self._X @ w)) + w @ w / 2)

    def greatest(self, x: Floats, slack: float, enough: float = -math.inf) -> float:
        """Return the greatest ⟨w, x⟩ with F(w) <= F(best) + slack.

        Each step solves the program for F's quadratic model. If a Lagrangian bound shows that the
        answer is below `enough`, that bound is returned.
        """
        w, level, (gradient, solve) = self.best, self(self.best) + slack, self._at_best
        for n_steps in range(_MAX_STEPS):
            along, back, value = solve(x), solve(gradient), self(w)
            room = max(2 * (level - value) + float(gradient @ back), slack / 100)
            pull = math.sqrt(room / (x @ along))
            step = pull * along - back
            # The ridge makes F - pull·⟨w, x⟩ strongly convex, which bounds its least value.
            miss = gradient - pull * x
            if (bound := float(w @ x + (level - value + miss @ miss / 2) / pull)) < enough:
                return bound
            while n_steps and self(w + step) - pull * (step @ x) > value + 1e-9:
                step /= 2
            w = w + step
            if -miss @ step < _TOLERANCE:
                break
            gradient, solve = self._derivatives(w)
        return float(w @ x)

    def _derivatives(self, w: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """Return the gradient, and a function that divides by the Hessian."""
        X, margins = self._X, self._signs * (self._X @ w)
        gradient = (self._weights * self._signs * self._loss.slope(margins)) @ X + w
        bends = self._weights * self._loss.bend(margins)
        if len(w) <= _MAX_DIRECT:
            hessian = (X.T * bends) @ X + np.eye(len(w))
            return gradient, lambda v: np.linalg.solve(hessian, v)
        turned = X.T
        product = LinearOperator(
            (len(w),) * 2, lambda v: turned @ (bends * (X @ v)) + v, dtype=float
        )
        return gradient, lambda v: cg(product, v, rtol=1e-3)[0]


class _Fit:
    """An objective for each class against the rest. Two classes need only the second's."""

    def __init__(
        self, layout: Layout, answers: list[Answer], n_classes: int, rule: LossWeighting
    ) -> None:
        self._design = design = Design(layout, answers)
        self._width = layout.n_numbers
        offsets = _dense(design.X[:, : self._width]) - design.means
        self._spreads = np.sqrt(np.average(offsets**2, 0, design.weights) * self._width)
        self._spreads[self._spreads <= 1e-12 * np.abs(design.means)] = np.inf
        X, loss = self._scaled(design.X), LOSSES[rule.loss]
        weights = np.minimum(
            design.weights, weight_cap(len(answers)) if rule.cap_weights else np.inf
        )
        self.objectives = [
            Objective(X, np.where(design.y == label, 1.0, -1.0), weights, loss)
            for label in range(n_classes == 2, n_classes)
        ]

    def __call__(self, rows: Rows, start: int, stop: int) -> Any:
        return self._scaled(self._design(rows, start, stop))

    def scores(self, X: Any) -> Floats:
        scores = np.column_stack([X @ objective.best for objective in self.objectives])
        return np.hstack([-scores, scores]) if len(self.objectives) == 1 else scores

    def _scaled(self, X: Any) -> Any:
        numbers = (_dense(X[:, : self._width]) - self._design.means) / self._spreads
        parts = [np.ones((X.shape[0], 1)), _PRIOR_SPREAD * numbers, X[:, self._width :]]
        return sparse.hstack(parts, "csr") if sparse.issparse(X) else np.hstack(parts)


@dataclass(kw_only=True)
class WeightingLearner(Refitting):
    rule: LossWeighting

    @cached_property
    def _fit(self) -> _Fit:
        return _Fit(self.layout, self.answers, self.n_classes, self.rule)

    def learn(self, answer: Answer) -> None:
        self.__dict__.pop("_fit", None)

    def judge(self, rows: Rows, i: int) -> tuple[int, float]:
        x, loss = _dense(self._fit(rows, i, i + 1)), LOSSES[self.rule.loss]
        slack, bound = self.rule.slack * math.sqrt(self.coin[N_ROWS] + 1), loss.bound
        difference = 0.0
        for objective in self._fit.objectives:
            # A program is skipped if the best model's score is already past the clip.
            score = objective.best @ x[0]
            high = bound if score > bound else objective.greatest(x[0], slack, -bound)
            low = -bound if score < -bound else -objective.greatest(-x[0], slack, -bound)
            ends = np.clip([low, high], -bound, bound)
            difference = max(difference, np.ptp(loss.value(ends)), np.ptp(loss.value(-ends)))
        largest = loss.value(-bound) - loss.value(bound)
        return int(self._fit.scores(x).argmax()), float(difference / largest)

    def probabilities(self, rows: Rows) -> Floats:
        scores = self._fit.scores(self._fit(rows, 0, len(rows.numbers)))
        chances = LOSSES[self.rule.loss].chance(scores) + 1e-9 * special.softmax(scores, axis=1)
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))


def _dense(matrix: Any) -> Floats:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)
