"""The answers to "which of these two rows leans further toward this class?"."""

import enum
import math
import numbers
from typing import Any, Final

import numpy as np

from askless.errors import InputError
from askless.log.classes import CANNOT_TELL, UNSURE

# Comparisons are numbered on from here, so that they share no number with a question about one row.
FIRST_COMPARISON = 500_000_000


class Verdict(enum.IntEnum):
    """An answer to a comparison, as the log holds it."""

    SECOND = 0  # The second row leans strictly further.
    FIRST = 1  # The first leans at least as far.
    TIE = 2


class Tie(enum.Enum):
    """The answer to a comparison whose rows are level."""

    TIE = "level"

    def __repr__(self) -> str:
        return "askless.TIE"


TIE: Final = Tie.TIE
ANSWERS: dict[int, Any] = {
    Verdict.FIRST: True,
    Verdict.SECOND: False,
    Verdict.TIE: TIE,
    CANNOT_TELL: UNSURE,
}


def is_comparison(question: int) -> bool:
    return question >= FIRST_COMPARISON


def require_cost(cost: float | None) -> None:
    if cost is not None and not (isinstance(cost, numbers.Real) and 0 < cost < math.inf):
        raise InputError(
            f"The cost of a comparison is {cost!r}. Give a number above 0; a label costs 1."
        )


def verdict_for(answer: object) -> int:
    """Return what the log holds for an answer."""
    is_truth = isinstance(answer, int | np.integer | np.bool_) and int(answer) in (0, 1)
    given = bool(answer) if is_truth else answer
    for verdict, meaning in ANSWERS.items():
        if given is meaning:
            return int(verdict)
    raise InputError(
        f"{answer!r} is no answer to a comparison. Answer True if the first row leans at least as "
        "far as the second and False if not, or askless.TIE or askless.UNSURE."
    )
