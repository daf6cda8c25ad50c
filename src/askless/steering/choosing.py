"""Turning a decision into a course: which rows to teach, screen, survey, draw or ask outright."""

import functools

import numpy as np

from askless.arrays import Floats, Ints
from askless.audit.plan import lottery
from askless.audit.prospect import HOPE, Prospect
from askless.log import Log
from askless.log.events import Kind
from askless.select.batch import best_rows
from askless.select.lesson import lesson
from askless.steering.course import Course
from askless.steering.workshop import Tools

MIN_LESSON, _MAX_LESSON = 2, 50
_LESSON_GROWTH = 0.1
_N_SPARE = 200
_MIN_STEP = 10
_LARGE = 200_000  # From so many rows on, plans are slow to make and store, so they last longer.
_SURELY_ASKED = 0.7  # This share of what a plan asks outright will be, whatever is learned.
_SURVEY_PROBES = 0.15


def teach(log: Log, tools: Tools, doubt: Floats | None, n_wanted: int) -> Course:
    """Ask where the model is in doubt or, without `doubt`, so as to cover the pool."""
    n, rng = min(max(n_wanted, lesson_size(log)), _MAX_LESSON), generator(log)
    is_free = ~(log.is_asked | tools.working.is_spared)
    rows = lesson(log, tools.learner.pool.dense, tools.copies, doubt, n, rng, is_free)
    spare = None if doubt is None else best_rows(doubt * is_free, _N_SPARE, rng)
    return Course(kind=Kind.TEACH, length=len(rows), rows=rows, spare=spare)


def at_random(log: Log, n: int) -> Ints:
    """Return `n` rows not yet asked, or all that are left. That needs no features."""
    rows = generator(log).choice(log.n_rows, min(log.n_rows, log.n_asked + n), replace=False)
    return rows[~log.is_asked[rows]][:n]


def screen(log: Log, audit: Prospect, n_wanted: int) -> Course:
    """Ask the likeliest members that are not labelled so."""
    n = max(n_wanted, lesson_size(log))
    rows = _riskiest(log, audit, n + _N_SPARE)
    return Course(kind=Kind.TEACH, length=len(rows[:n]), rows=rows[:n], spare=rows)


def survey(log: Log, audit: Prospect, n_wanted: int) -> Course:
    """Ask rows that are worth asking outright, in random order so as to see how risk falls off.

    A few come from all along the ranking, and when abstaining they all do.
    """
    audit, rng, unasked = audit.hoping(HOPE), generator(log), np.flatnonzero(~log.is_asked)
    plan, n = audit.plan, max(n_wanted, _step(log, log.n_asked) * 2 // 3)
    drawn_share = max(0, 1 - plan.n_outright / plan.cost)
    n_probes = n if log.target.abstain else rng.binomial(n, _SURVEY_PROBES * drawn_share)
    chosen = rng.permutation(_riskiest(log, audit, max(n, int(_SURELY_ASKED * plan.n_outright))))
    probes = best_rows(np.sqrt(audit.risk) / rng.exponential(size=len(unasked)), n_probes, rng)
    rows = rng.permutation(np.union1d(chosen[: n - n_probes], unasked[probes]))
    return Course(kind=Kind.TEACH, length=len(rows), rows=rows)


def carry_on(log: Log, audits: list[Prospect], n_wanted: int) -> Course:
    """Continue the audit, by draws or by asking the riskiest rows outright."""
    n = max(n_wanted, _step(log, log.n_asked - log.n_before_audit), log.n_asked // 200)
    audit = audits[0]
    # Draws show how bad things really are, and asking outright can wait for that. So it is done
    # only as far as it pays even on a hopeful reading.
    if audit.plan.n_outright and (n_outright := min(n, audit.hoping(HOPE).plan.n_outright)):
        rows = _riskiest(log, audit, n_outright)
        return Course(kind=Kind.OUTRIGHT, length=len(rows), rows=rows)
    return draw(log, audits, n)


def draw(log: Log, audits: list[Prospect], n_wanted: int) -> Course:
    """Targets share the draws and the bets, so each row gets the most weight that any needs."""
    wanted = functools.reduce(np.maximum, (audit.weights for audit in audits))
    weights = np.full(log.n_rows, wanted.max(), wanted.dtype)
    weights[~log.is_asked] = wanted
    return Course(kind=Kind.DRAW, length=max(n_wanted, _step(log, 0)), lottery=lottery(weights))


def lesson_size(log: Log, n_compared: int = 0) -> int:
    n_told = log.n_answered + n_compared
    return min(max(MIN_LESSON, int(_LESSON_GROWTH * n_told)), _MAX_LESSON)


def generator(log: Log, *more: int) -> np.random.Generator:
    return np.random.default_rng([log.seed, log.n_asked, *more])


def _riskiest(log: Log, audit: Prospect, n: int) -> Ints:
    return np.flatnonzero(~log.is_asked)[best_rows(audit.risk, n, generator(log))]


def _step(log: Log, n_so_far: int) -> int:
    if log.n_rows < _LARGE:
        return max(_MIN_STEP, n_so_far // 20)
    return max(3 * _MIN_STEP, n_so_far // 3)
