"""A trial on data whose labels are known, with the truth column in the expert's place."""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from askless.arrays import Floats, Ints, Mask
from askless.data.columns import listed
from askless.data.pool import Pool
from askless.data.tables import find_column, spelling, to_column
from askless.errors import InputError, suggest
from askless.job.predictions import coded
from askless.job.result import Result
from askless.log.classes import CANNOT_TELL, MAX_CLASSES, UNSURE, Classes, is_blank, plain
from askless.log.comparisons import TIE

logger = logging.getLogger("askless")


class Truth:
    """Answers from one column of a table. An empty cell answers "cannot tell"."""

    def __init__(self, pool: Pool, name: str, *, match_case: bool = False) -> None:
        column = find_column(pool.names, name)
        self.name, cells = pool.names[column], pool.array(column)
        self._spelling = partial(spelling, match_case=match_case)
        self._classes = Classes()
        self._ids_by_spelling: dict[str, int] = {}
        distinct, places = coded(cells)
        ways: dict[str, Counter[Hashable]] = defaultdict(Counter)
        for cell, count in zip(distinct, np.bincount(places).tolist(), strict=True):
            if not is_blank(cell):
                ways[self._spelling(cell)][plain(cell)] += count
        for i, (key, counts) in enumerate(ways.items()):
            self._classes.name(i, counts.most_common(1)[0][0])
            self._ids_by_spelling[key] = i
        self._ids, self._n_true = self._ids_of(distinct)[places], len(ways)
        if distinct and not ways:
            raise InputError(f"Column {self.name!r} is empty. Name the one that holds the labels.")
        if merged := [" = ".join(map(repr, x)) for x in ways.values() if len(x) > 1]:
            cure = "" if match_case else " If letter case matters, pass --match-case."
            logger.warning("Taken as one class: %s.%s", "; ".join(merged[:3]), cure)

    def adopt(self, names: Iterable[Any]) -> None:
        """Answer in the spelling of these classes, the first where several are spelled alike."""
        for name in reversed([plain(name) for name in names if not is_blank(name)]):
            label = self._ids_by_spelling.setdefault(self._spelling(name), self._classes.n_ids)
            self._classes.name(label, name)

    def sought(self, typed: str) -> Any:
        """Return the class to find. If all rows are of one class, any other may well be absent."""
        if (known := self.spelled(typed)) is None and self._n_true > 1:
            raise InputError(
                f"--min-recall names {typed!r}, which is not in column {self.name!r}. "
                f"{suggest(typed, map(str, self.classes))} If the class has no member in this "
                "file, name it with --classes."
            )
        if known is None:
            self.adopt([typed])
        if not self._is(typed).any():
            logger.warning("No row is %r, and showing that takes nearly every row.", typed)
        return self.spelled(typed)

    def spelled(self, typed: object) -> Any:
        """Return the class that is spelled so, or None."""
        return self._classes.values.get(self._ids_by_spelling.get(self._spelling(typed), -1))

    def __call__(self, row: int) -> Any:
        return self._classes.value_of(self._ids[row])

    def highest(self, scores: Floats) -> Any:
        """Return the class whose rows score highest on average, or None if none has a score."""
        is_known = (self._ids >= 0) & np.isfinite(scores)
        known = np.unique(self._ids[is_known]).tolist()
        means = {i: scores[is_known & (self._ids == i)].mean() for i in known}
        return self._classes.values[max(means, key=means.__getitem__)] if means else None

    @property
    def classes(self) -> list[Any]:
        """The classes that some row has."""
        return list(self._classes.values.values())[: self._n_true]

    def share(self, label: object) -> float:
        return float(self._counts[self._ids_by_spelling[self._spelling(label)]] / len(self._ids))

    def recall(self, result: Result, label: object) -> tuple[int, int]:
        """Count a class's members, and those of them that are labelled so."""
        given = result.labels[self._is(label)]
        return len(given), int(np.count_nonzero(given == label))

    def _is(self, label: object) -> Mask:
        return np.asarray(self._ids == self._ids_by_spelling[self._spelling(label)])

    @cached_property
    def _counts(self) -> Ints:
        return np.bincount(self._ids[self._ids >= 0], minlength=self._classes.n_ids)

    def count_wrong(self, result: Result) -> int:
        """Count the delivered labels that differ from the truth."""
        distinct, places = coded(to_column(result.labels))
        given = self._ids_of(distinct)[places]
        return int(np.count_nonzero((given != CANNOT_TELL) & (given != self._ids)))

    def _ids_of(self, labels: list[Any]) -> Ints:
        ids = (
            CANNOT_TELL if is_blank(x) else self._ids_by_spelling[self._spelling(x)] for x in labels
        )
        return np.fromiter(ids, np.int32)


class Scores:
    """Answers comparisons from one column of numbers.

    An empty cell answers "cannot tell". Equal cells are a tie only with `ties`: a file's scores are
    often rounded, and a false tie would spoil exact mode's proofs.
    """

    def __init__(self, pool: Pool, name: str, *, ties: bool = False) -> None:
        self._if_equal = TIE if ties else UNSURE
        self.name = pool.names[column := find_column(pool.names, name)]
        if (values := pool.numbers(column)) is None or np.isnan(values).all():
            raise InputError(f"Column {self.name!r} holds no numbers. Name the one with scores.")
        self.values = values

    def __call__(self, row: int, other: int) -> Any:
        pair = self.values[[row, other]]
        if np.isnan(pair).any():
            return UNSURE
        return self._if_equal if pair[0] == pair[1] else pair[0] > pair[1]


def commonest_first(pool: Pool, name: str) -> list[Any]:
    """Return a column's different cells, unless they are too many to be classes."""
    distinct, places = coded(pool.array(find_column(pool.names, name)))
    order = np.argsort(-np.bincount(places), kind="stable")
    return [distinct[i] for i in order] if len(distinct) <= MAX_CLASSES else []


def refuse_as_features(answering: list[str], names: list[str], use: Mapping[str, str]) -> None:
    for name in listed(use):
        if (column := names[find_column(names, name)]) in answering:
            raise InputError(f"{column!r} holds the truth, so is never a feature. Drop its --use.")
