"""Putting a labeler's questions to a function until the job is done."""

import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from askless.data.columns import Names
from askless.data.pool import OnProgress
from askless.errors import AsklessError, EstimatorError, InputError, ProjectError, require_expert
from askless.job.options import Known, RandomState
from askless.job.questions import Question
from askless.job.result import Result, Stop
from askless.job.starting import PathLike
from askless.labeler import Labeler
from askless.log.classes import plain
from askless.shares import Share

Expert = Callable[[int], Any]
Compare = Callable[[int, int], Any]
_SIGNS = {"1": True, "true": True, "0": False, "false": False, "-1": False}


class ExpertError(AsklessError):
    """The expert raised an error, or gave something that is no answer. Nothing is lost.

    `result` has every label so far, and `askless.finish(error.labeler, expert)` carries on.
    """

    def __init__(self, labeler: Labeler, question: Question, cause: Exception) -> None:
        row, other, progress = question.row, question.other, labeler.progress
        rows = f"row {row}" if other is None else f"comparing rows {row} and {other}"
        more = ", compare=compare" if other is not None or progress.n_comparisons else ""
        super().__init__(
            f"The expert failed on {rows} ({type(cause).__name__}: {cause}). The "
            f"{progress.n_answers + progress.n_comparisons:,} answers so far are kept in this "
            "error's `result`. Mend the expert, then carry on with "
            f"askless.finish(error.labeler, expert{more})."
        )
        self.labeler = labeler

    @cached_property
    def result(self) -> Result:
        """Every row's label, from the answers given before the failure."""
        return self.labeler.result()


def label(
    data: Any,
    expert: Expert,
    *,
    classes: Iterable[Hashable] | None = None,
    max_error: Share | None = None,
    confidence: Share | None = None,
    min_recall: Mapping[Any, Share] | None = None,
    abstain: bool | None = None,
    predictions: Any = None,
    scores: Any = None,
    compare: Compare | None = None,
    compare_cost: float | None = None,
    positive: Hashable | None = None,
    answers: Known | None = None,
    max_answers: int | None = None,
    use: Names | Mapping[str, str] = (),
    ignore: Names = (),
    views: Any = None,
    features: Any = None,
    estimator: Any = None,
    encoder: PathLike | None = None,
    project: PathLike | None = None,
    id_column: str | None = None,
    taught_by: PathLike | None = None,
    random_state: RandomState = None,
    on_progress: OnProgress | None = None,
) -> Result:
    """Label every row of `data`, asking `expert` as little as the promise allows.

    `expert(row)` takes a position in `data`, and returns that row's class or `askless.UNSURE`.
    `compare(i, j)` is true when row `i` leans at least as far toward the class `positive` as row
    `j`. The other options are those of `Labeler`. Ctrl-C returns the labels so far, with the bound
    that holds.

    Raises
    ------
    ExpertError
        If the expert fails. It holds the answers given, and can carry the job on.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> images, digits = load_digits(return_X_y=True)
    >>> print(label(images, lambda row: digits[row], max_error=0.05, random_state=0))
    With 95% confidence, at most 5% of these 1,797 labels differ from what the expert would have ...
    """
    require_expert(expert)
    if not callable(compare) and (compare is not None or compare_cost is not None):
        raise InputError(
            "Comparisons need compare=, a function from two rows' positions to a bool."
        )
    labeler = Labeler(
        data,
        classes=classes,
        max_error=max_error,
        confidence=confidence,
        min_recall=min_recall,
        abstain=abstain,
        predictions=predictions,
        scores=scores,
        compare=compare is not None,
        compare_cost=compare_cost,
        positive=positive,
        answers=answers,
        max_answers=max_answers,
        use=use,
        ignore=ignore,
        views=views,
        features=features,
        estimator=estimator,
        encoder=encoder,
        project=project,
        id_column=id_column,
        taught_by=taught_by,
        random_state=random_state,
        on_progress=on_progress,
    )
    return finish(labeler, expert, on_progress, compare=compare)


def finish(
    labeler: Labeler,
    expert: Expert,
    on_progress: OnProgress | None = None,
    *,
    compare: Compare | None = None,
) -> Result:
    """Put a labeler's questions to `expert` and `compare` until it is done, as `label` does."""
    next_report = 0.0
    try:
        while questions := labeler.ask():
            (question,) = questions
            if compare is not None and labeler.positive is None:
                for value in labeler.classes[:2]:  # Before more answers are spent.
                    _is_positive(value, None)
            put = _call_for(question, expert, compare, labeler.positive)
            try:
                labeler.tell(question, put())
            except ProjectError:
                raise
            except Exception as error:
                raise ExpertError(labeler, question, error) from error
            if on_progress and time.monotonic() > next_report:
                next_report = time.monotonic() + 0.2
                now = labeler.progress
                n_done = now.n_answers + now.n_comparisons
                on_progress("Asking", n_done, n_done + (now.n_left or 0))
        return labeler.result()
    except EstimatorError as error:
        answered = (
            x for x in labeler.history() if x.label is not None and x.question.other is None
        )
        error.answers = {past.question.row: past.label for past in answered}
        raise
    except KeyboardInterrupt:
        result = labeler.result()
        return result if labeler.done else replace(result, stopped=Stop.INTERRUPTED)


def _call_for(
    question: Question, expert: Expert, compare: Compare | None, positive: Any
) -> Callable[[], Any]:
    """Return the call that answers a question. `compare` leans toward the positive class."""
    if question.other is None:
        return partial(expert, question.row)
    if compare is None:
        raise InputError(
            "This job asks comparisons. Pass compare=, or carry on with askless.label (in exact "
            "mode, askless.exact.label), which asks only labels unless it is given one."
        )
    rows = question.row, question.other
    return partial(compare, *(rows if _is_positive(question.toward, positive) else rows[::-1]))


def _is_positive(value: Any, positive: Any) -> bool:
    is_positive = _SIGNS.get(str(plain(value)).lower()) if positive is None else value == positive
    if is_positive is None:
        raise InputError(
            f"One class is {value!r}, so it is not plain toward which class compare leans. Name "
            "that class with positive=."
        )
    return bool(is_positive)
