"""Deciding what to do next: teach, freeze, draw, or ask outright.

Nothing here can break the promise. A poor decision only costs answers.
"""

import math
from dataclasses import replace

import numpy as np

from askless.arrays import Ints
from askless.audit import draws
from askless.audit.forecast import Forecast
from askless.audit.prospect import Prospect, calibrate, standing_if_frozen, standing_now
from askless.audit.risk import Calibration
from askless.course import Course
from askless.events import Frozen, Kind
from askless.log import Log
from askless.models.belief import Belief
from askless.select.batch import best_rows
from askless.select.lesson import COVERAGE_START, lesson
from askless.targets import default_max_error
from askless.workshop import Workshop

_MIN_TAUGHT = 16
_MIN_LESSON, _MAX_LESSON = 2, 50
_N_SPARE = 200
_MIN_AUDIT_STEP = 10
# The model is refitted when the answers have grown by these shares.
_GROWTH_WHILE_TEACHING = 0.1
_GROWTH_WHILE_AUDITING = 0.3
# An audit is given up only for one that is forecast to cost less than this share of what is left.
_REFREEZE_BELOW = 0.7
# Risks are uncertain, and only draws can show that they are low. So steps that cannot be taken
# back are judged as if the risks were this many standard deviations lower.
_HOPE = 0.4


class Steering:
    """Chooses each course from the log, refitting the model as the answers grow."""

    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop
        self._belief: Belief | None = None
        self._fitted_at = (0, 0)  # The log's version, and its distinct answers, at that fit.
        self._past: list[tuple[int, Ints]] = []  # Earlier fits: their answers and their labels.

    def next_course(self, log: Log, n_wanted: int, n_affordable: int | None) -> Course:
        """Decide on at least one more question, of `n_wanted` now and `n_affordable` in all."""
        # Labels that the user brings may all come from one corner, so some coverage follows them.
        n_to_cover = max(COVERAGE_START, log.n_given + COVERAGE_START // 2) - log.n_asked
        if not log.knows_a_class or n_to_cover > 0:
            return self._teach(log, None, n_to_cover if n_to_cover > 0 else n_wanted)
        is_auditing = log.questions["kind"][-1] in (Kind.DRAW, Kind.OUTRIGHT)
        growth = _GROWTH_WHILE_AUDITING if is_auditing else _GROWTH_WHILE_TEACHING
        belief, calibration, unasked = self._refit(log, growth), calibrate(log), ~log.is_asked

        default = default_max_error(belief.labels, log.n_rows)
        standing = standing_if_frozen(log, log.target.max_error or default)
        fresh = Prospect(calibration, belief.doubt[unasked], standing, n_affordable)
        if log.frozen is not None:
            doubt = belief.doubt_about(log.frozen.labels)
            current = Prospect(calibration, doubt[unasked], standing_now(log), n_affordable)
            if fresh.outlook.plan(current.aim).cost >= _REFREEZE_BELOW * current.plan.cost:
                if _froze_too_soon(log, current):
                    course = self._teach(log, belief, n_wanted)
                    return replace(course, forecast=Forecast(current, log.n_asked))
                course = _carry_on(log, current, n_wanted)
                forecast = Forecast(current, log.n_asked)
                return replace(course, predictions=(log.frozen.labels, doubt), forecast=forecast)

        rate = self._learning_rate(log, belief, calibration)
        forecast = Forecast(fresh, log.n_asked, belief.n_answers, rate)
        if _should_teach(log, belief, forecast):
            return replace(self._teach(log, belief, n_wanted), forecast=forecast)
        if belief.n_answers < len(log.lessons()[0]):  # The labels to freeze deserve every answer.
            self._refit(log, 0, 1)
            return self.next_course(log, n_wanted, n_affordable)
        share = draws.share_of_delta(log.n_audits + 1)
        return replace(
            _draw(log, fresh, max(n_wanted, _MIN_AUDIT_STEP)),
            freeze=Frozen(belief.labels, 1 - belief.doubt, default, share),
            predictions=(belief.labels, belief.doubt),
            forecast=forecast,
        )

    def _refit(self, log: Log, growth: float, n_more: int = _MIN_LESSON) -> Belief:
        _, answers = log.lessons()
        state = log.version, len(np.unique(answers))
        belief = self._belief
        if (
            belief is None
            or state != self._fitted_at
            or len(answers) >= belief.n_answers + max(n_more, int(growth * belief.n_answers))
        ):
            belief = self._belief = self._workshop.tools().believe(log)
            if state[0] != self._fitted_at[0]:
                self._past.clear()  # After a correction or a merge, older labels are no guide.
            self._fitted_at = state
            self._past.append((belief.n_answers, belief.labels))
            while len(self._past) > 1 and self._past[1][0] <= belief.n_answers / 2:
                del self._past[0]
        return belief

    def _teach(self, log: Log, belief: Belief | None, n_wanted: int) -> Course:
        doubt = belief.doubt if belief is not None and belief.n_classes > 1 else None
        n = min(max(n_wanted, _lesson_size(log)), _MAX_LESSON)
        tools, rng = self._workshop.tools(), _generator(log)
        rows = lesson(log, tools.learner.pool.dense, tools.copies, doubt, n, rng)
        spare = None if doubt is None else best_rows(doubt * ~log.is_asked, _N_SPARE, rng)
        predictions = None if belief is None else (belief.labels, belief.doubt)
        return Course(
            kind=Kind.TEACH, length=len(rows), rows=rows, spare=spare, predictions=predictions
        )

    def _learning_rate(self, log: Log, belief: Belief, calibration: Calibration) -> float:
        """Estimate γ in "error ∝ answers^-γ", by judging older labels with today's model."""
        if belief.n_classes < 2:
            return 1.0
        rate = 0.5 / math.sqrt(belief.n_answers)  # Early on, a lull does not mean the end.
        n_then, labels_then = self._past[0]
        if n_then < belief.n_answers:
            then, now = (
                calibration.risk(doubt[~log.is_asked]).sum()
                for doubt in (belief.doubt_about(labels_then), belief.doubt)
            )
            rate += max(0, math.log(then / now)) / math.log(belief.n_answers / n_then)
        return rate


def _should_teach(log: Log, belief: Belief, forecast: Forecast) -> bool:
    """Tell whether more teaching answers would save more audit answers than they cost."""
    forecast = forecast.hoping(_HOPE)
    audit = forecast.audit
    n_left = math.inf if audit.n_affordable is None else audit.n_affordable
    if belief.n_classes < 2 and log.target.max_error is None:
        return n_left > log.n_answered  # Keep searching, but save half a budget for the audit.
    if belief.n_answers < min(_MIN_TAUGHT, n_left):
        return True
    if audit.plan.n_outright >= _lesson_size(log):
        return True  # A row worth asking outright is better asked while it can still teach.
    return forecast.cost(audit.aim, growths=(0.1, 0.5)) < audit.plan.cost


def _froze_too_soon(log: Log, audit: Prospect) -> bool:
    """Tell whether the audit would ask more rows outright than were taught.

    Teaching on then costs little by comparison, and may give labels worth freezing instead.
    """
    n_taught = np.count_nonzero(~np.isin(log.questions["kind"], [Kind.DRAW, Kind.OUTRIGHT]))
    return bool(audit.plan.n_outright > n_taught)


def _carry_on(log: Log, audit: Prospect, n_wanted: int) -> Course:
    """Continue the audit, by draws or by asking the riskiest rows outright."""
    n = max(n_wanted, _MIN_AUDIT_STEP, (log.n_asked - log.n_before_audit) // 20)
    if audit.plan.n_outright:
        # Draws show how bad things really are, and asking outright can wait for that. So it is
        # done only as far as it pays even on a hopeful reading.
        unasked = np.flatnonzero(~log.is_asked)
        if n_outright := min(n, audit.hoping(_HOPE).plan.n_outright):
            rows = unasked[best_rows(audit.risk, n_outright, _generator(log))]
            return Course(kind=Kind.OUTRIGHT, length=len(rows), rows=rows)
    return _draw(log, audit, n)


def _draw(log: Log, audit: Prospect, n: int) -> Course:
    risk = np.zeros(log.n_rows)
    risk[~log.is_asked] = audit.risk
    lottery = audit.plan.lottery(risk)
    return Course(kind=Kind.DRAW, length=n, lottery=lottery)


def _lesson_size(log: Log) -> int:
    return min(max(_MIN_LESSON, int(_GROWTH_WHILE_TEACHING * log.n_answered)), _MAX_LESSON)


def _generator(log: Log) -> np.random.Generator:
    return np.random.default_rng([log.seed, log.n_asked])
