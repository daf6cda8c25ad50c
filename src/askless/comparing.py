"""Whether comparisons would save more than they cost, and what must be learned about them first."""

import math
from enum import Enum, auto

import numpy as np

from askless.arrays import Ints
from askless.audit.plan import Outlook
from askless.audit.prospect import Prospect
from askless.log import Log
from askless.select.pivot import Verdicts

_MIN_ANSWERS = 30
_MIN_CHECKS = 24
_MAX_TRIAL = 0.03  # The share of a job's cost that may go on checks that prove nothing.
_MIN_SAVING = 0.02


class Step(Enum):
    NONE = auto()  # Carry on with labels.
    CHECK = auto()  # Compare rows that have a label.
    READ = auto()  # Compare rows that have none.


def next_step(
    log: Log, verdicts: Verdicts, audit: Prospect, labels: Ints, rng: np.random.Generator
) -> tuple[Step, int]:
    """Return what to do, and for at most how many rows, before `labels` are frozen for `audit`."""
    cost = log.compare_cost
    if cost is None or log.n_answered < _MIN_ANSWERS or verdicts.pivot() is None:
        return Step.NONE, 0
    total = log.cost + audit.plan.cost
    n_rows, saving = _best_use(log, verdicts, audit, labels, 1, rng)
    # A pivot that is the lowest of m positives misreads about 1/m of them. This balances that.
    n_missing = max(_MIN_CHECKS, math.ceil(2 * math.sqrt(n_rows))) - verdicts.n_checks
    if n_missing > 0:
        is_promising = saving > 2 * cost * n_missing + _MIN_SAVING * total
        return (Step.CHECK, n_missing) if is_promising else (Step.NONE, 0)
    n_sure, sure_saving = _best_use(log, verdicts, audit, labels, -1, rng)
    if n_sure and (verdicts.is_reliable or sure_saving > _MIN_SAVING * total):
        return Step.READ, n_sure
    is_open = saving > 5 * _MIN_SAVING * total and cost * verdicts.n_checks < _MAX_TRIAL * total
    return (Step.CHECK, verdicts.n_checks) if is_open else (Step.NONE, 0)


def _best_use(
    log: Log,
    verdicts: Verdicts,
    audit: Prospect,
    labels: Ints,
    hope: float,
    rng: np.random.Generator,
) -> tuple[int, float]:
    """Return how many of the riskiest rows are best compared, and the cost that it would save."""
    assert log.compare_cost is not None
    unasked = ~log.is_asked
    candidates = np.flatnonzero(verdicts.is_unread()[unasked])
    candidates = candidates[np.argsort(-audit.risk[candidates], kind="stable")]
    risk, side = audit.risk[candidates], 1 * (labels[unasked][candidates] == verdicts.positive)

    # Imagine each row's verdict, and the risk that would be left after it.
    likelihoods = verdicts.likelihoods(hope)
    right, wrong = (1 - risk[:, None]) * likelihoods[side], risk[:, None] * likelihoods[1 - side]
    chances = right + wrong
    verdict = (chances.cumsum(axis=1)[:, :-1] < rng.random((len(risk), 1))).sum(axis=1)
    left = (np.minimum(right, wrong) / chances)[np.arange(len(risk)), verdict]

    def saving(n: int) -> float:
        after = audit.risk.copy()
        after[candidates[:n]] = left[:n]
        n_labels = Outlook(after, audit.standing).plan(audit.aim).cost
        is_affordable = n + n_labels <= (audit.n_affordable or math.inf)
        return audit.plan.cost - n_labels - n * (log.compare_cost or 0) if is_affordable else 0

    most = min(len(candidates), int(audit.plan.cost / log.compare_cost))
    sizes = {int(most / 1.5**i) for i in range(10)}
    best, n_rows = max([(0.0, 0), *((saving(n), n) for n in sizes)])
    return (n_rows, best) if best > 0 else (0, 0.0)
