"""Comparisons as cheap, noisy labels.

Every comparison is against a pivot: the lowest row known to be positive. A row that leans at least
as far is then positive, and most others are not. Rows that already have a label are compared first,
as *checks*. They show how far verdicts can be trusted, and a positive one that comes out below the
pivot takes its place. Nothing is assumed of the order, so ties and circles only lower the trust.
"""

import numpy as np
from scipy.special import expit, logit

from askless.arrays import Floats, Ints, Mask
from askless.log import Log, premise
from askless.log.classes import NO_ANSWER
from askless.log.comparisons import Verdict
from askless.log.events import Compared

_N_VERDICTS = 4  # Those of `Verdict`, and "cannot tell" last.
_IMAGINED = np.array([0.1, 0.1, 0.05, 0.05])
_LEAST_PRIOR = 0.1  # Rows are compared because they are in doubt, whatever the model says.
_PIVOT_MOVES = 2
_BENEFIT_OF_DOUBT = 3  # Right verdicts that a hopeful reading imagines, so that checks begin.
_RELIABLE = 9  # A verdict that shifts the odds this much teaches the model as a label would.
_ANSWERED = np.dtype([("row", np.intp), ("pivot", np.intp), ("verdict", np.intp), ("prior", float)])


class Verdicts:
    """What the comparisons in a log say. There are none unless the job has two classes."""

    def __init__(self, log: Log) -> None:
        self._log = log
        classes = sorted(log.classes.values) if log.offered else []
        self.positive = premise.positive(log) or 0
        self.negative = max((i for i in classes if i != self.positive), default=self.positive)
        given = np.array(
            [
                (asked.row, asked.other, verdict if verdict >= 0 else _N_VERDICTS - 1, asked.prior)
                for question, asked in (log.compared.items() if len(classes) == 2 else ())
                if (verdict := log.answer_to(question)) != NO_ANSWER
                and asked.toward == self.positive
            ],
            _ANSWERED,
        )
        self._label = np.full(log.n_rows if classes else 0, NO_ANSWER)
        if classes:
            self._label[log.questions["row"]] = log.questions["answer"]
        given = given[self._label[given["pivot"]] == self.positive]
        is_check, labels = np.isnan(given["prior"]), self._label[given["row"]]
        self._checks, self._readings = given[is_check & (labels >= 0)], given[~is_check]
        self._counts = self._count()
        self.n_checks = len(np.unique(self._checks["row"]))

    def likelihoods(self, hope: float = 0) -> Floats:
        """Return each verdict's chance for a negative row and a positive one.

        With `hope` below 0, mistakes are so many standard deviations more common than they look.
        Above 0, they are rarer, and the pivot is taken to be as low as can be.
        """
        counts = self._counts + _IMAGINED
        if hope > 0:
            counts[0, Verdict.SECOND] += _BENEFIT_OF_DOUBT
            counts[1] = counts[0, [Verdict.FIRST, Verdict.SECOND, 2, 3]]
        mistakes = [0, 1], [Verdict.FIRST, Verdict.SECOND]
        spread = np.sqrt(counts[mistakes] + 0.5 * (hope < 0))
        counts[mistakes] = np.maximum(counts[mistakes] - hope * spread, 0.01)
        return np.asarray(counts / counts.sum(axis=1, keepdims=True))

    @property
    def is_reliable(self) -> bool:
        negative, positive = self.likelihoods()
        return bool(positive[Verdict.SECOND] + negative[Verdict.FIRST] < 2 / _RELIABLE)

    def chances(self) -> tuple[Ints, Floats]:
        """Return the compared rows that have no label, and each one's chance of being positive."""
        read = self._readings[self._label[self._readings["row"]] == NO_ANSWER]
        return read["row"], expit(
            logit(read["prior"].clip(_LEAST_PRIOR, 1 - _LEAST_PRIOR)) + self._shifts(read)
        )

    def lessons(self) -> tuple[Ints, Ints]:
        """Return the rows without a label whose verdicts are nearly as good, and their classes."""
        read = self._telling()
        read = read[self._label[read["row"]] == NO_ANSWER]
        return read["row"], np.where(self._shifts(read) > 0, self.positive, self.negative)

    def record(self) -> tuple[Floats, Mask]:
        """Return the model's doubt before each such verdict, and whether it was contradicted."""
        read = self._telling()
        prior = read["prior"]
        return np.minimum(prior, 1 - prior), (prior > 0.5) != (self._shifts(read) > 0)

    def is_unread(self) -> Mask:
        """Mark the rows that have been neither asked nor compared."""
        is_unread = ~self._log.is_asked
        is_unread[[asked.row for asked in self._log.compared.values()]] = False
        return is_unread

    def pivot(self) -> int | None:
        checks = self._checks
        if not len(checks):  # Teaching ends near the boundary, so the latest positive may be low.
            positives = self._labelled()[self._label[self._labelled()] == self.positive]
            return int(positives[-1]) if len(positives) else None
        latest = checks[checks["pivot"] == checks["pivot"][-1]]
        lower = latest["row"][self._is_below(latest)]
        return int(lower[0] if len(lower) else checks["pivot"][-1])

    def to_check(self) -> Ints:
        """Return the labelled rows to compare next, first those that may be lower still."""
        checks, pivot = self._checks[::-1], self.pivot()
        last = checks[np.unique(checks["row"], return_index=True)[1]]
        rows = np.append(
            last["row"][self._is_below(last)], np.setdiff1d(self._labelled(), last["row"])
        )
        asked = self._log.compared.values()
        used = [c.row for c in asked if c.other == pivot or c.prior is not None]
        return np.asarray(
            rows[~np.isin(rows, [*used, *(c.other for c in asked)]) & (rows != pivot)]
        )

    def questions(self, rows: Ints, prior: Floats | None = None) -> tuple[Compared, ...]:
        """Compare rows with the pivot: as checks or, given every row's `prior`, to read them."""
        pivot, cost = self.pivot(), self._log.compare_cost
        assert pivot is not None
        assert cost is not None
        return tuple(
            Compared(row, pivot, self.positive, cost, None if prior is None else float(prior[row]))
            for row in rows.tolist()
        )

    def _labelled(self) -> Ints:
        rows, answers = self._log.answers()
        return np.asarray(rows[answers >= 0])

    def _is_below(self, checks: np.ndarray) -> Mask:
        is_positive = self._label[checks["row"]] == self.positive
        return np.asarray(is_positive & (checks["verdict"] == Verdict.SECOND))

    def _count(self) -> Floats:
        """Count each row's first verdict, without the early positives: their pivots were high."""
        firsts = self._checks[np.sort(np.unique(self._checks["row"], return_index=True)[1])]
        is_positive = self._label[firsts["row"]] == self.positive
        negative, positive = firsts["verdict"][~is_positive], firsts["verdict"][is_positive]
        verdicts = negative, positive[len(positive) // 2 :]
        counts = np.array([np.bincount(some, minlength=_N_VERDICTS) for some in verdicts], float)
        # Even with no noise, a few of the later positives come out lowest, and lower the pivot.
        if not counts[0, Verdict.FIRST] and counts[1, Verdict.SECOND] <= _PIVOT_MOVES:
            counts[1, Verdict.SECOND] = 0.2
        return counts

    def _shifts(self, read: np.ndarray) -> Floats:
        negative, positive = self.likelihoods()
        return np.asarray(np.log(positive / negative)[read["verdict"]])

    def _telling(self) -> np.ndarray:
        is_telling = np.abs(self._shifts(self._readings)) > np.log(_RELIABLE)
        return np.asarray(self._readings[is_telling & self.is_reliable])
