"""Deciding what to do next: teach, compare, freeze, draw, or ask outright.

Nothing here can break the promise. A poor decision only costs answers.
"""

import math
from dataclasses import replace

import numpy as np

from askless import believing, comparing
from askless.aims import Aims
from askless.arrays import Floats, Ints
from askless.audit.forecast import Forecast
from askless.audit.plan import lottery
from askless.audit.prospect import Prospect
from askless.comparing import Step
from askless.course import Course
from askless.events import Kind
from askless.log import Log
from askless.models.belief import Belief
from askless.select.batch import best_rows
from askless.select.lesson import COVERAGE_START, lesson
from askless.select.pivot import Verdicts
from askless.workshop import Workshop

T = dict(hope=0.4, region=0.7, probe=0.15, pk=0.2, pilot=0.1)
_MIN_TAUGHT = 16
_MIN_LESSON, _MAX_LESSON = 2, 50
_N_SPARE = 200
_MIN_AUDIT_STEP = 10
_LARGE = 200_000  # From so many rows on, plans are slow to make and store, so they last longer.
_PILOT = 0.1  # When abstaining, the share of a budget that first goes on ranking the rows.
# The model is refitted when the answers have grown by these shares.
_GROWTH_WHILE_TEACHING = 0.1
_GROWTH_WHILE_AUDITING = 0.3
_GROWTH_WITHOUT_FEATURES = 0.05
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
        if log.predicted is None and (not log.knows_a_class or n_to_cover > 0):
            return self._teach(log, None, n_to_cover if n_to_cover > 0 else n_wanted)
        is_auditing = log.n_asked and log.questions["kind"][-1] in (Kind.DRAW, Kind.OUTRIGHT)
        growth = _GROWTH_WHILE_AUDITING if is_auditing else _GROWTH_WHILE_TEACHING
        growth = growth if self._workshop.has_features else _GROWTH_WITHOUT_FEATURES
        belief = believing.revise(self._refit(log, growth), log)
        aims, predictions = Aims(log, belief, n_affordable), (belief.labels, belief.doubt)

        if log.frozen is None or _should_refreeze(log, aims):
            if (course := self._before_audit(log, belief, aims, n_wanted)) is None:
                return self.next_course(log, n_wanted, n_affordable)
        else:
            audit = aims.current[0]
            if self._workshop.has_features and _froze_too_soon(log, audit):
                course = self._teach(log, _worth(belief, audit), n_wanted)
            else:
                course = _carry_on(log, aims.current, n_wanted)
                predictions = log.frozen.labels, belief.doubt_about(log.frozen.labels)
            course = replace(course, forecast=Forecast(audit, log.n_asked))
        return replace(course, predictions=predictions, membership=aims.membership)

    def _before_audit(self, log: Log, belief: Belief, aims: Aims, n_wanted: int) -> Course | None:
        """Teach, compare or freeze. None means that the model was refitted, to be judged again."""
        rate = self._learning_rate(log, belief, aims)
        n_taught = belief.n_answers * self._workshop.has_features
        forecasts = [Forecast(audit, log.n_asked, n_taught, rate) for audit in aims.fresh]
        weak = next((each.audit for each in forecasts if _should_teach(log, belief, each)), None)
        if (course := self._compare(log, belief, aims.fresh[0], weak is not None)) is not None:
            return replace(course, forecast=forecasts[0])
        if weak is not None and not self._workshop.has_features:
            return replace(_survey(log, weak.hoping(T["hope"]), n_wanted), forecast=forecasts[0])
        if weak is not None:
            return replace(self._teach(log, _worth(belief, weak), n_wanted), forecast=forecasts[0])
        if self._refit(log, 0, 1).n_answers > belief.n_answers:
            return None  # The labels to freeze deserve every answer.
        course = _draw(log, aims.fresh, max(n_wanted, _MIN_AUDIT_STEP))
        return replace(course, freeze=aims.freeze, forecast=forecasts[0])

    def _refit(self, log: Log, growth: float, n_more: int = _MIN_LESSON) -> Belief:
        _, answers = believing.lessons(log)
        state = log.version, len(np.unique(answers))
        belief = self._belief
        if (
            belief is None
            or state != self._fitted_at
            or len(answers) >= belief.n_answers + max(n_more, int(growth * belief.n_answers))
        ):
            belief = self._belief = believing.believe(log, self._workshop)
            if state[0] != self._fitted_at[0]:
                self._past.clear()  # After a correction or a merge, older labels are no guide.
            self._fitted_at = state
            self._past.append((belief.n_answers, belief.labels))
            while len(self._past) > 1 and self._past[1][0] <= belief.n_answers / 2:
                del self._past[0]
        return belief

    def _teach(self, log: Log, worth: Floats | None, n_wanted: int) -> Course:
        rows = self._lesson(log, worth, min(max(n_wanted, _lesson_size(log)), _MAX_LESSON))
        spare = (
            None if worth is None else best_rows(worth * ~log.is_asked, _N_SPARE, _generator(log))
        )
        return Course(kind=Kind.TEACH, length=len(rows), rows=rows, spare=spare)

    def _lesson(self, log: Log, worth: Floats | None, n: int, *more: int) -> Ints:
        tools = self._workshop.tools()
        return lesson(log, tools.learner.pool.dense, tools.copies, worth, n, _generator(log, *more))

    def _compare(self, log: Log, belief: Belief, audit: Prospect, is_weak: bool) -> Course | None:
        """Return comparisons, if they should save more than they cost."""
        if log.compare_cost is None:
            return None
        verdicts, audit = Verdicts(log), audit.hoping(T["hope"])
        step, n = comparing.next_step(
            log, verdicts, audit, belief.labels, _generator(log, log.n_issued)
        )
        if step is Step.NONE:
            return None
        if step is Step.CHECK:
            if not len(rows := verdicts.to_check()[: min(n, max(4, verdicts.n_checks // 3))]):
                return self._teach(log, belief.doubt, 1)
            questions = verdicts.questions(rows)
        else:
            n, is_unread = min(n, _lesson_size(log, log.n_comparisons)), verdicts.is_unread()
            rows = self._lesson(log, belief.doubt * is_unread, n, log.n_issued)
            questions = verdicts.questions(
                rows[is_unread[rows]], belief.chance_of(verdicts.positive)
            )
        return (
            Course(kind=Kind.TEACH, length=len(questions), comparisons=questions)
            if questions
            else None
        )

    def _learning_rate(self, log: Log, belief: Belief, aims: Aims) -> float:
        """Estimate γ in "error ∝ answers^-γ", by judging older labels with today's model."""
        if not self._workshop.has_features or not belief.n_answers:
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
    forecast = forecast.hoping(T["hope"])
    audit = forecast.audit
    n_left = math.inf if audit.n_affordable is None else audit.n_affordable
    if _is_searching(log, belief, audit):
        # Keep searching, but save half a budget for the audit.
        return min(n_left, math.inf if log.target.is_default else log.n_rows / 2) > log.n_answered
    if log.predicted is None and belief.n_answers < min(_MIN_TAUGHT, n_left):
        return True
    if log.target.abstain and log.n_asked < T["pilot"] * n_left < math.inf:
        return True
    if audit.plan.n_outright >= _lesson_size(log):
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


def _worth(belief: Belief, audit: Prospect) -> Floats | None:
    """Return how much each row is worth asking, or None if the model cannot tell."""
    return audit.doubt if belief.n_classes > 1 and audit.doubt.any() else None


def _froze_too_soon(log: Log, audit: Prospect) -> bool:
    """Tell whether the audit would ask more rows outright than were taught.

    Teaching on then costs little by comparison, and may give labels worth freezing instead.
    """
    n_taught = np.count_nonzero(~np.isin(log.questions["kind"], [Kind.DRAW, Kind.OUTRIGHT]))
    return bool(audit.plan.n_outright > n_taught + log.n_comparisons and not log.target.abstain)


def _survey(log: Log, audit: Prospect, n_wanted: int) -> Course:
    """Ask rows that are worth asking outright in random order, to see how risk falls off.

    A few come from all along the ranking, and when abstaining they all do.
    """
    rng, unasked = _generator(log), np.flatnonzero(~log.is_asked)
    n, risk = max(n_wanted, _step(log, log.n_asked) * 2 // 3), audit.doubt[unasked]
    share = min(T["probe"], T["pk"] * (audit.plan.cost - audit.plan.n_outright) / audit.plan.cost)
    n_probes = n if log.target.abstain else rng.binomial(n, share)
    riskiest = best_rows(risk, max(n, int(T["region"] * audit.plan.n_outright)), rng)
    probes = best_rows(np.sqrt(risk) / rng.exponential(size=len(risk)), n_probes, rng)
    rows = unasked[np.union1d(rng.permutation(riskiest)[: n - n_probes], probes)]
    return Course(kind=Kind.TEACH, length=len(rows), rows=rng.permutation(rows))


def _carry_on(log: Log, audits: list[Prospect], n_wanted: int) -> Course:
    """Continue the audit, by draws or by asking the riskiest rows outright."""
    n = max(n_wanted, _step(log, log.n_asked - log.n_before_audit), log.n_asked // 200)
    if (audit := audits[0]).plan.n_outright:
        # Draws show how bad things really are, and asking outright can wait for that. So it is
        # done only as far as it pays even on a hopeful reading.
        unasked = np.flatnonzero(~log.is_asked)
        if n_outright := min(n, audit.hoping(T["hope"]).plan.n_outright):
            rows = unasked[best_rows(audit.risk, n_outright, _generator(log))]
            return Course(kind=Kind.OUTRIGHT, length=len(rows), rows=rows)
    return _draw(log, audits, n)


def _draw(log: Log, audits: list[Prospect], n: int) -> Course:
    """Targets share the draws and the bets, so each row gets the most weight that any needs."""
    wanted = np.max([audit.weights for audit in audits], axis=0)
    weights = np.full(log.n_rows, wanted.max())
    weights[~log.is_asked] = wanted
    return Course(kind=Kind.DRAW, length=n, lottery=lottery(weights))


def _step(log: Log, n_so_far: int) -> int:
    return max(_MIN_AUDIT_STEP, n_so_far // (20 if log.n_rows < _LARGE else 3))


def _lesson_size(log: Log, n_compared: int = 0) -> int:
    n_told = log.n_answered + n_compared
    return min(max(_MIN_LESSON, int(_GROWTH_WHILE_TEACHING * n_told)), _MAX_LESSON)


def _generator(log: Log, *more: int) -> np.random.Generator:
    return np.random.default_rng([log.seed, log.n_asked, *more])
