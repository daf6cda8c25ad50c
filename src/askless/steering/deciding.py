"""Deciding what to do next: teach, compare, freeze, draw, or ask outright.

Nothing here can break the promise. A poor decision only costs answers.
"""

import math
from dataclasses import replace

import numpy as np

from askless.arrays import Ints
from askless.audit.forecast import Forecast
from askless.audit.prospect import HOPE, Prospect
from askless.log import Log
from askless.log.events import AUDITING
from askless.models.belief import Belief
from askless.select.lesson import COVERAGE_START
from askless.steering import believing, choosing, comparing
from askless.steering.aims import Aims
from askless.steering.course import Course
from askless.steering.workshop import Workshop

_MIN_TAUGHT = 16
_PILOT = 0.1  # The share of an audit's cost that first goes on ranking, to abstain or to seek.
# The model is refitted when the answers have grown by these shares.
_GROWTH_WITHOUT_FEATURES = 0.05
_GROWTH_WHILE_TEACHING = 0.1
_GROWTH_WHILE_AUDITING = 0.3
_GROWTH_WHILE_SEEKING = 3
# An audit is given up only for one that is forecast to cost less than this share of what is left.
_REFREEZE_BELOW = 0.7


class Steering:
    """Chooses each course from the log, refitting the model as the answers grow."""

    def __init__(self, workshop: Workshop) -> None:
        self._workshop, self._has_features = workshop, workshop.has_features
        self._belief: Belief | None = None
        self._fitted_at = (0, 0)  # The log's version, and its distinct answers, at that fit.
        self._past: list[tuple[int, Ints]] = []  # Earlier fits: their answers and their labels.

    def next_course(self, log: Log, n_wanted: int, n_affordable: int | None) -> Course:
        """Decide on at least one more question, of `n_wanted` now and `n_affordable` in all."""
        # Labels that the user brings may all come from one corner, so some coverage follows them.
        n_to_cover = max(COVERAGE_START, log.n_given + COVERAGE_START // 2) - log.n_asked
        if self._has_features and (n_to_cover > 0 or not log.has_labels):
            n = n_to_cover if n_to_cover > 0 else n_wanted
            return choosing.teach(log, self._workshop.tools(), None, n)
        belief = believing.revise(self._refit(log, self._growth(log)), log)
        aims = Aims(log, belief, n_affordable, self._has_features)
        predictions = belief.labels, belief.doubt

        if log.frozen is None or _should_refreeze(log, aims):
            if (course := self._before_audit(log, belief, aims, n_wanted)) is None:
                return self.next_course(log, n_wanted, n_affordable)
        else:
            audit = aims.current[0]
            if self._has_features and _froze_too_soon(log, audit):
                course = self._improve(log, belief, audit, n_wanted)
            else:
                course = choosing.carry_on(log, aims.current, n_wanted)
                predictions = log.frozen.labels, belief.doubt_about(log.frozen.labels)
            course = replace(course, forecast=Forecast(audit, log.n_asked))
        return replace(course, predictions=predictions, membership=aims.membership)

    def _before_audit(self, log: Log, belief: Belief, aims: Aims, n_wanted: int) -> Course | None:
        """Compare, teach or freeze. None means that the model was refitted, to be judged again."""
        rate, n_taught = self._learning_rate(log, belief, aims), belief.n_answers
        forecasts = [
            Forecast(audit, log.n_asked, n_taught * (self._has_features and audit.is_error), rate)
            for audit in aims.fresh
        ]
        course = None
        if log.compare_cost and self._has_features and aims.fresh[0].is_error:
            course = comparing.course(log, self._workshop.tools(), belief, aims.fresh[0])
        for forecast in forecasts:
            if course is None and _should_teach(log, belief, forecast):
                course = self._improve(log, belief, forecast.audit, n_wanted)
        if course is None:
            if self._refit(log, 0, 1).n_answers > n_taught:
                return None  # The labels to freeze deserve every answer.
            course = replace(choosing.draw(log, aims.fresh, n_wanted), freeze=aims.freeze)
        return replace(course, forecast=course.forecast or forecasts[0])

    def _improve(self, log: Log, belief: Belief, audit: Prospect, n_wanted: int) -> Course:
        """Ask what does most for one target, short of auditing it."""
        is_blind = belief.n_classes < 2 or _is_searching(log, belief, audit)
        if self._has_features and (is_blind or audit.is_error):
            doubt = None if is_blind else belief.doubt
            return choosing.teach(log, self._workshop.tools(), doubt, n_wanted)
        return (choosing.survey if audit.is_error else choosing.screen)(log, audit, n_wanted)

    def _growth(self, log: Log) -> float:
        """Return the share by which the answers must grow for the model to be fitted again."""
        if not self._has_features:
            return _GROWTH_WITHOUT_FEATURES
        if log.questions["kind"][-1] not in AUDITING:
            return _GROWTH_WHILE_TEACHING
        if log.target.limits_error or self._belief is None:
            return _GROWTH_WHILE_AUDITING
        # A member that turns up may be of a new kind. More of the rest teach next to nothing.
        news = log.lessons()[1][self._belief.n_answers :]
        return 0 if np.isin(news, list(log.target.min_recall)).any() else _GROWTH_WHILE_SEEKING

    def _refit(self, log: Log, growth: float, n_more: int = choosing.MIN_LESSON) -> Belief:
        _, answers = believing.lessons(log)
        state = log.version, len(np.unique(answers))
        belief = self._belief
        if (
            belief is None
            or state != self._fitted_at
            or abs(len(answers) - belief.n_answers) >= max(n_more, int(growth * belief.n_answers))
        ):
            belief = self._belief = believing.believe(log, self._workshop)
            if state[0] != self._fitted_at[0]:
                self._past.clear()  # After a correction or a merge, older labels are no guide.
            self._fitted_at = state
            self._past.append((belief.n_answers, belief.labels))
            while len(self._past) > 1 and self._past[1][0] <= belief.n_answers / 2:
                del self._past[0]
        return belief

    def _learning_rate(self, log: Log, belief: Belief, aims: Aims) -> float:
        """Estimate γ in "error ∝ answers^-γ", by judging older labels with today's model."""
        if not (self._has_features and log.target.limits_error and belief.n_answers):
            return 0.0
        if belief.n_classes < 2:
            return 1.0
        rate = 0.5 / math.sqrt(belief.n_answers)  # Early on, a lull does not mean the end.
        n_then, labels_then = self._past[0]
        if 0 < n_then < belief.n_answers:
            then, now = (
                aims.calibration.risk(doubt[~log.is_asked]).sum()
                for doubt in (belief.doubt_about(labels_then), belief.doubt)
            )
            rate += max(0, math.log(then / now)) / math.log(belief.n_answers / n_then)
        return rate


def _should_teach(log: Log, belief: Belief, forecast: Forecast) -> bool:
    """Tell whether more teaching answers would save more audit answers than they cost."""
    forecast = forecast.hoping(HOPE)
    audit = forecast.audit
    n_left = math.inf if audit.n_affordable is None else audit.n_affordable
    if _is_searching(log, belief, audit):
        # Keep searching, but save half a budget for the audit. A class sought may not be there.
        return log.n_answered < min(n_left, math.inf if audit.is_error else log.n_rows / 2)
    if log.predicted is None and belief.n_answers < min(_MIN_TAUGHT, n_left):
        return True
    # Subsets are ranked once and for all. And a member costs far more once it is drawn.
    needs_pilot = log.target.abstain or not audit.is_error
    if needs_pilot and log.n_asked < _PILOT * min(audit.plan.cost, n_left):
        return True
    if audit.plan.n_outright >= choosing.lesson_size(log):
        return True  # A row worth asking outright is better asked while it can still teach.
    return forecast.cost(audit.aim, growths=(0.1, 0.5)) < forecast.cost(audit.aim, growths=())


def _should_refreeze(log: Log, aims: Aims) -> bool:
    if log.target.abstain:  # A smaller subset is the way out of a poor audit.
        return False
    current, fresh = aims.current[0], aims.fresh[0]
    aim = current.aim if fresh.sought == current.sought else fresh.aim
    return fresh.outlook.plan(aim).cost < _REFREEZE_BELOW * current.plan.cost


def _is_searching(log: Log, belief: Belief, audit: Prospect) -> bool:
    """Tell whether the target calls for a class of which there is no example yet."""
    if audit.sought is not None:
        return belief.n_classes < 2 or not belief.chance_of(audit.sought).any()
    return belief.n_classes < 2 and log.target.is_default


def _froze_too_soon(log: Log, audit: Prospect) -> bool:
    """Tell whether the audit would ask more rows outright than were taught.

    Teaching on then costs little by comparison, and may give labels worth freezing instead.
    """
    n_taught = np.count_nonzero(~np.isin(log.questions["kind"], AUDITING)) + log.n_comparisons
    return bool(audit.is_error and not log.target.abstain and audit.plan.n_outright > n_taught)
