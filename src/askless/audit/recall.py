"""The test behind a promise of recall. It trusts no model.

Let C rows be delivered as a class, F of them falsely, and M of its members be missed. With
κ = (1 - ρ) / ρ, recall is below ρ exactly when M + κF > κC. So it is the test in `evidence`, with a
loss of 1 for a miss and κ for a false member. ρ is at least a half, so κ is at most 1.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from askless.audit.evidence import least, rules_out


def false_member_loss(min_recall: Fraction) -> Fraction:
    return (1 - min_recall) / min_recall


@dataclass(frozen=True, kw_only=True, eq=False)
class RecallEvidence:
    """All that is needed to bound the share of one class that a result labels as such."""

    label: Any  # The class, as the user knows it.
    min_recall: Fraction  # ρ
    n_confirmed: int  # Rows that the expert put in the class.
    n_unconfirmed: int  # Rows delivered as the class on the model's word.
    n_others: int  # All other rows without an answer.
    found: float  # The loss that answers have made good. Never an open question's.
    share_of_delta: Fraction
    draws: np.ndarray  # Records of type LOSS, in the order issued.

    @property
    def allowed(self) -> Fraction:
        """κC, the loss that the promise allows."""
        return self._kappa * (self.n_confirmed + self.n_unconfirmed)

    def shows_at_most(self, loss: Fraction, confidence: Fraction) -> bool:
        """Tell whether M + κF is at most `loss`, with that confidence."""
        if self._worst <= loss:
            return True
        next_possible = self._step * (math.floor(loss / self._step) + 1)
        delta = (1 - confidence) * self.share_of_delta
        return rules_out(self.draws, self.found + next_possible, delta)

    def bound(self, confidence: Fraction) -> Fraction:
        """Return the highest recall that can be promised now. With no member, none is missed."""
        steps = range(int(self._worst / self._step) + 1)
        loss = self._step * least(steps, lambda n: self.shows_at_most(n * self._step, confidence))

        def recall(n_false: Fraction) -> Fraction:
            n_right = self.n_confirmed + self.n_unconfirmed - n_false
            n_members = n_right + loss - self._kappa * n_false
            return n_right / n_members if n_members else Fraction(1)

        # Recall is monotone in how the loss is split between misses and false members.
        most_false = min(Fraction(self.n_unconfirmed), loss / self._kappa)
        return min(recall(Fraction(0)), recall(most_false))

    @property
    def _kappa(self) -> Fraction:
        return false_member_loss(self.min_recall)

    @property
    def _worst(self) -> Fraction:
        return self.n_others + self._kappa * self.n_unconfirmed

    @property
    def _step(self) -> Fraction:
        """The loss still unseen is a multiple of this."""
        return Fraction(1, self._kappa.denominator if self.n_unconfirmed else 1)
