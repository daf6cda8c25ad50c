"""The next teaching questions: first to cover the pool, then where the model is in doubt."""

import numpy as np

from askless.arrays import Floats, Ints, Mask
from askless.data.features import among
from askless.log import Log
from askless.select.batch import best_rows, herd

COVERAGE_START = 10
_COVERAGE_CANDIDATES = 600
_DOUBTFUL_CANDIDATES = 300
_REMEMBERED = 1_000

# Asking only the most doubtful rows never shows how often the others are wrong, and that decides
# when to freeze. So a share of the questions is drawn in proportion to doubt.
_PROBE_SHARE = 0.15
_PROBE_FROM = 30
_SEARCH_PROBE_SHARE = 0.5


def lesson(
    log: Log,
    points: Floats,
    copies: np.ndarray,
    doubt: Floats | None,
    n: int,
    rng: np.random.Generator,
    is_free: Mask,
) -> Ints:
    """Choose up to `n` rows that are free. Without `doubt`, choose them to cover the pool."""
    asked = log.questions["row"]
    rows = np.flatnonzero(is_free)
    # The doubt already allows for answered copies, but not for those still waiting.
    settled = asked if doubt is None else asked[sorted(log.open)]
    worth = np.ones(len(rows)) if doubt is None else doubt[rows]
    kinds = copies[rows]
    worth[among(kinds, copies[settled])] = 0

    def shortlist(scores: Floats, size: int) -> Ints:
        best = best_rows(scores, size, rng)
        return _one_of_each(best[: max(1, np.count_nonzero(scores[best]))], kinds)

    n_probes = 0
    if doubt is not None and log.n_asked >= _PROBE_FROM:
        n_probes = rng.binomial(n - 1, _PROBE_SHARE)
    elif doubt is None and log.n_asked >= COVERAGE_START:
        # Coverage favours crowded regions, and the class not yet seen may be thinly spread.
        n_probes = rng.binomial(n, _SEARCH_PROBE_SHARE)
    listed = shortlist(worth, _COVERAGE_CANDIDATES if doubt is None else _DOUBTFUL_CANDIDATES)
    recent = points[asked[-_REMEMBERED:]]
    picks = listed[herd(points[rows[listed]], worth[listed] ** 2, recent, n - n_probes)]
    if n_probes:
        picks = np.append(picks, shortlist(worth / rng.exponential(size=len(rows)), n_probes))
    return rows[_one_of_each(picks, kinds)]


def _one_of_each(picks: Ints, copies: np.ndarray) -> Ints:
    """Keep only the first of any picks that are copies of each other."""
    return picks[np.sort(np.unique(copies[picks], return_index=True)[1])]
