"""Sentences that several commands print."""

import shlex
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from askless.cli import measures
from askless.cli.cluster import Cluster
from askless.cli.options import Work, own_project
from askless.data.reading import Reading
from askless.shares import counted

if TYPE_CHECKING:
    from askless.job.progress import Progress
    from askless.job.questions import Record
    from askless.job.result import Job
    from askless.labeler import Labeler


def columns(labeler: "Labeler") -> str:
    roles, choices = labeler.columns, labeler.job().opened.choices
    hints = {"predictions": choices.predictions, "scores": choices.scores}
    kept = {x: y for x, y in zip(roles.names, roles.roles, strict=True) if x not in labeler.hidden}
    parts = [str(replace(roles, names=tuple(kept), roles=tuple(kept.values())))]
    parts += [f"{use}: {name}" for use, name in hints.items() if name]
    return f"{len(labeler.pool):,} rows. Columns: {'; '.join(filter(None, parts))}."


def shell(*arguments: object) -> str:
    return shlex.join(map(str, ["askless", *arguments]))


def options(reading: Reading | None) -> list[object]:
    said = reading.said if reading else {}
    return _flags(said | Cluster.among(reading).chosen)


def _flags(options: dict[str, Any]) -> list[object]:
    return [word for name, x in options.items() for word in (f"--{name.replace('_', '-')}", x)]


def command(name: str, work: Work, *more: object) -> str:
    """Return a command on the same project, ready to paste."""
    elsewhere = [] if work.project == own_project(work.file) else ["--project", work.project]
    return shell(name, work.file, *more, *elsewhere, *_flags(work.cluster.chosen))


def headway(progress: "Progress") -> list[str]:
    """Say how many answers were given and are left, and what can be promised."""
    from askless.job import advice

    target = advice.target(progress)
    if progress.phase == "done" and (progress.bound is None or progress.n_abstained):
        outlook = ". Finished."
    elif progress.phase == "done":
        outlook = f". Finished: {target} is {'met' if progress.is_met else 'not met'}."
    elif progress.n_left is None:
        outlook = " so far."
    else:
        limit = progress.max_answers
        goal = "prove every label" if progress.phase == "proving" else f"meet {target}"
        goal = f"finish within the limit of {limit:,}" if limit else goal
        outlook = f" so far, and about {advice.roughly(progress.n_left)} more to {goal}."
    work = counted(progress.n_answers, "answer")
    if progress.n_comparisons:
        work += f" and {counted(progress.n_comparisons, 'comparison')}"
    return [work + outlook, advice.standing(progress)]


def answered(record: "Record") -> str:
    """Put an answer into a sentence. Rows are counted from 1."""
    from askless.log.comparisons import TIE

    question = record.question
    if question.other is None:
        return f"Row {question.row + 1:,} is {record.label}."
    first, second = question.row + 1, question.other + 1
    if record.label is TIE:
        return f"Rows {first:,} and {second:,} are level."
    if record.label:
        return f"Row {first:,} leans at least as far toward {question.toward} as row {second:,}."
    return f"Row {second:,} leans further toward {question.toward} than row {first:,}."


def contradiction(job: "Job") -> list[str]:
    if not (records := job.contradiction()):
        return []
    return ["No linear rule fits these answers:", *(f"  {answered(x)}" for x in records)]


def status(work: Work) -> list[str]:
    progress = work.labeler.progress
    lines = headway(progress)
    if progress.finding and progress.finding not in lines:
        lines.insert(1, progress.finding)
    lines += measures.in_words(progress, measures.facts(progress, work.labeler.job().log))
    return lines + (next_steps(work) if progress.phase == "done" else [])


def facts(work: Work) -> dict[str, Any]:
    """Return the status as values that JSON can hold."""
    labeler, progress = work.labeler, work.labeler.progress
    return {
        "project": str(work.project),
        "rows": progress.n_rows,
        "answers": progress.n_answers,
        "exact": progress.is_exact,
        "finding": progress.finding,
        "done": progress.phase == "done",
        "certified": progress.is_met,
        "phase": progress.phase,
        "open": len(labeler.job().log.waiting),
        "max_error": progress.max_error,
        "confidence": progress.confidence,
        "bound": progress.bound,
        "estimate": progress.estimate,
        "answers_left": progress.n_left,
        "forecast": [{"max_error": target, "answers_left": n} for target, n in progress.forecasts],
        "classes": {str(entry.value): entry.n_answers for entry in labeler.catalogue.entries()},
        **measures.facts(progress, labeler.job().log),
    }


def next_steps(work: Work) -> list[str]:
    progress = work.labeler.progress
    more = command("label", work, "--max-answers", 2 * (progress.max_answers or 0))
    return [
        *[f"To certify more rows: {more}"] * bool(progress.n_abstained),
        f"For the labelled file: {command('export', work)}",
        f"For the report: {command('report', work)}",
    ]
