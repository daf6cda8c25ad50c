"""What the log proves: the evidence in it, and the target that it must meet."""

from fractions import Fraction

import numpy as np

from askless.audit.certificate import Certificate
from askless.audit.evidence import DRAW, Evidence
from askless.classes import NO_ANSWER
from askless.events import Kind
from askless.log import Log
from askless.targets import default_max_error

STEP = 10


def gather(log: Log, n_questions: int | None = None) -> Evidence:
    """Collect the evidence of the latest audit, or of its first `n_questions` alone.

    Earlier audits' draws never count again.
    """
    draws, n_found, share = np.empty(0, DRAW), 0, Fraction(1)
    if log.frozen is not None:
        share = log.frozen.share_of_delta
        # A wrong label answered before the audit adds one both to `found` and to every f_t, which
        # cancels. A question left open before it adds to f_t alone.
        open_before = sum(question < log.n_before_audit for question in log.open)
        asked = log.questions[log.n_before_audit :][:n_questions]
        is_open = asked["answer"] == NO_ANSWER
        differs = asked["answer"] != log.frozen.labels[asked["row"]]
        wrong = differs | asked["blurred"]  # An open question differs from every label.
        n_found = int(np.count_nonzero(differs & ~is_open))
        drawn = np.flatnonzero(asked["kind"] == Kind.DRAW)
        draws = np.empty(len(drawn), DRAW)
        for field in ("row", "chance", "bet"):
            draws[field] = asked[field][drawn]
        draws["wrong"] = wrong[drawn]
        draws["wrong_before"] = open_before + (np.cumsum(wrong) - wrong)[drawn]
    has_labels = log.frozen is not None or log.knows_a_class
    return Evidence(
        n_labelled=log.n_rows - log.n_unsure if has_labels else 0,
        n_unanswered=log.n_rows - log.n_answered,
        n_found=n_found,
        share_of_delta=share,
        draws=draws,
    )


def count_retracted(log: Log) -> int:
    """Count the answers that disagreed with a frozen label and were then changed to agree."""
    if log.frozen is None:
        return 0
    asked = log.questions[log.questions["once_disagreed"] & ~log.questions["blurred"]]
    return int(np.count_nonzero(asked["answer"] == log.frozen.labels[asked["row"]]))


def shown_bound(log: Log, confidence: Fraction) -> Fraction:
    """Return the bound from whole steps of the audit, so that it never shows one answer's fate."""
    return gather(log, n_steps(log) * STEP).bound(confidence)


def n_steps(log: Log) -> int:
    return max(0, log.n_answered - log.n_before_audit) // STEP


def max_error(log: Log) -> Fraction:
    """Return the target in force. Until a freeze settles the default, only answers count for it."""
    if log.target.max_error is not None:
        return log.target.max_error
    if log.frozen is not None:
        return log.frozen.default_max_error
    return default_max_error(log.questions["answer"], log.n_rows)


def is_certified(log: Log) -> bool:
    """Tell whether the promise holds for the labels that the log would deliver now."""
    evidence = gather(log)
    allowed = evidence.allowed(max_error(log))
    return evidence.n_labelled > 0 and evidence.shows_at_most(allowed, log.target.confidence)


def certificate(log: Log) -> Certificate | None:
    """Return the promise and its evidence, if it holds."""
    if not is_certified(log):
        return None
    evidence, confidence = gather(log), log.target.confidence
    return Certificate(
        max_error=float(max_error(log)),
        bound=float(evidence.bound(confidence)),
        confidence=float(confidence),
        n_retracted=count_retracted(log),
        evidence=evidence,
    )
