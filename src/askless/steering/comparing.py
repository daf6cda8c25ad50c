"""Whether comparisons would save more than they cost, and what must be learned about them first."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from askless.arrays import Ints
from askless.audit.forecast import Forecast
from askless.audit.plan import Outlook
from askless.audit.prospect import HOPE, Prospect
from askless.log import Log
from askless.log.events import Compared, Kind
from askless.models.belief import Belief
from askless.select.lesson import lesson
from askless.select.pivot import Verdicts
from askless.steering import choosing
from askless.steering.course import Course
from askless.steering.workshop import Tools

_MIN_ANSWERS = 30
_MIN_CHECKS = 24
# These are shares of the whole job's forecast cost.
_MAX_TRIAL = 0.03  # What may go on checks that settle nothing.
_MIN_SAVING = 0.02


@dataclass(frozen=True)
class _Use:
    """Compare the `n_rows` riskiest rows with the pivot, and the job is `saving` cheaper."""

    saving: float = 0.0
    n_rows: int = 0
    then: Outlook | None = None


class _Forecast(Forecast):
    """The answers left, comparisons among them, if the job goes on to a use of them."""

    def __init__(self, audit: Prospect, n_asked: int, use: _Use) -> None:
        super().__init__(audit, n_asked)
        self._use = use

    def cost(self, allowed: float, growths: Iterable[float] = ()) -> float:
        return self._use.n_rows + (self._use.then or self.audit.outlook).plan(allowed).cost

    def hoping(self, hope: float) -> Forecast:
        return self


def course(log: Log, tools: Tools, belief: Belief, audit: Prospect) -> Course | None:
    """Return the next step toward comparisons that pay, or None to carry on with labels."""
    verdicts, cost = Verdicts(log), log.compare_cost
    if cost is None or log.n_answered < _MIN_ANSWERS or verdicts.pivot() is None:
        return None
    audit, rng = audit.hoping(HOPE), choosing.generator(log, log.n_issued)
    total = log.cost + audit.plan.cost
    at_best = _best_use(log, verdicts, audit, belief.labels, 1, rng)
    n_to_check = _n_checks(at_best.n_rows, audit.aim) - verdicts.n_checks
    if n_to_check > 0:
        is_promising = at_best.saving > cost * n_to_check + _MIN_SAVING * total
        return _check(log, tools, belief, verdicts, n_to_check) if is_promising else None

    at_worst = _best_use(log, verdicts, audit, belief.labels, -1, rng)
    if at_worst.n_rows and (verdicts.is_reliable or at_worst.saving > _MIN_SAVING * total):
        n = min(at_worst.n_rows, choosing.lesson_size(log, log.n_comparisons))
        is_unread = verdicts.is_unread()
        worth = np.sqrt(belief.doubt) * is_unread  # The root lets probes reach the surer rows.
        rows = lesson(log, tools.learner.pool.dense, tools.copies, worth, n, rng, ~log.is_asked)
        read = _of(verdicts.questions(rows[is_unread[rows]], belief.chance_of(verdicts.positive)))
        return read and replace(read, forecast=_Forecast(audit, log.n_asked, at_worst))
    if at_best.saving > 5 * _MIN_SAVING * total and cost * verdicts.n_checks < _MAX_TRIAL * total:
        return _check(log, tools, belief, verdicts, verdicts.n_checks)
    return None


def _n_checks(n_rows: int, allowed: float) -> int:
    """A pivot found by n checks misreads about 1/n of the rows that are compared with it.

    Balance those errors against the checks, and keep them well within the errors allowed.
    """
    within_allowed = min(5 * n_rows / (allowed + 1), n_rows / 4)
    return math.ceil(max(_MIN_CHECKS, 2 * math.sqrt(n_rows), within_allowed))


def _check(log: Log, tools: Tools, belief: Belief, verdicts: Verdicts, n: int) -> Course:
    """Compare labelled rows, a few at a time so that the pivot can move. Or else label some."""
    rows = verdicts.to_check()[: min(n, max(4, verdicts.n_checks // 3))]
    return _of(verdicts.questions(rows)) or choosing.teach(log, tools, belief.doubt, 1)


def _of(questions: tuple[Compared, ...]) -> Course | None:
    if not questions:
        return None
    return Course(kind=Kind.TEACH, length=len(questions), comparisons=questions)


def _best_use(
    log: Log,
    verdicts: Verdicts,
    audit: Prospect,
    labels: Ints,
    hope: float,
    rng: np.random.Generator,
) -> _Use:
    cost, unasked = log.compare_cost or 1, ~log.is_asked
    candidates = np.flatnonzero(verdicts.is_unread()[unasked])
    candidates = candidates[np.argsort(-audit.risk[candidates], kind="stable")]
    risk, side = audit.risk[candidates], 1 * (labels[unasked][candidates] == verdicts.positive)

    # Imagine each row's verdict, and the risk that would be left after it.
    likelihoods = verdicts.likelihoods(hope)
    right, wrong = (1 - risk[:, None]) * likelihoods[side], risk[:, None] * likelihoods[1 - side]
    chances = right + wrong
    verdict = (chances.cumsum(axis=1)[:, :-1] < rng.random((len(risk), 1))).sum(axis=1)
    left = (np.minimum(right, wrong) / chances)[np.arange(len(risk)), verdict]

    def use(n_rows: int) -> _Use:
        after = audit.risk.copy()
        after[candidates[:n_rows]] = left[:n_rows]
        then = Outlook(after, audit.standing)
        n_labels = then.plan(audit.aim).cost
        saving = audit.plan.cost - n_labels - n_rows * cost
        is_affordable = n_rows + n_labels <= (audit.n_affordable or math.inf)
        return _Use(saving, n_rows, then) if saving > 0 and is_affordable else _Use()

    most = min(len(candidates), int(audit.plan.cost / cost))
    return max((use(int(most / 1.5**i)) for i in range(10)), key=lambda each: each.saving)
