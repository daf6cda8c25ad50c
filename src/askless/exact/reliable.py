"""A classifier that says "I don't know" rather than risk a mistake."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from askless.arrays import Floats
from askless.errors import InputError, require_expert
from askless.exact.answers import Query, controls
from askless.exact.cone import Signs
from askless.exact.frame import checked, precision_of
from askless.exact.inquiry import Inquiry
from askless.exact.proof import Proofs
from askless.log.classes import CANNOT_TELL, UNSURE, is_blank
from askless.log.comparisons import Verdict, verdict_for

Expert = Callable[[int], Any]
_LONGEST_LOOK = 4096


class ReliableClassifier:
    """Predicts only the labels that its answers prove, and `askless.UNSURE` for the rest.

    If the expert follows a linear rule, no prediction is wrong. `positive` is the class toward
    which comparisons lean. It may be left out for classes 0 and 1, -1 and 1, or False and True.

    Attributes
    ----------
    n_answers_ : int
        The questions asked by `fit`, and by `learn` since.

    Examples
    --------
    >>> model = ReliableClassifier().fit([[1], [2], [6], [7]], lambda row: row >= 2)
    >>> model.predict([[0], [4], [9]]).tolist()
    [False, askless.UNSURE, True]
    """

    def __init__(
        self,
        *,
        positive: Hashable = True,
        method: str = "greedy",
        compare_cost: float = 1,
        random_state: int | None = None,
    ) -> None:
        self.positive, self.method = positive, method
        self.compare_cost, self.random_state = compare_cost, random_state
        self._reset()

    def fit(
        self, X: ArrayLike, expert: Expert, compare: Callable[[int, int], Any] | None = None
    ) -> Self:
        """Start afresh, and ask about positions in `X` until every row of it is proved."""
        require_expert(expert)
        rows = checked(X)
        seed = int(np.random.default_rng(self.random_state).integers(2**63))
        cost = None if compare is None else self.compare_cost
        precision = precision_of(X)
        inquiry = Inquiry(
            rows, method=self.method, compare_cost=cost, seed=seed, precision=precision
        )
        self._reset()
        self._precision, self._names = precision, _names_of(X)
        try:
            for query in _questions(inquiry):
                if compare is None or query.other is None:
                    answer = self._is_positive(expert(query.row))
                else:
                    verdict = verdict_for(compare(query.row, query.other))
                    answer = None if verdict == CANNOT_TELL else verdict != Verdict.SECOND
                self.n_answers_ += 1
                if answer is None:
                    inquiry.skip(query)
                else:
                    inquiry.tell(query, answer)
        finally:
            self._keep(rows, inquiry.answers)
        _require_no(inquiry.contradiction)
        return self

    def learn(self, X: ArrayLike, expert: Expert) -> NDArray[np.object_]:
        """Label the rows of `X` in order, asking only about those that it does not know.

        This is "knows what it knows" learning. Call it again as more rows arrive.
        """
        require_expert(expert)
        proofs, start = self._proofs_with(X), len(self._rows)
        self._precision, self._names = proofs.precision, self._names or _names_of(X)
        signs = np.zeros(len(proofs.X), np.int8)
        row, look = start, 1
        try:
            while row < len(signs):
                ahead = proofs.signs(np.arange(row, min(row + look, len(signs))))
                n_known = int(np.append(ahead, 0).astype(bool).argmin())
                signs[row : row + n_known] = ahead[:n_known]
                row, look = row + n_known, min(2 * n_known + 1, _LONGEST_LOOK)
                if n_known < len(ahead):
                    answer = self._is_positive(expert(row - start))
                    self.n_answers_ += 1
                    if answer is not None:
                        proofs.tell(Query(row), answer)
                        signs[row] = 1 if answer else -1
                    _require_no(proofs.evidence.contradiction)
                    row += 1
        finally:
            self._keep(proofs.X, proofs.answers)
        return self._named(signs[start:])

    def signs(self, X: ArrayLike) -> Signs:
        """Return +1 for each row proved positive, -1 for each proved negative, and else 0."""
        return self._proofs_with(X).signs()[len(self._rows) :]

    def predict(self, X: ArrayLike) -> NDArray[np.object_]:
        """Return each row's class, or `askless.UNSURE`."""
        return self._named(self.signs(X))

    def coverage(self, X: ArrayLike) -> float:
        """Return the share of rows that get a class. It needs no labels, so use fresh rows."""
        return float(np.mean(self.signs(X) != 0))

    def _reset(self) -> None:
        self.n_answers_ = 0
        self._rows: Floats = np.empty((0, 0))
        self._precision = 0.0
        self._names = []
        self._answers: dict[Query, bool] = {}
        self._classes: dict[int, Any] = {0: UNSURE}

    def _is_positive(self, label: Any) -> bool | None:
        if label is UNSURE or is_blank(label):
            return None
        is_positive = bool(label == self.positive)
        if (known := self._classes.setdefault(1 if is_positive else -1, label)) != label:
            raise InputError(
                f"The expert gave both {known!r} and {label!r}, and neither is the positive class "
                f"{self.positive!r}. Use two classes, and name one of them with positive=."
            )
        return is_positive

    def _named(self, signs: Signs) -> NDArray[np.object_]:
        names = np.fromiter((self._classes.get(sign) for sign in (0, 1, -1)), object)
        return names[signs]

    def _keep(self, X: Floats, answers: dict[Query, bool]) -> None:
        """Remember the answers, and only the rows that they mention."""
        rows = sorted({row for q in answers for row in (q.row, q.other) if row is not None})
        place = {row: i for i, row in enumerate(rows)}
        self._rows = X[rows]
        self._answers = {
            Query(place[q.row], None if q.other is None else place[q.other]): answer
            for q, answer in answers.items()
        }

    def _proofs_with(self, X: ArrayLike) -> Proofs:
        """Put new rows after the remembered ones, since no column may be dropped for them."""
        rows = checked(X)
        if len(self._rows) and rows.shape[1] != (width := self._rows.shape[1]):
            raise InputError(f"X has {rows.shape[1]} columns. Pass the same {width} as before.")
        if self._names and _names_of(X) not in ([], self._names):
            raise InputError(f"X has the columns {_names_of(X)}. Pass {self._names}, as before.")
        rows = np.vstack([self._rows, rows]) if len(self._rows) else rows
        proofs = Proofs(rows, max(self._precision, precision_of(X)))
        for query, answer in self._answers.items():
            proofs.tell(query, answer)
        _require_no(proofs.evidence.contradiction)
        return proofs


def _names_of(X: Any) -> list[str]:
    return [str(name) for name in getattr(X, "columns", ())]


def _questions(inquiry: Inquiry) -> Iterator[Query]:
    """Yield questions until every row is proved, and then the controls if any were compared."""
    yield from iter(inquiry.next, None)
    if query := inquiry.far_side():
        yield query
    answers = inquiry.answers
    if any(query.other is not None for query in answers) and not inquiry.contradiction:
        rows = {answer: query.row for query, answer in answers.items() if query.other is None}
        yield from (query for query in controls([*rows.values()]) if query not in answers)


def _require_no(contradiction: list[Query] | None) -> None:
    if contradiction:
        raise InputError(
            f"No linear rule fits {len(contradiction)} of the expert's answers, so nothing can be "
            "proved. Check that any compare leans toward the positive class, add columns that make "
            "the rule linear and fit again, or use askless.label."
        )
