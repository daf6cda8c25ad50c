"""The geometry of the two figures. The templates turn it into SVG."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from askless import threads
from askless.arrays import Floats, Ints
from askless.job.result import Job, Result
from askless.report.summary import Summary
from askless.steering.reasoning import raw_numbers
from askless.steering.working import WorkingSet

WIDTH, CHART_HEIGHT, MAP_HEIGHT = 720, 240, 440
N_COLOURS = 10
_MAX_UNANSWERED_DOTS = 4_000
_MAX_ANSWERED_DOTS = 800
_SHARES = [Fraction(digit, 10**power) for power in range(8) for digit in (5, 2, 1)][2:]


@dataclass(frozen=True, kw_only=True)
class Chart:
    """The bound against answers, in units of the plot. Ticks are (place, value)."""

    path: str
    end: tuple[float, float]
    target: float | None
    audits: list[tuple[float, float]]
    x_ticks: list[tuple[float, int]]
    y_ticks: list[tuple[float, Fraction]]
    width: int = WIDTH
    height: int = CHART_HEIGHT


@dataclass(frozen=True, kw_only=True)
class Map:
    """Paths of dots by colour: a class's rank by size, or `n_colours` for all other rows."""

    unanswered: dict[int, str]
    answered: dict[int, str]
    n_shown: int
    n_colours: int = N_COLOURS
    width: int = WIDTH
    height: int = MAP_HEIGHT


def chart(job: Summary) -> Chart | None:
    if not job.n_answers or not job.n_labelled or (job.is_exact and not job.is_frozen):
        return None
    lowest = min(filter(None, [*job.trail.bounds.values(), job.aim, Fraction(1, 10)]))
    floor = next((share for share in _SHARES if share < lowest * 0.9), _SHARES[-1])

    def x(n_answers: int) -> float:
        return round(WIDTH * n_answers / job.n_answers, 1)

    def y(share: Fraction) -> float:
        return round(CHART_HEIGHT * abs(math.log(max(share, floor), floor)), 1)

    steps = [(x(n), y(bound)) for n, bound in job.trail.bounds.items()]
    strides = (digit * 10**power for power in range(10) for digit in (1, 2, 5))
    stride = next(n for n in strides if job.n_answers <= 8 * n)
    return Chart(
        path="M0 0" + "".join(f"H{across}V{down}" for across, down in steps),
        end=steps[-1],
        target=y(job.aim) if job.aim else None,
        audits=[(x(start), x(end)) for start, end in job.trail.audits],
        x_ticks=[(x(n), n) for n in range(0, job.n_answers + 1, stride)],
        y_ticks=[(y(share), share) for share in _SHARES if share >= floor],
    )


def pool_map(result: Result, job: Summary) -> Map | None:
    if not (job.has_features and job.n_labelled and result.job.log.knows_a_class):
        return None  # Nothing has needed the features yet, and they are slow to make.
    log, order = result.job.log, result.job.opened.order
    answered, _ = log.answers()
    known, points = _points(result.job)
    unanswered = np.setdiff1d(known.rows, answered, assume_unique=True)
    rng = np.random.default_rng(log.seed)
    unanswered = rng.permutation(unanswered)[:_MAX_UNANSWERED_DOTS]
    rows = np.append(unanswered, rng.permutation(answered)[:_MAX_ANSWERED_DOTS])
    with threads.suited_to(len(rows)):
        places = _project(points[known.places(rows)])

    values = {str(value): value for value in log.classes.values.values()}
    ranks = {values[count.name]: rank for rank, count in enumerate(job.classes[:N_COLOURS])}
    colours = np.array([ranks.get(label, N_COLOURS) for label in result.labels[order[rows]]])
    n = len(unanswered)
    if not job.is_final:
        colours[:n] = N_COLOURS
    return Map(
        unanswered=_dots(places[:n], colours[:n]),
        answered=_dots(places[n:], colours[n:]),
        n_shown=len(rows),
    )


def _points(job: Job) -> tuple[WorkingSet, Floats]:
    """Return the rows that have a place, which are a sample of a large pool, and their places."""
    log, workshop = job.log, job.workshop
    if not log.is_exact:
        tools = workshop.tools(log, for_other_rows=not workshop.working_set(log).is_whole)
        return tools.working, tools.learner.roster.smooth
    points = raw_numbers(job.pool, job.opened)[0]
    spread = points.std(axis=0)
    return WorkingSet(log.n_rows, log.seed), points / np.where(spread > 0, spread, 1)


def _project(points: Floats) -> Ints:
    """Place rows by their first two principal components. A few outliers sit on the edge."""
    centred = np.pad(points - points.mean(axis=0), [(0, 0), (0, 1)])  # One feature is too few.
    _, axes = np.linalg.eigh(centred.T @ centred)
    flat = centred @ axes[:, [-1, -2]]
    low, high = np.quantile(flat, [0.002, 0.998], axis=0)
    unit = ((flat - (low + high) / 2) / np.maximum(high - low, 1e-6)).clip(-0.52, 0.52)
    return np.asarray(np.rint((0.5 + 0.92 * unit) * [WIDTH, MAP_HEIGHT]).astype(int))


def _dots(places: Ints, colours: Ints) -> dict[int, str]:
    """Return one path a colour, grey first. A line of no length with round ends is a small dot."""
    return {
        colour: "".join(f"M{x} {y}h0" for x, y in places[colours == colour].tolist())
        for colour in sorted(set(colours.tolist()), key=lambda c: (c != N_COLOURS, c))
    }
