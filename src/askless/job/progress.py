"""Where a job stands, as the expert may see it.

During an audit the figures move only every few answers, so they never show whether one agreed.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal

from askless.audit import intervals, ledger
from askless.audit.forecast import Forecast
from askless.audit.intervals import Interval
from askless.audit.recall import RecallEvidence
from askless.data.columns import FEATURE_ROLES, Columns
from askless.log import Log, premise
from askless.log.events import Kind
from askless.log.targets import USUAL_MAX_ERROR, default_max_error
from askless.steering.course import Course
from askless.steering.proving import DEAR_SPOT_CHECK, n_checks_left

_TARGETS = tuple(Fraction(n, 100) for n in (10, 5, 2, 1))
_MIN_ANSWERS_TO_ADVISE = 30


@dataclass(frozen=True, kw_only=True)
class Sought:
    """A class with a recall target, of which `n_found` members have been confirmed.

    `bound` is the recall that can be promised. `least_checked` is the share of the other rows that
    must be checked even after a perfect model, if there are no more members than are known of.
    """

    label: Any
    min_recall: float
    n_found: int
    n_members: int
    bound: float
    least_checked: float


@dataclass(frozen=True, kw_only=True)
class Progress:
    """A snapshot for display.

    Attributes
    ----------
    estimate
        While teaching, the model's own guess at the share of wrong labels. It is not certified.
    bound
        From the audit on, a share of wrong labels that can be promised.
    interval
        From the audit on, where that share lies, counting any labels that are withheld.
    sought
        The classes with a recall target. If that is the only target, `max_error` is None.
    n_certified, n_abstained
        When abstaining, the rows whose labels would be delivered now, and those withheld.
    cost
        The answers, plus what the comparisons cost.
    has_predictions, compares
        Whether labels made elsewhere were given, and whether the job may ask comparisons.
    n_left
        A forecast of the answers left, or None while there is nothing to base one on.
    forecasts
        The same for several values of `max_error`, the loosest first.
    is_searching
        Only one class has been seen, and the default target cannot be met until there is another.
        Or no member has been seen of a class that is sought.
    is_dear
        The target is forecast to take many more answers.
    confused
        If it is dear, two classes that are often taken for each other, and may be worth merging.
    is_exact, finding
        Whether exact mode is in charge, and what it has found, in words.
    """

    phase: Literal["teaching", "proving", "auditing", "done"]
    n_rows: int
    n_answers: int
    n_comparisons: int = 0
    cost: float = 0
    max_error: float | None
    confidence: float
    max_answers: int | None
    estimate: float | None = None
    bound: float | None = None
    interval: Interval | None = None
    sought: tuple[Sought, ...] = ()
    n_certified: int | None = None
    n_abstained: int = 0
    n_left: int | None = None
    forecasts: tuple[tuple[float, int], ...] = ()
    is_searching: bool = False
    is_dear: bool = False
    confused: tuple[Any, Any] | None = None
    is_exact: bool = False
    finding: str = ""
    has_predictions: bool = False
    compares: bool = False

    @property
    def is_met(self) -> bool:
        """Whether the job has ended with a certificate."""
        return (
            self.phase == "done"
            and self.bound is not None
            and (self.max_error is None or self.bound <= self.max_error)
            and all(x.bound >= x.min_recall for x in self.sought)
            and self.n_certified != 0
        )


class Gauge:
    """Reads a job's progress, holding on to one forecast for as long as a step lasts."""

    def __init__(self) -> None:
        self._step: tuple[int, int] | None = None
        self._forecast: Forecast | None = None
        self._totals: dict[Fraction, float] = {}  # Questions in all, by target.
        self._default = USUAL_MAX_ERROR  # The target that the model's labels imply.

    def read(self, log: Log, course: Course | None, budget: int | None, done: bool) -> Progress:
        step, latest = (log.n_audits, ledger.n_shown(log)), course.forecast if course else None
        is_held = log.frozen is not None and self._step == step
        if latest is not self._forecast and (self._forecast is None or not is_held):
            self._forecast, self._totals = latest, {}
            if course and course.predictions and log.frozen is None:
                self._default = default_max_error(course.predictions[0], len(course.predictions[0]))
        self._step = step

        is_settled = done or log.frozen is not None or not log.target.is_default
        max_error = ledger.max_error(log) if is_settled else self._default
        progress = _so_far(log, max_error, budget, done)
        if done:
            return progress
        has_begun = log.n_answers >= _MIN_ANSWERS_TO_ADVISE
        is_searching = ledger.max_error(log) == 0 or not all(x.n_found for x in progress.sought)
        progress = replace(progress, is_searching=has_begun and is_searching)
        if (forecast := self._forecast) is None:
            return progress
        if log.target.abstain and budget:
            return replace(progress, n_left=_within(log.n_rows - log.n_answered, log, budget))
        if forecast.audit.sought is not None or not log.target.limits_error:
            typical = forecast.typical
            total = forecast.n_asked + typical.cost(typical.audit.standing.allowed)
            return replace(
                progress, n_left=_within(max(1, round(total) - log.n_answered), log, budget)
            )

        targets = sorted({*_TARGETS, max_error}, reverse=True)
        left = {target: self._n_left(log, forecast, target) for target in targets}
        # A warning should come early, so it goes by the plan's cautious cost.
        cautious = forecast.cost(int(max_error * log.n_rows), growths=())
        is_dear = has_begun and min(cautious, 2 * left[max_error]) > min(
            max(300, 0.15 * log.n_rows), 2_000
        )
        return replace(
            progress,
            estimate=None if log.frozen else forecast.audit.loss / log.n_rows,
            n_left=_within(left[max_error], log, budget),
            forecasts=tuple((float(target), n) for target, n in left.items()),
            is_dear=is_dear and not progress.is_searching,
            confused=_most_confused(log) if is_dear else None,
        )

    def _n_left(self, log: Log, forecast: Forecast, target: Fraction) -> int:
        if target not in self._totals:
            allowed = int(target * (log.n_rows - log.n_unsure))
            self._totals[target] = forecast.n_asked + forecast.typical.cost(allowed)
        return max(1, round(self._totals[target]) - log.n_answered)


def exact_progress(log: Log, columns: Columns, budget: int | None, done: bool) -> Progress:
    """Read the progress of a job in exact mode."""
    assert log.assumed is not None
    max_error = ledger.max_error(log)
    if log.frozen is None:
        max_error = log.target.max_error or USUAL_MAX_ERROR
    progress = replace(_so_far(log, max_error, budget, done), is_exact=True)
    if done:
        return replace(progress, bound=None) if log.is_unchecked else progress
    if log.is_proving:
        n_left = None
        if log.assumed.method == "greedy" and not log.assumed.noise:
            # An answer tells about a bit, and n rows have some 2 n^d / d! linear labellings.
            d = len(columns.having(*FEATURE_ROLES))
            bits = 1 + (d * math.log(log.n_rows) - math.lgamma(d + 1)) / math.log(2)
            n_left = math.ceil(1.1 * bits) - log.n_answered - log.n_comparisons
            n_left = _within(n_left, log, budget) if n_left > 0 else None
        return replace(progress, phase="proving", bound=None, n_left=n_left)
    left = {target: n_checks_left(log, target) for target in {*_TARGETS, max_error}}
    return replace(
        progress,
        n_left=_within(left[max_error], log, budget),
        forecasts=tuple((float(target), left[target]) for target in sorted(left, reverse=True)),
        is_dear=left[max_error] > DEAR_SPOT_CHECK,
    )


def as_it_stands(log: Log, done: bool) -> Progress:
    """Read the figures of a log that no labeler is working on."""
    return _so_far(log, ledger.max_error(log), log.target.max_answers, done)


def _so_far(log: Log, max_error: Fraction, budget: int | None, done: bool) -> Progress:
    """Return all but the forecasts."""
    confidence, n_shown = log.target.confidence, None if done else ledger.n_shown(log)
    is_audited = done or log.frozen is not None
    n_certified, n_abstained = None, 0
    if log.target.abstain:
        n_certified = ledger.gather(log, n_shown).n_labelled
        n_abstained = max(0, log.n_rows - log.n_unsure - n_certified)
    return Progress(
        phase="done" if done else "teaching" if log.frozen is None else "auditing",
        n_rows=log.n_rows,
        n_answers=log.n_answers,
        n_comparisons=log.n_comparisons,
        cost=log.cost,
        max_error=float(max_error) if log.target.limits_error else None,
        confidence=float(confidence),
        max_answers=budget,
        bound=float(ledger.bound(log, confidence, n_shown)) if is_audited else None,
        interval=intervals.error(log, n_shown) if log.frozen is not None else None,
        sought=tuple(_sought(each, confidence) for each in ledger.gather_recall(log, n_shown)),
        n_certified=n_certified,
        n_abstained=n_abstained,
        n_left=0 if done else None,
        finding=premise.finding(log),
        has_predictions=log.predicted is not None,
        compares=log.compare_cost is not None or log.n_comparisons > 0,
    )


def _sought(evidence: RecallEvidence, confidence: Fraction) -> Sought:
    # One miss too many must escape the draws, and each does with the chance of not being drawn.
    n_too_many = math.floor(evidence.allowed) + 1
    return Sought(
        label=evidence.label,
        min_recall=float(evidence.min_recall),
        n_found=evidence.n_confirmed,
        n_members=evidence.n_confirmed + evidence.n_unconfirmed,
        bound=float(evidence.bound(confidence)),
        least_checked=1 - float(1 - confidence) ** (1 / n_too_many),
    )


def _within(n_left: int, log: Log, budget: int | None) -> int:
    return min(n_left, budget - log.n_told if budget else log.n_rows)


def _most_confused(log: Log) -> tuple[Any, Any] | None:
    """Return the pair of classes behind a good part of the model's mistakes while teaching."""
    taught = log.questions[log.questions["kind"] == Kind.TEACH]
    values = log.classes.values
    mistakes = Counter(
        frozenset(pair)
        for pair in taught[["prediction", "answer"]].tolist()
        if pair[0] != pair[1] and all(label in values for label in pair)
    )
    for pair, count in mistakes.most_common(1):
        if len(values) > 2 and count >= max(5, mistakes.total() * 1.5 / len(values)):
            first, second = sorted(pair)
            return values[first], values[second]
    return None
