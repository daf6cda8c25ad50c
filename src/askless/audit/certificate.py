"""A promise together with the evidence for it."""

import math
from dataclasses import dataclass, field, fields
from fractions import Fraction
from typing import Any, Self

import numpy as np

from askless.audit.evidence import DRAW, LOSS, Evidence
from askless.audit.recall import RecallEvidence
from askless.shares import percent

_CLAIMS = ("max_error", "bound", "confidence", "n_retracted")
_FRACTIONS = ("share_of_delta", "min_recall")


def promise(
    share: Fraction | float | None,
    confidence: Fraction | float,
    n_labels: int | None = None,
    recall: dict[Any, Any] | None = None,
) -> str:
    """Put a bound on the error, on each class's `recall`, or on both, into one plain sentence."""
    which = "the" if n_labels is None else f"these {n_labels:,}"
    claims = [
        f"at least {percent(least, math.floor)} of the rows that the expert would call “{label}” "
        "are labelled so"
        for label, least in (recall or {}).items()
    ]
    if share is not None:
        claims.append(
            f"at most {percent(share)} of {which} labels differ from what the expert would have "
            "answered"
        )
    return f"With {percent(confidence, math.floor)} confidence, {', and '.join(claims)}."


@dataclass(frozen=True, kw_only=True, eq=False)
class Certificate:
    """With `confidence`, at most `max_error` of the labels are wrong, and `min_recall` holds.

    Attributes
    ----------
    max_error
        The target, or None if only recall is promised.
    bound
        The smallest share that the same evidence supports. It is at most `max_error`, and for a
        subset it is `max_error`. If only recall is promised, it is a separate statement.
    n_retracted
        Answers that disagreed with a frozen label and were then corrected to agree.
    evidence, recall
        The draws and counts from which `verify` works everything out again.
    """

    max_error: float | None
    bound: float
    confidence: float
    n_retracted: int
    evidence: Evidence = field(repr=False)
    recall: tuple[RecallEvidence, ...] = field(default=(), repr=False)

    @property
    def min_recall(self) -> dict[Any, float]:
        """For each class that was sought, the share of it that is promised to be labelled so."""
        return {recall.label: float(recall.min_recall) for recall in self.recall}

    def __str__(self) -> str:
        return promise(self.max_error, self.confidence, self.evidence.n_labelled, self.min_recall)

    def verify(self) -> bool:
        """Check the bound and the targets against the draws, with no data and no model."""
        confidence = Fraction(str(self.confidence))
        parts: list[Evidence | RecallEvidence] = [self.evidence, *self.recall]
        promised = parts[self.max_error is None :]
        return (
            0 < confidence < 1
            and 0 < sum(part.share_of_delta for part in promised) <= 1
            and _is_well_formed(self.evidence, is_subset=self.evidence.is_subset)
            and all(_is_well_formed(x) and Fraction(1, 2) <= x.min_recall < 1 for x in self.recall)
            and (self.bound == self.max_error or not self.evidence.is_subset)
            and float(self.evidence.bound(confidence)) <= self.bound
            and (self.max_error is None or self.bound <= self.max_error)
            and all(part.shows_at_most(part.allowed, confidence) for part in self.recall)
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the whole certificate as values that JSON can hold."""
        claims = {name: getattr(self, name) for name in _CLAIMS}
        return {**claims, **_stored(self.evidence), "recall": list(map(_stored, self.recall))}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Rebuild a certificate from `to_dict`. Call `verify` to check it."""
        return cls(
            **{name: stored[name] for name in _CLAIMS},
            evidence=_restored(Evidence, stored, DRAW),
            recall=tuple(_restored(RecallEvidence, x, LOSS) for x in stored.get("recall", ())),
        )


def _is_well_formed(part: Evidence | RecallEvidence, *, is_subset: bool = False) -> bool:
    draws = part.draws
    bets, chances, losses = draws["bet"], draws["chance"], draws["wrong"]
    # A subset's bet may exceed the chance of a row outside it, which cannot lose.
    staked = bets * losses if is_subset else bets
    return bool(
        0 < part.share_of_delta <= 1
        and len(np.unique(draws["row"])) == len(draws)
        and np.all((bets >= 0) & (staked < chances) & (chances <= 1))
        and np.all((losses >= 0) & (losses <= 1))
        and np.all(draws["wrong_before"] >= 0)
        and np.all(np.diff(draws["wrong_before"]) >= losses[:-1] - 1e-9)
    )


def _stored(part: Evidence | RecallEvidence) -> dict[str, Any]:
    stored = {each.name: getattr(part, each.name) for each in fields(part)}
    stored |= {name: str(stored[name]) for name in _FRACTIONS if name in stored}
    return stored | {"draws": {name: part.draws[name].tolist() for name in DRAW.names or ()}}


def _restored(kind: Any, stored: dict[str, Any], dtype: np.dtype) -> Any:
    values = {each.name: stored[each.name] for each in fields(kind) if each.name in stored}
    values |= {name: Fraction(values[name]) for name in _FRACTIONS if name in values}
    values["draws"] = draws = np.empty(len(stored["draws"]["row"]), dtype)
    for name in dtype.names or ():
        draws[name] = stored["draws"][name]
    return kind(**values)
