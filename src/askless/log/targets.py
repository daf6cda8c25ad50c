"""The target that applies when the user states none."""

from fractions import Fraction

import numpy as np

from askless.arrays import Ints

USUAL_MAX_ERROR = Fraction(1, 20)


def default_max_error(labels: Ints, n_rows: int) -> Fraction:
    """Return 5%, or a quarter of the share outside the largest class if that is smaller.

    Otherwise a pool with 2% positives would pass with every row called negative.
    """
    counts = np.bincount(labels[labels >= 0], minlength=1)
    return min(USUAL_MAX_ERROR, Fraction(int(counts.sum() - counts.max()), 4 * n_rows))
