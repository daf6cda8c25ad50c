"""Views of the same rows that teach one another, by co-EM.

Scores and weights have shape (n_classes, n_rows). `rows` are the labelled rows of the pool, and
their `labels` run from 0 to `n_classes` - 1. A procedure yields a model after each round.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any, Protocol

import numpy as np

from askless.arrays import Floats, Ints
from askless.models.centroids import CentroidView
from askless.models.folds import splits
from askless.models.stacking import softmax

_SHARPNESS = 2.0  # The spread of the scores that become soft labels.
_MAX_KURTOSIS = 9.0
_ANCHOR = 0.3  # The say that the labelled rows' own model keeps, where the other views have 1.
_LEAST_SAY = 0.02
_SETTLED = 0.002  # Co-EM ends when soft labels move less than this in a round, on average.
_STRAIGHT = 0.7  # Two steps cover half their length if they are noise, and all of it if they drift.


class Model(Protocol):
    def scores(self, X: Any, /) -> Floats:
        """Score each class for each row. A row that is empty scores 0 throughout."""


class View(Protocol):
    """Some columns of the pool, and a way to learn from them."""

    @property
    def X(self) -> Any: ...

    def fit(self, rows: Ints, labels: Ints, n_classes: int, earlier: Any = None) -> Model:
        """Learn from hard labels. `earlier`, fitted on the first of them, may save work."""

    def fit_softly(self, weights: Floats) -> tuple[Model, Floats]:
        """Learn from each row's share in each class. Also score each row without its shares."""


@dataclass(frozen=True)
class Panel:
    """One model a view, and how their scores add up."""

    models: Sequence[Model]
    says: Floats
    centres: Floats  # Of each model's scores.
    offsets: Floats  # One for each class.

    def scores(self, Xs: Sequence[Any]) -> Floats:
        """Score rows, given each view's columns of them."""
        total = self.offsets[:, None]
        for model, say, centre, X in zip(self.models, self.says, self.centres, Xs, strict=True):
            total = total + say * _centred(model.scores(X), centre)
        return total


@dataclass(frozen=True)
class Round:
    panel: Panel
    added: Ints  # The rows that got their first pseudo-label.
    opinions: Floats | None = None  # Each view's held-out scores for the pool, if they came free.


def co_em(
    views: Sequence[View],
    rows: Ints,
    labels: Ints,
    n_classes: int,
    anchor: Floats | None = None,
) -> Iterator[Round]:
    """Refit each view in turn on the soft labels that the other views give to all rows.

    Three things keep it from drifting. A view scores each row without that row's soft label, so it
    cannot hand back what it was told. Its say is its agreement with the rest. And `anchor`, the
    scores of a model that knows only the true labels, keeps a say in every round.

    Class offsets make the soft labels of `rows` add up to their true counts, which is sound however
    those rows were chosen.

    References
    ----------
    Nigam and Ghani (2000), Analyzing the effectiveness and applicability of co-training, CIKM.
    """
    n_rows = views[0].X.shape[0]
    truth = (np.arange(n_classes)[:, None] == labels).astype(np.float32)

    def calibrated(scores: Floats) -> tuple[Floats, float, Floats]:
        scale = _sharpening(scores)
        offsets = _offsets(scale * scores[:, rows], truth.mean(axis=1))
        soft = softmax(scale * scores + offsets[:, None])
        soft[:, rows] = truth
        return soft, scale, offsets

    soft = np.zeros((n_classes, n_rows), np.float32)
    soft[:, rows] = truth
    voices = [_Voice(*view.fit_softly(soft)) for view in views]
    anchor = _ANCHOR * standard(sum(v.opinion for v in voices) if anchor is None else anchor)
    says = np.ones(len(views), np.float32)
    added = np.setdiff1d(np.arange(n_rows), rows)
    recent: list[Floats] = []
    while True:
        for i, view in enumerate(views):
            others = [j for j in range(len(views)) if j != i] or [i]
            teacher = standard(sum(says[j] * voices[j].opinion for j in others)) + anchor
            voices[i] = _Voice(*view.fit_softly(calibrated(teacher)[0]))
            says[i] = max(_LEAST_SAY, (voices[i].opinion * teacher).mean() / spread(teacher))

        opinions = np.array([voice.opinion for voice in voices])
        soft, scale, offsets = calibrated(np.tensordot(says, opinions, 1))
        scales = scale * says / np.array([voice.spread for voice in voices], np.float32)
        centres = np.array([voice.centre for voice in voices])
        panel = Panel([voice.model for voice in voices], scales, centres, offsets)
        yield Round(panel, added, opinions)
        added, recent = added[:0], [*recent[-2:], soft]
        if _has_settled(recent):
            return


def _sharpening(scores: Floats) -> float:
    """Return the factor that turns scores into log odds.

    Where a few rows hold all of the spread, they set the scale. Otherwise they would saturate, and
    the noise in the other rows would grow from round to round.
    """
    size = spread(scores)
    kurtosis = spread(np.square(scores / size)) ** 2
    return _SHARPNESS / size / math.sqrt(max(1, kurtosis / _MAX_KURTOSIS))


def _has_settled(recent: list[Floats]) -> bool:
    """Tell whether the last soft labels have stopped moving, or only move to and fro."""
    steps = [np.abs(after - before).sum() for before, after in pairwise(recent)]
    if steps and steps[-1] < 2 * _SETTLED * recent[0].shape[1]:
        return True
    if len(steps) < 2 or steps[1] > steps[0]:
        return False
    return bool(np.abs(recent[2] - recent[0]).sum() < _STRAIGHT * sum(steps))


class _Voice:
    """A model, and its held-out scores for the pool with mean 0 and spread 1."""

    def __init__(self, model: Model, held_out: Floats) -> None:
        self.model = model
        self.centre = _centre(held_out)
        centred = _centred(held_out, self.centre)
        self.spread = spread(centred)
        self.opinion = centred / self.spread


class CoTrained:
    """A few rounds of co-EM on the labelled rows and a sample of the rest.

    Like the learner's other members, and unlike the rest of this module, `scores` and `held_out`
    have shape (n_rows, n_classes). `held_out` comes from repeating it all without a fold of the
    labels. Leaving a row out of the last fit is not enough: its label has shaped the soft labels.
    """

    def __init__(
        self,
        views: Sequence[CentroidView],
        rows: Ints,
        labels: Ints,
        n_classes: int,
        rng: np.random.Generator,
        *,
        n_rounds: int = 2,
        n_folds: int = 3,
        pool_size: int = 1_500,
    ) -> None:
        pool = working_pool(views[0].X.shape[0], rows, pool_size, rng)
        views = [view[pool] for view in views]

        def fit(shown: Ints) -> Panel:
            rounds = co_em(views, shown, labels[shown], n_classes)
            return list(islice(rounds, n_rounds))[-1].panel

        self._panel = fit(np.arange(len(rows)))
        self.held_out: Floats = np.zeros((len(rows), n_classes), np.float32)
        for shown, held in splits(labels, n_folds):
            self.held_out[held] = fit(shown).scores([view.X[held] for view in views]).T

    def scores(self, Xs: Sequence[Any]) -> Floats:
        return self._panel.scores(Xs).T


def working_pool(n_rows: int, rows: Ints, size: int, rng: np.random.Generator) -> Ints:
    """Return `rows`, followed by at most `size` of the others, drawn at random."""
    others = np.delete(np.arange(n_rows), rows)
    if len(others) > size:
        others = np.sort(rng.choice(others, size, replace=False))
    return np.append(rows, others)


def standard(scores: Any) -> Floats:
    """Give each class's and each row's scores mean 0, and all of them spread 1."""
    centred = _centred(scores, _centre(scores))
    return centred / spread(centred)


def spread(scores: Floats) -> float:
    """Return the root mean square of `scores`, or 1 if they are all but zero."""
    size = float(np.linalg.norm(scores) / np.sqrt(scores.size))
    return size if size > 1e-9 else 1.0


def _centre(scores: Floats) -> Floats:
    return np.asarray(scores.sum(axis=1) / max(1, int(scores.any(axis=0).sum())))


def _centred(scores: Floats, centre: Floats) -> Floats:
    centred = scores - centre[:, None] * scores.any(axis=0)
    return np.asarray(centred - centred.mean(axis=0))


def _offsets(scores: Floats, shares: Floats) -> Floats:
    """Return what to add to each class's scores so that its mean probability nears its share."""
    scores = np.pad(scores, [(0, 0), (0, 1)])  # One average row, to steady the fit on very few.
    odds, factors, shares = softmax(scores) + 1e-9, np.ones_like(shares), shares + 1e-6
    for _ in range(6):
        factors = shares * odds.shape[1] / (odds @ (1 / (factors @ odds)))
    return np.asarray(np.log(factors))
