"""Abstaining: the largest of some nested subsets for which the promise holds.

The subsets are fixed at the freeze, and each has its own share of δ. They are tested from the
smallest up. One whose frozen labels are shown to meet the target as it stood at the freeze, with no
credit for errors found since, hands its share on to the next.

A promise about such a subset cannot be false. So a false promise, or a false handing on, must first
happen at one of the others, which are fixed. Until then no two of those draw on the same share, and
the chance of it is at most δ. The target may rise afterwards, but not fall.

This is the fallback procedure for ordered hypotheses, with tests that may be read at any time.
"""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from askless.arrays import Floats, Ints, Mask
from askless.audit.evidence import DRAW, Evidence
from askless.audit.plan import BOOST
from askless.audit.tally import answers, is_wrong, tally
from askless.log import Log
from askless.log.classes import CANNOT_TELL
from askless.log.events import N_TIERS

# Stored projects are judged by these shares and by BOOST, so a change needs a new evidence rule.
# A few subsets hold most of δ, so that one of them can start handing on. The shares sum to 1.
_ANCHORS = {4: 100, 9: 150, 14: 150, 19: 150, 24: 100, 29: 100, 34: 50, 39: 50, 49: 109}
SHARES = [Fraction(_ANCHORS.get(tier, 1), 1000) for tier in range(N_TIERS)]


def tiers(risk: Floats, rng: np.random.Generator) -> Ints:
    """Deal the rows into tiers of equal size, from the surest up."""
    shuffled = rng.permutation(len(risk))
    tier = np.empty(len(risk), np.uint8)
    tier[shuffled[np.argsort(risk[shuffled], kind="stable")]] = (
        np.arange(len(risk)) * N_TIERS // len(risk)
    )
    return tier


def are_even(tier_of: Ints, n_rows: int) -> bool:
    return bool(np.array_equal(np.sort(tier_of), np.arange(n_rows) * N_TIERS // n_rows))


def chain(log: Log, n_questions: int | None = None) -> Iterator[Evidence]:
    """Yield the evidence for each subset, together with all of the expert's labels."""
    if (frozen := log.frozen) is None or (tier_of := frozen.tiers) is None:
        return
    at_freeze = log.audited.max_error or frozen.default_max_error
    rows, told = answers(log, n_questions)
    n_by_expert = np.count_nonzero(told != CANNOT_TELL)
    n_answered, n_corrected = (
        np.bincount(tier_of[some], minlength=N_TIERS).cumsum().tolist()
        for some in (rows, rows[told != frozen.labels[rows]])
    )
    # A subset's bet need only be below the chance of every row in it.
    lightest = np.reshape(log.lightest, (-1, N_TIERS))
    boosts, handed_on = np.minimum(lightest / lightest[:, -1:], BOOST), Fraction(0)
    for tier, share in enumerate(SHARES):

        def loss(asked: np.ndarray, labels: Ints, tier: int = tier) -> Floats:
            return np.asarray(is_wrong(asked, labels) * (tier_of[asked["row"]] <= tier))

        scored = tally(log, loss, n_questions, DRAW)
        scored.draws["bet"] *= boosts[: len(scored.draws), tier]
        n_rows = math.ceil(Fraction((tier + 1) * log.n_rows, N_TIERS))
        evidence = Evidence(
            n_labelled=int(n_by_expert) + n_rows - n_answered[tier],
            n_unanswered=n_rows - n_answered[tier],
            n_found=int(scored.found),
            share_of_delta=(share + handed_on) * frozen.share_of_delta,
            draws=scored.draws,
            is_subset=True,
        )
        yield evidence
        uncredited = math.floor(at_freeze * n_rows) - n_corrected[tier]
        is_sound = evidence.shows_at_most(uncredited, log.target.confidence)
        handed_on = share + handed_on if is_sound else Fraction(0)


def largest(log: Log, max_error: Fraction, n_questions: int | None = None) -> tuple[int, Evidence]:
    """Return how many tiers are certified, and the evidence. With none, answers alone are."""
    answers_alone = Evidence(
        n_labelled=log.n_answered - log.n_unsure,
        n_unanswered=0,
        n_found=0,
        share_of_delta=Fraction(1),
        draws=np.empty(0, DRAW),
    )
    certified = [
        (n_tiers, evidence)
        for n_tiers, evidence in enumerate(chain(log, n_questions), 1)
        if evidence.n_unanswered
        and evidence.shows_at_most(evidence.allowed(max_error), log.target.confidence)
    ]
    return certified[-1] if certified else (0, answers_alone)


def withheld(log: Log, n_tiers: int) -> Mask:
    """Mark the rows that are outside the first `n_tiers`, and have no answer."""
    tier_of = None if log.frozen is None else log.frozen.tiers
    is_withheld = np.ones(log.n_rows, bool) if tier_of is None else tier_of >= n_tiers
    is_withheld[log.answers()[0]] = False
    return is_withheld
