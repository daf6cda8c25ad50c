"""Writing a sheet of questions."""

from pathlib import Path

import pyarrow as pa

from askless.classes import UNSURE
from askless.data import export, xlsx
from askless.data.columns import OWN_PREFIX
from askless.data.files import Sheet, format_of
from askless.errors import InputError
from askless.labeler import Labeler
from askless.sheets.telling import refuse_to_overwrite
from askless.sheets.tokens import LABEL, NOTE, QUESTION, Register


def write_questions(labeler: Labeler, data: Sheet, path: Path, n: int) -> int:
    """Write up to `n` questions about `data`, those still open first, and return their number."""
    refuse_to_overwrite(labeler, path)
    if labeler.progress.phase == "proving":
        raise InputError(
            "This project is in exact mode, where each question depends on the last answer. Answer "
            "with `askless label` until the labels are proved. The spot check can go on a sheet."
        )
    rows = [question.row for question in labeler.ask(n)]
    if not rows:
        return 0
    register, names = Register(labeler.job()), data.table.column_names
    # If the data is an earlier export, its labels would sway the expert.
    table = data.table.select([i for i, x in enumerate(names) if not x.startswith(OWN_PREFIX)])
    table = table.take(rows).append_column(QUESTION, pa.array(map(register.token, rows)))
    table = table.append_column(LABEL, pa.array([""] * len(rows)))

    form, gzipped = format_of(path)
    if form == "xlsx":
        table = table.append_column(NOTE, pa.array(map(register.note, rows)))
        choices = [*sorted(map(str, labeler.classes), key=str.casefold), UNSURE.value]
        with export.whole_or_nothing(path, gzipped) as file:
            xlsx.write_form(table, file, table.column_names.index(LABEL), choices)
    else:
        export.write_table(path, table, data.separator)
    return len(rows)
