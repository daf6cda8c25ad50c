"""Gradient-boosted trees for tables, where a few columns and their thresholds decide the class."""

import numpy as np

from askless.arrays import Floats, Ints
from askless.models.folds import Folds


def boosted_trees(table: Floats, labels: Ints, n_classes: int) -> Folds:
    """Grow more and larger trees, the more answers there are."""
    from sklearn.ensemble import HistGradientBoostingClassifier  # Slow to import.

    trees = HistGradientBoostingClassifier(
        max_iter=int(np.clip(1.5 * np.sqrt(len(table)), 20, 100)),
        learning_rate=0.2,
        max_leaf_nodes=int(np.clip(np.sqrt(len(table)) / 3, 5, 16)),
        min_samples_leaf=5,
        l2_regularization=3,
        early_stopping=False,
        random_state=0,
    )
    return Folds(trees, table, labels, n_classes)
