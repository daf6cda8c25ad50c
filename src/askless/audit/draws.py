"""Weighted draws without replacement, each with the exact chance and bet that the test needs."""

import hashlib
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from askless.arrays import Floats, Ints, Mask
from askless.log import Log
from askless.log.events import Frozen, Planned
from askless.log.targets import default_max_error


def share_of_delta(audit: int) -> Fraction:
    """Return the part of δ that audit 1, 2, ... may spend: 0.9, 0.09, ... They sum to 1."""
    return Fraction(9, 10**audit)


def freeze(log: Log, labels: Ints, confidence: Floats, tiers: Ints | None = None) -> Frozen:
    """Return the event that would begin the log's next audit, of these labels."""
    default, share = default_max_error(labels, log.n_rows), share_of_delta(log.n_audits + 1)
    return Frozen(labels, confidence, default, share, tiers)


def generator(log: Log) -> np.random.Generator:
    """Seed a plan's draws, so that other labels, or a later plan, get fresh ones."""
    assert log.frozen is not None
    digest = hashlib.sha256(log.frozen.labels.astype("<i4").tobytes()).digest()
    return np.random.default_rng([log.seed, log.n_audits, log.n_asked, int.from_bytes(digest)])


def draw(
    plan: Planned, is_asked: Mask, rng: np.random.Generator
) -> Iterator[tuple[int, float, float]]:
    """Yield (row, chance, bet) for successive draws among the rows not yet asked."""
    rows = np.flatnonzero(~is_asked)
    weights = plan.weights[rows]
    if not 0 <= plan.stake < weights.min():
        raise ValueError("A plan must stake less than the smallest weight of a row not yet asked.")
    total = int(weights.sum(dtype=np.int64))
    # Exponential clocks ring in the order of successive weighted draws.
    times = rng.exponential(size=len(rows))
    for i in _in_order(np.divide(times, weights, out=times)):
        weight = int(weights[i])
        yield int(rows[i]), weight / total, plan.stake / total
        total -= weight


def _in_order(times: Floats) -> Iterator[int]:
    """Yield the positions of the times from the earliest on, sorting only as far as is needed."""
    passed, span = -np.inf, 4 / len(times)
    while passed < np.inf:
        until = span if span < 1 else np.inf
        ringing = np.flatnonzero((times > passed) & (times <= until))
        yield from ringing[np.argsort(times[ringing])]
        passed, span = until, 16 * span
