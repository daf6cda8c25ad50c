"""The answers still needed for any target, if teaching may go on before the audit."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from askless.audit.plan import Outlook
from askless.audit.prospect import Prospect

_TYPICAL_HOPE = 0.9


class Forecast:
    """Made when `n_asked` questions were out, for a model fitted on `n_taught` answers.

    Teaching is taken to remove the riskiest rows, and to shrink the others' risk as
    answers^-`learning_rate`. During an audit the labels are frozen, and `n_taught` is 0.
    """

    def __init__(
        self, audit: Prospect, n_asked: int, n_taught: int = 0, learning_rate: float = 0
    ) -> None:
        self.audit, self.n_asked = audit, n_asked
        self._n_taught, self._learning_rate = n_taught, learning_rate
        self._outlooks: dict[int, Outlook] = {}

    def cost(self, allowed: float, growths: Iterable[float] = (0.1, 0.5, 1, 2, 4, 8)) -> float:
        """Return the fewest answers to show `allowed`, perhaps teaching by a growth first."""
        cost = self.audit.outlook.plan(allowed).cost
        for growth in growths:
            n = math.ceil(growth * self._n_taught)
            if 0 < n < min(self.audit.n_rows, cost):
                cost = min(cost, n + self._after_teaching(n).plan(allowed).cost)
        return cost

    @cached_property
    def typical(self) -> "Forecast":
        """The forecast to show. Plans allow for rare, dear surprises, and most runs have none."""
        return self.hoping(_TYPICAL_HOPE)

    def hoping(self, hope: float) -> "Forecast":
        """Return the same forecast, were the risks so many standard deviations lower."""
        return Forecast(self.audit.hoping(hope), self.n_asked, self._n_taught, self._learning_rate)

    def _after_teaching(self, n: int) -> Outlook:
        if n not in self._outlooks:
            shrink = (1 + n / self._n_taught) ** -self._learning_rate
            audit, n_left = self.audit, self.audit.n_rows - n
            kept = np.sort(audit.risk)[: max(1, round(len(audit.risk) * n_left / audit.n_rows))]
            self._outlooks[n] = Outlook(kept * shrink, audit.standing, n_left)
        return self._outlooks[n]
