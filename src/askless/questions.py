"""Questions as the expert meets them, and who is holding which."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from askless.log import Log

HOLD_SECONDS = 90.0


@dataclass(frozen=True)
class Question:
    """Asks for the class of the row at position `row`. It carries no hint of the model's label."""

    id: int
    row: int
    _values: Callable[[int], dict[str, Any]] = field(repr=False, compare=False)

    @cached_property
    def values(self) -> dict[str, Any]:
        """The row's cells, by column name."""
        return self._values(self.row)


@dataclass(frozen=True, kw_only=True)
class Record:
    """A question with what became of it. `label` is a class, `UNSURE`, or None while open."""

    question: Question
    label: Any
    who: str
    at: str
    via: str
    note: str
    is_put_off: bool


class Holds:
    """Keeps a question for the person looking at it, until they stop asking for it."""

    def __init__(self) -> None:
        self._held: dict[int, tuple[Hashable, float]] = {}

    def offer(self, log: Log, holder: Hashable) -> tuple[list[int], list[int]]:
        """Return the open questions that `holder` may have: those ready, and those put off."""
        now = time.monotonic()
        self._held = {q: hold for q, hold in self._held.items() if q in log.open and hold[1] > now}
        ready: list[int] = []
        resting: list[int] = []
        for question in sorted(log.open, key=lambda q: (q not in self._held, q)):
            if self._held.get(question, (holder,))[0] == holder:
                is_resting = log.resting.get(question, (0,))[0] > log.n_asked
                (resting if is_resting else ready).append(question)
        return ready, sorted(resting, key=lambda question: log.resting[question][::-1])

    def hold(self, questions: list[int], holder: Hashable) -> None:
        """Make these the questions that `holder` has. A holder of None keeps nothing."""
        self._held = {q: hold for q, hold in self._held.items() if hold[0] != holder}
        if holder is not None:
            self._held |= dict.fromkeys(questions, (holder, time.monotonic() + HOLD_SECONDS))
