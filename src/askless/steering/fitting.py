"""When to fit the model again, and what its earlier fits say of the pace at which it learns."""

import math
from collections.abc import Callable

import numpy as np

from askless.arrays import Ints
from askless.log import Log
from askless.log.classes import NO_ANSWER
from askless.models.belief import Belief
from askless.steering import believing
from askless.steering.aims import Aims
from askless.steering.choosing import MIN_LESSON
from askless.steering.working import WorkingSet


class Fits:
    """The latest belief about some rows, and labels from earlier ones."""

    def __init__(self) -> None:
        self.latest: Belief | None = None
        self._state = (0, 0)  # The log's version, and its distinct answers, at that fit.
        self._past: list[tuple[int, Ints]] = []  # Earlier fits: their answers and their labels.

    def get(
        self, log: Log, fit: Callable[[], Belief], growth: float, n_more: int = MIN_LESSON
    ) -> Belief:
        """Return the latest belief, or `fit` one if the answers have grown by share and number."""
        _, answers = believing.lessons(log)
        state, belief = (log.version, len(np.unique(answers))), self.latest
        if (
            belief is None
            or state != self._state
            or abs(len(answers) - belief.n_answers) >= max(n_more, int(growth * belief.n_answers))
        ):
            belief = self.latest = fit()
            if state[0] != self._state[0]:
                self._past.clear()  # After a correction or a merge, older labels are no guide.
            self._state = state
            self._past.append((belief.n_answers, belief.labels))
            while len(self._past) > 1 and self._past[1][0] <= belief.n_answers / 2:
                del self._past[0]
        return belief

    def move(self, older: WorkingSet, newer: WorkingSet) -> None:
        """Carry on with other rows."""
        self.latest = None
        self._past = [(n, newer.carried(x, older, missing=NO_ANSWER)) for n, x in self._past]

    def learning_rate(self, belief: Belief, aims: Aims) -> float:
        """Estimate γ in "error ∝ answers^-γ", by judging older labels with today's model."""
        if belief.n_classes < 2:
            return 1.0
        rate = 0.5 / math.sqrt(belief.n_answers)  # Early on, a lull does not mean the end.
        n_then, labels_then = self._past[0]
        if 0 < n_then < belief.n_answers:
            is_judged = aims.unasked & (labels_then != NO_ANSWER)
            then, now = (
                aims.calibration.risk(doubt[is_judged]).sum()
                for doubt in (belief.doubt_about(labels_then), belief.doubt)
            )
            rate += max(0, math.log(then / now)) / math.log(belief.n_answers / n_then)
        return rate
