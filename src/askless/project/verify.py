"""Checking a certificate, and an export against it, with no data file, model or cache."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, fields
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from askless.arrays import Ints
from askless.audit import ledger, subsets
from askless.audit.certificate import promise
from askless.audit.draws import share_of_delta
from askless.data import files
from askless.data.formulas import unescape
from askless.data.hashes import are_among, digests, match, row_hashes
from askless.data.pool import Pool, load
from askless.data.tables import ADDED, as_text, is_text, locate
from askless.errors import ProjectError
from askless.log import Log, premise
from askless.log import events as ev
from askless.log.classes import CANNOT_TELL, NO_ANSWER
from askless.log.comparisons import ANSWERS
from askless.log.targets import default_max_error
from askless.project.store import Store, StoredPool
from askless.shares import percent

_N_NAMED = 10
_CLAIM = ADDED[:2]

Claim = tuple[str | None, str]  # A label and its source. None stands for any class.


@dataclass(frozen=True)
class Claims:
    """What is said of each row, as its place among the few things that are said."""

    distinct: list[Claim]
    places: Ints

    def __getitem__(self, row: int) -> Claim:
        return self.distinct[int(self.places[row])]

    @property
    def digests(self) -> np.ndarray:
        return digests(repr(claim).encode() for claim in self.distinct)[self.places]


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What `verify` found.

    Attributes
    ----------
    ok
        The project is certified, and the export, if there is one, holds the certified labels.
    certified
        The log keeps every rule, and its evidence meets the target.
    bound
        The share of wrong labels that the log supports, or None if it supports no promise.
    export_matches
        None if no export was checked.
    lines
        The findings, in plain sentences.
    log
        The log that was checked, or None if it breaks a rule.
    """

    ok: bool
    certified: bool = False
    bound: float | None = None
    export_matches: bool | None = None
    lines: list[str]
    log: Log | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict as values that JSON can hold."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.compare}


def verify(project: Path, export: Path | None = None) -> Verdict:
    """Check the certificate of the pool that `export` came from, or else the one last worked on."""
    with closing(Store(project)) as store:
        if (latest := store.pool()) is None:
            raise ProjectError(f"The project {str(project)!r} has no rows yet. Start labelling.")
        pools = [latest]
        while (parent := pools[-1].parent) is not None and (earlier := store.pool(parent)):
            pools.append(earlier)
        pools.sort(key=lambda pool: not pool.has_answers)
        verdicts = ((pool, _check(pool, store.events(pool.id), export)) for pool in pools)
        pool, verdict = first = next(verdicts)
        if verdict.export_matches is False:
            pool, verdict = next((pair for pair in verdicts if pair[1].export_matches), first)
    if pool is not latest:
        verdict.lines.append("The data has been edited since. This is about the earlier version.")
    return verdict


def _check(stored: StoredPool, events: list[ev.Event], export: Path | None) -> Verdict:
    log = Log(len(stored.row_hashes), stored.seed)
    if flaw := _replay(events, log):
        return Verdict(ok=False, lines=[flaw, "This log supports no certificate and no bound."])

    evidence, certified = ledger.gather(log), ledger.is_certified(log)
    lines = [_sum_up(log), *_exact_mode(log), *_standing(log, certified)]
    matches = None
    if export is not None:
        differences = list(_differences(load(files.read(export).as_written()), stored, log))
        matches = not differences
        lines += [f"{export.name} does not match the project."] if differences else []
        lines += differences or _agreement(export.name, log)
    return Verdict(
        ok=certified and matches is not False,
        certified=certified,
        bound=float(ledger.bound(log, log.target.confidence)) if evidence.n_labelled else None,
        export_matches=matches,
        lines=lines,
        log=log,
    )


def _replay(events: list[ev.Event], log: Log) -> str | None:
    """Append the events to `log`, and name the first that breaks a rule."""
    total = 0  # Of the plan's weights, over the rows not yet asked.
    for place, event in enumerate(events):
        try:
            flaw = next(_flaws(event, log, total), None)
            if flaw is None:
                log.append(event)
                if isinstance(event, ev.Planned):
                    total = int(event.weights[~log.is_asked].sum())
                elif isinstance(event, ev.Asked) and log.planned is not None:
                    total -= int(log.planned.weights[event.row])
        except (LookupError, TypeError, ValueError):
            flaw = "does not fit the events before it"
        if flaw is not None:
            return f"Event {place} of the log {flaw}."
    return None


def _flaws(event: ev.Event, log: Log, total: int) -> Iterator[str]:
    """Yield the rules that an event breaks, given the log before it."""
    match event:
        case ev.Asked(row) if not 0 <= row < log.n_rows:
            yield "asks about a row that is not in the pool"
        case ev.Asked(row) if log.is_asked[row]:
            yield "asks about a row that was already asked"
        case ev.Asked(kind=ev.Kind.DRAW):
            yield from _flaws_of_draw(event, log, total)
        case ev.Asked(chance=chance, bet=bet) if (chance, bet) != (1, 0):
            yield "has the chance or the bet of a draw, but does not count as one"
        case ev.Compared(row, other) if not 0 <= min(row, other) < max(row, other) < log.n_rows:
            yield "does not compare two rows of the pool"
        case ev.Answered(question, label) if question in log.compared:
            if label not in (NO_ANSWER, *ANSWERS):
                yield "answers a comparison with something that is no verdict"
        case ev.Concluded(labels):
            yield from _flaws_of_conclusion(labels, log)
        case ev.Answered(question, label):
            if not 0 <= question < log.n_asked:
                yield "answers a question that was never asked"
            if label not in (NO_ANSWER, CANNOT_TELL, *log.classes.values):
                yield "answers with a class that does not exist"
        case ev.Frozen(labels, _, default, share, tiers):
            if len(labels) != log.n_rows or not np.isin(labels, list(log.classes.values)).all():
                yield "begins an audit without a class for every row"
            if share != (due := share_of_delta(audit := log.n_audits + 1)):
                yield f"gives audit {audit} the share {share} of δ, where its share is {due}"
            if default != default_max_error(labels, log.n_rows):
                yield "sets a default target that its labels do not imply"
            if log.target.abstain != (tiers is not None and subsets.are_even(tiers, log.n_rows)):
                yield "begins an audit without the subsets that abstaining needs"
        case ev.Planned(weights, stake) if not (0 <= stake < weights[~log.is_asked].min()):
            yield "is a plan whose bet is not below the chance of every row not yet asked"
        case ev.Removed(label) if label in log.target.min_recall:
            yield "removes a class that is sought"
        case ev.Targeted(max_error, confidence, _, min_recall, abstain):
            if not all(Fraction(1, 2) <= least < 1 for least in min_recall.values()):
                yield "sets a recall target that is not from 50% to below 100%"
            if not min_recall.keys() <= log.classes.values.keys() or (min_recall and abstain):
                yield "seeks a class that does not exist, or seeks one while abstaining"
            if not 0 < confidence < 1 or not (max_error is None or 0 < max_error < 1):
                yield "sets a target or a confidence that is not between 0% and 100%"
            if log.n_audits and confidence < log.target.confidence:
                yield "lowers the confidence after an audit began"
        case ev.Revoked(place) if [place] != log.undoable[-1:]:
            yield "takes back something other than a class edit made since the last answer"


def _flaws_of_draw(draw: ev.Asked, log: Log, total: int) -> Iterator[str]:
    if log.frozen is None or log.planned is None:
        yield "is a draw with no frozen labels or no plan"
        return
    weights, stake = log.planned.weights, log.planned.stake
    # One division of exact numbers, which rounds alike on every machine.
    if draw.chance != (chance := int(weights[draw.row]) / total):
        yield f"is a draw with the chance {draw.chance!r}, where its plan gives {chance!r}"
    if draw.bet != stake / total:
        yield f"is a draw with the bet {draw.bet!r}, where its plan gives {stake / total!r}"
    if draw.prediction != log.frozen.labels[draw.row]:
        yield "is a draw that checks another label than the frozen one"


def _flaws_of_conclusion(labels: Ints, log: Log) -> Iterator[str]:
    if not log.is_exact:
        yield "draws a conclusion outside exact mode"
    if len(labels) != log.n_rows or not np.isin(labels, list(log.classes.values)).all():
        yield "concludes without a class for every row"
    rows, answers = log.answers()
    if log.proves and ((labels[rows] != answers) & (answers >= 0)).any():
        yield "claims to prove a label that an answer contradicts"


def _exact_mode(log: Log) -> list[str]:
    if log.assumed is None:
        return []
    lines = [f"Comparisons: {log.n_comparisons:,}. {premise.finding(log)}".strip()]
    if log.proves:
        lines.append("The proofs are not checked here, and no certificate rests on them.")
    return lines


def _sum_up(log: Log) -> str:
    n_draws = np.count_nonzero(log.questions["kind"] == ev.Kind.DRAW)
    return (
        f"The log keeps every rule. Rows: {log.n_rows:,}. Questions: {log.n_asked:,}. "
        f"Audits: {log.n_audits}. Draws checked against their plans: {n_draws:,}."
    )


def _standing(log: Log, certified: bool) -> list[str]:
    evidence, target, confidence = ledger.gather(log), ledger.max_error(log), log.target.confidence
    if not evidence.n_labelled:
        return ["Not certified: no row has a label, because no answer has named a class."]
    # Recall alone has all of δ, so no bound on the error may join it in one promise.
    bound = ledger.bound(log, confidence) if log.target.limits_error else None
    sought = ledger.gather_recall(log)
    recall = {each.label: each.bound(confidence) for each in sought}
    if not certified and log.is_unchecked:
        return ["Not certified: the spot check was left out."]
    if not certified:
        holds = promise(bound, confidence, evidence.n_labelled, recall)
        return ["Not certified: the target has not been met.", holds]
    if bound is None or sought:
        why = f"The evidence supports more: {promise(bound, confidence, None, recall)}"
    elif n_withheld := np.count_nonzero(ledger.withheld(log)):
        why = f"The job abstains on {n_withheld:,} other rows, which have no label."
    elif evidence.n_unanswered <= evidence.allowed(target):
        why = f"That needs no luck: the expert answered all but {evidence.n_unanswered:,} of them."
    else:
        why = f"The draws meet the stopping rule, and support a bound of {percent(bound)}."
    return [f"Certified. {ledger.certificate(log)}", why]


def _agreement(name: str, log: Log) -> list[str]:
    lines = [f"{name} has the project's {log.n_rows:,} rows, with the log's labels and sources."]
    is_free = _fixed_labels(log) is None and not log.target.abstain
    if is_free and log.has_labels and log.n_answered < log.n_rows:
        lines.append(
            "The model's labels were never frozen, so they were only checked to be classes. "
            "The bound holds even if every one of them is wrong."
        )
    return lines


def _differences(export: Pool, stored: StoredPool, log: Log) -> Iterator[str]:
    """Yield a sentence for each way in which the export departs from the log."""
    wanted = [*stored.settings["columns"], *_CLAIM]
    places = locate([*map(unescape, export.names)], [*map(unescape, wanted)])
    if missing := [name for name, i in zip(wanted, places, strict=True) if i is None]:
        yield f"It lacks these columns: {', '.join(map(repr, missing[:_N_NAMED]))}."
        return
    *content, label, source = (i for i in places if i is not None)
    hashes = _hashes(export, content, stored)
    found, logged = _exported_claims(export, label, source, log), _logged_claims(log)

    # Equal rows may have different labels, so rows that agree in everything pair off first.
    twins = match(hashes ^ found.digests, stored.row_hashes ^ logged.digests)
    odd, unpaired = np.flatnonzero(twins < 0), np.delete(np.arange(log.n_rows), twins[twins >= 0])
    partners = match(hashes[odd], stored.row_hashes[unpaired])
    changed, meant = odd[partners >= 0], unpaired[partners[partners >= 0]]

    if len(foreign := odd[partners < 0]):
        yield f"Rows that were added or edited: {len(foreign):,} ({_row_numbers(foreign)})."
    if n_absent := len(unpaired) - len(changed):
        yield f"Rows of the project that are missing or edited: {n_absent:,}."
    if len(changed):
        yield f"Rows with another label or source than the log's: {len(changed):,}."
    for row, twin in zip(changed[:_N_NAMED], meant, strict=False):
        yield f"Row {row + 1} has {_told(found[row])}, but the log has {_told(logged[twin])}."


def _hashes(export: Pool, columns: list[int], stored: StoredPool) -> np.ndarray:
    """Hash each row as it stands or, failing that, without the apostrophes that CSV may add."""
    hashes = row_hashes(export, columns, stored.hash_rule)
    if len(unknown := np.flatnonzero(~are_among(hashes, stored.row_hashes))):
        bare = [
            [*map(unescape, as_text(cells).to_pylist())] if is_text(cells) else cells
            for cells in export.take(unknown).cells.columns
        ]
        unescaped = Pool(pa.table(bare, names=export.names))
        hashes[unknown] = row_hashes(unescaped, columns, stored.hash_rule)
    return hashes


def _fixed_labels(log: Log) -> Ints | None:
    fixed = log.frozen or log.concluded
    return None if fixed is None else fixed.labels


def _logged_claims(log: Log) -> Claims:
    names = [str(log.classes.values.get(label, "")) for label in range(log.classes.n_ids)]
    source = "proved" if log.concluded and log.proves else "model"
    distinct: list[Claim] = [(name, origin) for origin in (source, "expert") for name in names]
    unsure, any_class = len(distinct), len(distinct) + 1
    places = np.full(log.n_rows, any_class if ledger.gather(log).n_labelled else unsure)
    if (labels := _fixed_labels(log)) is not None:
        places[:] = labels
    places[ledger.withheld(log)] = unsure
    rows, answers = log.answers()
    places[rows] = np.where(answers == CANNOT_TELL, unsure, len(names) + answers)
    return Claims([*distinct, ("", "unsure"), (None, "model")], places)


def _exported_claims(export: Pool, label: int, source: int, log: Log) -> Claims:
    values = log.classes.values.values()
    # Beside a class such as 1.5, the class 1 is written 1.0.
    names = {f"{v}.0": str(v) for v in values if type(v) is int} | {str(v): str(v) for v in values}
    labels, sources = (as_text(export.array(i)).dictionary_encode() for i in (label, source))
    texts, origins = labels.dictionary.to_pylist(), sources.dictionary.to_pylist()
    codes = labels.indices.to_numpy().astype(int) * len(origins) + sources.indices.to_numpy()
    pairs = pa.array(codes).dictionary_encode()
    # Until they are fixed, the log does not say what the labels are, nor which are proved.
    free = () if _fixed_labels(log) is not None else ("model", "proved")[: 1 + log.proves]
    claims: list[Claim] = []
    for pair in pairs.dictionary.to_pylist():
        text, origin = texts[pair // len(origins)], origins[pair % len(origins)]
        name = names.get(text) or names.get(unescape(text))
        is_free = name is not None and origin in free
        claims.append((None, "model") if is_free else (name or text, origin))
    return Claims(claims, pairs.indices.to_numpy())


def _told(claim: Claim) -> str:
    label, source = claim
    what = "a class" if label is None else repr(label) if label else "no label"
    return f"{what} from the source {source!r}"


def _row_numbers(rows: Ints) -> str:
    numbers = ", ".join(f"row {row + 1}" for row in rows[:_N_NAMED])
    return f"{numbers}, ..." if len(rows) > _N_NAMED else numbers
