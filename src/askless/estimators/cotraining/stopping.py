"""When co-training should stop, and how far to trust it, judged on labels that it was not shown."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Protocol

import numpy as np

from askless.arrays import Floats, Ints
from askless.estimators.cotraining.expansion import agreement
from askless.models.cotraining import Round, spread
from askless.models.folds import splits
from askless.models.stacking import error_rates, judged, softmax

_N_FOLDS = 4
_SAMPLE = slice(-1_000, None)
_LEAST_AGREEMENT = 0.1
_TOLERANCE = 0.3  # In log likelihood: a later round that is this much worse still counts as a tie.
_SHARES = np.linspace(0, 1, 6)
_PRIOR = np.array([1, 1, 1, 1, 1, 4])  # A few labels often suit all shares, and then 1 is best.
_SCALES = np.array([0.5, 1, 2, 4, 8])
_LEAST_CHANCE = 0.01  # So that one odd label cannot decide everything.
_DECISIVENESS = 3.0


class Scorer(Protocol):
    def scores(self, Xs: Sequence[Any], /) -> Floats:
        """Return scores of shape (n_classes, n_rows), given each view's columns of the rows."""


# Given the labelled rows to learn from, returns the supervised model and the rounds that follow.
Start = Callable[[Ints], tuple[Scorer, Iterator[Round]]]


@dataclass(frozen=True)
class Outcome:
    """The model that co-training ends with, and how it got there."""

    parts: list[tuple[float, Scorer]]
    reason: str
    added: list[Ints] = field(default_factory=list)
    share: float = 0.0
    agreement: float = 0.0
    record: Floats = field(default_factory=lambda: np.zeros(0))

    def scores(self, Xs: Sequence[Any]) -> Floats:
        return np.asarray(sum(weight * scorer.scores(Xs) for weight, scorer in self.parts))


def run(start: Start, Xs: Sequence[Any], labels: Ints, max_rounds: int) -> Outcome:
    """Co-train to the end. The labelled rows are the first of each of `Xs`."""
    supervised, rounds = start(np.arange(len(labels)))
    return _follow(supervised, rounds, Xs, max_rounds)


def run_warily(start: Start, Xs: Sequence[Any], labels: Ints, max_rounds: int) -> Outcome:
    """Co-train for as long as held-out labels bear it out, and blend with the supervised model.

    The whole procedure is rehearsed without each fold of the labels. It then runs up to the last
    round that predicted them about as well as any. Views that do not agree on the unlabelled rows
    have nothing to teach one another, which takes no labels to see.
    """
    rows = judged(labels)
    record, labels_judged = _rehearse(start, Xs, labels, max_rounds)[..., rows], labels[rows]
    fits = np.array([np.logaddexp.reduce(_fit(r / _size(r), labels_judged)) for r in record[1:]])
    n_rounds = 1 + int(np.flatnonzero(fits >= fits.max() - _TOLERANCE)[-1])
    turned_down = n_rounds < len(fits)
    errors = error_rates(record, labels_judged)

    supervised, rounds = start(np.arange(len(labels)))
    end = _follow(supervised, rounds, Xs, n_rounds if turned_down else max_rounds)
    if not end.added:
        return end
    if end.agreement < _LEAST_AGREEMENT:
        return Outcome([(1, supervised)], "views disagree", [], 0, end.agreement, errors)
    pair = supervised, end.parts[0][1]
    sizes = [_size(scorer.scores([X[_SAMPLE] for X in Xs])) for scorer in pair]
    share, scale = _blend(record[0] / sizes[0], record[n_rounds] / sizes[1], labels_judged)
    weights = scale * (1 - share) / sizes[0], scale * share / sizes[1]
    parts = list(zip(weights, pair, strict=True))
    reason = "turned down" if turned_down else end.reason
    return Outcome(parts, reason, end.added, share, end.agreement, errors)


def _follow(
    supervised: Scorer, rounds: Iterator[Round], Xs: Sequence[Any], max_rounds: int
) -> Outcome:
    added, last = [], None
    for last in islice(rounds, max_rounds):
        added.append(last.added)
    if last is None:
        return Outcome([(1, supervised)], "nothing to learn")
    opinions: Any = last.opinions
    if opinions is None:
        opinions = [m.scores(X[_SAMPLE]) for m, X in zip(last.panel.models, Xs, strict=True)]
    reason = "max_rounds" if len(added) == max_rounds else "settled"
    return Outcome([(1, last.panel)], reason, added, 1, agreement(opinions))


def _rehearse(start: Start, Xs: Sequence[Any], labels: Ints, max_rounds: int) -> Floats:
    """Return the labelled rows' held-out scores before the first round, and after each."""
    record = np.zeros((max_rounds + 1, labels.max() + 1, len(labels)), np.float32)
    longest = 1
    for _, fold in splits(labels, _N_FOLDS):
        held = np.intersect1d(fold, judged(labels))  # A class's only label is always shown.
        if not len(held):
            continue
        supervised, rounds = start(np.delete(np.arange(len(labels)), held))
        unseen = [X[held] for X in Xs]
        record[:, :, held] = supervised.scores(unseen)
        for i, latest in enumerate(islice(rounds, max_rounds), 1):
            record[i:, :, held] = latest.panel.scores(unseen)
            longest = max(longest, i)
    return record[: longest + 1]


def _size(scores: Floats) -> float:
    """Return how far apart one row's scores typically lie."""
    return spread(scores - scores.mean(axis=0)) if scores.size else 1.0


def _fit(scores: Floats, labels: Ints) -> Floats:
    """Return the log likelihood of `labels` for each of several scales of the `scores`."""
    chances = softmax(scores[:, None] * _SCALES[:, None])[labels, :, np.arange(len(labels))]
    return np.asarray(np.log(chances + _LEAST_CHANCE).sum(axis=0))


def _blend(supervised: Floats, cotrained: Floats, labels: Ints) -> tuple[float, float]:
    """Return the posterior means of the co-trained model's share, and of the scores' scale."""
    fits = np.array([_fit((1 - s) * supervised + s * cotrained, labels) for s in _SHARES])
    belief = softmax((_DECISIVENESS * fits + np.log(_PRIOR)[:, None]).ravel())
    belief = belief.reshape(fits.shape)
    return float(belief.sum(axis=1) @ _SHARES), float(np.exp(belief.sum(axis=0) @ np.log(_SCALES)))
