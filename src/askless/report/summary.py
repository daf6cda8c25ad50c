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
from askless.audit.intervals import Interval
from askless.audit.tally import current_share
from askless.data.columns import FEATURE_ROLES, Role
from askless.data.tables import cell_text
from askless.job.progress import Sought, as_it_stands
from askless.job.result import Job, Result, Stop
from askless.log import Log
from askless.log.events import Assumed
from askless.report import history
from askless.report.predicted import Review, review
from askless.steering.reasoning import columns_in_use

_N_RISKIEST = _N_WITHHELD = 10
_MAX_CELLS = 5
_MAX_CELL_LENGTH = 280


@dataclass(frozen=True)
class ClassCount:
    name: str
    definition: str
    n_expert: int
    n_model: int  # With those that are proved. 0 while the model's labels are withheld.
    share: Interval | None  # Of all rows, as the expert would label them.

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
    cost: float
    has_features: bool
    n_predicted: int  # Rows that came with a label made elsewhere.
    has_scores: bool
    review: Review | None
    sought: tuple[Sought, ...]
    limits_error: bool
    abstains: bool
    n_abstained: int
    withheld: list[tuple[str, int]]  # Those rows by their frozen labels, the commonest first.
    interval: Interval | None
    assumed: Assumed | None
    is_exact: bool
    is_proved: bool  # Every label that is not the expert's.
    finding: str
    n_features: int
    seed: int
    confidence: Fraction
    max_error: Fraction | None  # None until the default is settled, or if there is no limit.
    is_default_target: bool
    bound: Fraction
    n_audits: int
    is_frozen: bool
    audit_delta: Fraction  # The chance of a false promise that the audit may spend on a target.
    findings: Findings | None
    classes: list[ClassCount]  # The largest first.
    riskiest: list[RiskyRow]
    trail: history.Trail
    shifts: list[history.Shift]
    work: history.Work

    @property
    def is_certified(self) -> bool:
        """Whether the targets are met or, when abstaining, some of the model's labels are kept."""
        is_subset = self.abstains and self.is_final and self.n_unanswered > 0
        return self.stopped is Stop.CERTIFIED or is_subset

    @property
    def shortfall(self) -> Fraction:
        return self.trail.bounds[self.n_answers]

    @property
    def aim(self) -> Fraction | None:
        """The target for the shortfall."""
        if self.limits_error:
            return None if self.abstains else self.max_error
        return 1 - max(Fraction(str(x.min_recall)) for x in self.sought)

    @property
    def promised(self) -> Fraction:
        """The target if it is met, and otherwise the bound that holds."""
        return self.max_error if self.is_certified and self.max_error is not None else self.bound

    @property
    def promise(self) -> str:
        recall = {x.label: x.min_recall if self.is_certified else x.bound for x in self.sought}
        share = self.promised if self.limits_error else None
        return promise(share, self.confidence, self.n_labelled, recall)

    @property
    def n_allowed(self) -> int:
        return math.floor(self.promised * self.n_labelled)

    @property
    def needs_no_luck(self) -> bool:
        """Whether the promise would hold even if all of the model's labels were wrong."""
        if self.sought and self.n_unanswered:
            return not self.work.n_drawn
        return self.n_unanswered <= self.n_allowed


def summarise(result: Result) -> Summary:
    log, is_final = result.job.log, result.stopped not in (Stop.UNFINISHED, Stop.INTERRUPTED)
    n_shown, progress = None if is_final else ledger.n_shown(log), as_it_stands(log, is_final)
    evidence = ledger.gather(log, n_shown)
    trail, shortfall = history.retrace(log), history.shortfall(log, log.target, n_shown)
    is_frozen, is_default, predicted = log.frozen is not None, log.target.is_default, log.predicted
    is_settled = is_frozen or not is_default or result.stopped is Stop.CERTIFIED
    return Summary(
        stopped=result.stopped,
        is_final=is_final,
        n_rows=log.n_rows,
        n_labelled=evidence.n_labelled,
        n_unanswered=evidence.n_unanswered,
        n_unsure=log.n_unsure,
        n_answers=log.n_answers,
        n_comparisons=log.n_comparisons,
        cost=log.cost,
        has_features=result.job.workshop.has_features,
        n_predicted=0 if predicted is None else int(np.count_nonzero(predicted.labels >= 0)),
        has_scores=predicted is not None and bool(predicted.levels.any()),
        review=review(result) if is_final else None,
        sought=progress.sought,
        limits_error=log.target.limits_error,
        abstains=log.target.abstain,
        n_abstained=progress.n_abstained,
        withheld=_withheld(log) if is_final else [],
        interval=progress.interval,
        assumed=log.assumed,
        is_exact=log.is_exact,
        is_proved=log.proves and log.concluded is not None,
        finding=result.finding,
        n_features=_n_features(result.job),
        seed=log.seed,
        confidence=log.target.confidence,
        max_error=ledger.max_error(log) if is_settled and log.target.limits_error else None,
        is_default_target=is_default,
        bound=ledger.bound(log, log.target.confidence, n_shown),
        n_audits=log.n_audits,
        is_frozen=is_frozen,
        audit_delta=(1 - log.target.confidence) * current_share(log) / log.target.n_targets,
        findings=_findings(result) if is_final else None,
        classes=_count_classes(result, is_final),
        riskiest=_riskiest(result) if is_final and not log.is_exact else [],
        trail=replace(trail, bounds={**trail.bounds, log.n_answers: shortfall}),
        shifts=history.shifts(log),
        work=history.tally(log),
    )


def _findings(result: Result) -> Findings | None:
    log = result.job.log
    if log.frozen is None:
        return None
    (rows, answers), evidence = log.answers(), ledger.about_all_rows(log)
    draws = evidence.draws
    n_disagreed = int(np.isin(draws["row"], rows[answers != log.frozen.labels[rows]]).sum())
    return Findings(
        n_disagreed=n_disagreed,
        n_presumed=int(draws["wrong"].sum()) - n_disagreed,
        n_found=evidence.n_found,
        n_retracted=ledger.count_retracted(log),
    )


def _withheld(log: Log) -> list[tuple[str, int]]:
    if log.frozen is None:
        return []
    counts = Counter(log.frozen.labels[ledger.withheld(log)].tolist())
    return [(str(log.classes.values[i]), n) for i, n in counts.most_common(_N_WITHHELD)]


def _count_classes(result: Result, with_model: bool) -> list[ClassCount]:
    is_expert = result.source == "expert"
    expert, model = (Counter(result.labels[rows].tolist()) for rows in (is_expert, ~is_expert))
    log = result.job.log
    shares = result.shares if with_model and log.frozen is not None else {}
    counts = [
        ClassCount(
            str(x), log.classes.definitions[i], expert[x], model[x] * with_model, shares.get(x)
        )
        for i, x in log.classes.values.items()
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
    seen = seen or columns.having(Role.IDENTIFIER)
    names = [job.opened.choices.id_column or "", *(columns.names[i] for i in seen)]
    cells = {name: values.get(name) for name in names}
    texts = {n: f"{v:.6g}" if isinstance(v, float) else cell_text(v) for n, v in cells.items()}
    return {name: text for name, text in texts.items() if text.strip()}


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_CELL_LENGTH else f"{text[:_MAX_CELL_LENGTH].rstrip()}…"
