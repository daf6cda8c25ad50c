"""The commands that read a project: `status`, `export`, `predict`, `report` and `verify`."""

import sys
from json import dumps
from pathlib import Path

from askless.cli import measures, words
from askless.cli.cluster import Cluster
from askless.cli.options import (
    Json,
    Output,
    Project,
    ReadingOptions,
    Work,
    destination,
    no_project,
    own_project,
    project_of,
    read,
    resume,
)
from askless.cli.output import EXIT_BAD_INPUT, show
from askless.errors import InputError, ProjectError
from askless.shares import counted, percent

_MAX_CLASSES = 30


def status(
    file: Path,
    /,
    *,
    project: Project = None,
    json: Json = False,
    reading: ReadingOptions | None = None,
) -> None:
    """Say how far the job is, and how many answers may be left.

    Parameters
    ----------
    file
        The data file.
    """
    from askless.job.advice import advice, roughly

    if not (path := project or own_project(file)).exists():
        facts = {"project": None, "rows": len(read(file, reading)), "answers": 0, "done": False}
        if json:
            print(dumps(facts))
        else:
            show(no_project(path))
        return
    with resume(file, project, reading) as work:
        work.labeler.prepare()
    if json:
        print(dumps(words.facts(work), default=str))
        return
    progress, entries = work.labeler.progress, work.labeler.catalogue.entries()
    lines = words.status(work)
    if progress.forecasts:
        costs = (
            f"{roughly(n)} for {percent(target)}" for target, n in progress.forecasts if target
        )
        lines.append(f"Answers left, roughly: {'; '.join(costs)}.")
    if entries:
        shown = sorted(entries, key=lambda entry: -entry.n_answers)[:_MAX_CLASSES]
        counts = [f"{entry.value} ({entry.n_answers:,})" for entry in entries if entry in shown]
        more = f" and {len(entries) - len(shown):,} more" * (len(entries) > len(shown))
        lines.insert(0, f"Classes, with their answers: {', '.join(counts)}{more}.")
    show(words.columns(work.labeler), *lines, *advice(progress))


def export(
    file: Path,
    /,
    *,
    output: Output = None,
    project: Project = None,
    json: Json = False,
    reading: ReadingOptions | None = None,
) -> None:
    """Write every row with its label and where that came from. It works at any time.

    Example: askless export tickets.csv -o labels.xlsx

    Parameters
    ----------
    file
        The data file.
    output
        A .csv, .tsv, .xlsx, .json, .jsonl, .parquet or .ris file. The default is NAME-labelled,
        beside FILE and in its format. For a folder of Parquet files, a name without a suffix gives
        such a folder.
    """
    from askless.data.files import export_name

    with resume(file, project, reading) as work:
        output = output or export_name(file, "labelled", work.sheet)
        wrote, statement = write_export(work, output)
        if json:
            work.labeler.prepare()
    facts, lines = measures.in_full(work.labeler.job().log)
    if json:
        print(dumps(words.facts(work) | facts | {"output": str(output), "statement": statement}))
    else:
        show(wrote, *lines, statement)


def write_export(work: Work, output: Path | None = None) -> list[str]:
    from askless.data import files
    from askless.job.result import write_result
    from askless.sheets import refuse_to_overwrite

    output = output or files.export_name(work.file, "labelled", work.sheet)
    refuse_to_overwrite(work.labeler, destination(output, work.file, work.project, work.sheet))
    result = work.labeler.result()
    write_result(output, work.sheet, result)
    sources = {
        "expert": "from the expert",
        "proved": "proved",
        "model": "from the model",
        "unsure": "without a label",
    }
    counts = [f"{n:,} {how}" for key, how in sources.items() if (n := (result.source == key).sum())]
    warning = "" if result.certificate else "These labels are uncertified. "
    return [
        f"Wrote {len(result.labels):,} rows to {output}: {', '.join(counts)}.",
        f"{warning}{result}",
    ]


def predict(
    file: Path,
    new: Path,
    /,
    *,
    output: Output = None,
    project: Project = None,
    reading: ReadingOptions | None = None,
) -> None:
    """Label new rows with the model. The certificate does not cover them.

    Example: askless predict tickets.csv next-week.csv -o guesses.csv

    Parameters
    ----------
    file
        The data file whose answers taught the model.
    new
        More rows, with the columns that the model learned from. The reading options are for these:
        FILE is read as its project remembers.
    output
        The format follows the name. The default is NEW's name with -predicted.
    """
    import numpy as np

    from askless.data import export, files
    from askless.sheets import refuse_to_overwrite

    rows, cluster = read(new, reading), Cluster.among(reading)
    output = destination(output or files.export_name(new, "predicted", rows), file, project, rows)
    export.check_destination(output, source=new, rows=rows)
    with resume(file, project, ReadingOptions(**cluster.chosen)) as work:
        refuse_to_overwrite(work.labeler, output)
        model = work.labeler.result().model
        try:
            proba = model.predict_proba(cluster.pool(rows))
        except InputError as error:
            raise InputError(f"{new.name} is not like {file.name}. {error}") from None
        labels = model.classes_[proba.argmax(axis=1)]
        source = np.array(["model"], object).repeat(len(labels))  # One string for all.
        export.write(output, rows, labels, source, proba.max(axis=1))
    is_taken = own_project(new) == work.project  # It is another sheet of the same workbook.
    elsewhere = ["--project", output.with_suffix(".askless")] if is_taken else []
    show(
        f"Wrote {counted(len(labels), 'row')} to {output}.",
        "The certificate does not cover these rows. To certify them, run: "
        + words.shell("label", new, *words.options(reading), "--from", work.project, *elsewhere),
    )


def report(
    file: Path,
    /,
    *,
    output: Output = None,
    project: Project = None,
    reading: ReadingOptions | None = None,
) -> None:
    """Write one HTML file that tells a reviewer what was done and what can be promised.

    Parameters
    ----------
    file
        The data file.
    output
        An .html file. The default is NAME-report.html, beside FILE.
    """
    with resume(file, project, reading) as work:
        lines = write_report(work, output)
    show(*lines)


def write_report(work: Work, output: Path | None = None) -> list[str]:
    from askless.data import export, files
    from askless.report import render

    output = output or files.named_after(work.file, "report.html")
    export.check_writable(output, {"the input file": work.file, "the project": work.project})
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, but {output.name!r} is not. End it in .html.")
    page = render(work.labeler.result(), work.file.name)
    with export.whole_or_nothing(output) as file:
        file.write(page.encode())
    return [f"Wrote the report to {output}."]


def verify(
    file: Path,
    export: Path | None = None,
    /,
    *,
    project: Project = None,
    json: Json = False,
    cluster: Cluster | None = None,
) -> None:
    """Check the certificate from the project's log alone, with no data and no model.

    Example: askless verify tickets.csv.askless tickets-labelled.csv

    Parameters
    ----------
    file
        The project, or the data file beside which it lies.
    export
        Also check that this export holds the certified labels.
    """
    from askless.project.verify import verify

    if not (path := project or project_of(file)).exists():
        raise ProjectError(no_project(path))
    verdict = verify(path, export)
    facts, lines = ({}, []) if verdict.log is None else measures.in_full(verdict.log)
    if json:
        print(dumps(verdict.to_dict() | facts))
    else:
        show(*verdict.lines, *lines)
    if not verdict.ok:
        sys.exit(EXIT_BAD_INPUT)
