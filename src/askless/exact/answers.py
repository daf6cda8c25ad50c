"""Questions, and what their answers say about the scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph, csr_array

from askless.arrays import Ints, Mask

ZERO = -1


@dataclass(frozen=True)
class Query:
    """Is `row` positive? Or, with `other`: does it lean at least as far toward positive?"""

    row: int
    other: int | None = None


def controls(rows: list[int]) -> list[Query]:
    """Return comparisons that the labels decide: one row of each class, both ways round.

    Other questions are chosen because either answer fits, so a faulty `compare` never shows.
    """
    return [Query(*rows[::-1]), Query(*rows)] if len(rows) == 2 else []


class Orderings:
    """Each answer puts the score of `higher` at or above that of `lower`. Either may be `ZERO`.

    A comparison is strict when its answer is no. A label always is: among finitely many rows the
    threshold can be nudged off those that lie on it, and no answer changes. `first` maps each row
    to the one that stands for its copies.
    """

    def __init__(self, answers: Mapping[Query, bool], first: Ints) -> None:
        self.queries = list(answers)
        yes = np.fromiter(answers.values(), bool, len(answers))
        rows = first[[query.row for query in answers]]
        others = np.array([ZERO if q.other is None else first[q.other] for q in answers], int)
        self.higher, self.lower = np.where(yes, rows, others), np.where(yes, others, rows)
        self.is_strict: Mask = ~yes | (others == ZERO)

    def normals(self, points: NDArray[Any], rows: Ints | None = None) -> NDArray[Any]:
        """Return higher minus lower for each answer. `points` may hold only the sorted `rows`."""
        higher, lower = (
            points[ends if rows is None else rows.searchsorted(ends)] * (ends != ZERO)[:, None]
            for ends in (self.higher, self.lower)
        )
        difference: NDArray[Any] = higher - lower
        return difference

    def cycle(self) -> list[Query] | None:
        """Return answers that put a score above itself, which no scores fit, linear or not."""
        if not self.queries:
            return None
        nodes, ends = np.unique([self.higher, self.lower], return_inverse=True)
        tops, bottoms = ends.reshape(2, -1).astype(np.int32)
        graph = csr_array((np.ones(len(tops)), (tops, bottoms)), (len(nodes), len(nodes)))
        _, parts = csgraph.connected_components(graph, connection="strong")
        closing = np.flatnonzero(self.is_strict & (parts[tops] == parts[bottoms]))
        if not len(closing):
            return None
        last = closing[-1]
        _, previous = csgraph.breadth_first_order(graph, bottoms[last])
        path = [tops[last]]
        while path[-1] != bottoms[last]:
            path.append(previous[path[-1]])
        links = dict(zip(zip(bottoms, tops, strict=True), self.queries, strict=True))
        return [*(links[pair] for pair in pairwise(path)), self.queries[last]]
