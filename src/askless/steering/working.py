"""The rows to learn on: all of a small pool, and of a large one a sample that grows.

On a large pool, forecasts go by a second sample, the gauges. The first would mislead: teaching
takes out its riskiest rows and leaves their like in the pool, and rough fits pass over its surest.
"""

import functools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from askless.arrays import Ints, Mask
from askless.log import Log
from askless.log.events import Kind
from askless.steering.course import Course

LARGE = 50_000  # A pool of more rows may be sampled.
SIZE = 100_000
_SLOW_START = 8  # Where features are slow to make, the sample starts this many times smaller,
_ROWS_AN_ANSWER = 40  # and doubles so as to keep this many.
_LEAST_ROWS_AN_ANSWER = 10  # With fewer, the sample has little left to teach.
_GAUGES_A_ROW = 0.1


@dataclass(frozen=True, eq=False)
class WorkingSet:
    """Of a log's `n_rows` rows, a random sample and those that have been asked, or else all."""

    n_rows: int
    seed: int
    size: int | None = None  # The draws that make the sample. None stands for every row.
    strays: tuple[int, ...] = ()  # Rows that were asked although they are not in the sample.
    is_brief: bool = False  # The sample is cut down to its gauges.

    @classmethod
    def of(cls, log: Log, *, is_slow: bool, may_be_whole: bool) -> Self:
        """Return the rows for this log. They only ever gain, as it grows."""
        if not is_large(log.n_rows):
            return cls(log.n_rows, log.seed)
        size = SIZE // _SLOW_START if is_slow else SIZE
        while size < min(SIZE, _ROWS_AN_ANSWER * _n_chosen(log)):
            size = min(2 * size, SIZE)
        if log.n_rows <= 1.5 * size or (may_be_whole and turns_on_single_rows(log)):
            return cls(log.n_rows, log.seed)
        return cls(log.n_rows, log.seed, size).with_strays(log)

    def with_strays(self, log: Log) -> Self:
        asked = log.questions["row"]
        return replace(self, strays=tuple(asked[~_is_among(asked, self.sample)].tolist()))

    @property
    def is_whole(self) -> bool:
        return self.size is None

    @functools.cached_property
    def sample(self) -> Ints:
        """The rows that features are fitted on, in order: those to teach, and the gauges."""
        return np.arange(self.n_rows) if self.is_whole else self._draws[2 if self.is_brief else 0]

    @functools.cached_property
    def rows(self) -> Ints:
        """The sample, and then the strays."""
        return np.append(self.sample, self.strays) if self.strays else self.sample

    def places(self, rows: Ints) -> Ints:
        """Return where these rows are among `rows`. Examples follow in both."""
        places = np.searchsorted(self.rows, rows, sorter=self._order)
        inside = self._order.take(places, mode="clip")
        return np.where(rows < self.n_rows, inside, rows - self.n_rows + len(self.rows))

    @functools.cached_property
    def is_gauge(self) -> Mask:
        """Marks, among `rows`, a uniform sample of the pool: all of a small one."""
        if not is_large(self.n_rows):
            return np.ones(self.n_rows, bool)
        return np.isin(self.rows, self._draws[2])

    @functools.cached_property
    def is_spared(self) -> Mask:
        """Marks, among `rows`, those that are only gauges."""
        if self.is_whole:
            return np.zeros(self.n_rows, bool)
        return self.is_gauge & ~np.isin(self.rows, self._draws[1])

    def follows(self, older: "WorkingSet") -> bool:
        """Tell whether this is the `older` set, perhaps with more strays."""
        return (self.size, self.strays[: len(older.strays)]) == (older.size, older.strays)

    def can_teach(self, log: Log) -> bool:
        """Tell whether enough of the sample and the gauges is left to go by."""
        if not is_large(self.n_rows):
            return True
        is_spent = log.is_asked[self._draws[2]].mean() > 0.5
        return not is_spent and _LEAST_ROWS_AN_ANSWER * _n_chosen(log) < (self.size or np.inf)

    def narrow(self, log: Log) -> Log:
        return log if self.is_whole else log.narrowed(self.rows, self.places)

    def widen(self, course: Course) -> Course:
        """Turn a course for the narrowed log into one for the log itself."""
        if self.is_whole:
            return course
        rows, spare = (x if x is None else self.rows[x] for x in (course.rows, course.spare))
        return replace(course, rows=rows, spare=spare, places=self.places)

    def carried(self, values: Ints, older: "WorkingSet", *, missing: int) -> Ints:
        """Move values for the rows of an `older` set to their places in this one."""
        moved, places = np.full(len(self.rows), missing, values.dtype), self.places(older.rows)
        is_kept = self.rows[places] == older.rows
        moved[places[is_kept]] = values[is_kept]
        return moved

    @functools.cached_property
    def _order(self) -> Ints:
        return np.argsort(self.rows, kind="stable")

    @property
    def _draws(self) -> tuple[Ints, Ints, Ints]:
        return _draw(self.n_rows, self.seed, self.size or SIZE)


def is_large(n_rows: int) -> bool:
    return n_rows > LARGE


def turns_on_single_rows(log: Log) -> bool:
    """Tell whether the job gains most by finding certain rows, which a sample would miss."""
    return bool(log.target.min_recall or log.predicted or (log.offered and log.offered.cost))


def _n_chosen(log: Log) -> int:
    return int(np.isin(log.questions["kind"], (Kind.TEACH, Kind.OUTRIGHT)).sum())


@functools.lru_cache(maxsize=4)
def _draw(n_rows: int, seed: int, size: int) -> tuple[Ints, Ints, Ints]:
    """Return both samples together, and each alone. Longer runs of draws hold the shorter ones."""
    taught, gauges = (
        np.unique(np.random.default_rng([seed, n_rows, i]).integers(n_rows, size=n))
        for i, n in enumerate((size, int(_GAUGES_A_ROW * max(size, SIZE / 2))))
    )
    return np.union1d(taught, gauges), taught, gauges


def _is_among(rows: Ints, ordered: Ints) -> Mask:
    return np.asarray(ordered[np.searchsorted(ordered, rows) % len(ordered)] == rows)
