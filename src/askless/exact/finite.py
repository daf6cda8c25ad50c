"""Dasgupta's greedy rule for hypotheses that can be listed."""

import numpy as np
from numpy.typing import ArrayLike

from askless.arrays import Ints, Mask
from askless.errors import InputError


class GreedySplitter:
    """Identifies one of the `hypotheses` by asking what splits their `prior` mass most evenly.

    Each hypothesis is a row of yes-or-no answers, with a column for each question. On average
    this asks at most 4 ln(1 / min prior) times as much as the best possible strategy.

    References
    ----------
    Dasgupta (2004), Analysis of a greedy active learning strategy.

    Examples
    --------
    >>> thresholds = np.arange(8)[:, None] <= np.arange(7)
    >>> splitter = GreedySplitter(thresholds)
    >>> splitter.expected_questions()
    3.0
    >>> while (question := splitter.next()) is not None:
    ...     splitter.tell(question, thresholds[5, question])
    >>> splitter.survivors.tolist()
    [5]
    """

    def __init__(self, hypotheses: ArrayLike, prior: ArrayLike | None = None) -> None:
        table = np.asarray(hypotheses)
        if table.ndim != 2 or not table.size or not np.isin(table, (-1, 0, 1)).all():
            raise InputError("Give a row for each hypothesis, of True and False, or 1 and 0 or -1.")
        self._says_yes: Mask = table > 0
        self._prior = np.ones(len(table)) if prior is None else np.asarray(prior, float)
        is_valid = (self._prior > 0) & np.isfinite(self._prior)
        if self._prior.shape != (len(table),) or not is_valid.all():
            raise InputError(f"Give a positive weight for each of the {len(table)} hypotheses.")
        self.survivors: Ints = np.arange(len(table))

    def next(self) -> int | None:
        """Return the column to ask about, or None once the survivors agree on all of them."""
        return self._most_even(self.survivors)

    def tell(self, question: int, answer: bool) -> None:
        """Keep only the hypotheses that give this answer."""
        if not 0 <= question < (n := self._says_yes.shape[1]):
            raise InputError(f"There is no question {question}. Choose from 0 to {n - 1}.")
        fits = self._says_yes[self.survivors, question] == (answer > 0)
        if not fits.any():
            raise InputError(
                f"No hypothesis that fits the earlier answers gives {answer} for question "
                f"{question}. Check the answers, or add the missing hypothesis."
            )
        self.survivors = self.survivors[fits]

    def depths(self) -> Ints:
        """Return how many more questions it would take if each survivor were the truth."""
        depths = np.zeros(len(self._prior), int)
        groups = [self.survivors]
        while groups:
            if (question := self._most_even(group := groups.pop())) is not None:
                depths[group] += 1
                says_yes = self._says_yes[group, question]
                groups += [group[says_yes], group[~says_yes]]
        return depths[self.survivors]

    def expected_questions(self) -> float:
        """Return the mean of the `depths` under the prior."""
        return float(np.average(self.depths(), weights=self._prior[self.survivors]))

    def _most_even(self, group: Ints) -> int | None:
        says_yes, masses = self._says_yes[group], self._prior[group]
        lighter = np.minimum(masses @ says_yes, masses @ ~says_yes)
        return int(lighter.argmax()) if lighter.any() else None
