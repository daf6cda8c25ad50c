"""Where a job stands, as the expert may see it.

During an audit the figures move only every few answers, so they never show whether one agreed.
"""

from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal

from askless.audit import ledger
from askless.audit.forecast import Forecast
from askless.events import Kind
from askless.log import Log

_TARGETS = tuple(Fraction(n, 100) for n in (10, 5, 2, 1))
_STEP = 10
_MIN_ANSWERS_TO_ADVISE = 30


@dataclass(frozen=True, kw_only=True)
class Progress:
    """
    Attributes
    ----------
    estimate
        While teaching, the model's own guess at the share of wrong labels. It is not certified.
    bound
        From the audit on, a share of wrong labels that can be promised.
    n_left
        A forecast of the answers left, or None while there is nothing to base one on.
    forecasts
        The same for several values of `max_error`, the loosest first.
    is_searching
        Only one class has been seen, and the default target cannot be met until there is another.
    is_dear
        The target is forecast to take many more answers.
    confused
        If it is dear, two classes that are often taken for each other, and may be worth merging.
    """

    phase: Literal["teaching", "auditing", "done"]
    n_rows: int
    n_answers: int
    max_error: float
    confidence: float
    max_answers: int | None
    estimate: float | None = None
    bound: float | None = None
    n_left: int | None = None
    forecasts: tuple[tuple[float, int], ...] = ()
    is_searching: bool = False
    is_dear: bool = False
    confused: tuple[Any, Any] | None = None


@dataclass(frozen=True)
class _Step:
    """The figures on show. The forecasts are totals of questions, by target."""

    n_answered: int
    n_audits: int
    forecast: Forecast | None
    bound: Fraction
    totals: dict[Fraction, float]


class Gauge:
    def __init__(self) -> None:
        self._step: _Step | None = None

    def read(self, log: Log, forecast: Forecast | None, budget: int | None, done: bool) -> Progress:
        max_error, confidence = ledger.max_error(log), log.target.confidence
        is_searching = max_error == 0 and log.n_answered >= _MIN_ANSWERS_TO_ADVISE
        if log.frozen is None and log.target.max_error is None and not done:
            # Until the freeze settles it, show the default target that the model's labels imply.
            max_error = ledger.USUAL_MAX_ERROR
            if forecast is not None:
                allowed = forecast.audit.standing.allowed
                max_error = min(max_error, Fraction(allowed + 1, log.n_rows) - Fraction(1, 10**9))
        bound = ledger.gather(log).bound(confidence)
        progress = Progress(
            phase="done" if done else "teaching" if log.frozen is None else "auditing",
            n_rows=log.n_rows,
            n_answers=log.n_answers,
            max_error=float(max_error),
            confidence=float(confidence),
            max_answers=budget,
        )
        if done:
            return replace(progress, bound=float(bound), n_left=0)

        step = self._advance(log, forecast, bound)
        # A correction can take back what the last step showed.
        shown = None if log.frozen is None else float(max(step.bound, bound))
        progress = replace(progress, bound=shown, is_searching=is_searching)
        if step.forecast is None:
            return progress
        left = {}
        for target in sorted({*_TARGETS, max_error}, reverse=True):
            if target not in step.totals:
                cost = step.forecast.cost(int(target * (log.n_rows - log.n_unsure)))
                step.totals[target] = step.forecast.n_asked + cost
            left[target] = max(1, round(step.totals[target]) - log.n_answered)
        is_dear = log.n_answers >= _MIN_ANSWERS_TO_ADVISE and left[max_error] > max(
            300, min(0.15 * log.n_rows, 2_000)
        )
        return replace(
            progress,
            estimate=None if log.frozen else float(step.forecast.audit.risk.sum()) / log.n_rows,
            n_left=min(left[max_error], budget - log.n_answers if budget else log.n_rows),
            forecasts=tuple((float(target), n) for target, n in left.items()),
            is_dear=is_dear and not is_searching,
            confused=_most_confused(log) if is_dear else None,
        )

    def _advance(self, log: Log, forecast: Forecast | None, bound: Fraction) -> _Step:
        step = self._step
        if step is None or step.n_audits != log.n_audits:
            is_due = True
        elif log.frozen is None or step.forecast is None:
            is_due = forecast is not step.forecast or log.n_answered >= step.n_answered + _STEP
        else:
            is_due = log.n_answered >= step.n_answered + _STEP
        if step is None or is_due:
            totals = step.totals if step is not None and forecast is step.forecast else {}
            step = self._step = _Step(log.n_answered, log.n_audits, forecast, bound, totals)
        return step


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
