"""Gradient-boosted trees for tables, where a few columns and their thresholds decide the class."""

from typing import Any

import numpy as np

from askless import threads
from askless.arrays import Floats, Ints
from askless.data.features import Features

_N_FOLDS = 3


class BoostedTrees:
    """The mean of one model a fold, so that every answer also gets a score made without it."""

    def __init__(self, rows: Features, labels: Ints, n_classes: int) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier  # Slow to import.

        self._n_classes = n_classes
        self._models = []
        self.held_out: Floats = np.zeros((len(rows), n_classes), np.float32)
        folds = np.argsort(np.argsort(labels, kind="stable")) % _N_FOLDS
        for fold in range(_N_FOLDS):
            held = folds == fold
            if len(np.unique(labels[~held])) < 2:
                continue
            model = HistGradientBoostingClassifier(
                max_iter=int(np.clip(1.5 * np.sqrt(len(rows)), 20, 100)),
                learning_rate=0.2,
                max_leaf_nodes=int(np.clip(np.sqrt(len(rows)) / 3, 5, 16)),
                min_samples_leaf=5,
                l2_regularization=3,
                early_stopping=False,
                random_state=0,
            )
            with threads.suited_to(len(rows)):
                model.fit(rows.table[~held], labels[~held])
            self.held_out[held] = self._log_proba(model, rows.table[held])
            self._models.append(model)

    def scores(self, rows: Features) -> Floats:
        return np.asarray(np.mean([self._log_proba(m, rows.table) for m in self._models], axis=0))

    def _log_proba(self, model: Any, table: Floats) -> Floats:
        proba = np.full((len(table), self._n_classes), 1e-4, np.float32)
        proba[:, model.classes_] += model.predict_proba(table)
        return np.log(proba)
