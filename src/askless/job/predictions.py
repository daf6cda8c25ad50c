"""Taking in labels made elsewhere, and the scores that say how sure their maker was."""

import hashlib
from collections.abc import Iterable, Mapping, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askless.arrays import Floats, Ints
from askless.data.pool import Pool
from askless.data.tables import find_column, to_column
from askless.errors import InputError
from askless.log import Log
from askless.log.classes import MAX_CLASSES, NO_ANSWER, is_blank, plain
from askless.log.events import Predicted
from askless.models.vetting import levels
from askless.project.catalogue import id_for, loosely

POSITION = "row"  # The only column of a job that has no data.


@dataclass(frozen=True)
class Predictions:
    """In input order, each row's place among the `values`, or -1, and how its score ranks."""

    values: list[Any]
    codes: Ints
    levels: Ints
    is_typed: bool  # They come from a file, so letter case may vary.

    def are_in(self, log: Log, order: Ints) -> bool:
        return log.predicted is not None and log.predicted.digest == self._digest(order)

    def record(self, log: Log, order: Ints, declared: list[Any]) -> list[Any]:
        """Log them, and return the values that name no class, which count as missing.

        `order` holds the position in the data of each of the log's rows.
        """
        ids = np.array([*self._ids(log, declared), NO_ANSWER], np.int32)
        log.append(Predicted(ids[self.codes[order]], self.levels[order], self._digest(order)))
        return [value for value, i in zip(self.values, ids, strict=False) if i == NO_ANSWER]

    def _digest(self, order: Ints) -> str:
        names, places = np.unique([*map(str, self.values), ""], return_inverse=True)
        rows = places[self.codes[order]].astype("<i4").tobytes() + self.levels[order].tobytes()
        return hashlib.sha256(repr(names.tolist()).encode() + rows).hexdigest()

    def _ids(self, log: Log, declared: list[Any]) -> list[int]:
        """Give each value a class. Of several spellings, the commonest names it."""
        known = {loosely(value): label for label, value in log.classes.values.items()}
        ids = [NO_ANSWER] * len(self.values)
        counts = np.bincount(self.codes[self.codes >= 0], minlength=len(ids))
        for i in np.argsort(-counts, kind="stable"):
            if (label := log.classes.find(value := self.values[i])) is None:
                label = known.get(loosely(value)) if self.is_typed or declared else None
            if label is None and not declared:
                label = known[loosely(value)] = id_for(log, value)
            ids[i] = NO_ANSWER if label is None else label
        if max(ids) == NO_ANSWER:
            raise InputError(
                f"The predictions ({some(self.values)}) name none of the classes "
                f"({some(declared)}). Spell them alike."
            )
        return ids


def some(values: list[Any]) -> str:
    return ", ".join(map(repr, values[:5]))


def are_reordered(old: Predicted, new: Predicted) -> bool:
    """Tell whether two versions hold the same labels and scores, but in another order."""
    before, after = (each.labels.astype(np.int64) * 256 + each.levels for each in (old, new))
    is_moved = not np.array_equal(old.labels, new.labels)
    return is_moved and np.array_equal(np.sort(before), np.sort(after))


def positions(predictions: Any, scores: Any) -> pa.Table:
    """Stand in for the data of a job that has none."""
    given = scores if predictions is None else predictions
    if not isinstance(given, Sized) or isinstance(given, str):
        raise InputError("data is None. Pass the rows, or else predictions= with a label for each.")
    return pa.table({POSITION: np.arange(len(given))})


def read(pool: Pool, predictions: Any, scores: Any, declared: list[Any]) -> Predictions | None:
    """Check predictions and scores. Each is one entry a row, or the name of a column."""
    numbers = None if scores is None else _numbers(pool, scores)
    if numbers is not None and numbers.ndim == 2:
        if predictions is None:
            predictions = _likeliest(numbers, list(getattr(scores, "columns", declared)))
        best = np.sort(np.partition(numbers, -2, axis=1)[:, -2:], axis=1)
        with np.errstate(invalid="ignore"):  # Infinity less infinity is no score.
            numbers = best[:, 1] - best[:, 0]
    if predictions is None:
        if scores is not None:
            raise InputError("Scores say how sure predictions are. Give the predictions as well.")
        return None
    distinct, places = coded(_labels(pool, predictions))
    kept = [i for i, value in enumerate(distinct) if not is_blank(value)]
    if not 0 < len(kept) <= MAX_CLASSES:
        raise InputError(
            f"The predictions hold {len(kept):,} different labels, and there must be from 1 to "
            f"{MAX_CLASSES:,}. Check that they are classes, not scores or free text."
        )
    code_of = np.full(len(distinct), -1, np.int32)
    code_of[kept] = range(len(kept))
    codes = code_of[places]
    ranks = np.zeros(len(pool), np.uint8) if numbers is None else levels(numbers)
    values = [plain(distinct[i]) for i in kept]
    return Predictions(values, codes, ranks, isinstance(predictions, str))


def coded(labels: pa.Array | pa.ChunkedArray) -> tuple[list[Any], Ints]:
    """Return the different cells in the order met, and each row's place among them."""
    if pa.types.is_dictionary(labels.type):
        labels = labels.cast(labels.type.value_type)
    if pa.types.is_nested(labels.type):
        raise InputError(
            "A label is one string, number or boolean, but these are lists or records."
        )
    if pa.types.is_null(labels.type):
        labels = labels.cast(pa.string())
    distinct = labels.unique()
    return distinct.to_pylist(), pc.index_in(labels, distinct).to_numpy()


def _labels(pool: Pool, predictions: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(predictions, str):
        return pool.array(find_column(pool.names, predictions))
    if isinstance(predictions, Mapping) or not isinstance(predictions, Iterable):
        raise InputError("predictions must hold one label a row, or be the name of a column.")
    values = np.asarray(predictions) if hasattr(predictions, "__array__") else list(predictions)
    if len(values) and np.ndim(values[0]):
        raise InputError("predictions must hold one label a row. Pass probabilities as scores=.")
    _require_one_a_row("predictions", len(values), pool)
    return to_column(values)


def _numbers(pool: Pool, scores: Any) -> Floats:
    if isinstance(scores, str):
        column = find_column(pool.names, scores)
        if (found := pool.numbers(column)) is None:
            raise InputError(
                f"Column {pool.names[column]!r} holds no scores. Give numbers, higher where surer."
            )
        return found
    try:
        numbers = np.asarray(scores, np.float64)
    except (TypeError, ValueError):
        numbers = np.empty(())
    if numbers.ndim not in (1, 2) or 0 in numbers.shape[1:]:
        raise InputError(
            "scores must be a number for each row, higher where surer, or a matrix of class "
            "probabilities."
        )
    _require_one_a_row("scores", len(numbers), pool)
    return numbers.ravel() if numbers.shape[1:] == (1,) else numbers


def _likeliest(proba: Floats, names: list[Any]) -> np.ndarray:
    if len(names) != proba.shape[1]:
        raise InputError(
            f"scores has {proba.shape[1]:,} columns, and {len(names):,} classes are named. Name "
            "each column's class with classes=, or pass predictions= as well."
        )
    best = np.where(np.isnan(proba).any(axis=1), -1, proba.argmax(axis=1))
    return np.fromiter([*names, None], object)[best]


def _require_one_a_row(name: str, n_entries: int, pool: Pool) -> None:
    if n_entries != len(pool):
        raise InputError(
            f"{name} has {n_entries:,} entries for {len(pool):,} rows. Give one a row, in the "
            "same order, with None where it is missing."
        )
