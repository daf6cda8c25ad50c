"""The user's class values, and the ids that stand for them."""

import enum
import math
from collections.abc import Hashable, Iterable
from typing import Any, Final

import numpy as np

from askless.arrays import Ints
from askless.errors import InputError
from askless.log import CANNOT_TELL

MAX_CLASSES = 2_000


class Unsure(enum.Enum):
    """The type of `UNSURE`."""

    UNSURE = "cannot tell"

    def __repr__(self) -> str:
        return "askless.UNSURE"


UNSURE: Final = Unsure.UNSURE


def is_blank(value: object) -> bool:
    """Tell whether a value is None, NaN, pandas' NA or only white space."""
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in {"NAType", "NaTType"}


class Classes:
    """The classes met so far. Values that read the same, as 1, 1.0 and " 1" do, are one class."""

    def __init__(self, declared: Iterable[Hashable] = ()) -> None:
        if isinstance(declared, str):
            raise InputError(f"classes is one string. Pass a list: {declared.split(',')}.")
        self.values: list[Any] = []
        self._ids: dict[str, int] = {}
        for value in declared:
            if not is_blank(value):
                self.id_of(value)

    def id_of(self, value: object) -> int:
        """Return the id of an answer, adding its class if it is new."""
        if value is UNSURE:
            return CANNOT_TELL
        value = _plain(value)
        name = str(value)
        if name not in self._ids:
            if len(self.values) == MAX_CLASSES:
                raise InputError(
                    f"{name!r} is one class more than the limit of {MAX_CLASSES:,}. "
                    "Check that the answers are classes, not free text or measurements."
                )
            self.values.append(value)
            self._ids[name] = len(self.values) - 1
        return self._ids[name]

    def decode(self, ids: Ints) -> np.ndarray:
        """Turn ids back into the user's values, with None where there is no label."""
        types = set(map(type, self.values))
        if types in ({int}, {bool}, {float}, {int, float}) and (ids >= 0).all():
            return np.array(self.values)[ids]
        return np.fromiter([*self.values, None], object)[np.maximum(ids, -1)]


def _plain(value: object) -> Hashable:
    if isinstance(value, np.generic):
        value = value.item()
    if is_blank(value):
        raise InputError(f"{value!r} is not a class. For 'cannot tell', answer askless.UNSURE.")
    if not isinstance(value, Hashable):
        raise InputError(f"{value!r} is not a class. Answer with one string, number or boolean.")
    if isinstance(value, float) and value.is_integer():
        return int(value)  # One empty cell is enough for pandas to turn 1 into 1.0.
    return value.strip() if isinstance(value, str) else value
