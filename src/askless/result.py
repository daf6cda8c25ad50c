"""What a job delivers: a label for every row, the promise about them, and a model."""

import copy
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from askless.arrays import Floats, Ints
from askless.audit.certificate import Certificate, promise
from askless.audit.evidence import Evidence
from askless.classes import Classes
from askless.data.featurizer import Featurizer
from askless.data.pool import load
from askless.errors import AsklessError
from askless.models.learner import Blend, Learner
from askless.shares import percent


class Stop(StrEnum):
    """Why the questions ended."""

    CERTIFIED = "certified"
    BUDGET = "budget"
    EXHAUSTED = "exhausted"  # Every row was asked, and the expert could tell none.
    INTERRUPTED = "interrupted"
    UNFINISHED = "unfinished"


class Model:
    """Labels new rows, given in the same form as the pool. The certificate does not cover them."""

    def __init__(
        self, featurizer: Featurizer, learner: Learner, classes: Classes, rows: Ints, answers: Ints
    ) -> None:
        self._featurizer, self._learner, self._classes = featurizer, learner, copy.deepcopy(classes)
        self._rows, self._answers = rows[answers >= 0], answers[answers >= 0]

    @property
    def classes_(self) -> np.ndarray:
        """The class of each column of `predict_proba`: those declared, then as first answered."""
        return self._classes.decode(np.arange(len(self._classes.values)))

    def predict(self, data: Any) -> np.ndarray:
        """Return the likeliest class of each row."""
        return self._classes.decode(self.predict_proba(data).argmax(axis=1))

    def predict_proba(self, data: Any) -> Floats:
        """Return the model's own probabilities, with shape (n_rows, n_classes)."""
        blend, rows = self._blend, load(data)
        proba = np.zeros((len(rows), len(self._classes.values)))
        if len(rows):
            proba[:, blend.classes] = blend.predict_proba(self._featurizer.transform(rows)).T
        return proba

    @cached_property
    def _blend(self) -> Blend:
        if not len(self._rows):
            raise AsklessError("There is no model yet. Answer at least one question with a class.")
        return self._learner.fit(self._rows, self._answers)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """Every row's label, in input order, and what can be promised about them.

    Attributes
    ----------
    labels
        The user's own class values, and None where `source` is "unsure".
    source
        Where each label came from: "expert", "model" or "unsure".
    confidence
        The model's own belief in each label, which is not certified. 1 for the expert's.
    n_answers
        The questions answered. Labels passed as `answers=` do not count.
    certificate
        The promise, or None if the target has not been met.
    bound
        The share of wrong labels that can be promised as things stand, target met or not.
    evidence
        The draws behind `bound`.
    """

    labels: np.ndarray
    source: np.ndarray
    confidence: Floats
    n_answers: int
    stopped: Stop
    max_error: float
    bound: float
    certificate: Certificate | None
    evidence: Evidence
    model: Model
    _level: float = field(default=0.95)

    @property
    def answers(self) -> dict[int, Any]:
        """The expert's labels by row, in the form that `answers=` takes."""
        rows = np.flatnonzero(self.source == "expert")
        return dict(zip(rows.tolist(), self.labels[rows].tolist(), strict=True))

    def __str__(self) -> str:
        if self.certificate is not None:
            return str(self.certificate)
        if not self.evidence.n_labelled:
            return "No row has a label, because no answer has named a class."
        holds = promise(self.bound, self._level, self.evidence.n_labelled)
        return f"The target of {percent(self.max_error)} has not been met. {holds}"

    def __repr__(self) -> str:
        return f"<Result after {self.n_answers:,} answers ({self.stopped}). {self}>"
