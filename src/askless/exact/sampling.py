"""Random rules from those that fit the answers: |rule| < 1 and normals @ rule > -give.

Nothing here can make a proof wrong. It only decides which questions look worth asking.
"""

import functools
from collections.abc import Callable

import numpy as np

from askless.arrays import Floats

_MAX_NEWTON_STEPS = 100
_STRIDES = 1 - 0.7 ** np.arange(1, 12)
_SWEEPS = 3


class VersionSpace:
    """A central rule, and as rows the half-axes of an ellipsoid of rules around it.

    The ball of rules is `stretch` times as long along the first coordinate, the intercept.
    """

    def __init__(self, normals: Floats, give: float, stretch: float = 1) -> None:
        self._stretch = np.array([stretch] + [1.0] * (normals.shape[1] - 1))
        self._normals, self._give = normals * self._stretch, give
        self._centre, self._half_axes = _inscribe(self._normals, give)
        self.centre, self.half_axes = self._centre * self._stretch, self._half_axes * self._stretch

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """Return `n` nearly uniform rules, by hit-and-run along the ellipsoid's axes."""
        burn_in = n // 10
        uniforms = rng.random((burn_in + n, _SWEEPS * len(self._centre)))
        gaps, rates = self._normals @ self._centre + self._give, self._half_axes @ self._normals.T
        rules = _compiled()(self._centre.copy(), gaps, self._half_axes, rates, uniforms)[burn_in:]
        drawn: Floats = rules / np.linalg.norm(rules, axis=1, keepdims=True) * self._stretch
        return drawn


def root_of_covariance(rules: Floats) -> Floats:
    """Return R such that R.T @ R is the covariance, without squaring away its thin directions."""
    return np.asarray(np.linalg.qr((rules - rules.mean(axis=0)) / np.sqrt(len(rules)), mode="r"))


def _inscribe(normals: Floats, give: float) -> tuple[Floats, Floats]:
    """Return the analytic centre, and as rows the half-axes of Dikin's ellipsoid around it.

    Newton's method starts from zero, which `give` puts strictly inside whatever the answers are.
    """
    width = normals.shape[1]
    centre = np.zeros(width)
    for _ in range(_MAX_NEWTON_STEPS):
        gaps, room = normals @ centre + give, 1 - centre @ centre
        scaled = normals / gaps[:, None]
        root = np.vstack([scaled, np.eye(width) * np.sqrt(2 / room), 2 * centre / room])
        _, curvatures, axes = np.linalg.svd(root, full_matrices=False)
        half_axes = axes / curvatures[:, None]
        pull = half_axes @ (scaled.sum(axis=0) - 2 * centre / room)
        if pull @ pull < 0.05:
            break
        step = pull @ half_axes
        along, square = centre @ step, step @ step
        to_sphere = (np.sqrt(along**2 + square * room) - along) / square
        reach = 1 / max(1 / to_sphere, -(scaled @ step).min(initial=0))
        lengths = np.append(reach * _STRIDES, 1 / (1 + np.linalg.norm(pull)))
        trials = centre + np.outer(lengths, step)
        margins = np.column_stack([trials @ normals.T + give, 1 - (trials**2).sum(axis=1)])
        is_inside = margins.min(axis=1) > give / 1000
        if not is_inside.any():
            break
        centre = trials[is_inside][np.log(margins[is_inside]).sum(axis=1).argmax()]
    return centre, half_axes


@functools.cache
def _compiled() -> Callable[..., Floats]:
    from askless.compiled import compiled

    return compiled(_walk)


def _walk(rule: Floats, gaps: Floats, axes: Floats, rates: Floats, uniforms: Floats) -> Floats:
    """Move to a uniform point of the chord along each axis in turn. `rates` is axes @ normals.T."""
    width = len(rule)
    rules = np.empty((len(uniforms), width))
    for i in range(len(uniforms)):
        for move in range(uniforms.shape[1]):
            k = move % width
            square, along, room = 0.0, 0.0, 1.0
            for j in range(width):
                square += axes[k, j] ** 2
                along += axes[k, j] * rule[j]
                room -= rule[j] ** 2
            half_chord = np.sqrt(along**2 + square * max(room, 1e-15))
            # Reciprocals of the distances to either end, which need no branch on a rate's sign.
            behind, ahead = square / (half_chord + along), square / (half_chord - along)
            for j in range(len(gaps)):
                nearness = rates[k, j] / max(gaps[j], 1e-100)
                behind, ahead = max(behind, nearness), max(ahead, -nearness)
            length = uniforms[i, move] * (1 / ahead + 1 / behind) - 1 / behind
            for j in range(width):
                rule[j] += length * axes[k, j]
            for j in range(len(gaps)):
                gaps[j] += length * rates[k, j]
        for j in range(width):
            rules[i, j] = rule[j]
    return rules
