"""An audit as it looks from here: its risks, the best that it can aim for, and the plan."""

import math
from fractions import Fraction
from functools import cached_property

import numpy as np

from askless.arrays import Floats
from askless.audit import draws, ledger
from askless.audit.plan import Outlook, Plan, Standing
from askless.audit.risk import Calibration
from askless.classes import NO_ANSWER
from askless.events import Kind
from askless.log import Log


class Prospect:
    """An audit of labels with these doubts. On too small a budget, it aims as low as it can."""

    def __init__(
        self,
        calibration: Calibration,
        doubt: Floats,
        standing: Standing,
        n_affordable: int | None,
        hope: float = 0,
    ) -> None:
        self._calibration, self._doubt, self._hope = calibration, doubt, hope
        self.standing, self.n_affordable = standing, n_affordable

    @cached_property
    def risk(self) -> Floats:
        return self._calibration.risk(self._doubt, self._hope)

    @cached_property
    def outlook(self) -> Outlook:
        return Outlook(self.risk, self.standing)

    @cached_property
    def aim(self) -> float:
        """The wrong labels to be shown at most: those allowed, if the budget reaches that far."""
        allowed = self.standing.allowed
        if self.n_affordable is None or self.outlook.plan(allowed).cost <= self.n_affordable:
            return allowed
        return max(allowed, self.outlook.lowest_allowed(self.n_affordable))

    @cached_property
    def plan(self) -> Plan:
        return self.outlook.plan(self.aim)

    def hoping(self, hope: float) -> "Prospect":
        """Return the same audit, were its risks so many standard deviations lower."""
        return Prospect(self._calibration, self._doubt, self.standing, self.n_affordable, hope)


def calibrate(log: Log) -> Calibration:
    """Hold the model's doubts against the answers that followed them."""
    asked = log.questions
    # A prediction says less about today's model the more that model has been taught since.
    taught = np.cumsum(~np.isin(asked["kind"], [Kind.DRAW, Kind.OUTRIGHT]))
    weight = (taught / taught[-1]) ** 2
    weight[(asked["prediction"] == NO_ANSWER) | (asked["answer"] == NO_ANSWER)] = 0
    return Calibration(asked["doubt"], asked["answer"] != asked["prediction"], weight)


def standing_if_frozen(log: Log, max_error: Fraction) -> Standing:
    """Return where a new audit would start."""
    delta = (1 - log.target.confidence) * draws.share_of_delta(log.n_audits + 1)
    return Standing(math.floor(max_error * (log.n_rows - log.n_unsure)), -math.log(delta))


def standing_now(log: Log) -> Standing:
    """Sum up the audit so far, leaving out the last draws if their answers are still to come."""
    evidence = ledger.gather(log)
    allowed = evidence.allowed(ledger.max_error(log))
    waiting = np.isin(evidence.draws["row"], log.questions["row"][sorted(log.open)])
    n_settled = np.flatnonzero(~waiting).max(initial=-1) + 1
    won = evidence.log_wealth(allowed)[n_settled - 1] if n_settled else 0.0
    shortfall = max(evidence.threshold(log.target.confidence) - won, 0.0)
    return Standing(allowed, shortfall, evidence.draws["bet"][:n_settled].sum())
