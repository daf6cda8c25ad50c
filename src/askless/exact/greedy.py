"""Dasgupta's rule: ask whatever splits the surviving rules most evenly, for what it costs."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from askless.arrays import Floats, Ints, Mask
from askless.exact.answers import Query
from askless.exact.sampling import root_of_covariance

N_COMPARED = 48
_N_SHORTLISTED = 400
_N_AT_ONCE = 4096
_SPACING = 20
_LEAST_WORTH = 0.2  # In bits. A label that surprises no sampled rule still settles its own row.


@dataclass(frozen=True)
class Committee:
    """Sampled `rules`, one a row, that judge questions about the `points`."""

    points: Floats
    rules: Floats

    def vote(self) -> Mask:
        """Return the majority's label for every point."""
        means, variances = self._moments(self.points)
        vote: Mask = means >= 0
        # By Cantelli's inequality, the majority sides with a mean one deviation or more from zero.
        close = np.flatnonzero(means**2 <= variances)
        for rows in np.array_split(close, len(close) // _N_AT_ONCE + 1):
            vote[rows] = 2 * np.count_nonzero(self._scores(rows) >= 0, axis=1) >= len(self.rules)
        return vote

    def by_doubt(self, rows: Ints) -> Ints:
        """Sort `rows` by how many standard deviations their mean score lies from zero."""
        means, variances = self._moments(self.points.take(rows, axis=0))
        return rows[np.argsort(means**2 / (variances + 1e-300))]

    def disputed(self, rows: Ints) -> Ints:
        """Return the most doubtful of `rows`, if the rules disagree on them."""
        shortlist = self.by_doubt(rows)[:_N_SHORTLISTED]
        return shortlist[_bits(self._scores(shortlist)) > 0]

    def best(self, rows: Ints, compare_cost: float | None, asked: Set[Query]) -> Query:
        """Choose a label or a comparison among `rows`, by its bits for each unit of cost.

        Comparisons say nothing of the threshold. So one counts only for the share of the two
        scores' variance that lies in their difference, or cheap ones would sort the whole pool.
        """
        scores = self._scores(rows)
        worths = _bits(scores)
        label = Query(int(rows[worths.argmax()]))
        if compare_cost is None:
            return label
        left, right = np.triu_indices(min(len(rows), N_COMPARED), 1)
        covariance = np.atleast_2d(np.cov(scores[:N_COMPARED]))
        both = covariance[left, left] + covariance[right, right]
        relevance = np.minimum((both - 2 * covariance[left, right]) / (both + 1e-18), 1)
        pair_worths = _bits(scores[left] - scores[right]) * relevance
        least = compare_cost * max(worths.max(), _LEAST_WORTH)
        return _best_pair(rows[left], rows[right], pair_worths - least, asked) or label

    def climb(self, rows: Ints, sign: int, asked: Set[Query], *, is_time_to_look: bool) -> Query:
        """Close in on the one of `rows` that leans farthest toward `sign`, or ask its label.

        By volume, nearly all rules soon say that a class not yet seen is empty, and no label
        splits them. They still differ on which row would be the first to belong to it.
        """
        leaders = rows[(sign * self.rules[::_SPACING] @ self.points[rows].T).argmax(axis=1)]
        leaders, counts = np.unique(leaders, return_counts=True)
        scores = self._scores(leaders)
        label = Query(int(leaders[np.lexsort([sign * scores.mean(axis=1), counts])[-1]]))
        if is_time_to_look:
            return label
        left, right = np.triu_indices(len(leaders), 1)
        worths = _bits(scores[left] - scores[right])
        return _best_pair(leaders[left], leaders[right], worths, asked) or label

    def _scores(self, rows: Ints) -> Floats:
        return self.points[rows] @ self.rules.T

    def _moments(self, points: Floats) -> tuple[Floats, Floats]:
        spreads = points @ root_of_covariance(self.rules).T
        return points @ self.rules.mean(axis=0), np.einsum("ij,ij->i", spreads, spreads)


def _bits(scores: Floats) -> Floats:
    """Return the entropy of the sign in each row of `scores`, which has a column for each rule."""
    share = np.count_nonzero(scores >= 0, axis=1) / scores.shape[1]
    entropy: Floats = (entr(share) + entr(1 - share)) / np.log(2)
    return entropy


def _best_pair(left: Ints, right: Ints, gains: Floats, asked: Set[Query]) -> Query | None:
    order = np.argsort(-gains, kind="stable")[: np.sum(gains > 0)]
    pairs = ((int(left[k]), int(right[k])) for k in order)
    return next(
        (Query(i, j) for i, j in pairs if asked.isdisjoint({Query(i, j), Query(j, i)})), None
    )
