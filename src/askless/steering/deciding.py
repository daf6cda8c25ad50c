"""Deciding what to do next: teach, compare, freeze, draw, or ask outright.

Nothing here can break the promise. A poor decision only costs answers.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from askless import threads
from askless.audit.forecast import Forecast
from askless.audit.prospect import HOPE, Prospect
from askless.log import Log
from askless.log.events import AUDITING, Kind
from askless.models.belief import Belief
from askless.select.lesson import COVERAGE_START
from askless.steering import believing, choosing, comparing, scanning
from askless.steering.aims import Aims
from askless.steering.course import Course
from askless.steering.fitting import Fits
from askless.steering.working import WorkingSet, is_large, turns_on_single_rows
from askless.steering.workshop import Tools, Workshop

_MIN_TAUGHT = 16
_PILOT = 0.1  # The share of an audit's cost that first goes on ranking, to abstain or to seek.
# The model is refitted when the answers have grown by these shares.
_GROWTH_WITHOUT_FEATURES = 0.05
_GROWTH_WHILE_TEACHING = 0.1
_GROWTH_WHILE_AUDITING = 0.3
_GROWTH_WHILE_SEEKING = 3
# Taking a fit through a large pool is slow, and gains little in an audit that is about to end.
_GROWTH_TO_SCAN, _GROWTH_NEAR_THE_END, _NEAR_THE_END = 0.3, 1.2, 200
# An audit is given up only for one that is forecast to cost less than this share of what is left.
_REFREEZE_BELOW = 0.7
_PROOF, _MAX_PROOF = 0.05, 500  # Draws for each row that would be asked outright, and in all.


@dataclass(frozen=True)
class _View:
    """What the model makes of the rows of `log`: the whole pool, or only its working set."""

    log: Log
    belief: Belief
    aims: Aims
    fits: Fits
    tools: Tools | None  # Only if their rows are these.

    def finish(self, course: Course) -> Course:
        predictions = course.predictions or (self.belief.labels, self.belief.doubt)
        course = replace(course, predictions=predictions, membership=self.aims.membership)
        return course if self.tools is None else self.tools.working.widen(course)


class Steering:
    """Chooses each course from the log, refitting the model as the answers grow."""

    def __init__(self, workshop: Workshop) -> None:
        self._workshop, self._has_features = workshop, workshop.has_features
        self._working: WorkingSet | None = None
        self._of_working_set, self._of_pool = Fits(), Fits()
        self._n_to_go = 0.0  # The audit's cost, as last planned.

    def next_course(self, log: Log, n_wanted: int, n_affordable: int | None) -> Course:
        """Decide on at least one more question, of `n_wanted` now and `n_affordable` in all."""
        with threads.one_each():
            return self._decide(log, n_wanted, n_affordable)

    def foresee(self, log: Log, n_affordable: int | None) -> Course | None:
        """Return a course that may be empty, for its forecast. It never scans a large pool."""
        workshop = self._workshop
        if not self._has_features or (working := workshop.working_set(log)).is_whole:
            return self.next_course(log, 1, n_affordable)
        with threads.one_each():
            if log.frozen and (belief := scanning.last_scan(log, workshop, believing.told(log))):
                audit = Aims(log, belief, n_affordable, True, None).current[0]
                return Course(kind=Kind.DRAW, length=0, forecast=Forecast(audit, log.n_asked))
            if log.frozen or not log.has_labels or _needs_every_row(log, working):
                return None
            view = self._view(log, n_affordable, of_pool=False)
            return view.finish(Course(kind=Kind.TEACH, length=0, forecast=self._forecasts(view)[0]))

    def _decide(self, log: Log, n_wanted: int, n_affordable: int | None) -> Course:
        working = self._workshop.working_set(log)
        # Labels that the user brings may all come from one corner, so some coverage follows them.
        n_to_cover = max(COVERAGE_START, log.n_given + COVERAGE_START // 2) - log.n_asked
        if self._has_features and (n_to_cover > 0 or not log.has_labels):
            n = n_to_cover if n_to_cover > 0 else n_wanted
            if self._workshop.is_slow or not working.can_teach(log):
                return Course(kind=Kind.TEACH, length=n, rows=choosing.at_random(log, n))
            tools = self._workshop.tools(log)
            return working.widen(choosing.teach(working.narrow(log), tools, None, n))

        if log.frozen is not None:
            view = self._view(log, n_affordable, of_pool=True)
            if not _should_refreeze(log, view.aims):
                return view.finish(self._audit(view, n_wanted))
        of_pool = not self._has_features or _needs_every_row(log, working)
        view = self._view(log, n_affordable, of_pool=of_pool)
        forecasts = self._forecasts(view)
        if course := self._prepare(view, forecasts, n_wanted):
            return view.finish(replace(course, forecast=course.forecast or forecasts[0]))

        # The labels to freeze deserve every answer.
        final = self._view(log, n_affordable, of_pool=of_pool, is_final=True)
        if final.belief.n_answers > view.belief.n_answers:
            return self._decide(log, n_wanted, n_affordable)
        if is_large(log.n_rows) and not of_pool:
            view.fits.latest = None  # It may be rough, and it holds on to a sample's features.
            if not working.is_whole:
                del view, final
                self._workshop.let_go(log)
            view = self._view(log, n_affordable, of_pool=True, is_final=True)
            if log.frozen is not None and not _should_refreeze(log, view.aims):
                return view.finish(self._audit(view, n_wanted))
        course = choosing.draw(log, view.aims.fresh, n_wanted)
        return view.finish(replace(course, freeze=view.aims.freeze, forecast=forecasts[0]))

    def _view(
        self, log: Log, n_affordable: int | None, *, of_pool: bool, is_final: bool = False
    ) -> _View:
        """Look at the working set, or `of_pool` at every row, fitting again if it is time to."""
        workshop, working = self._workshop, self._workshop.working_set(log)
        if self._has_features and (working.is_whole or not of_pool):
            tools, fits = workshop.tools(log), self._of_working_set
            if self._working is not None and self._working is not tools.working:
                fits.move(self._working, tools.working)
            self._working = working = tools.working
            log = working.narrow(log)
        else:
            tools, fits = None, self._of_pool
        growth = 0 if is_final else self._growth(log, fits.latest)
        if self._has_features and tools is None and not is_final:
            is_near = log.frozen is not None and self._n_to_go < _NEAR_THE_END
            growth = max(growth, _GROWTH_NEAR_THE_END if is_near else _GROWTH_TO_SCAN)
        if of_pool and fits.latest and fits.latest.is_rough:
            fits.latest = None

        def fit() -> Belief:
            if tools is None or of_pool:
                return believing.believe(log, workshop, growth)
            return believing.learn(log, tools, fits.latest)

        n_more = 1 if is_final else choosing.MIN_LESSON
        belief = believing.revise(fits.get(log, fit, growth, n_more), log)
        aims = Aims(log, belief, n_affordable, self._has_features, None if of_pool else working)
        return _View(log, belief, aims, fits, tools)

    def _forecasts(self, view: _View) -> list[Forecast]:
        log, n_taught, rate = view.log, view.belief.n_answers, 0.0
        if self._has_features and log.target.limits_error and n_taught:
            rate = view.fits.learning_rate(view.belief, view.aims)
        return [
            Forecast(audit, log.n_asked, n_taught * (self._has_features and audit.is_error), rate)
            for audit in view.aims.fresh
        ]

    def _prepare(self, view: _View, forecasts: list[Forecast], n_wanted: int) -> Course | None:
        """Compare or teach. None means that it is time to freeze."""
        log, dearest, course = view.log, view.aims.fresh[0], None
        if log.compare_cost and view.tools and dearest.is_error:
            course = comparing.course(log, view.tools, view.belief, dearest)
        for forecast in forecasts:
            if course is None and _should_teach(log, view.belief, forecast):
                course = _improve(view, forecast.audit, n_wanted)
        return course

    def _audit(self, view: _View, n_wanted: int) -> Course:
        log, audit = view.log, view.aims.current[0]
        assert log.frozen is not None
        self._n_to_go = audit.plan.cost
        is_unproven = is_large(log.n_rows) and _is_gloom_unproven(log, audit)
        if self._has_features and not is_unproven and _froze_too_soon(log, audit):
            course = _improve(view, audit, n_wanted)
        else:
            predictions = log.frozen.labels, view.belief.doubt_about(log.frozen.labels)
            go_on = choosing.draw if is_unproven else choosing.carry_on
            course = go_on(log, view.aims.current, n_wanted)
            course = replace(course, predictions=predictions)
        return replace(course, forecast=Forecast(audit, log.n_asked))

    def _growth(self, log: Log, latest: Belief | None) -> float:
        """Return the share by which the answers must grow for the model to be fitted again."""
        if not self._has_features:
            return _GROWTH_WITHOUT_FEATURES
        if not log.n_asked or log.questions["kind"][-1] not in AUDITING:
            return _GROWTH_WHILE_TEACHING
        if log.target.limits_error or latest is None:
            return _GROWTH_WHILE_AUDITING
        # A member that turns up may be of a new kind. More of the rest teach next to nothing.
        news = log.lessons()[1][latest.n_answers :]
        return 0 if np.isin(news, list(log.target.min_recall)).any() else _GROWTH_WHILE_SEEKING


def _needs_every_row(log: Log, working: WorkingSet) -> bool:
    """Tell whether a sample would not do, even to teach on."""
    return turns_on_single_rows(log) or not working.can_teach(log)


def _improve(view: _View, audit: Prospect, n_wanted: int) -> Course:
    """Ask what does most for one target, short of auditing it."""
    log, belief = view.log, view.belief
    is_blind = belief.n_classes < 2 or _is_searching(log, belief, audit)
    if view.tools and (is_blind or audit.is_error):
        return choosing.teach(log, view.tools, None if is_blind else belief.doubt, n_wanted)
    return (choosing.survey if audit.is_error else choosing.screen)(log, audit, n_wanted)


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


def _is_gloom_unproven(log: Log, audit: Prospect) -> bool:
    """Tell whether too few draws stand behind a plan to ask very many rows outright.

    In a large pool, a risk that is only a little too high can call for tens of thousands.
    """
    n_draws = np.count_nonzero(log.questions["kind"] == Kind.DRAW)
    return bool(audit.is_error and n_draws < min(_PROOF * audit.plan.n_outright, _MAX_PROOF))


def _froze_too_soon(log: Log, audit: Prospect) -> bool:
    """Tell whether the audit would ask more rows outright than were taught.

    Teaching on then costs little by comparison, and may give labels worth freezing instead.
    """
    n_taught = np.count_nonzero(~np.isin(log.questions["kind"], AUDITING)) + log.n_comparisons
    return bool(audit.is_error and not log.target.abstain and audit.plan.n_outright > n_taught)
