"""Which question to ask next, and which labels the answers so far force."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import nnls

from askless.arrays import Floats, Mask
from askless.errors import InputError

MAX_COLUMNS = 30


@dataclass(frozen=True)
class Query:
    """Is `row` positive? Or, with `other`: does it lean at least as far toward positive?"""

    row: int
    other: int | None = None


class Inquiry:
    """Chooses questions about the rows of `X`, and proves labels from their answers."""

    def __init__(
        self,
        X: ArrayLike,
        *,
        method: str = "greedy",
        compare_cost: float | None,
        noise: float = 0,
        seed: int,
    ) -> None:
        rows = np.asarray(X, float)
        if not np.isfinite(rows).all():
            raise InputError("Exact mode needs a finite number in every cell. Fill or drop gaps.")
        if rows.shape[1] > MAX_COLUMNS:
            raise InputError(f"Exact mode takes at most {MAX_COLUMNS} columns. Choose fewer.")
        rows = (rows - rows.mean(0)) / np.where(rows.std(0) > 0, rows.std(0), 1)
        self._Z = np.c_[rows, np.ones(len(rows))]
        self._compares, self._noise, self._seed = compare_cost is not None, noise, seed
        self._answers: dict[Query, bool] = {}
        self._skipped: set[Query] = set()

    def next(self) -> Query | None:
        if self.contradiction or (self._noise and len(self._answers) >= 200):
            return None
        rng = np.random.default_rng([self._seed, len(self._answers), len(self._skipped)])
        rows = (int(i) for i in rng.permutation(len(self._Z)) if Query(i) not in self._skipped)
        row = next((i for i in rows if not self._sign(i)), None)
        if row is None:
            return None
        pair = Query(row, int(rng.integers(len(self._Z))))
        is_new = pair not in self._answers and pair not in self._skipped and pair.other != row
        return pair if self._compares and is_new and rng.random() < 0.4 else Query(row)

    def tell(self, query: Query, answer: bool) -> None:
        self._answers[query] = answer

    def skip(self, query: Query) -> None:
        self._skipped.add(query)

    @property
    def contradiction(self) -> list[Query] | None:
        strict = [not answer for answer in self._answers.values()]
        if self._noise or not any(strict):
            return None
        target = np.r_[np.zeros(self._Z.shape[1]), 1]
        return self._force(np.c_[self._normals(), strict], target) or None

    def signs(self) -> NDArray[np.int8]:
        return np.array([self._sign(i) for i in range(len(self._Z))], np.int8)

    def vote(self) -> Mask:
        signs = self.signs()
        return np.where(signs != 0, signs > 0, self._Z @ self._normals().sum(axis=0) >= 0)

    def reasons(self, row: int) -> list[Query]:
        return self._force(self._normals(), self._sign(row) * self._Z[row])

    def _sign(self, row: int) -> int:
        if Query(row) in self._answers:
            return 1 if self._answers[Query(row)] else -1
        if self._noise or not self._answers:
            return 0
        normals = self._normals()
        return next((s for s in (1, -1) if self._force(normals, s * self._Z[row])), 0)

    def _normals(self) -> Floats:
        Z = self._Z
        normals = [
            (1 if answer else -1) * (Z[q.row] - (0 if q.other is None else Z[q.other]))
            for q, answer in self._answers.items()
        ]
        return np.reshape(normals, (-1, Z.shape[1]))

    def _force(self, normals: Floats, target: Floats) -> list[Query]:
        weights, gap = nnls(normals.T, target)
        return [q for q, w in zip(self._answers, weights, strict=True) if w > 0 and gap < 1e-10]
