"""A promise together with the evidence for it."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Self

import numpy as np

from askless.audit.evidence import DRAW, Evidence
from askless.shares import percent

_COUNTS = ("n_labelled", "n_unanswered", "n_found")


def promise(
    share: Fraction | float, confidence: Fraction | float, n_labels: int | None = None
) -> str:
    """Put a bound into one plain sentence."""
    which = "the" if n_labels is None else f"these {n_labels:,}"
    return (
        f"With {percent(confidence, math.floor)} confidence, at most {percent(share)} of {which} "
        "labels differ from what the expert would have answered."
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Certificate:
    """With `confidence`, at most `max_error` of the labels differ from the expert's.

    Attributes
    ----------
    max_error
        The target.
    bound
        The smallest share that the same evidence supports. It is at most `max_error`.
    n_retracted
        Answers that disagreed with a frozen label and were then corrected to agree.
    evidence
        The draws and counts from which `verify` works everything out again.
    """

    max_error: float
    bound: float
    confidence: float
    n_retracted: int
    evidence: Evidence = field(repr=False)

    def __str__(self) -> str:
        return promise(self.max_error, self.confidence, self.evidence.n_labelled)

    def verify(self) -> bool:
        """Check the bound and the target against the draws, with no data and no model."""
        draws, confidence = self.evidence.draws, Fraction(str(self.confidence))
        bets, chances = draws["bet"], draws["chance"]
        well_formed = (
            0 < confidence < 1
            and 0 < self.evidence.share_of_delta <= 1
            and len(np.unique(draws["row"])) == len(draws)
            and np.all((bets >= 0) & (bets < chances) & (chances <= 1))
            and np.all(np.diff(draws["wrong_before"]) >= draws["wrong"][:-1])
        )
        if not well_formed:
            return False
        return float(self.evidence.bound(confidence)) <= self.bound <= self.max_error

    def to_dict(self) -> dict[str, Any]:
        """Return the whole certificate as values that JSON can hold."""
        return {
            "max_error": self.max_error,
            "bound": self.bound,
            "confidence": self.confidence,
            "n_retracted": self.n_retracted,
            **{name: getattr(self.evidence, name) for name in _COUNTS},
            "share_of_delta": str(self.evidence.share_of_delta),
            "draws": {name: self.evidence.draws[name].tolist() for name in DRAW.names or ()},
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Rebuild a certificate from `to_dict`. Call `verify` to check it."""
        draws = np.empty(len(stored["draws"]["row"]), DRAW)
        for name in DRAW.names or ():
            draws[name] = stored["draws"][name]
        evidence = Evidence(
            share_of_delta=Fraction(stored["share_of_delta"]),
            draws=draws,
            **{name: stored[name] for name in _COUNTS},
        )
        claims = ("max_error", "bound", "confidence", "n_retracted")
        return cls(evidence=evidence, **{name: stored[name] for name in claims})
