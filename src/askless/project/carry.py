"""Taking the answers of one pool over to another: an edited file, or next week's."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from askless.arrays import Ints, Mask
from askless.data.columns import FEATURE_ROLES, Role
from askless.data.hashes import are_among, are_repeated, by_spelling, by_value, match
from askless.data.pool import Pool
from askless.data.tables import locate
from askless.errors import InputError
from askless.log import ABSTAINING_BUDGET, Log
from askless.log import events as ev
from askless.log.classes import NO_ANSWER
from askless.log.comparisons import FIRST_COMPARISON
from askless.project.store import Store, StoredPool


@dataclass
class Carried:
    """The first events of the new pool, and the answered rows that it does not contain."""

    events: list[ev.Event] = field(default_factory=list)
    examples: list[dict[str, Any]] = field(default_factory=list)
    n_attached: int = 0
    n_compared: int = 0
    n_lost_notes: int = 0  # On unanswered rows that are gone.


def carry(
    store: Store, old: StoredPool, pool: Pool, id_column: str | None, *, is_same_file: bool
) -> Carried:
    """Attach each answer to the row with its id or its content. The rest become examples."""
    log, carried = store.log(old), Carried()
    labels, answers = _answers(store, old, log)
    if is_same_file:
        answers += _noted(store, old, log)
    key = _key(old, pool, id_column, is_same_file)
    # An example from another project stays one: its id, say, means nothing here.
    own = np.flatnonzero([not answer["is_foreign"] for answer in answers])
    rows = np.full(len(answers), -1)
    is_partial = len(key) < len(old.settings["columns"]) and locate(key, [id_column or ""]) != [0]
    is_partial |= key == _hints(old, key)  # The expert never sees these, so equal rows differ.
    rows[own] = _find([answers[i]["cells"] for i in own], key, pool, old, only_unique=is_partial)

    classes = log.classes
    for i, value in classes.values.items():
        carried.events += [ev.Named(i, name) for name in classes.former_names(i)]
        carried.events.append(ev.Named(i, value, classes.definitions[i]))
    # An abstaining job never ends without a budget, and the new pool needs an audit of its own.
    budget = ABSTAINING_BUDGET + log.n_told * is_same_file if log.target.abstain else None
    carried.events.append(replace(log.target, max_answers=budget))
    rows, noted_rows = np.split(rows, [len(labels)])
    for row, label, answer in zip(rows.tolist(), labels, answers, strict=False):
        if row < 0:
            carried.examples.append(answer if is_same_file else {**answer, "is_foreign": True})
            continue
        signature = answer["who"], answer["at"], answer["via"]
        was_work = is_same_file and answer["via"] != "given"
        carried.events.append(ev.Asked(row, ev.Kind.CARRIED if was_work else ev.Kind.GIVEN))
        carried.events.append(ev.Answered(carried.n_attached, label, *signature))
        if answer["note"]:
            carried.events.append(ev.Noted(carried.n_attached, answer["note"]))
        carried.n_attached += 1
    notes = [
        (row, x["note"])
        for row, x in zip(noted_rows, answers[len(labels) :], strict=True)
        if row >= 0
    ]
    for question, (row, note) in enumerate(notes, carried.n_attached):
        carried.events += ev.Asked(int(row), ev.Kind.VOLUNTEERED), ev.Noted(question, note)
    carried.n_lost_notes = len(noted_rows) - len(notes)
    carried.events.append(ev.Taught(np.array(labels, np.int32)[rows < 0]))
    if is_same_file:
        compared = sorted(filter(log.stands, log.compared.keys() - log.open_comparisons))
        olds = sorted({row for question in compared for row in log.rows_of(question)})
        cells = store.cells(old.id) if olds else {}
        news = _find([cells[row] for row in olds], key, pool, old, only_unique=is_partial)
        _carry_comparisons(log, compared, dict(zip(olds, news.tolist(), strict=True)), carried)
        carried.events += filter(None, [log.assumed, log.offered])
    return carried


def _carry_comparisons(
    log: Log, questions: list[int], moved: dict[int, int], carried: Carried
) -> None:
    """Keep the comparisons whose rows are both still there."""
    for question in questions:
        row, other = (moved[row] for row in log.rows_of(question))
        if min(row, other) >= 0:
            number = FIRST_COMPARISON + carried.n_compared
            carried.events.append(replace(log.compared[question], row=row, other=other))
            carried.events.append(replace(log.latest[question], question=number))
            if note := log.notes.get(question):
                carried.events.append(ev.Noted(number, note))
            carried.n_compared += 1


def _answers(store: Store, old: StoredPool, log: Log) -> tuple[list[int], list[dict[str, Any]]]:
    """Return the label and the particulars of each answer, the pool's own before its examples."""
    cells, labels, answers = store.cells(old.id), [], []
    for question, (row, label) in enumerate(log.questions[["row", "answer"]].tolist()):
        if label != NO_ANSWER:
            event, note = log.latest[question], log.notes.get(question, "")
            labels.append(label)
            answers.append(
                {
                    "cells": cells[row],
                    "who": event.who,
                    "at": event.at,
                    "via": event.via,
                    "note": note,
                    "is_foreign": False,
                }
            )
    for label, example in zip(log.examples.tolist(), old.examples, strict=True):
        if label != NO_ANSWER:
            labels.append(label)
            answers.append(example)
    return labels, answers


def _noted(store: Store, old: StoredPool, log: Log) -> list[dict[str, Any]]:
    """Return the particulars of the rows that have a note but no answer."""
    rows = {
        log.rows_of(q)[0]: note
        for q, note in log.notes.items()
        if note and q in log.waiting and q not in log.compared
    }
    cells = store.cells(old.id) if rows else {}
    return [
        {"cells": cells[row], "note": note, "is_foreign": False}
        for row, note in rows.items()
        if row in cells
    ]


def _key(old: StoredPool, pool: Pool, id_column: str | None, is_same_file: bool) -> list[str]:
    """Return the columns that must be equal for a row to be the same. With none, no row is."""
    names, roles = old.settings["columns"], old.settings["roles"]
    kept = [name for name, i in zip(names, locate(pool.names, names), strict=True) if i is not None]
    if not kept:
        raise InputError(
            "This data has none of the columns that the project's answers were given on "
            f"({', '.join(names[:5])}). Name another project with --project PATH."
        )
    # Another file's row 17 is not this file's row 17, so ids count only within a project.
    if is_same_file and id_column is not None and (i := locate(kept, [id_column])[0]) is not None:
        return [kept[i]]
    # Predictions may be patched, and the rows stay the same rows.
    kept = [name for name in kept if name not in _hints(old, kept)] or kept
    features = [name for name in names if roles.get(name) in FEATURE_ROLES]
    lost = set(features) - set(kept)
    is_cells = all(roles[name] in (Role.NUMBER, Role.CATEGORY) for name in lost)
    is_little = len(lost) < len(features) / 3 and is_cells
    return kept if not lost or (is_same_file and is_little) else []


def _hints(old: StoredPool, names: list[str]) -> list[str]:
    """Return those of the columns that held predictions or scores."""
    said = filter(None, map(old.settings["choices"].get, ("predictions", "scores")))
    places = locate(names, list(said))
    return [name for i, name in enumerate(names) if i in places]


def _find(
    records: list[dict[str, Any]], key: list[str], pool: Pool, old: StoredPool, *, only_unique: bool
) -> Ints:
    """Return the row of `pool` that each record is, or -1.

    The same spelling comes first. Then 1.10 may have become 1.1, unless that was another row.
    """
    rows = np.full(len(records), -1)
    if not records or not key:
        return rows
    wanted, everything = pool.like(records, key), range(len(key))
    columns = [i for i in locate(pool.names, key) if i is not None]
    values, among = by_value(wanted, everything), by_value(pool, columns)
    alike = np.flatnonzero(are_among(among, values))
    spellings = by_spelling(wanted, everything, np.arange(len(records)))
    for ours, theirs in (spellings, by_spelling(pool, columns, alike)), (values, among[alike]):
        is_lost, is_free = rows < 0, ~np.isin(alike, rows)
        if only_unique:  # With a column gone, rows that differed may now look alike.
            is_lost, is_free = is_lost & ~are_repeated(ours), is_free & ~are_repeated(theirs)
        rows[is_lost] = np.append(alike[is_free], -1)[match(ours[is_lost], theirs[is_free])]
    if len(respelled := np.flatnonzero(is_lost & (rows >= 0))):
        found, sought = pool.take(rows[respelled]), [records[i] for i in respelled]
        rows[respelled[_were_others(found, sought, old)]] = -1
    return rows


def _were_others(found: Pool, records: list[dict[str, Any]], old: StoredPool) -> Mask:
    """Tell which rows were in the old pool as they are now, but not as their records."""
    names, rule = old.settings["columns"], old.hash_rule
    columns = [i for i in locate(found.names, names) if i is not None]
    if len(columns) < len(names):
        return np.zeros(len(found), bool)
    values = by_value(found, columns, rule)
    differ = values != by_value(found.like(records, names), range(len(names)), rule)
    spellings = by_spelling(found, columns, np.arange(len(found)), rule)
    was_twin = (spellings != values) & are_among(spellings, old.row_hashes)
    return np.asarray(was_twin | (differ & are_among(values, old.row_hashes)))
