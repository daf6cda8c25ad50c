"""Which columns make up each view of the rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from askless.data.pool import Pool
from askless.data.tables import find_column
from askless.errors import InputError


def find_views(pool: Pool, views: Any) -> list[list[int]]:
    """Return the positions of each view's columns.

    A view is a name, a position, a list of either, a mask or a slice. As in pandas, a slice
    that ends with a name includes it.
    """
    is_list = isinstance(views, Iterable) and not isinstance(views, str | dict)
    found = [_columns(pool, view) for view in views] if is_list else []
    if not found:
        raise InputError(f"views is {views!r}. Pass a list of views, such as [['a'], ['b', 'c']].")
    if [] in found:
        raise InputError(f"View {found.index([])} has no columns. Name some, or leave it out.")
    return found


def _columns(pool: Pool, view: Any) -> list[int]:
    everything = range(len(pool.names))
    if isinstance(view, slice):
        if any(isinstance(part, float) for part in (view.start, view.stop, view.step)):
            raise InputError(f"{view!r} is not a view. Use whole numbers or column names in it.")
        start, stop = (
            _position(pool, end) + past if isinstance(end, str) else end
            for end, past in ((view.start, 0), (view.stop, 1))
        )
        return list(everything[start : stop : view.step])
    columns = list(view) if isinstance(view, Iterable) and not isinstance(view, str) else [view]
    kinds = set(map(type, columns))
    if kinds <= {bool, np.bool_} and len(columns) == len(everything):
        return [i for i in everything if columns[i]]
    if bool in kinds or not all(issubclass(kind, str | int | np.integer) for kind in kinds):
        raise InputError(f"{view!r} is not a view. Use column names, positions or a slice.")
    return list(dict.fromkeys(_position(pool, column) for column in columns))


def _position(pool: Pool, column: str | int) -> int:
    if isinstance(column, str):
        return find_column(pool.names, column)
    width = len(pool.names)
    if not -width <= column < width:
        raise InputError(f"There is no column {column}. Choose from 0 to {width - 1}.")
    return int(column) % width
