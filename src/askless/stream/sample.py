"""The answered rows, weighted so that they stand for the whole stream."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from askless.arrays import Floats, Ints
from askless.stream.rows import Row


@dataclass(frozen=True, eq=False)
class Sample:
    """For any fixed model, Σ weights·loss / n_rows is an unbiased estimate of its mean loss.

    That needs every question to be answered in the end. `X` has the form in which rows were
    given, except that the rows of a table are dicts.
    """

    ids: Ints
    X: Any
    y: np.ndarray
    weights: Floats
    n_rows: int

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Sample of {len(self):,} rows, weighted to stand for {self.n_rows:,}>"


class Answer(NamedTuple):
    id: int
    row: Row
    label: int
    weight: float


def thinned(answers: list[Answer], rng: np.random.Generator) -> list[Answer]:
    """Keep half at most, on average, and raise their weights so that every sum keeps its mean."""
    weights = np.array([answer.weight for answer in answers])
    raised = np.maximum(weights, 2 * weights.mean())
    kept = np.flatnonzero(rng.random(len(weights)) < weights / raised)
    return [answers[i]._replace(weight=float(raised[i])) for i in kept]
