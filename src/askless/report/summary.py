"""Everything that a report says about a result, worked out once.

Until the questions end, the expert may be the reader. So an unfinished job's summary holds none of
the model's labels, and no figure from which to tell whether one answer agreed with them.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from askless.audit import ledger
from askless.audit.certificate import promise
from askless.data.columns import FEATURE_ROLES, Role
from askless.data.tables import cell_text
from askless.events import Assumed
from askless.reasoning import columns_in_use
from askless.report import history
from askless.result import Job, Result, Stop

_N_RISKIEST = 10
_MAX_CELLS = 5
_MAX_CELL_LENGTH = 280


@dataclass(frozen=True)
class ClassCount:
    name: str
    definition: str
    n_expert: int
    n_model: int  # With those that are proved. 0 while the model's labels are withheld.

    @property
    def n_rows(self) -> int:
        return self.n_expert + self.n_model


@dataclass(frozen=True)
class RiskyRow:
    number: int  # Counted from 1, in the order of the input.
    cells: dict[str, str]
    n_more_cells: int
    label: str
    confidence: float


@dataclass(frozen=True, kw_only=True)
class Findings:
    """How an audit's answers compared with its frozen labels."""

    n_disagreed: int  # Of the answered draws.
    n_presumed: int  # Draws that count as wrong because they are open, or a merge may hide it.
    n_found: int  # Of all the answers since the freeze.
    n_retracted: int


@dataclass(frozen=True, kw_only=True)
class Summary:
    stopped: Stop
    is_final: bool
    n_rows: int
    n_labelled: int
    n_unanswered: int
    n_unsure: int
    n_answers: int
    n_comparisons: int
    assumed: Assumed | None
    is_exact: bool
    is_proved: bool  # Every label that is not the expert's.
    finding: str
    n_features: int
    seed: int
    confidence: Fraction
    max_error: Fraction | None  # None until the default is settled.
    is_default_target: bool
    bound: Fraction
    n_audits: int
    is_frozen: bool
    audit_delta: Fraction  # The chance of a false promise that the latest audit may spend.
    findings: Findings | None
    classes: list[ClassCount]  # The largest first.
    riskiest: list[RiskyRow]
    trail: history.Trail
    shifts: list[history.Shift]
    work: history.Work

    @property
    def is_certified(self) -> bool:
        return self.stopped is Stop.CERTIFIED

    @property
    def promised(self) -> Fraction:
        """The target if it is met, and otherwise the bound that holds."""
        return self.max_error if self.is_certified and self.max_error is not None else self.bound

    @property
    def promise(self) -> str:
        return promise(self.promised, self.confidence, self.n_labelled)

    @property
    def n_allowed(self) -> int:
        return math.floor(self.promised * self.n_labelled)

    @property
    def needs_no_luck(self) -> bool:
        """Whether the promise would hold even if all of the model's labels were wrong."""
        return self.n_unanswered <= self.n_allowed


def summarise(result: Result) -> Summary:
    log, evidence = result.job.log, result.evidence
    is_final = result.stopped not in (Stop.UNFINISHED, Stop.INTERRUPTED)
    trail, bound = history.retrace(log), evidence.bound(log.target.confidence)
    is_frozen, is_default = log.frozen is not None, log.target.max_error is None
    if not is_final:
        bound = ledger.shown_bound(log, log.target.confidence)
    is_settled = is_frozen or not is_default or result.certificate is not None
    return Summary(
        stopped=result.stopped,
        is_final=is_final,
        n_rows=log.n_rows,
        n_labelled=evidence.n_labelled,
        n_unanswered=evidence.n_unanswered,
        n_unsure=log.n_unsure,
        n_answers=log.n_answers,
        n_comparisons=log.n_comparisons,
        assumed=log.assumed,
        is_exact=log.is_exact,
        is_proved=log.proves and log.concluded is not None,
        finding=result.finding,
        n_features=_n_features(result.job),
        seed=log.seed,
        confidence=log.target.confidence,
        max_error=ledger.max_error(log) if is_settled else None,
        is_default_target=is_default,
        bound=bound,
        n_audits=log.n_audits,
        is_frozen=is_frozen,
        audit_delta=(1 - log.target.confidence) * evidence.share_of_delta,
        findings=_findings(result, bound) if is_final else None,
        classes=_count_classes(result, is_final),
        riskiest=_riskiest(result) if is_final and not log.is_exact else [],
        trail=replace(trail, bounds={**trail.bounds, log.n_answers: bound}),
        shifts=history.shifts(log),
        work=history.tally(log),
    )


def _findings(result: Result, bound: Fraction) -> Findings | None:
    log, draws = result.job.log, result.evidence.draws
    if log.frozen is None:
        return None
    rows, answers = log.answers()
    n_disagreed = int(np.isin(draws["row"], rows[answers != log.frozen.labels[rows]]).sum())
    return Findings(
        n_disagreed=n_disagreed,
        n_presumed=int(draws["wrong"].sum()) - n_disagreed,
        n_found=result.evidence.n_found,
        n_retracted=ledger.count_retracted(log),
    )


def _count_classes(result: Result, with_model: bool) -> list[ClassCount]:
    is_expert = result.source == "expert"
    expert, model = (Counter(result.labels[rows].tolist()) for rows in (is_expert, ~is_expert))
    classes = result.job.log.classes
    counts = [
        ClassCount(str(value), classes.definitions[i], expert[value], model[value] * with_model)
        for i, value in classes.values.items()
    ]
    return sorted(counts, key=lambda count: -count.n_rows)


def _riskiest(result: Result) -> list[RiskyRow]:
    job = result.job
    is_unasked = ~job.log.is_asked[job.opened.row_at]  # Open ones may yet be answered.
    rows = np.flatnonzero((result.source == "model") & is_unasked)
    riskiest = []
    for row in rows[np.argsort(result.confidence[rows], kind="stable")[:_N_RISKIEST]].tolist():
        cells = _cells(job, row)
        shown = {name: _shortened(cells[name]) for name in list(cells)[:_MAX_CELLS]}
        label, confidence = str(result.labels[row]), float(result.confidence[row])
        riskiest.append(RiskyRow(row + 1, shown, len(cells) - len(shown), label, confidence))
    return riskiest


def _n_features(job: Job) -> int:
    roles = job.opened.columns
    used = columns_in_use(job.pool, roles) if job.log.is_exact else roles
    return len(used.having(*FEATURE_ROLES))


def _cells(job: Job, row: int) -> dict[str, str]:
    """Return the cells that the model saw, texts first, after the one that identifies the row."""
    columns, values = job.opened.columns, job.pool.values(row)
    kinds = [Role.IMAGE], [Role.TEXT], [Role.NUMBER, Role.CATEGORY]
    seen = [i for roles in kinds for i in columns.having(*roles)]
    names = [job.opened.choices.id_column or "", *(columns.names[i] for i in seen)]
    cells = {name: values.get(name) for name in names}
    texts = {n: f"{v:.6g}" if isinstance(v, float) else cell_text(v) for n, v in cells.items()}
    return {name: text for name, text in texts.items() if text.strip()}


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_CELL_LENGTH else f"{text[:_MAX_CELL_LENGTH].rstrip()}…"
