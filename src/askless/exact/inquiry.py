"""Which question to ask next, and which labels the answers so far force."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from askless import threads
from askless.arrays import Ints, Mask
from askless.errors import InputError
from askless.exact import noisy
from askless.exact.answers import Query
from askless.exact.cone import Signs
from askless.exact.frame import OR_LEAVE, checked, precision_of
from askless.exact.greedy import N_COMPARED, Committee
from askless.exact.proof import N_PROBES, Proofs
from askless.exact.rounds import Rounds
from askless.log.premise import Exact

__all__ = ["Inquiry", "Query"]

_N_RULES = 1000
_HOPELESS = 0.01  # With a tolerance above this, most rows would have to be asked.
_N_CANDIDATES = 40_000
_N_SURVEYED = 10_000


class Inquiry:
    """Chooses questions about the rows of `X`, and proves labels from their answers.

    The expert is taken to score each row by w @ x + b, to call it positive when that is at least
    zero, and to compare rows by >= on their scores. `compare_cost` is the price of a comparison
    in labels, or None for labels only. With `noise`, the chance that an answer is wrong, nothing
    is proved and the result is the `vote`. `n_probes` is how many rows on a knife edge are asked,
    to see whether the expert rounds, before the rest of them are proved. `precision` is the
    relative step between the numbers that `X` was made from, if they were coarser than its own.

    >>> inquiry = Inquiry([[1], [2], [3], [4], [5]], compare_cost=None, seed=0)
    >>> while query := inquiry.next():
    ...     inquiry.tell(query, query.row >= 2)
    >>> inquiry.signs().tolist()
    [-1, -1, 1, 1, 1]
    """

    def __init__(
        self,
        X: ArrayLike,
        *,
        method: str = "greedy",
        compare_cost: float | None,
        noise: float = 0,
        seed: int,
        n_probes: int = N_PROBES,
        precision: float = 0,
    ) -> None:
        Exact(method=method, compare_cost=compare_cost, noise=noise)  # Refuses what is meaningless.
        self._proofs = Proofs(checked(X), max(precision, precision_of(X)), n_probes)
        if self._proofs.tolerance > _HOPELESS and not noise:
            raise InputError(
                "These numbers are too coarse for proofs: in single or half precision, rounding "
                "could move a score by over 1% of the usual size. If the rule is computed in "
                f"doubles, pass doubles, less any large offset, {OR_LEAVE}."
            )
        self._method, self._compare_cost, self._noise = method, compare_cost, noise
        self._seed = seed
        self._order: Ints = np.random.default_rng(seed).permutation(len(self._proofs.X))
        self._skipped: set[Query] = set()
        self._is_skipped = np.zeros(len(self._order), bool)
        self._restart()

    @property
    def answers(self) -> dict[Query, bool]:
        """The answers so far, in the order told."""
        return dict(self._proofs.answers)

    @property
    def contradiction(self) -> list[Query] | None:
        """A few answers that no linear rule fits, once rounding cannot explain them all."""
        return None if self._noise else self._proofs.evidence.contradiction

    def next(self) -> Query | None:
        """Return the question to ask, or None once every row is settled or answers contradict."""
        if self.contradiction:
            return None
        with threads.suited_to(len(self._order)):
            if self._noise:
                query = self._next_with_noise()
            else:
                query = next(self._rounds, None) or self._next_greedy() or self._next_on_an_edge()
        if query is not None and query in self._skipped:
            return Query(self._unskipped_copies(query.row)[0])
        return query

    def far_side(self) -> Query | None:
        """Return a control for when the proofs rest on comparisons, and one class has been seen.

        Comparisons that lean the wrong way lead the search away from the other class, and prove
        it empty. It then lies where they are surest of the class seen, so ask for that label.
        """
        proofs = self._proofs
        labels = [answer for query, answer in proofs.answers.items() if query.other is None]
        is_due = len(set(labels)) == 1 and len(labels) < len(proofs.answers)
        if not is_due or self._noise or self.contradiction:
            return None
        scores = proofs.points @ proofs.evidence.slopes.space.centre
        query = Query(int(scores.argmax() if labels[0] else scores.argmin()))
        return None if query in proofs.answers or query in self._skipped else query

    def tell(self, query: Query, answer: bool) -> None:
        """Take the answer to any question. A second answer replaces the first."""
        self._require_rows(query)
        before = self._proofs.answers.get(query, answer)
        self._proofs.tell(query, bool(answer))
        self._sampled: Committee | None = None
        if before != answer:
            self._restart()

    def skip(self, query: Query) -> None:
        """Never ask this again. If it is a label, its row needs no proof."""
        self._require_rows(query)
        self._skipped.add(query)
        if query.other is None and not self._unskipped_copies(query.row):
            self._is_skipped[self._proofs.first[query.row]] = True

    def signs(self) -> Signs:
        """Return +1 or -1 for each row that is answered or proved, and 0 for the rest."""
        if self._noise or self.contradiction:
            return self._as_answered(np.zeros(len(self._order), np.int8))
        return self._proofs.signs()

    def vote(self) -> Mask:
        """Return the majority's label for every row. With noise, it may overrule an answer."""
        vote = self._committee().vote()
        if self._noise:
            return vote
        known = self._as_answered(self._proofs.known() * (not self.contradiction))
        return np.where(known, known > 0, vote)

    def reasons(self, row: int) -> list[Query]:
        """Return the few answers that force a row's label, or none if it is not forced."""
        self._require_rows(Query(row))
        if Query(row) in self._proofs.answers:
            return [Query(row)]
        return [] if self._noise or self.contradiction else self._proofs.reasons(row)

    def _restart(self) -> None:
        proofs = self._proofs
        self._left, self._n_at_sweep, self._sampled = self._order, 0, None
        self._rounds: Iterator[Query] = iter(())
        if self._method == "rounds":
            told, compares = (proofs.answers, self._skipped), self._compare_cost is not None
            rounds = Rounds(proofs.X, proofs.precision, self._order, *told, compares=compares)
            self._rounds = iter(rounds)
        if self._noise:
            rng = np.random.default_rng([self._seed, 1])
            self._posterior = noisy.Posterior(proofs.points.shape[1], self._noise, rng)

    def _committee(self) -> Committee:
        if self._sampled is None:
            cone = self._proofs.evidence.cone
            if self._noise:
                rules = self._posterior.rules(cone.normals)
            else:
                rng = np.random.default_rng([self._seed, 2, len(cone.normals)])
                rules = cone.space.draw(_N_RULES, rng)
            self._sampled = Committee(self._proofs.points, rules)
        return self._sampled

    def _next_greedy(self) -> Query | None:
        proofs = self._proofs
        if len(proofs.answers) >= self._n_at_sweep + proofs.points.shape[1]:
            self._sweep()
        while len(rows := self._candidates()):
            if not (query := self._climb(rows)):
                if not len(rows := self._committee().disputed(rows)):
                    self._sweep()
                    self._left = self._committee().by_doubt(self._left)
                    if not len(rows := proofs.find_open(self._candidates(), N_COMPARED)):
                        continue
                query = self._best(rows)
            # Where answers tie, rules can differ on a row that is forced but for rounding.
            if len(proofs.find_open(np.array([query.row]), 1)):
                return query
            proofs.find_open(rows, N_COMPARED)
        return None

    def _climb(self, rows: Ints) -> Query | None:
        """Look for a class that the labels so far have missed, if comparisons can."""
        answers = self._proofs.answers
        labels = [answer for query, answer in answers.items() if query.other is None]
        cost = self._price()
        if cost is None or len(labels) < 2 + cost or len(set(labels)) > 1:
            return None
        sign, asked = -1 if labels[0] else 1, answers.keys() | self._skipped
        is_time = len(answers) % (self._proofs.points.shape[1] + 1) == 0
        return self._committee().climb(rows, sign, asked, is_time_to_look=is_time)

    def _next_on_an_edge(self) -> Query | None:
        rows = self._proofs.unproved_edges(self._order[~self._is_skipped[self._order]])
        return Query(int(rows[0])) if len(rows) else None

    def _next_with_noise(self) -> Query | None:
        committee = self._committee()
        if noisy.is_settled(committee.points[self._order[:_N_SURVEYED]], committee.rules):
            return None
        rows = committee.disputed(self._candidates())
        return self._best(rows) if len(rows) else None

    def _sweep(self) -> None:
        self._proofs.sweep()
        self._n_at_sweep = len(self._proofs.answers)
        self._left = self._left[self._proofs.is_open(self._left)]

    def _candidates(self) -> Ints:
        """Return a random sample of the rows that may still need asking, or all if they are few."""
        for rows, enough in (
            (self._left[:_N_CANDIDATES], _N_CANDIDATES // 2),
            (self._left, 1),
            (self._order, 0),  # An answer may have undone earlier proofs.
        ):
            rows = rows[self._proofs.is_open(rows) & ~self._is_skipped[rows]]
            if len(rows) >= enough:
                break
        return rows[:_N_CANDIDATES]

    def _best(self, rows: Ints) -> Query:
        asked = self._proofs.answers.keys() | self._skipped
        return self._committee().best(rows, self._price(), asked)

    def _price(self) -> float | None:
        """Return the cost of an answered comparison, which includes the ones skipped."""
        if self._compare_cost is None:
            return None
        n_answered = sum(query.other is not None for query in self._proofs.answers)
        n_skipped = sum(query.other is not None for query in self._skipped)
        return self._compare_cost * (1 + n_skipped / (1 + n_answered))

    def _unskipped_copies(self, row: int) -> list[int]:
        copies = np.flatnonzero(self._proofs.first == self._proofs.first[row])
        skipped = [query.row for query in self._skipped if query.other is None]
        return [int(copy) for copy in np.setdiff1d(copies, skipped)]

    def _as_answered(self, signs: Signs) -> Signs:
        for query, answer in self._proofs.answers.items():
            if query.other is None:
                signs[query.row] = 1 if answer else -1
        return signs

    def _require_rows(self, query: Query) -> None:
        for row in (query.row, query.other):
            if row is not None and not 0 <= row < len(self._order):
                raise InputError(f"There is no row {row}. Choose from 0 to {len(self._order) - 1}.")
