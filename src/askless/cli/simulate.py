"""`askless simulate` and `askless demo`: the main job, with known labels as the expert."""

import json
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import Parameter

from askless.cli import measures, words
from askless.cli.cluster import Cluster
from askless.cli.options import Aids, DataFile, Learning, Output, Proving, ReadingOptions, read
from askless.cli.output import EXIT_INTERRUPTED, progress_bar, say, show
from askless.errors import InputError, suggest

if TYPE_CHECKING:
    from askless.data.pool import Pool
    from askless.data.sheet import Sheet
    from askless.job.result import Result
    from askless.log.premise import Exact
    from askless.simulation import Scores, Truth


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Trial(Learning):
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
    aids: Aids | None = None,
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
        A column of numbers that answers comparisons, and is never a feature. It implies --compare.
        For how sure --predictions are, the option is --scores.
    output
        Write every row and its label here. The format follows the name, as for `askless export`.
    """
    from askless.data import export

    aids = aids or Aids()
    if (exact := proving.settings(aids) if proving else None) is None:
        aids = _comparing(aids, score)
    sheet = read(file, reading)
    if output is not None:
        export.check_destination(output, source=file, rows=sheet)
    pool = Cluster.among(reading).pool(sheet)
    _run(sheet, pool, truth, output, trial or Trial(), aids, exact, score, match_case)


def _comparing(aids: Aids, score: str | None) -> Aids:
    """Switch comparisons on if a column answers them, unless --scores may have been meant."""
    is_wanted = aids.compare or aids.compare_cost is not None or aids.positive is not None
    if score is None and is_wanted:
        raise InputError(
            "Comparisons need a column of numbers to answer them. Add --score COLUMN. "
            "(--scores is another option: how sure predictions are.)"
        )
    if score is not None and aids.predictions and aids.scores is None and not is_wanted:
        raise InputError(
            f"--score answers comparisons. If {score!r} says how sure the predictions are, write "
            "--scores. If it is meant for comparisons, add --compare."
        )
    return aids if score is None or aids.compare is False else replace(aids, compare=True)


def demo(*, output: Output = Path("askless-demo.csv"), trial: Trial | None = None) -> None:
    """Label the 1,797 handwritten digits that come with scikit-learn, and certify the labels.

    Parameters
    ----------
    output
        Write every row and its label here. The format follows the name.
    """
    import pyarrow as pa
    from sklearn.datasets import load_digits

    from askless.data import export
    from askless.data.pool import load
    from askless.data.sheet import Sheet

    if output is not None:
        export.check_destination(output)
    digits = load_digits()
    columns = dict(zip(digits.feature_names, digits.data.T.astype(int), strict=True))
    say("Labelling handwritten digits. Their known labels answer for the expert.")
    sheet = Sheet(pa.table({**columns, "digit": digits.target}))
    _run(sheet, load(sheet), "digit", output, trial or Trial(), Aids())


def _run(
    sheet: "Sheet",
    pool: "Pool",
    truth_column: str,
    output: Path | None,
    trial: Trial,
    aids: Aids,
    exact: "Exact | None" = None,
    score_column: str | None = None,
    match_case: bool = False,
) -> None:
    from askless.data.tables import find_column
    from askless.job.result import write_result
    from askless.labeler import Labeler
    from askless.runner import finish
    from askless.simulation import Scores, Truth, commonest_first, refuse_as_features

    started = time.perf_counter()
    truth = Truth(pool, truth_column, match_case=match_case)
    scores = None if score_column is None else Scores(pool, score_column, ties=exact is None)
    _refuse_truth(pool, truth, aids, None if exact else score_column)
    use, answering = trial.roles(sheet), [column.name for column in (truth, scores) if column]
    refuse_as_features(answering, pool.names, use)
    # The labeler is told no class that the user did not name, so the truth takes up their spelling.
    predicted = [] if aids.predictions is None else commonest_first(pool, aids.predictions)
    truth.adopt([*trial.named_classes(), *predicted])
    sought = {truth.sought(name): share for name, share in (trial.sought() or {}).items()}
    arguments = _answerable(aids, exact, truth, scores)
    if match_case and aids.predictions is not None:  # Given as values, they keep their case too.
        answering.append(aids.predictions)
        arguments["predictions"] = pool.column(find_column(pool.names, aids.predictions))
    with progress_bar("Preparing the rows") as on_progress:
        labeler = Labeler(
            pool,
            classes=trial.named_classes(),
            max_error=trial.max_error,
            min_recall=sought or None,
            abstain=trial.abstain,
            confidence=trial.confidence,
            max_answers=trial.max_answers,
            use=use,
            ignore=[*answering, *trial.ignore],
            encoder=trial.encoder,
            random_state=trial.seed,
            on_progress=on_progress,
            **arguments,
        )
        say(words.columns(labeler))
        compare = None if aids.compare is False else scores
        result = finish(labeler, truth, on_progress, compare=compare)
    if output is not None:
        with progress_bar("Writing the labels"):
            write_result(output, sheet, result)

    outcome = _outcome(result, truth.count_wrong(result), output, time.perf_counter() - started)
    progress = labeler.progress
    outcome |= _beside_the_truth(measures.facts(progress, result.job.log), result, truth)
    if trial.json:
        print(json.dumps(outcome))
    else:
        show(*_in_words(outcome, measures.in_words(progress, outcome)))
    if result.stopped == "interrupted":
        sys.exit(EXIT_INTERRUPTED)


def _refuse_truth(pool: "Pool", truth: "Truth", aids: Aids, score: str | None) -> None:
    from askless.data.tables import find_column

    given = {"--predictions": aids.predictions, "--scores": aids.scores, "--score": score}
    for option, name in given.items():
        if name is not None and pool.names[find_column(pool.names, name)] == truth.name:
            raise InputError(f"{option} and --truth are both {truth.name!r}. Name two columns.")


def _answerable(
    aids: Aids, exact: "Exact | None", truth: "Truth", scores: "Scores | None"
) -> dict[str, Any]:
    """Ask only what the file can answer. Higher scores lean toward the positive class."""
    positive = None if aids.positive is None else truth.spelled(aids.positive)
    if aids.positive is not None and positive is None:
        cure = suggest(aids.positive, map(str, truth.classes))
        raise InputError(f"--positive {aids.positive!r} is not in column {truth.name!r}. {cure}")
    if scores is None or aids.compare is False:
        return aids.arguments(exact and replace(exact, compare_cost=None, positive=None))
    if exact is None and len(truth.classes) > 2:
        raise InputError(
            f"Comparisons take two classes, and column {truth.name!r} has {len(truth.classes):,}. "
            "Leave out --score, or use a column that sets one class against the rest."
        )
    positive = truth.highest(scores.values) if positive is None else positive
    return replace(aids, positive=positive).arguments(exact and replace(exact, positive=positive))


def _beside_the_truth(facts: dict[str, Any], result: "Result", truth: "Truth") -> dict[str, Any]:
    for label in result.recall:
        n_members, n_labelled = truth.recall(result, label)
        true = n_labelled / n_members if n_members else 1.0
        facts["recall"][str(label)] |= {"true": true, "members": n_members}
    for name, share in (facts["shares"] or {}).items():
        share["true"] = truth.share(name)
    return facts


def _outcome(result: "Result", n_wrong: int, output: Path | None, seconds: float) -> dict[str, Any]:
    n_labelled = result.evidence.n_labelled
    return {
        "rows": len(result.labels),
        "answers": result.n_answers,
        "spot_checks": result.n_spot_checks,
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


def _in_words(outcome: dict[str, Any], measured: list[str]) -> list[str]:
    why = {"budget": " The budget is spent.", "interrupted": " Interrupted."}
    lines = [
        "Asked {answers:,} of {rows:,} rows.".format_map(outcome) + why.get(outcome["stopped"], ""),
        outcome["spot_checks"] and "Spot checks among them: {spot_checks:,}.".format_map(outcome),
        outcome["proved"] and "Labels proved: {proved:,}.".format_map(outcome),
        "Against the truth, wrong labels: {wrong:,} ({true_error:.2%}).".format_map(outcome),
        *(
            f"Against the truth, recall of “{name}”: {x['true']:.2%} of {x['members']:,}."
            for name, x in outcome["recall"].items()
        ),
        outcome["unsure"] and "Rows left without a label: {unsure:,}.".format_map(outcome),
        *measured,
        outcome["output"] and "Wrote {output}.".format_map(outcome),
        outcome["statement"],
    ]
    return list(filter(None, lines))
