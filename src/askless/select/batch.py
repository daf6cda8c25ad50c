"""Batches of rows that are worth asking and unlike each other."""

import numpy as np

from askless.arrays import Floats, Ints
from askless.models.kernel import similarity


def best_rows(scores: Floats, n: int, rng: np.random.Generator) -> Ints:
    """Return the positions of the `n` highest scores, best first."""
    # Early models tie often, and a sorted file would then offer only one class.
    least = np.partition(scores, -n)[-n] if 0 < n < len(scores) else -np.inf
    shuffled = rng.permutation(np.flatnonzero(scores >= least))
    return shuffled[np.argsort(-scores[shuffled], kind="stable")[:n]]


def herd(candidates: Floats, worth: Floats, asked: Floats, n: int) -> Ints:
    """Pick `n` candidates that stand for the others, beyond what `asked` points already do.

    With c_i the similarity of candidate i to the closest point asked or picked, each pick x
    maximises Σ_i worth_i max(similarity(i, x) - c_i, 0). With equal worth this covers the pool.

    References
    ----------
    Bae et al. (2024, 2025), MaxHerding and Uncertainty Herding.
    """
    gain = similarity(candidates, candidates)
    gain -= similarity(asked, candidates).max(axis=0, initial=0)
    picks: list[int] = []
    for _ in range(min(n, len(candidates))):
        total = np.maximum(gain, 0, out=gain) @ worth.astype(gain.dtype)
        total[picks] = -1
        picks.append(int(total.argmax()))
        gain -= gain[picks[-1]].copy()
    return np.array(picks, np.intp)
