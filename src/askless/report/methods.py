"""A paragraph for a paper's methods section. A sentence appears only if it is true of the job."""

from collections.abc import Iterator

from askless.job.result import Stop
from askless.log.events import N_TIERS, Assumed
from askless.report.summary import Summary
from askless.shares import counted, percent


def methods(job: Summary) -> str:
    """Return the paragraph, or nothing while there are no labels to describe."""
    if not job.n_labelled:
        return ""
    return " ".join(
        [*_labelling(job), *_audit(job), *_changes(job), *_outcome(job), *_intervals(job)]
    )


def _labelling(job: Summary) -> Iterator[str]:
    work = job.work
    yield (
        f"We labelled {counted(job.n_rows, 'row')} with askless (random seed {job.seed}), "
        f"using {counted(len(job.classes), 'class')}."
    )
    if job.n_predicted:
        scores = ", with scores for how sure they were" * job.has_scores
        yield (
            f"We started from predictions made elsewhere for {counted(job.n_predicted, 'row')}"
            f"{scores}, which askless did not show to the expert."
        )
    if work.n_given:
        yield (
            f"Labels known beforehand for {counted(work.n_given, 'row')} were taken as the "
            "expert's, and were not checked."
        )
    purpose = "by active learning" if job.has_features else "to vet the predictions"
    parts = {
        "asked before the data was last edited": work.n_earlier,
        f"chosen {purpose}": work.n_taught,
        "chosen by the expert": work.n_volunteered,
        "in an audit that was later given up": work.n_superseded,
        "drawn at random for the audit": work.n_drawn,
        "picked out as doubtful during the audit": work.n_outright,
    }
    if told := [f"{counted(n, 'row')} {why}" for why, n in parts.items() if n]:
        yield f"The expert answered for {_listed(told)}."
    if job.n_comparisons:
        yield (
            f"The expert also compared {counted(job.n_comparisons, 'pair')} of rows, for a total "
            f"cost equal to {job.cost:,.0f} labels."
        )
        if job.assumed is None:
            yield "Comparisons informed the classifier only: the audit rests on labels alone."
    if job.n_unsure:
        yield (
            f"The expert could not tell the class of {counted(job.n_unsure, 'row')}, "
            "which we left without a label."
        )
    if job.assumed is not None:
        yield from _exact_mode(job, job.assumed)
    if job.n_unanswered and not job.is_exact:
        yield from _the_rest(job)


def _the_rest(job: Summary) -> Iterator[str]:
    rest = f"{'Another' if job.abstains else 'The remaining'} {counted(job.n_unanswered, 'row')}"
    lessons = "the answers given before the audit" if job.is_frozen else "the answers"
    if job.work.n_examples:
        lessons += f", and on {counted(job.work.n_examples, 'answer')} about other rows"
    seen = counted(job.n_features, "column") + " and the predictions" * bool(job.n_predicted)
    if job.has_features:
        learner = f"a classifier that saw {seen} and was trained on {lessons}"
        yield f"{rest} took the labels of {learner}."
    else:
        yield f"{rest} took labels from the predictions alone."
    if job.review is not None:
        yield (
            f"Of the predictions, the expert corrected {job.review.n_corrected:,} and askless "
            f"overruled {job.review.n_overruled:,}."
        )
    for x in job.sought if job.is_frozen and not job.limits_error else ():
        if x.n_members == x.n_found:
            yield f"A row was labelled “{x.label}” only if the expert confirmed it."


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
    whose = "Those" if job.is_exact else "The classifier's" if job.has_features else "The"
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
        yield from _test(job)
    if job.n_audits > 1:
        yield (
            f"This was audit number {job.n_audits}: earlier ones are not evidence, and the levels "
            f"of all sum to less than {float(1 - job.confidence):.3g}."
        )


def _test(job: Summary) -> Iterator[str]:
    bounded = ["the number of wrong labels"] * job.limits_error
    bounded += [f"the number of members of “{x.label}” that were missed" for x in job.sought]
    each = " for each" * (len(bounded) > 1)
    yield (
        f"We bounded {_listed(bounded)} with a sequential betting test for weighted sampling "
        "without replacement (after Shekhar et al., 2023), which is valid whenever it is stopped, "
        f"at the level {float(job.audit_delta):.3g}{each}."
    )
    if any(x.n_members > x.n_found for x in job.sought):
        yield (
            "A row wrongly put in a class counted as a fraction of a miss: the share of the class "
            "that may be missed, over the share to be found."
        )
    if job.abstains:
        yield (
            f"That level was divided among {N_TIERS} nested subsets of the rows, from the surest "
            "up, which were fixed before the audit and tested by a fallback procedure. We kept "
            f"the largest that passed, and left {counted(job.n_abstained, 'row')} without a label."
        )


def _intervals(job: Summary) -> Iterator[str]:
    if job.is_final and job.interval is not None and job.work.n_drawn and job.n_unanswered:
        yield (
            "The two-sided intervals, for the error and for each class's share, come from the same "
            "draws and test, with half of the audit's level on each side. Each holds by itself, "
            "not jointly with the others."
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
    target = "the target"
    if job.max_error is not None and not job.sought:
        target += f" of {percent(job.max_error)}"
    if job.stopped is Stop.UNCHECKED:
        yield "We did not test the assumption by an audit."
        return
    if job.abstains:
        if job.stopped is not Stop.CERTIFIED:
            yield f"Labelling {'stopped at its budget' if job.is_final else 'is unfinished'}."
    elif job.stopped is Stop.BUDGET:
        yield f"Labelling stopped at its budget of answers, before {target} was met."
    elif not job.is_certified:
        yield f"Labelling is unfinished, and {target} has not been met."
    if not job.n_unanswered:
        yield "Every label is the expert's own."
        return
    claim = job.promise
    if job.needs_no_luck:
        whose = "the classifier's labels" if job.has_features else "the unchecked predictions"
        claim = f"Even if all of {whose} are wrong,{claim.partition(' confidence,')[2]}"

    yield (
        f"{claim} This measures agreement with the expert on these rows, not the expert's accuracy "
        "or a classifier's on other data."
    )


def _listed(items: list[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
