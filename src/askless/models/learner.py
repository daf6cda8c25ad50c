"""The model behind the labels: several members, blended by their record on the answers so far."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from askless.arrays import Floats, Ints
from askless.data.features import Features
from askless.models import graph
from askless.models.kernel import KernelRidge
from askless.models.stacking import softmax, stack
from askless.models.trees import BoostedTrees

_MAX_KERNEL_ROWS = 4_000
_MAX_STACKED_ROWS = 4_000


class Scorer(Protocol):
    """A fitted member. Scores have shape (n_rows, n_classes), and higher is likelier."""

    held_out: Floats  # For each training row, the scores made without its answer.

    def scores(self, rows: Features) -> Floats: ...


@dataclass(frozen=True)
class Member:
    """One way to learn."""

    fit: Callable[[Features, Ints, int], Scorer]
    n_training: Callable[[int, int], int]  # How many of (n_answers, n_classes) it fits on, or 0.
    prior: float  # Its weight before it has a record.
    smoothed: bool = False


def _kernel_rows(n_answers: int, n_classes: int) -> int:
    return min(n_answers, _MAX_KERNEL_ROWS)


def _tree_rows(n_answers: int, n_classes: int) -> int:
    """Trees are slow to grow and need many answers, so they join late and regrow in steps."""
    first = 400 if n_classes == 2 else 200 * n_classes
    if n_answers < first:
        return 0
    return int(first * 1.3 ** np.floor(np.log(n_answers / first) / np.log(1.3)))


_KERNELS = (
    Member(partial(KernelRidge, ridge=0.05), _kernel_rows, prior=5),
    Member(partial(KernelRidge, ridge=0.1), _kernel_rows, prior=5, smoothed=True),
)
_TREES = Member(BoostedTrees, _tree_rows, prior=0.4)


@dataclass(frozen=True)
class Blend:
    """The model for one set of answers. Probabilities have shape (n_classes, n_rows)."""

    classes: Ints  # The answers seen, sorted: one for each row of the probabilities.
    proba: Floats  # For the pool.
    _parts: list[tuple[float, Member, Scorer]]
    _smoother: Callable[[Features], Features]

    def predict_proba(self, rows: Features) -> Floats:
        """Return the probabilities for rows from outside the pool."""
        total = np.zeros((len(self.classes), len(rows)), np.float32)
        for weight, member, scorer in self._parts:
            total += weight * scorer.scores(self._smoother(rows) if member.smoothed else rows).T
        return softmax(total)


class Learner:
    """Fits blends on one pool. A blend depends only on the answers, never on earlier fits."""

    def __init__(self, pool: Features, seed: int, smooth: Floats | None = None) -> None:
        self.pool = pool
        self._seed = seed
        if smooth is not None:
            self.smooth = smooth
        self._members = (*_KERNELS, _TREES) if pool.table.shape[1] else _KERNELS
        self._latest: dict[Member, tuple[object, Scorer, Floats]] = {}

    @cached_property
    def smooth(self) -> Floats:
        """The pool's points, pulled toward their neighbours."""
        return graph.smoothed(self.pool.dense, np.random.default_rng(self._seed))

    def _smooth_view(self, rows: Features) -> Features:
        is_pool = rows is self.pool
        points = self.smooth if is_pool else graph.place(rows.dense, self.pool.dense, self.smooth)
        return replace(rows, dense=points)

    def fit(self, rows: Ints, answers: Ints) -> Blend:
        """Fit on the `answers` to `rows`, given in the order asked. There must be at least one."""
        classes, labels, counts = np.unique(answers, return_inverse=True, return_counts=True)
        members, scorers, scores, records = [], [], [], []
        for member in self._members if len(classes) > 1 else ():
            n = member.n_training(len(rows), len(classes))
            if n and len(np.unique(labels[:n])) > 1:
                scorer, on_pool = self._fit_member(member, rows[:n], labels[:n], len(classes))
                members.append(member)
                scorers.append(scorer)
                scores.append(on_pool)
                records.append(np.hstack([scorer.held_out.T, on_pool[:, rows[n:]]]))

        total = np.zeros((len(classes), len(self.pool)), np.float32)
        weights: list[float] = []
        if members:
            # No member can predict the only answer of a class without it, so those say nothing.
            judged = np.flatnonzero(counts[labels] > 1)
            judged = judged[:: 1 + len(judged) // _MAX_STACKED_ROWS]
            prior = np.array([member.prior for member in members], float)
            weights = stack(np.array(records)[..., judged], labels[judged], prior).tolist()
        for weight, on_pool in zip(weights, scores, strict=True):
            total += weight * on_pool
        parts = list(zip(weights, members, scorers, strict=True))
        return Blend(classes, softmax(total), parts, self._smooth_view)

    def _fit_member(
        self, member: Member, rows: Ints, labels: Ints, n_classes: int
    ) -> tuple[Scorer, Floats]:
        key = (rows.tobytes(), labels.tobytes(), n_classes)
        latest = self._latest.get(member)  # Read once: another thread may be fitting too.
        if latest is None or latest[0] != key:
            view = self._smooth_view(self.pool) if member.smoothed else self.pool
            scorer = member.fit(view[rows], labels, n_classes)
            latest = key, scorer, np.ascontiguousarray(scorer.scores(view).T)
            self._latest[member] = latest
        return latest[1:]
