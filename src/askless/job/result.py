"""What a job delivers: a label for every row, the promise about them, and a model."""

from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from askless.arrays import Floats, Ints, Mask
from askless.audit import intervals, ledger
from askless.audit.certificate import Certificate, promise
from askless.audit.evidence import Evidence
from askless.audit.intervals import Interval
from askless.data import export
from askless.data.featurizer import Featurizer
from askless.data.images import CHECKSUM
from askless.data.pool import Pool, load
from askless.data.sheet import Sheet
from askless.errors import AsklessError, InputError
from askless.job import options
from askless.job.options import own_features
from askless.job.questions import Questions, Record
from askless.log import Log, premise
from askless.log.classes import CANNOT_TELL
from askless.log.targets import default_max_error
from askless.models.learner import Rule
from askless.project.opening import Opened
from askless.shares import percent
from askless.steering import believing
from askless.steering.reasoning import Reasoner
from askless.steering.workshop import Workshop


class Stop(StrEnum):
    """Why the questions ended."""

    CERTIFIED = "certified"
    UNCHECKED = "unchecked"  # Exact mode settled every label, and was to make no spot check.
    BUDGET = "budget"
    EXHAUSTED = "exhausted"  # Every row was asked, and the expert could tell none.
    INTERRUPTED = "interrupted"
    UNFINISHED = "unfinished"


@dataclass(frozen=True)
class Job:
    """A log as it stood at one moment. Its row i is row `opened.order[i]` of `pool`."""

    log: Log
    pool: Pool
    opened: Opened
    workshop: Workshop

    def contradiction(self) -> list[Record]:
        if self.log.refuted is not None and len(premise.classes_at_stake(self.log)) <= 2:
            with suppress(InputError):  # Exact mode may have given way because of the data.
                return self.records(self.reasoner.contradiction())
        return []

    @cached_property
    def reasoner(self) -> Reasoner:
        return Reasoner(self.pool, self.opened, self.log)

    def records(self, questions: list[int]) -> list[Record]:
        asked = Questions(self.pool, self.opened)
        return [asked.record(self.log, question) for question in questions]


class Model:
    """Labels new rows, given in the same form as the pool. The certificate does not cover them."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._ids = np.array(sorted(job.log.classes.values), np.intp)

    @property
    def classes_(self) -> np.ndarray:
        """The class of each column of `predict_proba`: those declared, then as first answered."""
        return self._job.log.classes.decode(self._ids)

    def predict(self, data: Any, features: Any = None) -> np.ndarray:
        """Return the likeliest class of each row. Pass its `features` if the pool had them."""
        return np.asarray(self.classes_[self.predict_proba(data, features).argmax(axis=1)])

    def predict_proba(self, data: Any, features: Any = None) -> Floats:
        """Return the model's own probabilities, with shape (n_rows, n_classes)."""
        (featurizer, rule), rows = self._fitted, load(data)
        rows = replace(rows, notation=rows.notation.over(self._job.pool.notation))
        read = partial(_predict_part, featurizer, rule, own_features(features, rows))
        proba, start = np.zeros((len(rows), len(self._ids))), 0
        columns = np.searchsorted(self._ids, rule.classes)
        for part in rows.map(read, featurizer.part_rows):
            proba[start : (start := start + len(part)), columns] = part
        return proba

    @cached_property
    def _fitted(self) -> tuple[Featurizer, Rule]:
        log, workshop = self._job.log, self._job.workshop
        if not workshop.has_features:
            raise AsklessError("This job had only predictions, so there is no model for new rows.")
        if not log.knows_a_class:
            raise AsklessError("There is no model yet. Answer at least one question with a class.")
        tools = workshop.tools(log, for_other_rows=True)
        assert tools.featurizer is not None
        rows, answers = believing.lessons(tools.working.narrow(log))
        blend = tools.learner.fit(rows[answers >= 0], answers[answers >= 0])
        return tools.featurizer, tools.learner.rule(blend)


def _predict_part(featurizer: Featurizer, rule: Rule, own: Any, part: Pool, start: int) -> Floats:
    own = own if own is None else own[start : start + len(part)]
    return rule.predict_proba(featurizer.transform(part, own)).T


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """Every row's label, in input order, and what can be promised about them.

    Attributes
    ----------
    labels
        The user's own class values, and None where `source` is "unsure".
    source
        Where each label came from: "expert", "model", "proved" or "unsure". Predictions that were
        given count as the model's. Rows that the job abstains on are unsure.
    confidence
        The model's own belief in each label, which is not certified. 1 for the expert's.
    n_answers
        The labels that the expert gave. Comparisons, and labels passed as `answers=`, do not count.
    n_spot_checks
        Those of them that were drawn at random to check exact mode's labels.
    n_comparisons, cost
        The comparisons answered, and `n_answers` plus what they cost.
    finding
        What exact mode found, in words. It is empty until it has settled every label or given way.
    stopped
        Why the questions ended: "certified", "budget", "interrupted", "exhausted" if the expert
        could tell no row, "unchecked" for exact mode without a spot check, or "unfinished".
    max_error
        The target, or None if only recall is promised.
    model
        Labels new rows. It is not certified.
    certificate
        The promise, or None if the target has not been met.
    bound
        The share of wrong labels that can be promised as things stand, target met or not.
    recall
        For each class in `min_recall`, the recall that can be promised as things stand.
    evidence
        The draws behind `bound`.
    """

    labels: np.ndarray
    source: np.ndarray
    confidence: Floats
    n_answers: int
    n_spot_checks: int
    n_comparisons: int
    cost: float
    finding: str
    stopped: Stop
    max_error: float | None
    bound: float
    recall: dict[Any, float]
    certificate: Certificate | None
    evidence: Evidence
    model: Model
    job: Job

    @property
    def answers(self) -> dict[int, Any]:
        """The expert's labels by row, in the form that `answers=` takes."""
        rows = np.flatnonzero(self.source == "expert")
        return dict(zip(rows.tolist(), self.labels[rows].tolist(), strict=True))

    @property
    def n_abstained(self) -> int:
        """The rows left unsure by `abstain`, and not by the expert."""
        log = self.job.log
        return log.n_rows - log.n_unsure - self.evidence.n_labelled if log.target.abstain else 0

    @cached_property
    def error_interval(self) -> Interval:
        """Where the share of wrong labels lies, counting those that `abstain` withholds."""
        return intervals.error(self.job.log)

    @cached_property
    def shares(self) -> dict[Any, Interval]:
        """Where each class's true share of the rows lies. Each interval holds by itself."""
        log = self.job.log
        return {log.classes.values[i]: share for i, share in intervals.class_shares(log).items()}

    @property
    def contradiction(self) -> list[Record]:
        """A few answers that no linear rule fits, if exact mode gave way for that reason."""
        return self.job.contradiction()

    def reasons(self, row: int) -> list[Record]:
        """Return the few answers that force the label of the proved row at this position."""
        if (source := self.source[options.position(row, self.job.pool)]) != "proved":
            raise InputError(f"That row's label is not proved: its source is {source!r}.")
        return self.job.records(self.job.reasoner.reasons(int(self.job.opened.row_at[row])))

    def __str__(self) -> str:
        if self.stopped is Stop.UNCHECKED:
            return self.finding
        return f"{self.finding} {self._promise()}".strip()

    def _promise(self) -> str:
        if self.certificate is not None:
            left = f" The other {self.n_abstained:,} rows are left unsure." * bool(self.n_abstained)
            return f"{self.certificate}{left}"
        if not self.evidence.n_labelled:
            return "No row has a label, because no answer has named a class."
        bound, confidence = self.bound, self.job.log.target.confidence
        if self.max_error is None:
            return f"The target has not been met. {promise(None, confidence, None, self.recall)}"
        holds = promise(bound, confidence, self.evidence.n_labelled, self.recall)
        target = (
            "The targets have" if self.recall else f"The target of {percent(self.max_error)} has"
        )
        return f"{target} not been met. {holds}"

    def __repr__(self) -> str:
        compared = f" and {self.n_comparisons:,} comparisons" if self.n_comparisons else ""
        return f"<Result after {self.n_answers:,} answers{compared} ({self.stopped}). {self}>"

    def _repr_html_(self) -> str:
        from askless.report import render_fragment  # The report is built on this module.

        return render_fragment(self)


def deliver(job: Job, stopped: Stop) -> Result:
    """Return every row's label: the expert's, else the frozen one, else the model's of today."""
    log = job.log
    source = np.array(["model"], object).repeat(log.n_rows)
    if log.frozen is not None:
        ids, confidence = log.frozen.labels.copy(), log.frozen.confidence.astype(float)
        if log.concluded is not None and log.proves:
            source[:], confidence[:] = "proved", 1.0
    elif log.is_exact and log.knows_a_class:
        ids, confidence, is_proved = _by_the_rule(job)
        source[is_proved] = "proved"
    elif log.has_labels and log.n_answered < log.n_rows and not log.target.abstain:
        belief = believing.revise(believing.believe(log, job.workshop), log)
        ids, confidence = belief.labels, 1 - belief.doubt.astype(float)
    else:
        ids, confidence = np.full(log.n_rows, CANNOT_TELL), np.empty(log.n_rows)
    rows, answers = log.answers()
    ids[ledger.withheld(log)] = CANNOT_TELL
    ids[rows], confidence[rows], source[rows] = answers, 1.0, "expert"
    confidence[ids < 0], source[ids < 0] = np.nan, "unsure"

    evidence, certificate = ledger.gather(log), ledger.certificate(log)
    max_error, level = ledger.max_error(log), log.target.confidence
    if certificate is None and log.frozen is None and log.target.is_default:
        max_error = default_max_error(ids, log.n_rows)  # What a freeze would settle on now.
    is_moved = (np.diff(job.opened.order) < 0).any()
    as_input = job.opened.row_at if is_moved else slice(None)
    return Result(
        labels=log.classes.decode(ids[as_input]),
        source=source[as_input],
        confidence=confidence[as_input],
        n_answers=log.n_answers,
        n_spot_checks=log.n_spot_checks,
        n_comparisons=log.n_comparisons,
        cost=log.cost,
        finding=premise.finding(log),
        stopped=stopped,
        max_error=float(max_error) if log.target.limits_error else None,
        bound=float(ledger.bound(log, level)),
        recall={each.label: float(each.bound(level)) for each in ledger.gather_recall(log)},
        certificate=certificate,
        evidence=evidence,
        model=Model(job),
        job=job,
    )


def write_result(path: Path, sheet: Sheet, result: Result) -> None:
    """Write a job's labels, with the checksums by which its project knows any images."""
    pool = result.job.pool
    extra = {CHECKSUM: pool.cells.column(CHECKSUM)} if CHECKSUM in pool.names else {}
    export.write(path, sheet, result.labels, result.source, result.confidence, extra)


def _by_the_rule(job: Job) -> tuple[Ints, Floats, Mask]:
    """Return exact mode's labels, its belief in them, and which are proved."""
    log = job.log
    assert log.assumed is not None
    if log.concluded is not None:
        ids, is_settled = log.concluded.labels.copy(), np.ones(log.n_rows, bool)
    else:
        ids, is_settled = job.reasoner.labels()
    return ids, np.where(is_settled, 1 - log.assumed.noise, 0.5), is_settled & log.proves
