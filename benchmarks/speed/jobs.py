"""The other jobs, on arrays of numbers, from the first call to the result."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import askless
from benchmarks import stepping
from benchmarks.speed import inputs
from benchmarks.speed.clock import CLASSES, Costs, peak_megabytes

_BUDGET = 200
_N_LABELLED = 20


def _jobs(n_rows, seed):
    """Return what to call, by job and by peer."""
    # Here, so that the peers' libraries do not count toward the memory of `embeddings`.
    from sklearn.linear_model import LogisticRegression, SGDClassifier
    from sklearn.semi_supervised import SelfTrainingClassifier

    rng = np.random.default_rng(seed)
    X = inputs.points(truth := rng.integers(len(CLASSES), size=n_rows), rng)
    lean, scores = X[:, :5] @ rng.normal(size=5), rng.normal(size=n_rows)
    side, is_wrong = (lean > 0).astype(int), scores + rng.normal(size=n_rows) < -2.6
    given = {"predictions": (truth + is_wrong) % len(CLASSES), "scores": scores}
    few = np.where(np.arange(n_rows) < _N_LABELLED, truth, -1)
    label = partial(askless.label, random_state=seed)
    compare = {"compare": lambda i, j: lean[i] >= lean[j]}
    cotraining = askless.CoTrainingClassifier(views=[slice(0, 6), slice(6, 12)])
    return {
        ("certify predictions", ""): partial(label, None, truth.item, max_error=0.05, **given),
        (f"abstain, {_BUDGET} answers", ""): partial(
            label, None, truth.item, abstain=True, max_answers=_BUDGET, **given
        ),
        (f"recall, {_BUDGET} answers", ""): partial(
            label, X, truth.item, min_recall={0: 0.95}, max_answers=_BUDGET
        ),
        ("comparisons", ""): partial(label, X, side.item, max_error=0.05, **compare),
        ("exact mode, 5 columns", ""): partial(
            askless.exact.label, X[:, :5], side.item, random_state=seed, **compare
        ),
        ("stream", ""): lambda: askless.stream.IWAL(random_state=seed).run(X, truth.item),
        ("stream", "one pass of SGDClassifier"): lambda: SGDClassifier().partial_fit(
            X, truth, classes=range(len(CLASSES))
        ),
        ("HybridClassifier", ""): partial(askless.HybridClassifier().fit, X, truth),
        ("HybridClassifier", "LogisticRegression"): partial(LogisticRegression().fit, X, truth),
        ("CoTrainingClassifier", ""): partial(cotraining.fit, X, np.where(few < 0, None, few)),
        ("CoTrainingClassifier", "SelfTrainingClassifier"): partial(
            SelfTrainingClassifier(LogisticRegression()).fit, X, few
        ),
    }


def names(has_slow):
    """Return the jobs. The slow ones learn on every row, and not on a sample."""
    jobs = dict.fromkeys(name for name, _ in _jobs(_N_LABELLED, 0))
    return [name for name in jobs if has_slow or not name.startswith(("recall", "comparisons"))]


def other(name, n_rows, seed):
    for size in (300, n_rows):  # Imports and compiled code are start-up.
        costs, jobs = Costs(), _jobs(size, seed)
        for stage, peer in jobs:
            if stage == name:
                with costs.of(stage, peer):
                    jobs[stage, peer]()
    return costs


def embeddings(n_rows, seed, folder):
    """Return the costs, and the peak memory over the array's. Leave a Parquet file in `folder`."""
    costs, (X, truth) = Costs(), stepping.embeddings(n_rows, len(CLASSES), seed)
    project = folder / "array.askless"
    with costs.of("384 columns with a project, whole job"):
        askless.label(X, truth.item, max_error=0.05, project=project, random_state=seed)
    ratio = peak_megabytes() / (X.nbytes / 1e6)
    with costs.of("384 columns, reopening"):
        assert askless.Labeler(X, project=project).done
    lists = pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1])
    pq.write_table(pa.table({"embedding": lists}), folder / "rows.parquet", use_dictionary=False)
    return costs, ratio


def parquet(n_rows, seed, folder):
    with (costs := Costs()).of("the same as lists in Parquet, first question"):
        project = folder / "parquet.askless"
        askless.Labeler(folder / "rows.parquet", project=project, random_state=seed).ask()
    return costs
