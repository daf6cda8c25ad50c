"""Writing a sheet of questions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askless.data import export, images, xlsx
from askless.data.columns import Role
from askless.data.files import format_of
from askless.data.sheet import Sheet
from askless.data.tables import OWN_PREFIX
from askless.errors import InputError
from askless.job.questions import Question
from askless.labeler import Labeler
from askless.log.classes import UNSURE
from askless.searching import Search, visible
from askless.sheets.replies import VERDICTS
from askless.sheets.telling import refuse_to_overwrite
from askless.sheets.tokens import ASKS, LABEL, NOTE, QUESTION, Register, Subject

_SECOND = "B: "  # Before the name of each column of a comparison's second row.


def write_questions(labeler: Labeler, data: Sheet, path: Path, n: int) -> list[Question]:
    """Write up to `n` questions about `data`, those still open first, and return them."""
    _check(labeler, path)
    if questions := labeler.ask(n):
        subjects = [Subject(question.row, question.other) for question in questions]
        _write(labeler, data, path, subjects, list(map(_in_words, questions)))
    return questions


def write_matches(labeler: Labeler, data: Sheet, path: Path, query: str, n: int) -> int:
    """Write up to `n` unanswered rows that hold these words, and return how many there are.

    They are not issued as questions, so one that is left blank costs nothing.
    """
    _check(labeler, path)
    if rows := Search(labeler).unanswered(query):
        _write(labeler, data, path, [Subject(row) for row in rows[:n]], None)
    return len(rows)


def _check(labeler: Labeler, path: Path) -> None:
    if format_of(path)[0] == "ris":
        raise InputError("Questions cannot be answered in a RIS file. Write a .csv or .xlsx sheet.")
    refuse_to_overwrite(labeler, path)
    if labeler.progress.phase == "proving":
        raise InputError(
            "This project is in exact mode, where each question depends on the last answer. Answer "
            "with `askless label` until the labels are proved. The spot check can go on a sheet."
        )


def _in_words(question: Question) -> str:
    if question.other is None:
        return "Which class?"
    return f"Which leans further toward “{question.toward}”: A (the first row), B or level?"


def _write(
    labeler: Labeler, data: Sheet, path: Path, subjects: list[Subject], asks: list[str] | None
) -> None:
    """Write a line for each subject. Without `asks`, they were found by a search."""
    (form, gzipped), register = format_of(path), Register(labeler.job())
    seen, names = visible(labeler), data.table.column_names
    hidden = {
        x for x, known_as in zip(names, labeler.pool.names, strict=False) if known_as not in seen
    }
    shown = data.without(lambda name: name.startswith(OWN_PREFIX) or name in hidden)
    rows = sorted({row for subject in subjects for row in subject if row is not None})
    taken = shown.take(np.array(rows))
    columns = _cells(taken, rows, [subject.row for subject in subjects])
    if is_bare := not columns:  # The row's number is all that there is to know it by.
        columns = [(f"{OWN_PREFIX}row", pa.array([subject.row + 1 for subject in subjects]))]
    others = [subject.other for subject in subjects]
    if has_pairs := any(other is not None for other in others):
        columns += [(_SECOND + name, cells) for name, cells in _cells(taken, rows, others)]
        columns.append((ASKS, pa.array(asks)))
    tokens = [register.token(x, is_found=asks is None, is_veiled=is_bare) for x in subjects]
    columns += [(QUESTION, pa.array(tokens)), (LABEL, pa.array([""] * len(subjects)))]
    table = pa.table([cells for _, cells in columns], names=[name for name, _ in columns])

    if form == "xlsx":
        table = table.append_column(NOTE, pa.array(map(register.note, subjects)))
        classes = sorted(map(str, labeler.classes), key=str.casefold) if None in others else []
        choices = [*classes, *(VERDICTS if has_pairs else ()), UNSURE.value]
        sheet, answer = Sheet(table, styles=shown.styles), table.column_names.index(LABEL)
        with export.whole_or_nothing(path, gzipped) as file:
            xlsx.write_form(sheet, file, answer, choices, _links(labeler, table))
    else:
        export.write_sheet(path, Sheet(table, data.separator))


def _cells(table: pa.Table, held: list[int], rows: Sequence[int | None]) -> list[tuple[str, Any]]:
    """Return each column at `rows` of the pool. The table has the rows `held`."""
    wanted = pc.index_in(pa.array(rows, pa.int64()), pa.array(held, pa.int64()))
    return [(name, table.column(i).take(wanted)) for i, name in enumerate(table.column_names)]


def _links(labeler: Labeler, table: pa.Table) -> xlsx.Links:
    pictured = {labeler.columns.names[i] for i in labeler.columns.having(Role.IMAGE)}
    return {
        (row, i): images.locate(cell, labeler.pool.folder)
        for i, name in enumerate(table.column_names)
        if name.removeprefix(_SECOND) in pictured
        for row, cell in enumerate(table.column(i).to_pylist())
        if cell
    }
