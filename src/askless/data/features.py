"""What the models see of the rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from askless.arrays import Floats, Ints


@dataclass(frozen=True)
class Features:
    """Three views of the same rows, all in single precision."""

    dense: Floats  # Centred, and scaled so that two typical rows lie 1 apart.
    words: Any  # Sparse rows of length 1, or None where there is no text.
    table: Floats  # Columns on which a threshold means something. There may be none.

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: Ints) -> "Features":
        words = None if self.words is None else self.words[rows]
        return Features(self.dense[rows], words, self.table[rows])

    def followed_by(self, more: "Features") -> "Features":
        words = None if self.words is None else sparse.vstack([self.words, more.words], "csr")
        return Features(
            np.vstack([self.dense, more.dense]), words, np.vstack([self.table, more.table])
        )


def spread(points: Floats) -> float:
    """Return the root mean square distance between two rows, or 1 if they are all equal."""
    distance = float(np.sqrt(2 * points.var(axis=0, dtype=np.float64).sum()))
    return distance if distance > 1e-4 else 1.0
