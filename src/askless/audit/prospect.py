"""One target's audit as it looks from here: its risks, the best that it can aim for, the plan."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from askless.arrays import Floats
from askless.audit.plan import Outlook, Plan, Standing

# Risks are uncertain, and only draws can show that they are low. So steps that cannot be taken
# back are judged as if the risks were this many standard deviations lower.
HOPE = 0.4


@dataclass(frozen=True, eq=False)
class Prospect:
    """On too small a budget, it aims as low as it can.

    `assess(hope)` gives each unasked row's expected loss, and where the audit stands, were the
    risks so many standard deviations lower. Of the `n_rows` unasked rows, it may give a sample.
    """

    assess: Callable[[float], tuple[Floats, Standing]]
    n_rows: int
    n_affordable: int | None
    patience: float
    sought: int | None = None  # The class, if the target is its recall.
    fixed_weights: Floats | None = None  # To draw by, whatever the plan.
    hope: float = 0

    @property
    def is_error(self) -> bool:
        return self.sought is None

    @property
    def risk(self) -> Floats:
        return self._assessed[0]

    @property
    def loss(self) -> float:
        """The loss expected among all the unasked rows."""
        return float(self.risk.mean()) * self.n_rows

    @property
    def standing(self) -> Standing:
        return self._assessed[1]

    @cached_property
    def outlook(self) -> Outlook:
        return Outlook(self.risk, self.standing, self.n_rows)

    @cached_property
    def is_affordable(self) -> bool:
        return self.outlook.plan(self.standing.allowed).cost <= (self.n_affordable or math.inf)

    @cached_property
    def aim(self) -> float:
        """The loss to be shown at most: that allowed, if the budget reaches so far."""
        if self.n_affordable is None or self.is_affordable:
            return self.standing.allowed
        return max(self.standing.allowed, self.outlook.lowest_allowed(self.n_affordable))

    @cached_property
    def plan(self) -> Plan:
        plan = self.outlook.plan(self.aim, self.patience)
        return plan if self.fixed_weights is None else replace(plan, n_outright=0)

    @property
    def weights(self) -> Floats:
        return self.plan.weights(self.risk) if self.fixed_weights is None else self.fixed_weights

    def hoping(self, hope: float) -> "Prospect":
        return replace(self, hope=hope)

    @cached_property
    def _assessed(self) -> tuple[Floats, Standing]:
        return self.assess(self.hope)
