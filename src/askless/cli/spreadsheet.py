"""`askless ask` and `askless tell`: answering in a spreadsheet."""

from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from askless.cli import words
from askless.cli.options import (
    Aids,
    DataFile,
    Json,
    Output,
    Project,
    ReadingOptions,
    Setup,
    Work,
    destination,
    resume,
    start,
)
from askless.cli.output import say, show
from askless.errors import InputError
from askless.shares import counted

if TYPE_CHECKING:
    from askless.sheets import Told

_USUAL_NUMBER = 50


def ask(
    file: DataFile,
    /,
    *,
    number: Annotated[int | None, Parameter(alias="-n")] = None,
    output: Output = None,
    search: str | None = None,
    setup: Setup | None = None,
    aids: Aids | None = None,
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
    search
        Write unanswered rows that hold these words instead, to volunteer examples of a rare class.
    """
    from askless import sheets
    from askless.data.files import named_after
    from askless.job.advice import advice

    setup = setup or Setup()
    if number is not None and number < 1:
        raise InputError(f"-n is {number}. Ask for one question or more.")
    output = destination(output or named_after(file, "questions.csv"), file, setup.project)
    with start(file, setup, reading, **(aids or Aids()).arguments()) as work:
        say(words.columns(work.labeler))
        if search is not None:
            show(*_write_matches(work, output, search, number or _USUAL_NUMBER))
            return
        if number is None:
            work.labeler.prepare()
            number = min(_USUAL_NUMBER, max(10, work.labeler.progress.n_left or _USUAL_NUMBER))
        questions = sheets.write_questions(work.labeler, work.sheet, output, number)
    if not questions:
        show("There is nothing left to ask, so no sheet was written.", *words.status(work))
        return
    show(f"Wrote {counted(len(questions), 'question')} to {output}.")
    if n_pairs := sum(question.other is not None for question in questions):
        show(f"Comparisons among them: {n_pairs:,}. Answer those with A, B or level.")
    show(
        'Fill in askless_label, with ? for "cannot tell". Then run: '
        + words.command("tell", work, output),
    )
    if (progress := work.labeler.progress).sought:
        say(*advice(progress), "To search for members, add --search WORDS.")


def _write_matches(work: Work, output: Path, query: str, n: int) -> list[str]:
    from askless import sheets

    if not (n_found := sheets.write_matches(work.labeler, work.sheet, output, query, n)):
        return [f"No unanswered row holds {query!r}, so no sheet was written. Try fewer words."]
    return [
        f"Wrote {min(n, n_found):,} of {counted(n_found, 'matching row')} to {output}.",
        "Fill in askless_label where you like, and leave the rest blank. Then run: "
        + words.command("tell", work, output),
    ]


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
    json: Json = False,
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
    if json:
        recorded = {name.removeprefix("n_"): value for name, value in asdict(told).items()}
        print(dumps({**words.facts(work), "told": recorded}, default=str))
        return
    show(*_in_words(told), *words.status(work))
    if not work.labeler.done:
        show(f"For more questions: {words.command('ask', work, '-o', answers)}")


def _in_words(told: "Told") -> list[str]:
    counts = {
        "Answers corrected": told.n_corrected,
        "Notes recorded": told.n_notes,
        "Already known": told.n_known,
        "Left blank": told.n_blank,
        "Comparisons left out, since the data has changed": told.n_lapsed,
    }
    lines = [f"Recorded {counted(told.n_new, 'new answer')}."]
    lines[0] += "".join(f" {name}: {n:,}." for name, n in counts.items() if n)
    if told.new_classes:
        lines.append(f"New classes: {', '.join(map(repr, told.new_classes))}.")
    if told.outdated:
        lines.append(
            f"Lines left out, because the project has a later answer: "
            f"{', '.join(map(str, told.outdated))}. To record them anyway, pass --again."
        )
    return lines
