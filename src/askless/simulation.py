"""A trial on data whose labels are known, with the truth column in the expert's place."""

import logging
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from askless.arrays import Floats
from askless.classes import CANNOT_TELL, UNSURE, Classes, is_blank, plain
from askless.data.columns import listed, numbers
from askless.data.tables import find_column
from askless.errors import InputError
from askless.result import Result

logger = logging.getLogger("askless")


class Truth:
    """Answers from one column of a table. An empty cell answers "cannot tell"."""

    def __init__(self, table: pa.Table, name: str) -> None:
        self.name = table.column_names[find_column(table.column_names, name)]
        self._classes = Classes()
        cells = table.column(self.name).to_pylist()
        self._ids = np.array([self._id_of(cell) for cell in cells])
        if cells and not self._classes.values:
            raise InputError(f"Column {self.name!r} is empty. Name the one that holds the labels.")
        values = self._classes.values.values()
        spellings = Counter(str(value).casefold() for value in values)
        if alike := [v for v in values if spellings[str(v).casefold()] > 1]:
            logger.warning(
                "The classes %s differ only in letter case, and are kept apart. If they are the "
                "same, spell them alike in column %r.",
                ", ".join(map(repr, alike[:6])),
                self.name,
            )

    def __call__(self, row: int) -> Any:
        return self._classes.value_of(self._ids[row])

    def highest(self, scores: Floats) -> Any:
        """Return the class whose rows score highest on average, or None if none has a score."""
        is_known = (self._ids >= 0) & np.isfinite(scores)
        means = {i: scores[is_known & (self._ids == i)].mean() for i in set(self._ids[is_known])}
        return self._classes.values[max(means, key=means.__getitem__)] if means else None

    @property
    def classes(self) -> list[Any]:
        return list(self._classes.values.values())

    def count_wrong(self, result: Result) -> int:
        """Count the delivered labels that differ from the truth."""
        delivered = np.flatnonzero(result.source != "unsure")
        ids = [self._id_of(label) for label in result.labels[delivered]]
        return int(np.count_nonzero(self._ids[delivered] != ids))

    def _id_of(self, cell: object) -> int:
        if is_blank(cell):
            return CANNOT_TELL
        if (label := self._classes.find(cell)) is None:
            self._classes.name(label := self._classes.n_ids, plain(cell))
        return label


class Scores:
    """Answers comparisons from one column of numbers.

    An empty cell answers "cannot tell". So do equal cells, since a file's scores are often rounded.
    """

    def __init__(self, table: pa.Table, name: str) -> None:
        self.name = table.column_names[find_column(table.column_names, name)]
        if (values := numbers(table.column(self.name))) is None or np.isnan(values).all():
            raise InputError(f"Column {self.name!r} holds no numbers. Name the one with scores.")
        self.values = values

    def __call__(self, row: int, other: int) -> Any:
        pair = self.values[[row, other]]
        return UNSURE if np.isnan(pair).any() or pair[0] == pair[1] else pair[0] > pair[1]


def refuse_as_features(answering: list[str], names: list[str], use: Mapping[str, str]) -> None:
    for name in listed(use):
        if (column := names[find_column(names, name)]) in answering:
            raise InputError(f"{column!r} holds the truth, so is never a feature. Drop its --use.")
