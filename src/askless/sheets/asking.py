"""Writing a sheet of questions."""

from pathlib import Path

import pyarrow as pa

from askless.classes import UNSURE
from askless.data import export, images, xlsx
from askless.data.columns import OWN_PREFIX, Role
from askless.data.files import Sheet, format_of
from askless.errors import InputError
from askless.labeler import Labeler
from askless.sheets.telling import refuse_to_overwrite
from askless.sheets.tokens import LABEL, NOTE, QUESTION, Register


def write_questions(labeler: Labeler, data: Sheet, path: Path, n: int) -> int:
    """Write up to `n` questions about `data`, those still open first, and return their number."""
    form, gzipped = format_of(path)
    if form == "ris":
        raise InputError("Questions cannot be answered in a RIS file. Write a .csv or .xlsx sheet.")
    refuse_to_overwrite(labeler, path)
    if labeler.progress.phase == "proving":
        raise InputError(
            "This project is in exact mode, where each question depends on the last answer. Answer "
            "with `askless label` until the labels are proved. The spot check can go on a sheet."
        )
    rows = [question.row for question in labeler.ask(n)]
    if not rows:
        return 0
    register = Register(labeler.job())
    # If the data is an earlier export, its labels would sway the expert.
    hidden = {data.table.column_names[i] for i in labeler.columns.having(Role.EMBEDDING)}
    shown = data.without(lambda name: name.startswith(OWN_PREFIX) or name in hidden)
    table = shown.table.take(rows).append_column(QUESTION, pa.array(map(register.token, rows)))
    table = table.append_column(LABEL, pa.array([""] * len(rows)))

    if form == "xlsx":
        table = table.append_column(NOTE, pa.array(map(register.note, rows)))
        choices = [*sorted(map(str, labeler.classes), key=str.casefold), UNSURE.value]
        sheet, answer = Sheet(table, styles=shown.styles), table.column_names.index(LABEL)
        with export.whole_or_nothing(path, gzipped) as file:
            xlsx.write_form(sheet, file, answer, choices, _links(labeler, table))
    else:
        export.write_sheet(path, Sheet(table, data.separator))
    return len(rows)


def _links(labeler: Labeler, table: pa.Table) -> xlsx.Links:
    pictured = {labeler.columns.names[i] for i in labeler.columns.having(Role.IMAGE)}
    return {
        (row, i): images.locate(cell, labeler.pool.folder)
        for i, name in enumerate(table.column_names)
        if name in pictured
        for row, cell in enumerate(table.column(i).to_pylist())
        if cell
    }
