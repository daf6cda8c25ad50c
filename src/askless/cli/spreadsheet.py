"""`askless ask` and `askless tell`: answering in a spreadsheet."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from askless.cli import words
from askless.cli.options import (
    DataFile,
    Output,
    Project,
    ReadingOptions,
    Setup,
    destination,
    resume,
    start,
)
from askless.cli.output import say, show
from askless.errors import InputError

if TYPE_CHECKING:
    from askless.sheets import Told


def ask(
    file: DataFile,
    /,
    *,
    number: Annotated[int | None, Parameter(alias="-n")] = None,
    output: Output = None,
    setup: Setup | None = None,
    reading: ReadingOptions | None = None,
) -> None:
    """Write a sheet of questions, to be answered in its askless_label column.

    Example: askless ask tickets.csv -n 50 -o questions.xlsx

    Parameters
    ----------
    number
        How many questions. The default is 50, or fewer near the end. Those still open come first.
    output
        The sheet, as .csv or .xlsx. The default is NAME-questions.csv, beside FILE.
    """
    from askless import sheets
    from askless.data.files import named_after

    setup = setup or Setup()
    if number is not None and number < 1:
        raise InputError(f"-n is {number}. Ask for one question or more.")
    output = destination(output or named_after(file, "questions.csv"), file, setup.project)
    with start(file, setup, reading) as work:
        say(words.columns(work.labeler))
        if number is None:
            work.labeler.prepare()
            number = min(50, max(10, work.labeler.progress.n_left or 50))
        n_written = sheets.write_questions(work.labeler, work.sheet, output, number)
    if n_written:
        show(
            f"Wrote {words.count(n_written, 'question')} to {output}.",
            'Fill in askless_label, with ? for "cannot tell". Then run: '
            + words.command("tell", work, output),
        )
    else:
        show("There is nothing left to ask, so no sheet was written.", *words.status(work))


def tell(
    file: Path,
    answers: Path,
    /,
    *,
    project: Project = None,
    who: str | None = None,
    new_classes: bool = False,
    again: bool = False,
    id_column: Annotated[str | None, Parameter(name="--id")] = None,
    reading: ReadingOptions | None = None,
) -> None:
    """Record the answers in a sheet: all of them or, if it has a problem, none.

    Example: askless tell tickets.csv questions.xlsx

    Parameters
    ----------
    file
        The data file.
    answers
        A sheet from `askless ask`, filled in wholly or in part. Telling it twice changes nothing.
    who
        The person who answered. The default is your login.
    new_classes
        Add new classes even if they look like misspellings of others.
    again
        Also record answers that were told before and have been changed since.
    id_column
        The column by which answers find rows that were edited after they were asked.
    """
    from askless import sheets

    with resume(file, project, reading, id_column=id_column) as work:
        told = sheets.tell(
            work.labeler, answers, who=who or "", new_classes=new_classes, again=again
        )
        work.labeler.prepare()
    show(*_in_words(told), *words.status(work))
    if not work.labeler.done:
        show(f"For more questions: {words.command('ask', work, '-o', answers)}")


def _in_words(told: "Told") -> list[str]:
    counts = {
        "Answers corrected": told.n_corrected,
        "Notes recorded": told.n_notes,
        "Already known": told.n_known,
        "Left blank": told.n_blank,
    }
    lines = [f"Recorded {words.count(told.n_new, 'new answer')}."]
    lines[0] += "".join(f" {name}: {n:,}." for name, n in counts.items() if n)
    if told.new_classes:
        lines.append(f"New classes: {', '.join(map(repr, told.new_classes))}.")
    if told.outdated:
        lines.append(
            f"Lines left out, because the project has a later answer: "
            f"{', '.join(map(str, told.outdated))}. To record them anyway, pass --again."
        )
    return lines
