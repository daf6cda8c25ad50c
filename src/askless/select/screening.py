"""Each row's chance of being a member of a rare class, from its rank alone.

A model that has been taught mostly on members ranks well, but its probabilities for the long tail
are off by a factor of ten or more. So the chance starts at the rate at which members have lately
turned up, and falls off along the ranking, down to a few members that could be anywhere.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from askless.arrays import Floats, Ints, Mask
from askless.data.features import Features
from askless.models.kernel import peaked
from askless.select.batch import best_rows

_FALL = 5  # The chance falls as this power of a row's place in the screening.
_LATELY = 0.3  # The share of the screening that sets where it starts.
# Shares of the members that turn up late: evenly in the log of their place, and anywhere at all.
_LATE, _ODD = 0.005, 0.006
_N_NEAREST, _MAX_MEMBERS, _BLOCK = 3, 300, 20_000
_FUSION = 10  # Added to ranks before their reciprocals are summed.


def nearness(pool: Features, members: Ints) -> Floats:
    """Score how much closer each row is to its nearest members than to rows at large.

    A classifier puts a row that is much like a member and even more like some non-member at the
    very bottom. That is just where doubtful members hide, so this is ranked beside it.
    """
    members, anyone = members[-_MAX_MEMBERS:], np.linspace(0, len(pool) - 1, 100).astype(int)
    known, scores = np.append(members, anyone), np.empty(len(pool), np.float32)
    words = None if pool.words is None else sparse.csr_array(pool.words[known].T)
    for start in range(0, len(pool), _BLOCK):
        rows = slice(start, start + _BLOCK)
        alike = peaked(pool.dense[rows], pool.dense[known])
        if words is not None:
            alike += 2 / 3 * (pool.words[rows] @ words).toarray()  # type: ignore[index]
        nearest = np.sort(alike[:, : len(members)])[:, -_N_NEAREST:]
        scores[rows] = nearest.mean(axis=1) - alike[:, len(members) :].mean(axis=1)
    return scores


def chances(
    rankings: Sequence[Floats], hits: Mask, n_members: float, rng: np.random.Generator
) -> Floats:
    """Return the chance for the rows still to be screened, given scores that each rank them.

    `hits` says which of the rows screened so far were members, of `n_members` known of in all.
    """
    fused = sum(1 / (_FUSION + _ranks(scores, rng)) for scores in rankings)
    n_screened = max(len(hits), n_members, 10)
    place = n_screened + _ranks(np.asarray(fused), rng)
    lately = hits[len(hits) - min(len(hits), int(_LATELY * n_screened)) :]
    expected = np.sum((n_screened / (n_screened - np.arange(len(lately)))) ** _FALL)
    head = (lately.sum() + 0.05) / (expected + 1) * (n_screened / place) ** _FALL
    late = _LATE / (place * math.log(2 + len(place) / n_screened))
    tail = max(n_members + head.sum(), 10) * (late + _ODD / (n_screened + len(place)))
    return np.asarray(np.minimum(head + tail, 0.99))


def _ranks(scores: Floats, rng: np.random.Generator) -> Ints:
    ranks = np.empty(len(scores), np.intp)
    ranks[best_rows(scores, len(scores), rng)] = np.arange(len(scores))
    return ranks
