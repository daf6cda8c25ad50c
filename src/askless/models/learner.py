"""The model behind the labels: several members, blended by their record on the answers so far."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from askless import threads
from askless.arrays import Floats, Ints, Mask
from askless.data.features import Features
from askless.models.members import Member, Read, Roster, Scorer, rows_of
from askless.models.stacking import judged, softmax, stack

_MAX_STACKED_ROWS = 4_000
_PRIOR_SPREAD = 1.0
_MANY = 50_000  # Rows, up to which no fit is rough.
_BLOCK = 6_250
_FOCUS, _FOCUS_AN_ANSWER = 3_000, 15
_ROUGH_UNTIL = 2  # Times the answers.


@dataclass(frozen=True)
class Opinion:
    """A member fitted on the first of the answers, and its scores for the pool, classes first."""

    member: Member
    scorer: Scorer
    on_pool: Floats

    def record(self, rows: Ints) -> Floats:
        """Return the scores that it gives the answered `rows` without their answers."""
        held_out = self.scorer.held_out
        return np.hstack([held_out.T, self.on_pool[:, rows[len(held_out) :]]])


@dataclass(frozen=True)
class Blend:
    """The model for one set of answers. Probabilities have shape (n_classes, n_rows)."""

    classes: Ints  # The answers seen, sorted: one for each row of the probabilities.
    proba: Floats  # For the pool.
    parts: list[tuple[float, Opinion]]
    thorough: Ints  # The rows and answers, one above the other, for which every row was scored.

    def held_out(self, rows: Ints) -> Floats:
        """Return the probabilities that the answered `rows` get without their own answers."""
        scores = ((weight, opinion.record(rows)) for weight, opinion in self.parts)
        return _mixed(scores, (len(self.classes), len(rows)))


@dataclass(frozen=True)
class Rule:
    """A blend for rows from outside the pool. It is small enough to send to another machine."""

    classes: Ints
    parts: list[tuple[float, Read, Scorer]]

    def predict_proba(self, rows: Features) -> Floats:
        scores = ((weight, scorer.scores(read(rows)).T) for weight, read, scorer in self.parts)
        return _mixed(scores, (len(self.classes), len(rows)))


class Learner:
    """Fits blends on one pool."""

    def __init__(self, roster: Roster) -> None:
        self.roster, self.pool = roster, roster.pool
        self._latest: dict[Member, tuple[object, Opinion]] = {}

    def fit(
        self, rows: Ints, answers: Ints, earlier: Blend | None = None, watched: Mask | None = None
    ) -> Blend:
        """Fit on the `answers` to `rows`, given in the order asked. There must be at least one.

        The blend depends on nothing else, unless there is an `earlier` one of a large pool. The
        fit may then be rough: rows of which that blend was sure keep its members' scores, unless
        they are `watched`.
        """
        classes, labels = np.unique(answers, return_inverse=True)
        told = np.array([rows, answers])
        if len(classes) == 1:
            return Blend(classes, np.ones((1, len(self.pool)), np.float32), [], told)
        focus = _focus(earlier, told, classes, watched) if earlier else None
        before = {x.member: x for _, x in earlier.parts} if earlier and focus is not None else {}
        opinions = []
        for member in self.roster.members:
            n = member.n_training(labels, len(classes))
            if len(np.unique(labels[:n])) < 2:
                continue
            if (old := before.pop(member, None)) and n == len(labels):
                opinions.append(self._amend(old, rows, labels, len(classes), focus))
            else:
                opinions.append(self._recall(member, rows[:n], labels[:n], len(classes)))
        if earlier and focus is not None:
            opinions += [x for x in before.values() if x.member not in self.roster.members]
            return self._blend(opinions, rows, labels, classes, earlier.thorough)
        blend = self._blend(opinions, rows, labels, classes, told)

        last = self.roster.generative(blend.proba)
        if not last.n_training(labels, len(classes)):
            return blend
        opinions.append(self._consult(last, rows, labels, len(classes)))
        return self._blend(opinions, rows, labels, classes, told)

    def rule(self, blend: Blend) -> Rule:
        parts = [(w, self.roster.reader(x.member), x.scorer) for w, x in blend.parts]
        return Rule(blend.classes, parts)

    def _blend(
        self, opinions: list[Opinion], rows: Ints, labels: Ints, classes: Ints, thorough: Ints
    ) -> Blend:
        shape = len(classes), len(self.pool)
        if not opinions:
            return Blend(classes, _mixed([], shape), [], thorough)
        judges = judged(labels)
        if len(np.unique(labels[judges])) < 2:
            judges = judges[:0]  # Always naming the one class would make a perfect record.
        judges = judges[:: 1 + len(judges) // _MAX_STACKED_ROWS]
        records = np.array([opinion.record(rows)[:, judges] for opinion in opinions])
        prior = np.array([opinion.member.prior for opinion in opinions], float)
        weights = stack(records, labels[judges], prior, spread=_PRIOR_SPREAD).tolist()
        parts = list(zip(weights, opinions, strict=True))
        proba = _mixed(((weight, opinion.on_pool) for weight, opinion in parts), shape)
        return Blend(classes, proba, parts, thorough)

    def _recall(self, member: Member, rows: Ints, labels: Ints, n_classes: int) -> Opinion:
        key = (rows.tobytes(), labels.tobytes(), n_classes)
        latest = self._latest.get(member)  # Read once: another thread may be fitting too.
        if latest is None or latest[0] != key:
            latest = self._latest[member] = key, self._consult(member, rows, labels, n_classes)
        return latest[1]

    def _consult(self, member: Member, rows: Ints, labels: Ints, n_classes: int) -> Opinion:
        scorer, X = member.fit(rows, labels, n_classes), member.read(self.pool)
        if len(self.pool) <= _MANY:
            return Opinion(member, scorer, np.ascontiguousarray(scorer.scores(X).T))
        blocks = (slice(start, start + _BLOCK) for start in range(0, len(self.pool), _BLOCK))
        scores = threads.side_by_side(lambda block: scorer.scores(rows_of(X, block)).T, blocks)
        return Opinion(member, scorer, np.ascontiguousarray(np.hstack(list(scores))))

    def _amend(self, old: Opinion, rows: Ints, labels: Ints, n_classes: int, focus: Any) -> Opinion:
        scorer, on_pool = old.member.fit(rows, labels, n_classes), old.on_pool.copy()
        on_pool[:, focus] = scorer.scores(rows_of(old.member.read(self.pool), focus)).T
        return Opinion(old.member, scorer, on_pool)


def _focus(earlier: Blend, told: Ints, classes: Ints, watched: Mask | None) -> Ints | None:
    """Return the rows watched or most in doubt, or None if it is time to score every row."""
    n_then, n_now = earlier.thorough.shape[1], told.shape[1]
    size = max(_FOCUS, _FOCUS_AN_ANSWER * n_now)
    if (
        earlier.proba.shape[1] <= max(_MANY, 2 * size)
        or n_now >= _ROUGH_UNTIL * n_then
        or not np.array_equal(earlier.classes, classes)
        or not np.array_equal(earlier.thorough, told[:, :n_then])
    ):
        return None
    sureness = earlier.proba.max(axis=0)
    is_chosen = sureness < np.partition(sureness, size)[size]
    if watched is not None:
        is_chosen[: len(watched)] |= watched
    return np.flatnonzero(is_chosen)


def _mixed(scores: Iterable[tuple[float, Floats]], shape: tuple[int, int]) -> Floats:
    total = np.zeros(shape, np.float32)
    for weight, each in scores:
        total += weight * each
    return softmax(total)
