"""Which labels the answers force.

Most rows are proved with a margin that covers our rounding and the expert's. A row on a knife
edge, such as a grid point between two answered ones, has no margin. It is proved in whole numbers,
but only once the expert has been seen to answer such rows as an exact rule would, and never
in single precision, where too few of them may be misjudged for that to show.
"""

from functools import cached_property

import numpy as np

from askless.arrays import Floats, Ints, Mask
from askless.exact.answers import ZERO, Orderings, Query
from askless.exact.cone import Cone, Signs
from askless.exact.frame import EPSILON, first_copies, whiten
from askless.exact.rational import Integers, as_integers, combine

# The expert's own rounding, as a share of the root mean square score.
MIN_TOLERANCE, MAX_TOLERANCE = 1e-10, 1e-3
N_PROBES = 100
_OPEN, _EDGE, _EXACT, _FIRM = range(4)
_BULK = 2**15
_BATCH = 256
_WORTH_A_BOX = 60  # Fewer rows are proved one by one sooner than the box is built.


class _Evidence:
    """What follows from one set of answers, worked out when first needed."""

    def __init__(self, proofs: "Proofs") -> None:
        self._X, self._points = proofs.X, proofs.points
        self.orderings = Orderings(proofs.answers, proofs.first)
        self.cone = proofs.cone_of(self.orderings.normals(proofs.points))
        # The rules that fit the comparisons alone, shifted to a mean score of zero.
        is_comparison = [query.other is not None for query in proofs.answers]
        level = [proofs.mean, -proofs.mean]
        self.slopes = proofs.cone_of(np.vstack([self.cone.normals[is_comparison], *level]))

    @cached_property
    def contradiction(self) -> list[Query] | None:
        """An exact conflict counts only if rounding cannot explain it, in scores that vary."""
        is_hopeless = self.cone.is_empty() or self.slopes.is_empty()
        return self.orderings.cycle() or (self.conflict if is_hopeless else None)

    @cached_property
    def conflict(self) -> list[Query] | None:
        """Answers, one of them strict, whose normals cancel exactly (Motzkin's theorem)."""
        is_strict = self.orderings.is_strict.astype(int)
        if not is_strict.any():
            return None
        normals, _ = self.in_integers(np.empty(0, int))
        target = np.array([0] * normals.shape[1] + [1], object)
        rough = Cone(np.column_stack([self.cone.normals, is_strict]), slack=0, radius=1)
        hint = rough.weights(np.eye(rough.normals.shape[1])[-1])
        return self._needed(np.column_stack([normals, is_strict.astype(object)]), target, hint)

    def reasons(self, row: int, sign: int) -> list[Query]:
        normals, targets = self.in_integers(np.array([row]))
        hint = self.cone.weights(sign * self._points[row])
        return self._needed(normals, sign * targets[0], hint) or []

    def in_integers(self, rows: Ints) -> tuple[Integers, Integers]:
        """Return the normals and some rows, in the user's own columns and a column of ones."""
        involved = np.unique(np.concatenate([self.orderings.higher, self.orderings.lower, rows]))
        involved = involved[involved != ZERO]
        whole = as_integers(np.column_stack([self._X[involved], np.ones(len(involved))]))
        return self.orderings.normals(whole, involved), whole[involved.searchsorted(rows)]

    def _needed(self, generators: Integers, target: Integers, hint: Floats) -> list[Query] | None:
        order = np.argsort(-hint, kind="stable")
        found = combine(generators[order], target)
        return [self.orderings.queries[i] for i in np.sort(order[found.used])] if found else None


class Proofs:
    """The answers about the rows of `X`, and the labels proved from them so far.

    Work is done on request and kept. Methods that take rows want the `first` of any copies.
    `precision` is the relative step between the numbers with which the expert computes.
    """

    def __init__(self, X: Floats, precision: float, n_probes: int = N_PROBES) -> None:
        self.X, self.first, self._n_probes = X, first_copies(X), n_probes
        self.points, error, size = whiten(X)
        self.precision, self.is_coarse = precision, precision > EPSILON
        # Each term of a score passes through at most d + 2 roundings, of half a step each.
        self.tolerance = max((X.shape[1] + 2) * precision / 2 * size, MIN_TOLERANCE)
        if not self.is_coarse:  # Doubles that differ only in their last bits are meant exactly.
            self.tolerance = min(self.tolerance, MAX_TOLERANCE)
        self.mean = self.points.mean(axis=0)
        self._slack = self.tolerance + error
        self._radius = float(np.sqrt(np.einsum("ij,ij->i", self.points, self.points).max()))
        self.answers: dict[Query, bool] = {}
        self._is_first = self.first == np.arange(len(X))
        self._given = np.zeros(len(X), np.int8)
        self._evidence: _Evidence | None = None
        self._edges_may_have_moved = False
        self._forget()

    def tell(self, query: Query, answer: bool) -> None:
        """Take an answer, in place of any earlier one to the same question."""
        row, sign = self.first[query.row], 1 if answer else -1
        is_label = query.other is None
        is_expected = is_label and self._sides[row] == sign
        is_refuting = is_label and self._sides[row] == -sign and self._standing[row] == _FIRM
        if is_refuting or self.answers.get(query, answer) != answer:
            self._forget()
        self.answers[query] = answer
        if is_label:
            self._given[row] = sign
        self._edges_may_have_moved |= not is_expected
        self._evidence = None

    @property
    def evidence(self) -> _Evidence:
        self._evidence = self._evidence or _Evidence(self)
        return self._evidence

    def cone_of(self, normals: Floats) -> Cone:
        return Cone(normals, slack=self._slack, radius=self._radius)

    def is_open(self, rows: Ints) -> Mask:
        """Say which rows are neither answered nor yet found to be forced."""
        is_unknown: Mask = (self._standing[rows] == _OPEN) & (self._given[rows] == 0)
        is_unknown &= self._is_first[rows]
        return is_unknown

    def sweep(self, rows: Ints | None = None) -> None:
        """Prove whatever can be proved in bulk, of some or all rows."""
        rows = np.flatnonzero(self._is_first) if rows is None else rows
        left = rows[self._standing[rows] != _FIRM]
        for start in range(0, len(left), _BULK):
            batch = left[start : start + _BULK]
            signs = self.evidence.cone.sweep(self.points.take(batch, axis=0))
            proved = batch[signs != 0]
            self._sides[proved], self._standing[proved] = signs[signs != 0], _FIRM

    def find_open(self, rows: Ints, n: int) -> Ints:
        """Examine `rows` in order, until `n` of them turn out not to be forced. Return those."""
        rows = rows[self.is_open(rows)]
        found: list[int] = []
        start = 0
        while start < len(rows) and len(found) < n:
            batch = rows[start : start + min(_BATCH, max(n, start))]
            self._examine(batch)
            found.extend(batch[self.is_open(batch)])
            start += len(batch)
        return np.array(found[:n], int)

    def unproved_edges(self, rows: Ints) -> Ints:
        """Prove those of `rows` on a knife edge, as far as possible. Return the ones left."""
        if self._edges_may_have_moved:
            self._examine(np.flatnonzero(self._standing == _EDGE))
            self._edges_may_have_moved = self._has_probed = False
        is_left: Mask = np.isin(self._standing[rows], (_EDGE, _EXACT)) & (self._given[rows] == 0)
        rows = rows[is_left]
        if not len(rows) or self.is_coarse or not self._expert_is_exact():
            return rows
        return self._prove_exactly(rows[self._standing[rows] == _EDGE])

    def known(self) -> Signs:
        """Return the signs answered or found to be forced so far, proved or not, and else 0."""
        return np.where(self._given, self._given, self._sides)[self.first]

    def signs(self, rows: Ints | None = None) -> Signs:
        """Return +1 or -1 for each of some or all rows that is answered or proved, and else 0."""
        firsts = self.first if rows is None else self.first[rows]
        if not self.answers or self.evidence.contradiction:
            return self._given[firsts]
        distinct = np.flatnonzero(self._is_first) if rows is None else np.unique(firsts)
        if rows is None or len(distinct) > _WORTH_A_BOX:
            self.sweep(distinct)
        self.find_open(distinct, len(distinct))
        is_proved = ~np.isin(firsts, self.unproved_edges(distinct))
        return np.where(self._given[firsts], self._given[firsts], self._sides[firsts] * is_proved)

    def reasons(self, row: int) -> list[Query]:
        """Return answers that force a row's label: no more than one for each column, plus one."""
        if Query(row) in self.answers:
            return [Query(row)]
        for query in self.answers:
            if query.other is None and self.first[query.row] == self.first[row]:
                return [query]
        self.find_open(self.first[[row]], 1)
        sign = int(self._sides[self.first[row]])
        return self.evidence.reasons(row, sign) if sign else []

    def _forget(self) -> None:
        self._sides = np.zeros(len(self.X), np.int8)
        self._standing = np.full(len(self.X), _OPEN, np.int8)
        self._was_foreseen: list[bool] = []
        self._has_probed = False

    def _examine(self, rows: Ints) -> None:
        for start in range(0, len(rows), _BATCH):
            batch = rows[start : start + _BATCH]
            signs, is_proved = self.evidence.cone.examine(self.points[batch])
            # A row once on an edge stays there or is proved, so that no work is done twice.
            self._sides[batch[signs != 0]] = signs[signs != 0]
            self._standing[batch[signs != 0]] = _EDGE
            self._standing[batch[is_proved]] = _FIRM

    def _expert_is_exact(self) -> bool:
        """Say whether enough knife-edge rows were asked, and an exact rule fits every answer."""
        normals = self.evidence.cone.normals
        for k in range(len(self._was_foreseen), len(normals)):
            is_label = self.evidence.orderings.queries[k].other is None
            self._was_foreseen.append(is_label and self.cone_of(normals[:k]).spans(normals[k]))
        foreseen = [q.row for q, was in zip(self.answers, self._was_foreseen, strict=True) if was]
        probes = np.unique(self.first[foreseen])
        self._examine(probes[self._standing[probes] == _OPEN])
        self._has_probed |= int(np.sum(self._standing[probes] != _FIRM)) >= self._n_probes
        return self._has_probed and not self.evidence.conflict

    def _prove_exactly(self, rows: Ints) -> Ints:
        """Prove rows in whole numbers, up to the first that is not forced. Return the rest."""
        normals, targets = self.evidence.in_integers(rows)
        targets *= self._sides[rows, None].astype(object)
        while len(rows):
            hint = self.evidence.cone.weights(self._sides[rows[0]] * self.points[rows[0]])
            if not (found := combine(normals[np.argsort(-hint, kind="stable")], targets[0])):
                break
            is_proved = found.reaches(targets)
            self._standing[rows[is_proved]] = _EXACT
            rows, targets = rows[~is_proved], targets[~is_proved]
        return rows
