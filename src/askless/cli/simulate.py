"""`askless simulate` and `askless demo`: the main job, with known labels as the expert."""

import json
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import Parameter

from askless.cli import words
from askless.cli.options import DataFile, Learning, Output, Proving, ReadingOptions, read
from askless.cli.output import EXIT_INTERRUPTED, progress_bar, say
from askless.errors import InputError, suggest

if TYPE_CHECKING:
    from askless.data.files import Sheet
    from askless.premise import Exact
    from askless.result import Result
    from askless.simulation import Scores, Truth


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Trial(Learning):
    max_answers: int | None = None
    """Stop after this many answers, spent to make the bound as low as it can be."""
    seed: int = 0
    """The same seed gives the same questions."""
    json: bool = False
    """Print the outcome as one JSON object."""


def simulate(
    file: DataFile,
    /,
    *,
    truth: str,
    match_case: bool = False,
    score: str | None = None,
    output: Output = None,
    trial: Trial | None = None,
    proving: Proving | None = None,
    reading: ReadingOptions | None = None,
) -> None:
    """Try askless on a labelled file, with one column answering for the expert.

    Example: askless simulate messages.csv --truth label --max-error 5% -o labels.csv

    Parameters
    ----------
    truth
        The column of true labels. It is never a feature. An empty cell answers "cannot tell".
    match_case
        Keep apart true labels that differ only in letter case, as a and A may in handwriting.
    score
        With --exact, a column of numbers that answers comparisons, and is never a feature.
    output
        Write every row and its label here. The format follows the name.
    """
    from askless.data import export

    exact = proving.settings() if proving else None
    if score is not None and exact is None:
        raise InputError("--score answers the comparisons of exact mode. Add --exact.")
    if output is not None:
        export.check_destination(output, source=file)
    _run(read(file, reading), truth, output, trial or Trial(), exact, score, match_case)


def demo(*, output: Output = Path("askless-demo.csv"), trial: Trial | None = None) -> None:
    """Label the 1,797 handwritten digits that come with scikit-learn, and certify the labels.

    Parameters
    ----------
    output
        Write every row and its label here. The format follows the name.
    """
    import pyarrow as pa
    from sklearn.datasets import load_digits

    from askless.data import export, files

    if output is not None:
        export.check_destination(output)
    digits = load_digits()
    columns = dict(zip(digits.feature_names, digits.data.T.astype(int), strict=True))
    say("Labelling handwritten digits. Their known labels answer for the expert.")
    _run(
        files.Sheet(pa.table({**columns, "digit": digits.target})),
        "digit",
        output,
        trial or Trial(),
    )


def _run(
    sheet: "Sheet",
    truth_column: str,
    output: Path | None,
    trial: Trial,
    exact: "Exact | None" = None,
    score_column: str | None = None,
    match_case: bool = False,
) -> None:
    from askless import Labeler, finish
    from askless.data import export
    from askless.data.pool import load
    from askless.simulation import Scores, Truth, refuse_as_features

    started, pool = time.perf_counter(), load(sheet)
    truth = Truth(pool, truth_column, match_case=match_case)
    scores = None if score_column is None else Scores(pool, score_column)
    use, answering = trial.roles(sheet), [column.name for column in (truth, scores) if column]
    refuse_as_features(answering, pool.names, use)
    with progress_bar("Preparing the rows") as on_progress:
        labeler = Labeler(
            pool,
            max_error=trial.max_error,
            confidence=trial.confidence,
            max_answers=trial.max_answers,
            use=use,
            ignore=[*answering, *trial.ignore],
            encoder=trial.encoder,
            exact=exact and _answerable(exact, truth, scores),
            random_state=trial.seed,
            on_progress=on_progress,
        )
        say(words.columns(labeler))
        result = finish(labeler, truth, on_progress, compare=scores)
    if output is not None:
        with progress_bar("Writing the labels"):
            export.write_result(output, sheet, result)

    outcome = _outcome(result, truth.count_wrong(result), output, time.perf_counter() - started)
    print(json.dumps(outcome) if trial.json else _in_words(outcome))
    if result.stopped == "interrupted":
        sys.exit(EXIT_INTERRUPTED)


def _answerable(exact: "Exact", truth: "Truth", scores: "Scores | None") -> "Exact":
    """Ask only what the file can answer. Higher scores lean toward the positive class."""
    positive = None if exact.positive is None else truth.spelled(exact.positive)
    if exact.positive is not None and positive is None:
        cure = suggest(str(exact.positive), map(str, truth.classes))
        raise InputError(f"--positive {exact.positive!r} is not in column {truth.name!r}. {cure}")
    if scores is None:
        return replace(exact, compare_cost=None, positive=None)
    return replace(exact, positive=truth.highest(scores.values) if positive is None else positive)


def _outcome(result: "Result", n_wrong: int, output: Path | None, seconds: float) -> dict[str, Any]:
    n_labelled = result.evidence.n_labelled
    return {
        "rows": len(result.labels),
        "answers": result.n_answers,
        "spot_checks": result.n_spot_checks,
        "comparisons": result.n_comparisons,
        "cost": result.cost,
        "proved": int((result.source == "proved").sum()),
        "unsure": len(result.labels) - n_labelled,
        "wrong": n_wrong,
        "true_error": n_wrong / max(1, n_labelled),
        "max_error": result.max_error,
        "bound": result.bound,
        "certified": result.certificate is not None,
        "stopped": result.stopped,
        "seconds": round(seconds, 2),
        "output": output and str(output),
        "statement": str(result),
        "certificate": result.certificate and result.certificate.to_dict(),
    }


def _in_words(outcome: dict[str, Any]) -> str:
    why = {"budget": " The budget is spent.", "interrupted": " Interrupted."}
    lines = [
        "Asked {answers:,} of {rows:,} rows.".format_map(outcome) + why.get(outcome["stopped"], ""),
        outcome["spot_checks"] and "Spot checks among them: {spot_checks:,}.".format_map(outcome),
        outcome["comparisons"] and "Comparisons: {comparisons:,}.".format_map(outcome),
        outcome["proved"] and "Labels proved: {proved:,}.".format_map(outcome),
        "Against the truth, wrong labels: {wrong:,} ({true_error:.2%}).".format_map(outcome),
        outcome["unsure"] and "Rows left without a label: {unsure:,}.".format_map(outcome),
        outcome["output"] and "Wrote {output}.".format_map(outcome),
        outcome["statement"],
    ]
    return "\n".join(filter(None, lines))
