"""Whether views can teach one another: they must agree on the class, and on little else.

References
----------
Balcan, Blum and Yang (2004), Co-training and expansion: towards bridging theory and practice, NIPS.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from askless.arrays import Floats, Ints, Mask
from askless.models.centroids import CentroidView, filled
from askless.models.cotraining import standard

_N_SEARCH_ROUNDS = 8
_SET_SIZES = np.linspace(0.2, 0.8, 13)
_MIN_ROWS, _MAX_ROWS = 20, 5_000


def agreement(opinions: Sequence[Floats]) -> float:
    """Return the correlation between the class scores of the two views that agree most."""
    pairs = combinations(map(standard, opinions), 2)
    return max((float(np.mean(first * second)) for first, second in pairs), default=1.0)


def ratio(confident: Mask, slack: float = 0) -> float:
    """Count the rows on which views differ, against those where all or none of them are confident.

    For two views this is P(S₁ xor S₂) / min(P(S₁ and S₂), P(neither)). `confident` has shape
    (n_views, n_rows). `slack` is added to both counts, which draws the ratio of few rows toward 1.
    """
    n_some, n_all = np.count_nonzero(confident.any(axis=0)), np.count_nonzero(confident.all(axis=0))
    smaller = min(n_all, confident.shape[1] - n_some) + slack
    return (n_some - n_all + slack) / smaller if smaller else np.inf


def expansion(Xs: Sequence[Any], groups: Sequence[Ints], rng: np.random.Generator) -> float:
    """Return 1 for views that are independent within each group of rows, and 0 for copies.

    In each group and pair of views, search for the part that both views recognise best, which is
    where co-training would get stuck. Its `ratio` is halved, since independent views give 2. The
    result is the mean over pairs and rows, and NaN if no group is large enough to tell.
    """
    ratios, sizes = [], []
    for first, second in combinations(Xs, 2):
        is_filled = filled(first) & filled(second)
        for group in groups:
            rows = group[is_filled[group]]
            if len(rows) >= _MIN_ROWS:
                sample = rng.permutation(rows)[:_MAX_ROWS]
                ratios.append(min(1, _bottleneck(first[sample], second[sample]) / 2))
                sizes.append(len(rows))
    return float(np.average(ratios, weights=sizes)) if sizes else np.nan


def _bottleneck(first: Any, second: Any) -> float:
    """Have the views take turns to learn a split of some rows, and compare them on the rest."""
    n_shown = 2 * first.shape[0] // 3
    views = [CentroidView.of(X[:n_shown]) for X in (first, second)]
    ranks: Floats = np.linspace(0, 1, n_shown, dtype=np.float32)
    models = {}
    for i in [0, 1] * _N_SEARCH_ROUNDS:
        models[i], held_out = views[i].fit_softly(np.array([1 - ranks, ranks]))
        ranks = _ranks(held_out)
    unseen = np.array(
        [_ranks(models[i].scores(X[n_shown:])) for i, X in enumerate((first, second))]
    )
    return min(ratio(unseen < size) for size in _SET_SIZES)


def _ranks(scores: Floats) -> Floats:
    """Place each row between 0 and 1, by how far it leans to the second of two sides."""
    order = np.argsort(scores[1] - scores[0], kind="stable")
    return np.asarray(np.argsort(order) / len(order), np.float32)
