"""From an answer to the next question, learning included, on rows of 384 numbers.

    python -m benchmarks.stepping

askless runs a whole job. Each peer refits a logistic regression and asks by uncertainty, and is
timed at five points along a job of the same length. Every run has a process of its own.
"""

import argparse
import multiprocessing
import resource
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import askless
from askless.log.events import AUDITING

WIDTH, N_TOPICS, N_HIDDEN, BLOCK = 384, 24, 16, 10_000
N_TIMED = 3  # Answers at each point of a peer's job.

# Given the rows, the truth and the rows answered so far, it returns the call that asks one more.
Peer = Callable[[np.ndarray, np.ndarray, np.ndarray], Callable[[], None]]


def embeddings(n_rows: int, n_classes: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Make unit vectors around topics that overlap. Each class is several topics."""
    rng = np.random.default_rng(seed)
    centres = 1.35 * rng.standard_normal((N_TOPICS, N_HIDDEN), np.float32)
    directions = rng.standard_normal((N_HIDDEN, WIDTH), np.float32) / N_HIDDEN**0.5
    topics, X = rng.integers(N_TOPICS, size=n_rows), np.empty((n_rows, WIDTH), np.float32)
    for start in range(0, n_rows, BLOCK):
        hidden = centres[topics[start : start + BLOCK]]
        hidden += rng.standard_normal(hidden.shape, np.float32)
        block = hidden @ directions + rng.standard_normal((len(hidden), WIDTH), np.float32)
        X[start : start + BLOCK] = block / np.linalg.norm(block, axis=1, keepdims=True)
    return X, topics % n_classes


def ours(X: np.ndarray, truth: np.ndarray, seed: int) -> dict[str, float]:
    started = time.perf_counter()
    labeler = askless.Labeler(X, max_error=0.05, random_state=seed)
    questions, times = labeler.ask(), []
    first = time.perf_counter() - started
    while questions:
        started = time.perf_counter()
        labeler.tell(questions[0], truth[questions[0].row])
        questions = labeler.ask()
        times.append(time.perf_counter() - started)
    result = labeler.result()
    n_taught = int(np.isin(result.job.log.questions["kind"], AUDITING).argmax())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "answers": len(times),
        "error": float(np.mean(result.labels != truth)),
        "first": first,
        "mean": float(np.mean(times)),
        "teaching": float(np.mean(times[: n_taught - 1])),
        "longest": max(times),
        "memory": peak * (1 if sys.platform == "darwin" else 1024) / X.nbytes,
    }


def _logistic() -> Any:
    from sklearn.linear_model import LogisticRegression  # Only in a peer's process.

    return LogisticRegression()


def scikit_activeml(
    X: np.ndarray, truth: np.ndarray, answered: np.ndarray, *, subsample: bool = False
) -> Callable[[], None]:
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import SubSamplingWrapper, UncertaintySampling

    known = np.full(len(X), np.nan)
    known[answered] = truth[answered]
    model = SklearnClassifier(_logistic(), classes=np.unique(truth), random_state=0)
    strategy = UncertaintySampling(random_state=0)
    if subsample:  # To a tenth of the rows, which is its default.
        strategy = SubSamplingWrapper(strategy, exclude_non_subsample=True, random_state=0)

    def step() -> None:
        rows = strategy.query(X, known, clf=model)
        known[rows] = truth[rows]

    return step


def small_text(X: np.ndarray, truth: np.ndarray, answered: np.ndarray) -> Callable[[], None]:
    import small_text as st

    classes = np.unique(truth)
    rows = st.SklearnDataset(X, truth, target_labels=classes)
    factory = st.SklearnClassifierFactory(_logistic(), len(classes))
    learner = st.PoolBasedActiveLearner(factory, st.LeastConfidence(), rows)
    learner.initialize_data(answered, truth[answered])
    return lambda: learner.update(truth[learner.query(num_samples=1)])


def modal(X: np.ndarray, truth: np.ndarray, answered: np.ndarray) -> Callable[[], None]:
    """Its `teach` fails on recent scikit-learn, so the refit is made directly, which is quicker."""
    from modAL.uncertainty import uncertainty_sampling

    rows = answered.tolist()

    def step() -> None:
        model = _logistic().fit(X[rows], truth[rows])
        rows.append(int(uncertainty_sampling(model, X)[0][0]))

    return step


PEERS: dict[str, Peer] = {
    "scikit-activeml": scikit_activeml,
    "with subsampling": partial(scikit_activeml, subsample=True),
    "small-text": small_text,
    "modAL": modal,
}


def theirs(X: np.ndarray, truth: np.ndarray, name: str, n_answers: int) -> float:
    """Return the mean seconds an answer, on one thread or on all, whichever is faster."""
    seconds = np.empty((5, 2))
    with warnings.catch_warnings(action="ignore"):
        for i, share in enumerate((0.1, 0.3, 0.5, 0.7, 0.9)):
            step = PEERS[name](X, truth, np.arange(max(30, int(share * n_answers))))
            step()
            for j, n_threads in enumerate((None, 1)):
                with threadpool_limits(n_threads):
                    started = time.perf_counter()
                    for _ in range(N_TIMED):
                        step()
                    seconds[i, j] = (time.perf_counter() - started) / N_TIMED
    return float(seconds.mean(axis=0).min())


def apart(run: Callable[..., Any], pool: tuple[int, int, int], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        return worker.submit(_on_pool, run, pool, *arguments).result()


def _on_pool(run: Callable[..., Any], pool: tuple[int, int, int], *arguments: Any) -> Any:
    return run(*embeddings(*pool), *arguments)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--classes", type=int, default=4)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    options = parser.parse_args(argv)
    header = [
        *(
            "rows",
            "answers",
            "true error",
            "first question, s",
            "longest wait, s",
            "memory ÷ array",
        ),
        *("ms an answer", "while teaching", *PEERS, "faster", "while teaching"),
    ]
    print(f"| {' | '.join(header)} |\n|{'--:|' * len(header)}")
    for n_rows in options.rows:
        pools = [(n_rows, options.classes, seed) for seed in options.seeds]
        runs = [apart(ours, pool, pool[-1]) for pool in pools]
        we = {name: np.mean([run[name] for run in runs]) for name in runs[0]}
        peers = [apart(theirs, pools[0], name, we["answers"]) for name in PEERS]
        cells = [
            *(f"{n_rows:,}", f"{we['answers']:,.0f}", f"{we['error']:.1%}"),
            *(f"{we[name]:.2f}" for name in ("first", "longest", "memory")),
            *(f"{1000 * seconds:,.1f}" for seconds in (we["mean"], we["teaching"], *peers)),
            *(f"{min(peers) / we[name]:.1f}" for name in ("mean", "teaching")),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
