"""Co-training from members of one class: each view widens the region that the others are sure of.

References
----------
Balcan, Blum and Yang (2004), Co-training and expansion: towards bridging theory and practice, NIPS.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from askless.arrays import Floats, Ints, Mask
from askless.estimators.cotraining import expansion
from askless.estimators.cotraining.stopping import Outcome
from askless.models.centroids import filled


class Region(Protocol):
    def covers(self, X: Any, /) -> Mask: ...


class Box:
    """The smallest box around some rows. For indicators, that is the levels or words that they use.

    If the class is a box, this never covers a row outside it. Empty sparse rows are left out.
    """

    def __init__(self, X: Any) -> None:
        if sparse.issparse(X):
            X = X[filled(X)] if filled(X).any() else X
            self._low, self._high = X.min(axis=0).toarray(), X.max(axis=0).toarray()
        else:
            self._low, self._high = X.min(axis=0), X.max(axis=0)

    def covers(self, X: Any) -> Mask:
        if not sparse.issparse(X):
            return np.asarray(((self._low <= X) & (self._high >= X)).all(axis=1))
        low, high = self._low.ravel(), self._high.ravel()
        # Count the columns outside the box as if the row were all zeros, then correct the rest.
        excludes_zero = (low > 0) | (high < 0)
        is_outside = (X.data < low[X.indices]) | (X.data > high[X.indices])
        change = is_outside.astype(np.intp) - excludes_zero[X.indices]
        n_outside = sparse.csr_array((change, X.indices, X.indptr), X.shape).sum(axis=1)
        return np.asarray((n_outside + excludes_zero.sum() == 0) & filled(X))


@dataclass(frozen=True)
class Regions:
    """One region a view. A row is positive if any of them covers it."""

    regions: list[Region]

    def confident(self, Xs: Sequence[Any]) -> Mask:
        return np.array([region.covers(X) for region, X in zip(self.regions, Xs, strict=True)])

    def scores(self, Xs: Sequence[Any]) -> Floats:
        """Score the rest, then the positives. Each view that covers a row makes it surer."""
        return np.outer([-1, 1], 2.0 * self.confident(Xs).sum(axis=0) - 1)


def grow(
    learners: Sequence[Callable[[Any], Region]], Xs: Sequence[Any], is_positive: Mask
) -> Iterator[tuple[Regions, Ints, Mask]]:
    """Refit every view on the rows that any view covers, until no row is new.

    The labelled rows come first, and `is_positive` has one entry for each. Yields the regions, the
    rows that they added to learn from, and what they cover, beginning with the labelled rows alone.
    """
    is_free = np.arange(Xs[0].shape[0]) >= len(is_positive)
    rows, added = np.flatnonzero(is_positive), np.zeros(0, np.intp)
    while True:
        regions = Regions([fit(X[rows]) for fit, X in zip(learners, Xs, strict=True)])
        confident = regions.confident(Xs)
        yield regions, added, confident
        added = np.flatnonzero(confident.any(axis=0) & is_free)
        if not len(added):
            return
        is_free[added], rows = False, np.append(rows, added)


def run(
    learners: Sequence[Callable[[Any], Region]],
    Xs: Sequence[Any],
    is_positive: Mask,
    max_rounds: int,
    *,
    stop_early: bool,
) -> Outcome:
    """Grow the regions, and with `stop_early` keep those of the round that expands least.

    Within a class the regions expand fast, and across its edge only noise carries them, so that
    edge is the narrowest point on their way. They also never take in most of the known negatives.
    """
    models, added, ratios, agreements = [], [], [], []
    slack = np.sqrt(Xs[0].shape[0])
    for regions, new, confident in islice(grow(learners, Xs, is_positive), max_rounds + 1):
        covered = confident[:, np.flatnonzero(~is_positive)]
        is_overrun = 2 * covered.any(axis=0).sum() > covered.shape[1]
        models.append(regions)
        added.append(new)
        ratios.append(np.inf if is_overrun else expansion.ratio(confident, slack))
        agreements.append(expansion.agreement([np.outer([-1, 1], 2 * c - 1.0) for c in confident]))
    last = len(models) - 1
    best = int(np.argmin(ratios)) if stop_early else last
    # A round's ratio measures the step from the round before, so the edge lies between the two.
    if 0 < best < last and ratios[best - 1] < ratios[best + 1]:
        best -= 1
    reason = "turned down" if best < last else "max_rounds" if last == max_rounds else "settled"
    return Outcome([(1, models[best])], reason, added[1 : best + 1], 1, agreements[best])
