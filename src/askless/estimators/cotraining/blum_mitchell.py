"""The first form of co-training, in which each view labels a few rows a round.

References
----------
Blum and Mitchell (1998), Combining labeled and unlabeled data with co-training, COLT.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from askless.arrays import Floats, Ints
from askless.models.cotraining import Panel, Round, View

_PAPER_POOL = 75
_MAX_QUOTA = 20


def fit_each(
    views: Sequence[View], rows: Ints, labels: Ints, n_classes: int, earlier: Panel | None = None
) -> Panel:
    """Fit each view on hard labels. Adding their scores multiplies their probabilities."""
    models = [
        view.fit(rows, labels, n_classes, earlier and earlier.models[i])
        for i, view in enumerate(views)
    ]
    zeros = np.zeros((len(views), n_classes), np.float32)
    return Panel(models, np.ones(len(views), np.float32), zeros, zeros[0])


def blum_mitchell(
    views: Sequence[View],
    rows: Ints,
    labels: Ints,
    n_classes: int,
    *,
    pool_size: int | None,
    rng: np.random.Generator,
) -> Iterator[Round]:
    """Let each view label the rows of a small working pool that it is surest of, and refill it.

    A view labels one row of the rarest class a round, and of the others in proportion.
    """
    counts = np.bincount(labels, minlength=n_classes)
    quotas = np.round(counts / counts[counts > 0].min()).clip(max=_MAX_QUOTA).astype(int)
    pool_size = pool_size or max(_PAPER_POOL, 9 * len(views) * int(quotas.sum()))
    waiting = rng.permutation(np.setdiff1d(np.arange(views[0].X.shape[0]), rows))
    panel = fit_each(views, rows, labels, n_classes)
    while len(waiting):
        pool = waiting[:pool_size]
        given = np.full(len(pool), -1)
        for view, model in zip(views, panel.models, strict=True):
            _claim(given, model.scores(view.X[pool]), quotas)
        taken = np.flatnonzero(given >= 0)
        if not len(taken):
            return
        rows, labels = np.append(rows, pool[taken]), np.append(labels, given[taken])
        waiting = np.delete(waiting, taken)
        panel = fit_each(views, rows, labels, n_classes, panel)
        yield Round(panel, pool[taken])


def _claim(given: Ints, scores: Floats, quotas: Ints) -> None:
    """Give each class its quota of the rows that have no label yet, by their margin for it."""
    second, best = np.sort(scores, axis=0)[-2:]
    margins = scores - np.where(scores == best, second, best)
    has_opinion = scores.any(axis=0)
    for label in np.argsort(quotas, kind="stable"):
        free = np.flatnonzero((given < 0) & has_opinion)
        given[free[np.argsort(-margins[label, free], kind="stable")[: quotas[label]]]] = label
