"""Belief about the rule when each answer is wrong, once and for all, with a known chance."""

import numpy as np

from askless.arrays import Floats
from askless.exact.sampling import root_of_covariance

MAX_DOUBT = 0.001
CREDENCE = 0.99
_N_PARTICLES = 500
_MOVES_PER_COLUMN = 4


class Posterior:
    """Rules drawn from a Gaussian prior, times noise / (1 - noise) for each answer they deny.

    This is sequential Monte Carlo: weigh by new answers, resample, and move by Metropolis steps.
    """

    def __init__(self, width: int, noise: float, rng: np.random.Generator) -> None:
        self._particles = rng.standard_normal((_N_PARTICLES, width))
        self._penalty, self._rng = np.log((1 - noise) / noise), rng
        self._n_seen = 0

    def rules(self, normals: Floats) -> Floats:
        """Return unit rules, given the normals of all answers so far, in the order told."""
        weights = np.ones(_N_PARTICLES)
        for k in range(self._n_seen, len(normals)):
            weights *= np.exp(-self._penalty * (self._particles @ normals[k] < 0))
            weights /= weights.sum()
            if k + 1 == len(normals) or weights @ weights > 2 / _N_PARTICLES:
                spokes = (self._rng.random() + np.arange(_N_PARTICLES)) / _N_PARTICLES
                self._particles = self._particles[weights[:-1].cumsum().searchsorted(spokes)]
                self._move(normals[: k + 1])
                weights = np.ones(_N_PARTICLES)
        self._n_seen = len(normals)
        unit: Floats = self._particles / np.linalg.norm(self._particles, axis=1, keepdims=True)
        return unit

    def _move(self, normals: Floats) -> None:
        def energy(rules: Floats) -> Floats:
            denied = np.count_nonzero(rules @ normals.T < 0, axis=1)
            total: Floats = self._penalty * denied + (rules**2).sum(axis=1) / 2
            return total

        particles, rng = self._particles, self._rng
        n, width = particles.shape
        shape = root_of_covariance(particles) / np.sqrt(width)
        energies = energy(particles)
        for _ in range(_MOVES_PER_COLUMN * width):
            # The odd long stride finds rules that a run of wrong answers had made unlikely.
            strides = rng.lognormal(0.5, 1, (n, 1))
            proposed = particles + strides * rng.standard_normal((n, width)) @ shape
            new_energies = energy(proposed)
            is_taken = new_energies - energies < rng.exponential(size=n)
            particles[is_taken], energies[is_taken] = proposed[is_taken], new_energies[is_taken]


def is_settled(points: Floats, rules: Floats) -> bool:
    """Say whether `CREDENCE` of the rules differ from their vote on at most `MAX_DOUBT` of points.

    A rare class tightens that to a quarter of its own share, or it could be missed altogether.
    """
    labels = rules.astype(np.float32) @ points.T.astype(np.float32) >= 0
    vote = 2 * np.count_nonzero(labels, axis=0) >= len(rules)
    allowed = min(MAX_DOUBT, vote.mean() / 4, (1 - vote.mean()) / 4) * len(points)
    return bool(np.mean(np.count_nonzero(labels != vote, axis=1) <= allowed) >= CREDENCE)
