"""A paragraph for a paper's methods section. A sentence appears only if it is true of the job."""

import math
from collections.abc import Iterator

from askless.events import Assumed
from askless.report.summary import Summary
from askless.result import Stop
from askless.shares import percent


def counted(n: int, noun: str) -> str:
    """Put a number before its noun.

    >>> counted(1, "row"), counted(1200, "row"), counted(2, "class")
    ('1 row', '1,200 rows', '2 classes')
    """
    return f"{n:,} {noun}" + ("" if n == 1 else "es" if noun.endswith("s") else "s")


def methods(job: Summary) -> str:
    """Return the paragraph, or nothing while there are no labels to describe."""
    if not job.n_labelled:
        return ""
    return " ".join([*_labelling(job), *_audit(job), *_changes(job), *_outcome(job)])


def _labelling(job: Summary) -> Iterator[str]:
    work = job.work
    yield (
        f"We labelled {counted(job.n_rows, 'row')} with askless (random seed {job.seed}), "
        f"using {counted(len(job.classes), 'class')}."
    )
    if work.n_given:
        yield (
            f"Labels known beforehand for {counted(work.n_given, 'row')} were taken as the "
            "expert's, and were not checked."
        )
    parts = {
        "asked before the data was last edited": work.n_earlier,
        "chosen by active learning": work.n_taught,
        "chosen by the expert": work.n_volunteered,
        "in an audit that was later given up": work.n_superseded,
        "drawn at random for the audit": work.n_drawn,
        "picked out as doubtful during the audit": work.n_outright,
    }
    if told := [f"{counted(n, 'row')} {why}" for why, n in parts.items() if n]:
        yield f"The expert answered for {_listed(told)}."
    if job.n_comparisons:
        yield f"The expert also compared {counted(job.n_comparisons, 'pair')} of rows."
    if job.n_unsure:
        yield (
            f"The expert could not tell the class of {counted(job.n_unsure, 'row')}, "
            "which we left without a label."
        )
    if job.assumed is not None:
        yield from _exact_mode(job, job.assumed)
    if job.n_unanswered and not job.is_exact:
        lessons = "the answers given before the audit" if job.is_frozen else "the answers"
        if work.n_examples:
            lessons += f", and on {counted(work.n_examples, 'answer')} about other rows"
        yield (
            f"The remaining {counted(job.n_unanswered, 'row')} took the labels of a classifier "
            f"that saw {counted(job.n_features, 'column')} and was trained on {lessons}."
        )


def _exact_mode(job: Summary, assumed: Assumed) -> Iterator[str]:
    yield (
        f"We took the rule to be linear in {counted(job.n_features, 'column')}, and chose "
        f"questions by the “{assumed.method}” method."
    )
    rest = f"The remaining {counted(job.n_unanswered, 'row')}"
    if not job.is_exact:
        yield "We then had to give that assumption up, and count no label as proved."
    elif job.is_proved and job.n_unanswered:
        yield f"{rest} took the labels on which every linear rule that fits the answers agrees."
    elif job.n_unanswered:
        yield f"{rest} took the labels of a vote among linear rules, fitted to the answers."
        if assumed.noise:
            yield f"We allowed for {percent(assumed.noise)} of the answers to be wrong."


def _audit(job: Summary) -> Iterator[str]:
    if not job.is_frozen:
        return
    whose = "Those" if job.is_exact else "The classifier's"
    yield (
        f"{whose} labels were frozen before the audit, "
        "which drew rows without replacement, with known probabilities, and asked about them "
        "without showing those labels."
    )
    if (findings := job.findings) is not None:
        caveat = "; the draws favour doubtful rows, so this is not an estimate of the error rate"
        yield (
            f"The answer differed from the frozen label in {findings.n_disagreed:,} of "
            f"{counted(job.work.n_drawn, 'answered draw')}{'' if job.is_exact else caveat}."
        )
        if findings.n_presumed:
            yield (
                f"We also counted as wrong {counted(findings.n_presumed, 'draw')} that had no "
                "answer, or whose disagreement a merge of classes could have hidden."
            )
    if not job.needs_no_luck:
        yield (
            "We bounded the number of wrong labels with a sequential betting test for weighted "
            "sampling without replacement (after Shekhar et al., 2023), which is valid whenever it "
            f"is stopped, at the level {float(job.audit_delta):.3g}."
        )
    if job.n_audits > 1:
        yield (
            f"This was audit number {job.n_audits}: earlier ones are not evidence, and the levels "
            f"of all sum to less than {float(1 - job.confidence):.3g}."
        )


def _changes(job: Summary) -> Iterator[str]:
    work = job.work
    if work.n_corrected:
        yield f"The expert changed the answer for {counted(work.n_corrected, 'row')}."
    if job.findings is not None and (n := job.findings.n_retracted):
        yield f"In {counted(n, 'case')}, that turned disagreement with a frozen label to agreement."
    if work.n_merges:
        yield f"We merged {counted(work.n_merges, 'pair')} of classes along the way."
    if work.is_retargeted:
        yield "We changed the target or raised the confidence after auditing had begun."
    if work.n_repeated:
        yield (
            f"Asked again about {counted(work.n_repeated, 'row')}, the expert gave the same "
            f"answer for {work.n_consistent:,}."
        )


def _outcome(job: Summary) -> Iterator[str]:
    target = "the target" if job.max_error is None else f"the target of {percent(job.max_error)}"
    if job.stopped is Stop.UNCHECKED:
        yield "We did not test the assumption by an audit."
        return
    if job.stopped is Stop.BUDGET:
        yield f"Labelling stopped at its budget of answers, before {target} was met."
    elif not job.is_certified:
        yield f"Labelling is unfinished, and {target} has not been met."
    if not job.n_unanswered:
        yield "Every label is the expert's own."
        return
    basis = f"With {percent(job.confidence, math.floor)} confidence"
    if job.needs_no_luck:
        basis = "Even if all of the classifier's labels are wrong"
    yield (
        f"{basis}, at most {percent(job.promised)} of the {counted(job.n_labelled, 'label')} "
        "differ from what the expert would have answered. This measures agreement with the expert "
        "on these rows, not the expert's accuracy or the classifier's on other data."
    )


def _listed(items: list[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
