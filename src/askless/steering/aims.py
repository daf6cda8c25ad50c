"""What is left to show for each target, as the model sees it. It decides cost alone."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from askless.arrays import Floats, Ints
from askless.audit import draws, ledger, subsets
from askless.audit.evidence import Evidence, log_wealth
from askless.audit.plan import Standing, subset_weights
from askless.audit.prospect import Prospect
from askless.audit.recall import RecallEvidence, false_member_loss
from askless.audit.risk import LEAST_DOUBT, Calibration
from askless.log import Log
from askless.log.classes import NO_ANSWER
from askless.log.events import AUDITING, Frozen, Kind
from askless.models.belief import Belief
from askless.select import screening
from askless.select.pivot import Verdicts
from askless.steering.working import WorkingSet

_CAUTION = 0.5  # Abstaining aims at every row only if that is in reach at this much more risk.
# Where no label can improve, a row may as well be asked outright after draws have shown the need.
_PATIENCE = 0.15


class Aims:
    """The prospects of the log's targets, for the audit under way or for a new one.

    The log may be narrowed to a `working` set. Its gauges then stand for the pool.
    """

    def __init__(
        self,
        log: Log,
        belief: Belief,
        n_affordable: int | None,
        can_learn: bool,
        working: WorkingSet | None,
    ) -> None:
        self._log, self._belief, self._n_affordable = log, belief, n_affordable
        self.unasked = ~log.is_asked & working.is_gauge if working else ~log.is_asked
        self._n_rows = working.n_rows if working else log.n_rows
        self._patience = 0 if can_learn else _PATIENCE

    @cached_property
    def freeze(self) -> Frozen:
        """The event that would begin a new audit."""
        log, belief, tiers = self._log, self._belief, None
        if log.target.abstain:
            rng = np.random.default_rng([log.seed, log.n_audits])
            tiers = subsets.tiers(belief.doubt * self.unasked, rng)
        return draws.freeze(log, belief.labels, 1 - belief.doubt, tiers)

    @cached_property
    def fresh(self) -> list[Prospect]:
        """The prospects if the model's labels were frozen now, the dearest first."""
        then = self._log.snapshot()
        then.append(self.freeze)
        return self._prospects(then)

    @cached_property
    def current(self) -> list[Prospect]:
        """The prospects of the audit under way, the dearest first."""
        return self._prospects(self._log)

    @cached_property
    def calibration(self) -> Calibration:
        """Hold the model's doubts against the answers that followed them."""
        asked = self._log.questions
        doubt, wrong = Verdicts(self._log).record()
        weight = self._recency(len(doubt))
        weight[: len(asked)] *= (asked["prediction"] != NO_ANSWER) & (asked["answer"] != NO_ANSWER)
        doubt = np.append(asked["doubt"], doubt)
        return Calibration(doubt, np.append(asked["answer"] != asked["prediction"], wrong), weight)

    @cached_property
    def membership(self) -> Floats | None:
        """Each row's chance of being of a class that is sought, before any draw has shown it."""
        return np.sum([*self._screened.values()], axis=0).clip(0, 1) if self._screened else None

    @cached_property
    def _screened(self) -> dict[int, Floats]:
        log, belief, found = self._log, self._belief, {}
        labels = belief.labels if log.frozen is None else log.frozen.labels
        chosen = log.questions[np.isin(log.questions["kind"], [Kind.TEACH, Kind.OUTRIGHT])]
        chosen = chosen[chosen["answer"] != NO_ANSWER]
        for label in log.target.min_recall:
            found[label] = chance = belief.chance_of(label).astype(float)
            rest = self.unasked & (labels != label) & (belief.labels != label)
            rankings = [x[rest] for x in (chance, belief.nearness.get(label)) if x is not None]
            hits = chosen["answer"][chosen["prediction"] != label] == label
            n_members = int(np.count_nonzero(belief.labels == label))
            rng = np.random.default_rng([log.seed, label])
            chance[rest] = screening.chances(rankings, hits, n_members, rng)
        return found

    def _prospects(self, log: Log) -> list[Prospect]:
        assert log.frozen is not None
        confidence, sought = log.target.confidence, log.target.min_recall
        prospects = [
            self._recall(log, log.frozen.labels, label, evidence)
            for label, evidence in zip(sought, ledger.gather_recall(log), strict=True)
            if not evidence.shows_at_most(evidence.allowed, confidence)
        ]
        evidence = ledger.about_all_rows(log)
        if n_outside := self._n_rows - log.n_rows:
            counts = evidence.n_labelled + n_outside, evidence.n_unanswered + n_outside
            evidence = replace(evidence, n_labelled=counts[0], n_unanswered=counts[1])
        is_met = evidence.shows_at_most(evidence.allowed(ledger.max_error(log)), confidence)
        if not prospects or not is_met:
            prospects.append(self._error(log, log.frozen, evidence))
        return sorted(prospects, key=lambda prospect: -prospect.plan.cost)

    def _error(self, log: Log, frozen: Frozen, evidence: Evidence) -> Prospect:
        doubt = self._belief.doubt_about(frozen.labels)[self.unasked]
        if frozen.tiers is not None:
            evidence = replace(evidence, share_of_delta=frozen.share_of_delta * subsets.SHARES[-1])
        allowed = evidence.allowed(ledger.max_error(log))
        standing = _standing(log, evidence, evidence.n_found, allowed)

        calibration = self.calibration  # A forecast outlives the model, and must not hold it.

        def assess(hope: float) -> tuple[Floats, Standing]:
            return calibration.risk(doubt, hope), standing

        whole = Prospect(assess, self._n_rows - log.n_asked, self._n_affordable, self._patience)
        if frozen.tiers is None or whole.hoping(-_CAUTION).is_affordable:
            return whole
        n_draws = (self._n_affordable or 0) + log.n_asked - log.n_before_audit
        tier_of, target = frozen.tiers[self.unasked], max(allowed, 1) / self._n_rows
        weights = subset_weights(whole.risk / target, tier_of, n_draws * target)
        return replace(whole, fixed_weights=weights)

    def _recall(self, log: Log, labels: Ints, label: int, evidence: RecallEvidence) -> Prospect:
        chance, kappa = self._screened[label], false_member_loss(evidence.min_recall)
        is_delivered = labels[self.unasked] == label

        def assess(hope: float) -> tuple[Floats, Standing]:
            member = self._sightings.risk(chance[self.unasked], hope)
            # Members that are still to be found will raise the loss allowed.
            n_members = evidence.n_confirmed + member.sum()
            allowed = max(math.floor(evidence.allowed), n_members * (1 - evidence.min_recall) - 0.5)
            risk = np.where(is_delivered, float(kappa) * (1 - member), member)
            return risk, _standing(log, evidence, evidence.found, allowed)

        return Prospect(assess, self._n_rows - log.n_asked, self._n_affordable, _PATIENCE, label)

    @cached_property
    def _sightings(self) -> Calibration:
        """Hold the chances of membership against the draws that followed them."""
        asked = self._log.questions
        drawn = asked[(asked["kind"] == Kind.DRAW) & (asked["answer"] != NO_ANSWER)]
        drawn = drawn[np.isfinite(drawn["membership"])]
        is_member = np.isin(drawn["answer"], list(self._log.target.min_recall))
        least = min(LEAST_DOUBT, 0.01 / self._log.n_rows)
        return Calibration(drawn["membership"], is_member, np.ones(len(drawn)), least)

    def _recency(self, n_compared: int = 0) -> Floats:
        """A prediction says less about today's model the more that model has been taught since."""
        is_audit = np.isin(self._log.questions["kind"], AUDITING)
        taught = np.cumsum(np.append(~is_audit, np.ones(n_compared)))
        weight = (taught / taught.max(initial=1)) ** 2
        weight[: len(is_audit)][is_audit & (taught[: len(is_audit)] == (~is_audit).sum())] = 1
        return np.asarray(weight)


def _standing(
    log: Log, evidence: Evidence | RecallEvidence, found: float, allowed: float
) -> Standing:
    """Sum up the audit so far, leaving out the last draws if their answers are still to come."""
    waiting = np.isin(evidence.draws["row"], log.questions["row"][sorted(log.open)])
    settled = evidence.draws[: np.flatnonzero(~waiting).max(initial=-1) + 1]
    won = log_wealth(settled, found + allowed + 1)[-1] if len(settled) else 0.0
    to_win = -math.log((1 - log.target.confidence) * evidence.share_of_delta)
    return Standing(allowed, max(to_win - won, 0.0), settled["bet"].sum())
