"""Kane, Lovett, Moran and Zhang's algorithm: sort a subsample, label it, infer, and repeat."""

from collections.abc import Generator, Iterator, Mapping, Set

import numpy as np

from askless.arrays import Floats, Ints
from askless.exact.answers import Query
from askless.exact.proof import Proofs

_N_COUNTED = 300


class Rounds:
    """Yields each question until it is among the `answers` or the `skipped`, which others fill.

    It proves from only the answers that it has reached. So the same answers, told all at once,
    lead it through the same rounds to the same question. `order` is a random order of the rows.
    """

    def __init__(
        self,
        X: Floats,
        precision: float,
        order: Ints,
        answers: Mapping[Query, bool],
        skipped: Set[Query],
        *,
        compares: bool,
    ) -> None:
        self._proofs, self._order = Proofs(X, precision), order
        self._answers, self._skipped, self._compares = answers, skipped, compares

    def __iter__(self) -> Iterator[Query]:
        size = self._proofs.points.shape[1]
        rows, n_left = self._survey(size)
        while len(rows) > size * (2 if self._compares else 1):
            batch = rows[:size].tolist()
            if self._compares:
                yield from self._bisect((yield from self._sort(batch)))
            else:
                for row in batch:
                    yield from self._ask(Query(row))
            n_before, (rows, n_left) = n_left, self._survey(2 * size)
            if n_left > n_before / 2:
                size *= 2
        for row in rows.tolist():
            yield from self._ask(Query(row))

    def _survey(self, size: int) -> tuple[Ints, float]:
        """Return the first rows that are not forced, and estimate from them how many there are."""
        self._proofs.sweep()
        left = self._order = self._order[self._proofs.is_open(self._order)]
        wanted = max(2 * size + 1, _N_COUNTED)
        rows = self._proofs.find_open(left, wanted)
        if len(rows) < wanted:
            return rows, len(rows)
        return rows, wanted * len(left) / (np.argmax(left == rows[-1]) + 1)

    def _ask(self, query: Query) -> Generator[Query, None, bool | None]:
        while query not in self._answers and query not in self._skipped:
            yield query
        if (answer := self._answers.get(query)) is not None:
            self._proofs.tell(query, answer)
        elif query.other is None:
            self._order = self._order[self._order != query.row]
        return answer

    def _sort(self, rows: list[int]) -> Generator[Query, None, list[int]]:
        """Merge sort, lowest score first."""
        if len(rows) < 2:
            return rows
        left = yield from self._sort(rows[: len(rows) // 2])
        right = yield from self._sort(rows[len(rows) // 2 :])
        merged = []
        while left and right:
            is_left_higher = yield from self._ask(Query(left[0], right[0]))
            merged.append((right if is_left_higher else left).pop(0))
        return merged + left + right

    def _bisect(self, rows: list[int]) -> Iterator[Query]:
        """Find where the labels of sorted rows turn positive."""
        while rows:
            middle = len(rows) // 2
            answer = yield from self._ask(Query(rows[middle]))
            if answer is None:
                del rows[middle]
            else:
                rows = rows[:middle] if answer else rows[middle + 1 :]
