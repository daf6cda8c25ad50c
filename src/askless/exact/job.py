"""The whole job in exact mode, with functions as the expert."""

from collections.abc import Hashable, Iterable
from typing import Any

from askless.data.columns import Names
from askless.data.pool import OnProgress
from askless.errors import InputError, require_expert
from askless.job.options import Known, RandomState
from askless.job.result import Result
from askless.job.starting import PathLike
from askless.labeler import Labeler
from askless.log.premise import Exact
from askless.runner import Compare, Expert, finish
from askless.shares import Share


def label(
    data: Any,
    expert: Expert,
    *,
    compare: Compare | None = None,
    method: str = "greedy",
    spot_check: bool = True,
    compare_cost: float = 1.0,
    positive: Hashable | None = None,
    noise: float = 0.0,
    classes: Iterable[Hashable] | None = None,
    max_error: Share | None = None,
    confidence: Share | None = None,
    answers: Known | None = None,
    max_answers: int | None = None,
    use: Names = (),
    ignore: Names = (),
    project: PathLike | None = None,
    id_column: str | None = None,
    random_state: RandomState = None,
    on_progress: OnProgress | None = None,
) -> Result:
    """Prove the label of every row of `data`, whose two classes a linear rule parts.

    `expert(row)` returns a row's class. `compare(i, j)` is true when row i leans at least as far
    toward the class `positive` as row j does; for classes 0 and 1, or False and True, that goes
    without saying. Either may return `askless.UNSURE`. Without `compare`, only labels are asked.

    If the rule proves not to be linear, the result says so, and the main job finishes the work.
    The other options are those of `askless.exact.Exact` and `askless.Labeler`.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> score = X @ [2, -1] + 0.5
    >>> result = label(
    ...     X, lambda i: score[i] > 0, compare=lambda i, j: score[i] >= score[j], random_state=0
    ... )
    >>> bool((result.labels == (score > 0)).all()), sorted(set(result.source))
    (True, ['expert', 'proved'])
    """
    require_expert(expert)
    if not (compare is None or callable(compare)):
        raise InputError("compare must be a function from two rows' positions to True or False.")
    exact = Exact(
        method=method,
        compare_cost=None if compare is None else compare_cost,
        positive=positive,
        noise=noise,
        spot_check=spot_check,
    )
    labeler = Labeler(
        data,
        classes=classes,
        max_error=max_error,
        confidence=confidence,
        answers=answers,
        max_answers=max_answers,
        use=use,
        ignore=ignore,
        project=project,
        id_column=id_column,
        exact=exact,
        random_state=random_state,
        on_progress=on_progress,
    )
    return finish(labeler, expert, on_progress, compare=compare)
