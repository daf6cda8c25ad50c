"""What the model makes of each row of the pool, once copies and unseen classes are allowed for."""

import numpy as np
from scipy import sparse

from askless.arrays import Floats, Ints
from askless.models.learner import Blend

# A few answers can be fitted perfectly and still miss a pocket of one class inside another.
_UNSEEN_POCKETS = 0.2


class Belief:
    """A label for every row, and the model's own doubt about any label.

    "Cannot tell" is learned like a class, so rows that may get it are doubted. It is never a label.
    """

    def __init__(self, blend: Blend, rows: Ints, answers: Ints, copies: Ints, n_rows: int) -> None:
        self.n_answers = len(rows)
        self._classes = blend.classes
        columns = np.searchsorted(blend.classes, answers)
        self._proba = blend.proba * np.float32(1 - _unseen_share(np.bincount(columns)))
        self._follow_copies(rows, columns, copies)
        self._proba[blend.classes < 0] = -1e-9

        labels = blend.classes[self._proba.argmax(axis=0)]
        labels[rows] = np.where(answers >= 0, answers, labels[rows])
        self.labels: Ints = labels[:n_rows]  # Any rows beyond these are only examples.
        self.doubt = self.doubt_about(self.labels)

    @property
    def n_classes(self) -> int:
        return int(np.count_nonzero(self._classes >= 0))

    def doubt_about(self, labels: Ints) -> Floats:
        """Return the model's chance that each row's entry in `labels` is wrong."""
        columns = np.searchsorted(self._classes, labels).clip(max=len(self._classes) - 1)
        proba = self._proba[columns, np.arange(len(labels))] * (self._classes[columns] == labels)
        return np.asarray(np.clip(1 - proba, 0, 1))

    def _follow_copies(self, rows: Ints, columns: Ints, copies: Ints) -> None:
        """Give copies their answered rows' labels, as far as answered copies have agreed."""
        groups, group_of = np.unique(copies[rows], return_inverse=True)
        shape = len(self._classes), len(groups)
        votes = sparse.coo_array((np.ones(len(rows), np.float32), (columns, group_of)), shape)
        votes = votes.toarray()
        n_repeats, n_dissenting = len(rows) - len(groups), len(rows) - votes.max(axis=0).sum()
        trust = max(0.0, 1 - 3 * n_dissenting / (n_repeats + 1))

        followers = np.flatnonzero(np.isin(copies, groups))
        shares = (votes / votes.sum(axis=0))[:, np.searchsorted(groups, copies[followers])]
        self._proba[:, followers] = trust * shares + (1 - trust) * self._proba[:, followers]


def _unseen_share(counts: Ints) -> float:
    """Guess the share of rows of kinds not yet seen, from the answers that each class has."""
    n_answers = int(counts.sum())
    if len(counts) == 1:
        return 1 / (n_answers + 2)  # Laplace's rule of succession.
    # Good and Turing's estimate, squared because teaching seeks out odd rows.
    new_classes = (np.count_nonzero(counts == 1) / n_answers) ** 2
    return min(0.9, new_classes + _UNSEEN_POCKETS / n_answers)
