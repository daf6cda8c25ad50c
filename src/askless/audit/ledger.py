"""What the log proves: the evidence in it, and the targets that it must meet."""

from fractions import Fraction

import numpy as np

from askless.arrays import Floats, Ints, Mask
from askless.audit import subsets
from askless.audit.certificate import Certificate
from askless.audit.evidence import DRAW, Evidence
from askless.audit.recall import RecallEvidence, false_member_loss
from askless.audit.tally import answers, current_share, is_wrong, tally, unanswered_labels
from askless.log import Log
from askless.log.classes import NO_ANSWER
from askless.log.targets import default_max_error

STEP = 10


def gather(log: Log, n_questions: int | None = None) -> Evidence:
    """Collect the evidence about the labels to be delivered, perhaps from a part of the audit."""
    if log.target.abstain:
        return subsets.largest(log, max_error(log), n_questions)[1]
    return about_all_rows(log, n_questions)


def about_all_rows(log: Log, n_questions: int | None = None) -> Evidence:
    scored = tally(log, is_wrong, n_questions, DRAW)
    n_sharing = log.target.n_targets if log.target.limits_error else 1
    return Evidence(
        n_labelled=log.n_rows - log.n_unsure if log.has_labels else 0,
        n_unanswered=log.n_rows - log.n_answered,
        n_found=int(scored.found),
        share_of_delta=current_share(log) / n_sharing,
        draws=scored.draws,
    )


def gather_recall(log: Log, n_questions: int | None = None) -> list[RecallEvidence]:
    """Collect the evidence for each class that is sought."""
    return [_recall(log, label, n_questions) for label in log.target.min_recall]


def _recall(log: Log, label: int, n_questions: int | None) -> RecallEvidence:
    kappa = float(false_member_loss(log.target.min_recall[label]))

    def loss(asked: np.ndarray, frozen: Ints) -> Floats:
        is_member, is_open = asked["answer"] == label, asked["answer"] == NO_ANSWER
        return np.asarray(np.where(frozen == label, kappa * ~is_member, is_member | is_open))

    # Where the model may label members, a count that moved would show whether one answer agreed.
    rows, told = answers(log, n_questions if log.target.limits_error else None)
    scored, n_unconfirmed = tally(log, loss, n_questions), int(unanswered_labels(log, rows)[label])
    return RecallEvidence(
        label=log.classes.values[label],
        min_recall=log.target.min_recall[label],
        n_confirmed=int(np.count_nonzero(told == label)),
        n_unconfirmed=n_unconfirmed,
        n_others=log.n_rows - len(rows) - n_unconfirmed,
        found=scored.found,
        share_of_delta=current_share(log) / log.target.n_targets,
        draws=scored.draws,
    )


def withheld(log: Log) -> Mask:
    """Mark the rows that are left without a label because the job abstains on them."""
    if not log.target.abstain:
        return np.zeros(log.n_rows, bool)
    return subsets.withheld(log, subsets.largest(log, max_error(log))[0])


def count_retracted(log: Log) -> int:
    """Count the answers that disagreed with a frozen label and were then changed to agree."""
    if log.frozen is None:
        return 0
    asked = log.questions[log.questions["once_disagreed"] & ~log.questions["blurred"]]
    return int(np.count_nonzero(asked["answer"] == log.frozen.labels[asked["row"]]))


def bound(log: Log, confidence: Fraction, n_questions: int | None = None) -> Fraction:
    """Return the smallest share of wrong labels that can be promised."""
    evidence = gather(log, n_questions)
    if evidence.is_subset:
        return max_error(log)  # The subset was chosen for that share, and for no smaller one.
    return evidence.bound(confidence)


def n_shown(log: Log) -> int:
    """Return the audit's questions in whole steps, so that no figure shows one answer's fate."""
    return max(0, log.n_answered - log.n_before_audit) // STEP * STEP


def max_error(log: Log) -> Fraction:
    """Return the target in force. Until a freeze settles the default, only answers count for it."""
    if not log.target.is_default:
        return log.target.max_error or Fraction(1)
    if log.frozen is not None:
        return log.frozen.default_max_error
    return default_max_error(log.questions["answer"], log.n_rows)


def is_certified(log: Log) -> bool:
    """Tell whether every target holds for the labels that the log would deliver now."""
    evidence, confidence = gather(log), log.target.confidence
    return (
        evidence.n_labelled > 0
        and evidence.shows_at_most(evidence.allowed(max_error(log)), confidence)
        and all(recall.shows_at_most(recall.allowed, confidence) for recall in gather_recall(log))
    )


def is_complete(log: Log) -> bool:
    """Tell whether they hold with no row abstained on."""
    if not log.target.abstain:
        return is_certified(log)
    # This has all of δ. It is quick, and must pass if the last subset does.
    whole = about_all_rows(log)
    is_possible = whole.shows_at_most(whole.allowed(max_error(log)), log.target.confidence)
    return is_possible and gather(log).n_labelled == whole.n_labelled > 0


def certificate(log: Log) -> Certificate | None:
    """Return the promise and its evidence, if it holds."""
    if not is_certified(log):
        return None
    return Certificate(
        max_error=float(max_error(log)) if log.target.limits_error else None,
        bound=float(bound(log, log.target.confidence)),
        confidence=float(log.target.confidence),
        n_retracted=count_retracted(log),
        evidence=gather(log),
        recall=tuple(gather_recall(log)),
    )
