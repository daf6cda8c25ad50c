"""What a stream says about a row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from askless.arrays import Floats, Ints, Mask
from askless.log.classes import Classes
from askless.stream.coin import LEVELS


class Decision(NamedTuple):
    """`id` counts the stream's rows from 0. `prediction` is None until an answer has come."""

    id: int
    prediction: Any
    ask: bool
    probability: float


@dataclass(frozen=True, eq=False)
class Decisions:
    """The decisions on a block of rows, as arrays in the order of those rows."""

    ids: Ints
    ask: Mask
    labels: Ints  # The predictions, as class ids.
    levels: Ints  # The probabilities, in ten-thousandths.
    classes: Classes

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Decisions on {len(self):,} rows: ask about {self.ask.sum():,}>"

    @cached_property
    def predictions(self) -> np.ndarray:
        """Each row's predicted class, or None where no answer had come yet."""
        return self.classes.decode(self.labels)

    @property
    def probabilities(self) -> Floats:
        """The probability with which each row was to be asked about."""
        return self.levels / LEVELS
