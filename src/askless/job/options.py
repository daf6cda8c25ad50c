"""Checking what the user passes to a labeler."""

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from askless.data.pool import Pool
from askless.data.tables import as_text, find_column, is_text
from askless.data.views import find_views
from askless.errors import InputError
from askless.log.classes import is_blank
from askless.steering.workshop import Additions

Known = Mapping[int, Any] | Iterable[Any]
RandomState = int | np.random.Generator | None


def whole(value: object, name: str, least: int) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}. Give a whole number, {least} or more.")
    return int(value)


def seed(random_state: RandomState) -> int:
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**63))
    return whole(random_state, "The seed", 0)


def class_list(classes: Iterable[Any] | None) -> list[Any]:
    if isinstance(classes, str):
        raise InputError(f"classes is one string. Pass a list: {classes.split(',')}.")
    return [] if classes is None else [value for value in classes if not is_blank(value)]


def require_rows(pool: Pool) -> None:
    if len(pool) < 2:
        raise InputError(
            f"The data has {'only one row' if len(pool) else 'no rows'}. askless needs at least "
            "two, and starts to save answers at a few hundred. Check that this is all of it."
        )


def known_labels(answers: Known | None, pool: Pool) -> dict[int, Any]:
    """Return labels by position, from a mapping, one entry a row, or the name of a column."""
    if answers is None:
        return {}
    if isinstance(answers, str):
        answers = _column_of_labels(pool, answers)
    if not isinstance(answers, Mapping):
        if not isinstance(answers, Iterable):
            raise InputError(f"answers is {answers!r}. Give labels, or the name of their column.")
        answers = dict(enumerate(answers))
        if len(answers) != len(pool):
            raise InputError(
                f"answers has {len(answers):,} entries for {len(pool):,} rows. "
                "Give one a row, with None where unknown, or a mapping {position: label}."
            )
    return {position(row, pool): label for row, label in answers.items() if not is_blank(label)}


def additions(pool: Pool, views: Any, features: Any, estimator: Any) -> Additions:
    if estimator is not None:
        from askless.estimators.base import require_classifier  # Slow to import.

        require_classifier(estimator)
    groups = None if views is None else find_views(pool, views)
    return Additions(groups, own_features(features, pool), estimator)


def own_features(features: Any, pool: Pool) -> Any:
    """Return the user's features as a dense or sparse matrix with a row for each of the pool's."""
    if features is None:
        return None
    if not pool.is_in_memory:
        raise InputError("features= needs rows in memory. Add them to the data, as columns.")
    try:
        is_sparse = sparse.issparse(features)
        matrix = sparse.coo_array(features) if is_sparse else np.asarray(features, np.float32)
    except (TypeError, ValueError):
        raise InputError(
            "features must be a matrix of numbers. Put other columns in data."
        ) from None
    if matrix.shape[:1] != (len(pool),) or 0 in matrix.shape[1:]:
        raise InputError(
            f"features has shape {matrix.shape}, and there are {len(pool):,} rows. "
            "Give one row of features for each, in the same order."
        )
    matrix = matrix.reshape(len(pool), math.prod(matrix.shape[1:]))
    return sparse.csr_array(matrix) if is_sparse else matrix


def position(row: object, pool: Pool) -> int:
    if not isinstance(row, numbers.Integral) or not 0 <= int(row) < len(pool):
        raise InputError(f"There is no row {row!r}. Use positions from 0 to {len(pool) - 1}.")
    return int(row)


def _column_of_labels(pool: Pool, name: str) -> dict[int, Any]:
    column = find_column(pool.names, name)
    labels = pool.array(column)
    is_known = pc.not_equal(labels, "") if is_text(labels) else labels.is_valid()
    if pool.names[column] == "askless_label" and "askless_source" in pool.names:
        # In an export, only the expert's labels are answers.
        is_known = pc.equal(as_text(pool.array(pool.names.index("askless_source"))), "expert")
    rows = pc.indices_nonzero(is_known)
    return dict(zip(rows.to_pylist(), labels.take(rows).to_pylist(), strict=True))
