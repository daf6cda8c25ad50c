"""The model behind the labels: several members, blended by their record on the answers so far."""

from dataclasses import dataclass

import numpy as np

from askless.arrays import Floats, Ints
from askless.data.features import Features
from askless.models.members import Member, Roster, Scorer
from askless.models.stacking import judged, softmax, stack

_MAX_STACKED_ROWS = 4_000
_PRIOR_SPREAD = 1.0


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

    def held_out(self, rows: Ints) -> Floats:
        """Return the probabilities that the answered `rows` get without their own answers."""
        total = np.zeros((len(self.classes), len(rows)), np.float32)
        for weight, opinion in self.parts:
            total += weight * opinion.record(rows)
        return softmax(total)

    def predict_proba(self, rows: Features) -> Floats:
        """Return the probabilities for rows from outside the pool."""
        total = np.zeros((len(self.classes), len(rows)), np.float32)
        for weight, opinion in self.parts:
            total += weight * opinion.scorer.scores(opinion.member.read(rows)).T
        return softmax(total)


class Learner:
    """Fits blends on one pool. A blend depends only on the answers, never on earlier fits."""

    def __init__(self, roster: Roster) -> None:
        self.roster, self.pool = roster, roster.pool
        self._latest: dict[Member, tuple[object, Opinion]] = {}

    def fit(self, rows: Ints, answers: Ints) -> Blend:
        """Fit on the `answers` to `rows`, given in the order asked. There must be at least one."""
        classes, labels = np.unique(answers, return_inverse=True)
        if len(classes) == 1:
            return Blend(classes, np.ones((1, len(self.pool)), np.float32), [])
        opinions = []
        for member in self.roster.members:
            n = member.n_training(labels, len(classes))
            if len(np.unique(labels[:n])) > 1:
                opinions.append(self._recall(member, rows[:n], labels[:n], len(classes)))
        blend = self._blend(opinions, rows, labels, classes)

        last = self.roster.generative(blend.proba)
        if not last.n_training(labels, len(classes)):
            return blend
        opinions.append(self._consult(last, rows, labels, len(classes)))
        return self._blend(opinions, rows, labels, classes)

    def _blend(self, opinions: list[Opinion], rows: Ints, labels: Ints, classes: Ints) -> Blend:
        total = np.zeros((len(classes), len(self.pool)), np.float32)
        if not opinions:
            return Blend(classes, softmax(total), [])
        judges = judged(labels)
        if len(np.unique(labels[judges])) < 2:
            judges = judges[:0]  # Always naming the one class would make a perfect record.
        judges = judges[:: 1 + len(judges) // _MAX_STACKED_ROWS]
        records = np.array([opinion.record(rows)[:, judges] for opinion in opinions])
        prior = np.array([opinion.member.prior for opinion in opinions], float)
        weights = stack(records, labels[judges], prior, spread=_PRIOR_SPREAD).tolist()
        parts = list(zip(weights, opinions, strict=True))
        for weight, opinion in parts:
            total += weight * opinion.on_pool
        return Blend(classes, softmax(total), parts)

    def _recall(self, member: Member, rows: Ints, labels: Ints, n_classes: int) -> Opinion:
        key = (rows.tobytes(), labels.tobytes(), n_classes)
        latest = self._latest.get(member)  # Read once: another thread may be fitting too.
        if latest is None or latest[0] != key:
            latest = self._latest[member] = key, self._consult(member, rows, labels, n_classes)
        return latest[1]

    def _consult(self, member: Member, rows: Ints, labels: Ints, n_classes: int) -> Opinion:
        scorer = member.fit(rows, labels, n_classes)
        on_pool = np.ascontiguousarray(scorer.scores(member.read(self.pool)).T)
        return Opinion(member, scorer, on_pool)
