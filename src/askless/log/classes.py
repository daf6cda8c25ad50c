"""The user's class values, and the ids that stand for them: 0, 1, 2 ... in order of arrival."""

import enum
import math
from collections.abc import Hashable
from typing import Any, Final

import numpy as np

from askless.arrays import Ints
from askless.errors import InputError

NO_ANSWER = -1
CANNOT_TELL = -2
MAX_CLASSES = 2_000


class Unsure(enum.Enum):
    """The answer "cannot tell". The row is delivered without a label."""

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


def plain(value: object) -> Hashable:
    """Return a value in the form in which a class keeps it."""
    if isinstance(value, np.generic):
        value = value.item()
    if is_blank(value):
        raise InputError(f"{value!r} is not a class. For 'cannot tell', answer askless.UNSURE.")
    if not isinstance(value, Hashable):
        raise InputError(f"{value!r} is not a class. Answer with one string, number or boolean.")
    if isinstance(value, float) and value.is_integer():
        return int(value)  # One empty cell is enough for pandas to turn 1 into 1.0.
    return value.strip() if isinstance(value, str) else value


class Classes:
    """The classes met so far. Values that read the same, as 1, 1.0 and " 1" do, are one class."""

    def __init__(self) -> None:
        self.n_ids = 0
        self.values: dict[int, Any] = {}  # By id, for the classes still in use.
        self.definitions: dict[int, str] = {}
        self._ids: dict[str, int] = {}  # Former names too, so that an old answer sheet still fits.

    def find(self, value: object) -> int | None:
        """Return the id of an answer, or None if its class is new."""
        return CANNOT_TELL if value is UNSURE else self._ids.get(str(plain(value)))

    def former_names(self, label: int) -> list[str]:
        return [n for n, i in self._ids.items() if i == label and n != str(self.values[label])]

    def value_of(self, label: int) -> Any:
        """Return the answer that an id stands for: a class, `UNSURE`, or None for no answer."""
        return UNSURE if label == CANNOT_TELL else self.values.get(label)

    def name(self, label: int, value: Hashable, definition: str = "") -> None:
        if label not in self.values and len(self.values) == MAX_CLASSES:
            raise InputError(
                f"{value!r} is one class more than the limit of {MAX_CLASSES:,}. "
                "Check that the answers are classes, not free text or measurements."
            )
        self.n_ids = max(self.n_ids, label + 1)
        self.values[label], self.definitions[label], self._ids[str(value)] = (
            value,
            definition,
            label,
        )

    def retire(self, label: int, heir: int | None = None) -> None:
        del self.values[label], self.definitions[label]
        heirs = {name: heir if old == label else old for name, old in self._ids.items()}
        self._ids = {name: new for name, new in heirs.items() if new is not None}

    def decode(self, ids: Ints) -> np.ndarray:
        """Turn ids back into the user's values, with None where there is no label."""
        least = min(0, int(ids.min(initial=0)))
        values = np.fromiter(map(self.values.get, range(least, self.n_ids)), object)
        types = set(map(type, self.values.values()))
        if not least and types in ({int}, {bool}, {float}, {int, float}):
            spare = next(iter(self.values.values()))  # In the place of a class that is no more.
            values = np.array([spare if value is None else value for value in values])
        return np.asarray(values[ids - least])
