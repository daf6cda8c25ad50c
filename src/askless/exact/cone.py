"""The rules that fit the answers, and what all of them agree on, in spite of rounding.

A rule is a unit vector, and its score for a point is their dot product. Each answer is a normal
with normal @ rule >= -give. So for any weights >= 0, however they were found,

    target @ rule >= -|target - weights @ normals| - give * sum(weights).

Every proof here is that inequality. Solvers only suggest weights, and are not trusted.
"""

from contextlib import suppress
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from askless.arrays import Floats, Mask
from askless.exact.frame import EPSILON
from askless.exact.sampling import VersionSpace

Signs = NDArray[np.int8]
_WIDENING = 1.4
_MAX_WIDENINGS = 30
_MAX_WITNESSES = 1000
_NARROW = 1e-8  # So few rows lie within this much slack that a generous margin costs nothing.


class Cone:
    """`slack` bounds the error in any one score, and `radius` the length of any point."""

    def __init__(self, normals: Floats, *, slack: float, radius: float) -> None:
        n_answers, width = normals.shape
        self.normals, self._slack, self._radius = normals, slack, radius
        self._rounding = 2 * (n_answers + width + 4) * EPSILON  # Of any one sum or product here.
        self.give = 2 * (slack + self._rounding * radius)
        # The last equation makes the solver prefer small weights, which magnify `give` least.
        self._system = np.vstack([normals.T, np.full(n_answers, self.give)])
        # anchor @ rule is the 1-norm of normals @ rule, but for terms above -give, and so is at
        # least `_lift`. If that is positive, a target that can spare some anchor has a margin.
        self._anchor, self._lift = _anchored(normals, self.give)
        self._witnesses = np.empty((0, width))

    @cached_property
    def space(self) -> VersionSpace:
        # In a round ball nearly every rule cuts the pool in the middle, which hides rare classes.
        return VersionSpace(self.normals, self.give, stretch=3 * self.normals.shape[1])

    def is_empty(self) -> bool:
        """Say whether it is certain that no rule fits, even one that rounds its scores."""
        return bool(
            self._lift > 0 and self._lift > 2 * np.sum(self._shortfall(-self._anchor[None]))
        )

    def weights(self, target: Floats) -> Floats:
        """Suggest non-negative weights for the normals that add up to nearly `target`."""
        if len(self.normals):
            with suppress(RuntimeError):  # Out of iterations.
                found: Floats = nnls(self._system, np.append(target, 0))[0]
                return np.maximum(found, 0)
        return np.zeros(len(self.normals))

    def spans(self, target: Floats) -> bool:
        """Say whether the normals add up to `target`, as far as rounding lets one tell."""
        gap, allowance = self._shortfall(target[None])
        return bool(gap[0] <= allowance[0])

    def examine(self, points: Floats) -> tuple[Signs, Mask]:
        """Return the sign that each point is forced to have, or 0, and which signs are proved.

        A sign that is not proved lies on a knife edge: it holds as far as rounding lets one tell.
        """
        signs = np.where(points @ self.space.centre >= 0, 1, -1).astype(np.int8)
        targets = points * signs[:, None]
        is_forced = (targets @ self._witnesses.T).min(axis=1, initial=0) > -1e-6
        gaps, allowances = self._shortfall(targets[is_forced], keep_witnesses=True)
        is_forced[is_forced] = is_near = gaps <= allowances
        is_proved = np.zeros(len(points), bool)
        if self._lift > 0:
            left, margins = np.flatnonzero(is_forced), 16 * allowances[is_near]
            is_proved[left] = margins > 2 * self._needs(targets[left], margins)
            margins = allowances[is_near]
            for _ in range(3 if self._slack > _NARROW else 0):
                is_left = ~is_proved[left]
                left, margins = left[is_left], 1.1 * margins[is_left]
                needs = self._needs(targets[left], margins)
                is_proved[left], margins = margins > 1.01 * needs, needs
        return signs * is_forced, is_proved

    def sweep(self, points: Floats) -> Signs:
        """Prove the signs of most points at once, by a box around the rules. The rest get 0."""
        if self._box is None:
            return np.zeros(len(points), np.int8)
        inverse, prices, floor = self._box
        parts = points @ inverse
        signs: Signs = np.sign(parts[:, 0]).astype(np.int8)
        sideways = parts[:, 1:] * signs[:, None]
        needed = np.maximum(sideways, 0) @ prices[0] - np.minimum(sideways, 0) @ prices[1] + floor
        signs[np.abs(parts[:, 0]) <= needed * (1 + self._rounding)] = 0
        return signs

    @cached_property
    def _box(self) -> tuple[Floats, Floats, float] | None:
        """Split any point into anchor and axes, and price each axis, both ways, in anchor.

        An axis costs p if (p * anchor + axis) @ rule >= 0 for every rule. A point is proved
        positive if its own share of anchor pays for its axes, and for the floor.
        """
        centre, half_axes = self.space.centre, self.space.half_axes
        height = self._anchor @ centre
        if self._lift <= 0 or height <= self._slack:
            return None
        across = half_axes - np.outer(half_axes @ centre, centre) / (centre @ centre)
        _, widths, axes = np.linalg.svd(across)
        directions = np.vstack([axes[:-1], -axes[:-1]])
        prices = np.tile(widths[:-1], 2) / height
        short = np.arange(len(prices))
        for _ in range(_MAX_WIDENINGS):
            prices[short] *= _WIDENING
            walls = np.outer(prices[short], self._anchor) + directions[short]
            gaps, allowances = self._shortfall(walls)
            prices[short] += 2 * (gaps + allowances) / self._lift * (gaps <= allowances)
            if not len(short := short[gaps > allowances]):
                break
        else:
            return None
        basis = np.vstack([self._anchor, axes[:-1]])
        inverse = np.linalg.pinv(basis)
        error = np.linalg.norm(inverse @ basis - np.eye(len(basis)))
        error += self._rounding * np.linalg.norm(np.abs(inverse) @ np.abs(basis))
        floor = 2 * (self._slack + self._radius * error) / self._lift
        return inverse, prices.reshape(2, -1), floor

    def _needs(self, targets: Floats, margins: Floats) -> Floats:
        """Spare each target's margin. It is proved if that margin exceeds what is returned."""
        gaps, allowances = self._shortfall(targets - np.outer(margins / self._lift, self._anchor))
        return gaps + allowances

    def _shortfall(self, targets: Floats, *, keep_witnesses: bool = False) -> tuple[Floats, Floats]:
        """Return gaps and allowances such that target @ rule >= slack - gap - allowance."""
        weights = np.zeros((len(targets), len(self.normals)))
        for i, target in enumerate(targets):
            weights[i] = self.weights(target)
        misses = weights @ self.normals - targets
        gaps = np.linalg.norm(misses, axis=1)
        allowances = self.give * (1 + weights.sum(axis=1))
        allowances += self._rounding * np.linalg.norm(targets, axis=1)
        if keep_witnesses:
            # A miss is itself a rule that fits, and shows that other points are not forced either.
            is_clear = gaps > np.maximum(1e-6, allowances)
            found = misses[is_clear] / gaps[is_clear, None]
            found = found[(found @ self.normals.T).min(axis=1, initial=0) > -self.give]
            self._witnesses = np.vstack([found, self._witnesses])[:_MAX_WITNESSES]
        return gaps, allowances


def _anchored(normals: Floats, give: float) -> tuple[Floats, float]:
    """Return a sum of normals, and a bound below its score under every rule.

    Late answers lie near the plane, and add more give than lift. They are left out if it matters.
    """
    n_answers, width = normals.shape
    least = np.linalg.svd(normals, compute_uv=False)[-1] if n_answers >= width else 0
    whole = normals.sum(axis=0), least - 3 * n_answers * give
    if n_answers < 2 * width or give < _NARROW or whole[1] > 0.9 * least:
        return whole
    return max(whole, _anchored(normals[: 2 * n_answers // 3], give), key=lambda each: each[1])
