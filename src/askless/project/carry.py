"""Taking the answers of one pool over to another: an edited file, or next week's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from askless import events as ev
from askless.arrays import Ints
from askless.classes import CANNOT_TELL, NO_ANSWER
from askless.data.hashes import match, row_hashes
from askless.data.pool import Pool
from askless.data.tables import locate
from askless.errors import InputError
from askless.log import Log
from askless.project.store import Store, StoredPool


@dataclass
class Carried:
    """The first events of the new pool, and the answered rows that it does not contain."""

    events: list[ev.Event] = field(default_factory=list)
    examples: list[dict[str, Any]] = field(default_factory=list)
    n_attached: int = 0


def carry(store: Store, old: StoredPool, pool: Pool, id_column: str | None) -> Carried:
    """Attach each answer to the row with its id or its content. The rest become examples."""
    log, carried = store.log(old), Carried()
    labels, answers = _answers(store, old, log)
    rows = _find(answers, old.settings["columns"], pool, id_column)

    classes = log.classes
    carried.events += [ev.Named(i, v, classes.definitions[i]) for i, v in classes.values.items()]
    carried.events.append(ev.Targeted(log.target.max_error, log.target.confidence))
    for row, label, answer in zip(rows.tolist(), labels, answers, strict=True):
        if row < 0:
            carried.examples.append(answer)
            continue
        signature = answer["who"], answer["at"], answer["via"]
        carried.events.append(ev.Asked(row, ev.Kind.GIVEN))
        carried.events.append(ev.Answered(carried.n_attached, label, *signature))
        if answer["note"]:
            carried.events.append(ev.Noted(carried.n_attached, answer["note"]))
        carried.n_attached += 1
    carried.events.append(ev.Taught(np.array(labels, np.int32)[rows < 0]))
    return carried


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
                }
            )
    for label, example in zip(log.examples.tolist(), old.examples, strict=True):
        if label >= 0 or label == CANNOT_TELL:
            labels.append(label)
            answers.append(example)
    return labels, answers


def _find(
    answers: list[dict[str, Any]], names: Sequence[str], pool: Pool, id_column: str | None
) -> Ints:
    """Return the row of `pool` that each answer belongs to, or -1."""
    if id_column is not None and locate(names, [id_column]) != [None]:
        names = [names[i] for i in locate(names, [id_column]) if i is not None]
    shared = {n: i for n, i in zip(names, locate(pool.names, names), strict=True) if i is not None}
    if not shared:
        raise InputError(
            "This data has none of the columns that the project's answers were given on "
            f"({', '.join(names[:5])}). Name another project with --project PATH."
        )
    if not answers:
        return np.empty(0, np.intp)
    records = [answer["cells"] for answer in answers]
    wanted = row_hashes(pool.like(records, list(shared)), range(len(shared)))
    among = row_hashes(pool, list(shared.values()))
    rows = match(wanted, among)
    if len(shared) < len(names):  # With a column gone, rows that differed may now look alike.
        rows[_is_repeated(among)[rows] | _is_repeated(wanted)] = -1
    return rows


def _is_repeated(hashes: np.ndarray) -> np.ndarray:
    _, group, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    return np.asarray(counts[group] > 1)
