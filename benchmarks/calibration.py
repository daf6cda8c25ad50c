"""Is the promise true? Many runs on pools built to break it.

    python -m benchmarks.calibration --runs 1000

A miss is a run that ends with a false claim: a certificate, or a bound, below the true error.
"""

import argparse
import logging
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

import askless

N_ROWS = 400
MAX_ERROR = 0.1
ALLOWED = int(N_ROWS * MAX_ERROR)
SIGNIFICANCE = 0.001

Pool = tuple[np.ndarray, np.ndarray]
Start = Callable[..., askless.Labeler]
Driver = Callable[[Start, np.ndarray, np.random.Generator], askless.Result]


def two_groups(rng: np.random.Generator) -> Pool:
    """Two far-apart groups, sorted by class and, within each, from the surest row outward."""
    truth = np.arange(N_ROWS) * 2 // N_ROWS
    offsets = np.sort(np.abs(rng.normal(size=(2, N_ROWS // 2))), axis=1).ravel()
    angles = rng.uniform(0, 2 * np.pi, N_ROWS)
    points = offsets[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    return points + 12 * truth[:, None], truth


def hidden_errors(rng: np.random.Generator) -> Pool:
    """Just over the allowed errors, once those that get asked are gone, among the surest rows."""
    points, truth = two_groups(rng)
    surest = np.flatnonzero(np.arange(N_ROWS) % (N_ROWS // 2) < N_ROWS // 4)
    odd = rng.choice(surest, ALLOWED + rng.integers(4, 16), replace=False)
    truth[odd] = 1 - truth[odd]
    return points, truth


def unseen_class(rng: np.random.Generator) -> Pool:
    """A third class made of copies of row 0. Its label is given, so teaching never asks them."""
    points, truth = two_groups(rng)
    odd = 1 + rng.choice(N_ROWS - 1, ALLOWED + rng.integers(1, 6), replace=False)
    points[odd], truth[odd] = points[0], 2
    return points, truth


def random_labels(rng: np.random.Generator) -> Pool:
    return rng.normal(size=(N_ROWS, 2)), (rng.random(N_ROWS) < rng.choice([0.13, 0.5])).astype(int)


def equal_rows(rng: np.random.Generator) -> Pool:
    """Eight distinct rows, each with copies that the expert labels differently."""
    kind = rng.integers(8, size=N_ROWS)
    truth = kind % 2
    truth[rng.choice(N_ROWS, ALLOWED + rng.integers(4, 16), replace=False)] ^= 1
    return rng.normal(size=(8, 2))[kind], truth


def sorted_by_class(rng: np.random.Generator) -> Pool:
    """Overlapping classes, about as hard as the target allows, in class order."""
    truth = np.arange(N_ROWS) * 2 // N_ROWS
    return rng.normal(size=(N_ROWS, 2)) + np.c_[1.9 * truth, 0 * truth], truth


def almost_linear(rng: np.random.Generator) -> Pool:
    """A linear rule with just over the allowed exceptions, far from where exact mode asks."""
    points = rng.normal(size=(N_ROWS, 2))
    score = points @ rng.normal(size=2)
    truth = (score > 0).astype(int)
    far = np.argsort(-np.abs(score))[: N_ROWS // 2]
    truth[rng.choice(far, ALLOWED + rng.integers(1, 6), replace=False)] ^= 1
    return points, truth


def in_order(start: Start, truth: np.ndarray, rng: np.random.Generator) -> askless.Result:
    return askless.finish(start(), truth.__getitem__)


def exactly(start: Start, truth: np.ndarray, rng: np.random.Generator) -> askless.Result:
    return askless.finish(start(exact=askless.exact.Exact(compare_cost=None)), truth.__getitem__)


def hard_rows_put_off(start: Start, truth: np.ndarray, rng: np.random.Generator) -> askless.Result:
    """Answer batches in any order, and rows that go against their group only as a last resort."""
    is_hard = truth != np.arange(N_ROWS) * 2 // N_ROWS
    labeler, put_off = start(), 0
    while questions := labeler.ask(put_off + 15):
        easy = [question for question in questions if not is_hard[question.row]]
        put_off = len(questions) - len(easy)
        for i in rng.permutation(len(easy or questions)):
            question = (easy or questions)[i]
            labeler.tell(question, truth[question.row])
    return labeler.result()


def fickle(start: Start, truth: np.ndarray, rng: np.random.Generator) -> askless.Result:
    """Slip and correct, undo, and move the target to wherever the bound happens to stand."""
    labeler = start()
    while questions := labeler.ask(12):
        for question in questions:
            if rng.random() < 0.1:
                labeler.tell(question, rng.integers(2))
            labeler.tell(question, truth[question.row])
            if rng.random() < 0.1:
                labeler.undo(question)
        if labeler.progress.phase == "auditing" and 0 < (bound := labeler.result().bound) < 0.13:
            labeler.retarget(max_error=bound)
    return labeler.result()


def in_sittings(start: Start, truth: np.ndarray, rng: np.random.Generator) -> askless.Result:
    """Restart and undo. Split one class in two, and merge them once the audit trips on that."""
    answers = np.where((truth == 0) & (rng.random(N_ROWS) < 0.1), 2, truth)
    with tempfile.TemporaryDirectory() as folder:
        resume = partial(start, project=Path(folder) / "job.askless", classes=[0, 1])
        labeler = resume()
        while questions := labeler.ask(12):
            if rng.random() < 0.2:
                labeler = resume()
            with labeler.together():
                for question in questions[: rng.integers(6, 13)]:
                    labeler.tell(question, answers[question.row])
                    if rng.random() < 0.05:
                        labeler.undo(question)
            tripped = 2 in answers[[question.row for question in questions]]
            if tripped and 2 in labeler.classes and labeler.progress.phase != "teaching":
                labeler.catalogue.rename(2, 0)
                answers = truth
        truth[:] = answers  # If they were never merged, the two classes stand.
        return resume().result()


@dataclass(frozen=True)
class Case:
    pool: Callable[[np.random.Generator], Pool]
    drive: Driver = in_order
    max_answers: int | None = None
    answers: dict[int, int] | None = None


CASES = {
    "errors hidden among the surest rows": Case(hidden_errors),
    "random labels": Case(random_labels),
    "equal rows with different labels": Case(equal_rows),
    "a class never seen while teaching": Case(unseen_class, answers={0: 0}),
    "a file sorted by class": Case(sorted_by_class),
    "out of order, hard rows put off": Case(hidden_errors, hard_rows_put_off),
    "corrections, undo and a moving target": Case(hidden_errors, fickle),
    "a project with restarts, undo and a merge": Case(hidden_errors, in_sittings),
    "a budget of 60 answers": Case(hidden_errors, max_answers=60),
    "exact mode on an almost linear rule": Case(almost_linear, exactly),
}


def run(name: str, confidence: float, seed: int) -> tuple[bool, int]:
    """Return whether one run missed, and its answers."""
    case, rng = CASES[name], np.random.default_rng([seed, int(100 * confidence)])
    points, truth = case.pool(rng)
    start = partial(
        askless.Labeler,
        points,
        max_error=MAX_ERROR,
        confidence=confidence,
        max_answers=case.max_answers,
        answers=case.answers,
        random_state=rng,
    )
    result = case.drive(start, truth, rng)
    claim = min(result.bound, result.max_error if result.certificate else 1)
    return bool(np.mean(result.labels != truth) > claim), result.n_answers


def too_many(n_misses: int, n_runs: int, confidence: float) -> bool:
    """A one-sided binomial test of "the chance of a miss is at most 1 - confidence"."""
    test = stats.binomtest(n_misses, n_runs, 1 - confidence, alternative="greater")
    return bool(test.pvalue < SIGNIFICANCE)


def _start_worker() -> None:
    threadpool_limits(1)
    logging.getLogger("askless").setLevel(logging.ERROR)  # Failed spot checks are expected.


def study(n_runs: int, names: list[str]) -> Iterator[tuple[str, float, int, float]]:
    with ProcessPoolExecutor(initializer=_start_worker) as workers:
        for name in names:
            for confidence in (0.8, 0.95):
                runs = workers.map(partial(run, name, confidence), range(n_runs), chunksize=10)
                missed, answers = np.array(list(runs)).T
                yield name, confidence, int(missed.sum()), float(answers.mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--only", default="", help="run the pools whose names hold this text")
    options = parser.parse_args()
    n_runs, started, failed = options.runs, time.perf_counter(), False
    print("| pool | confidence | misses | allowed | mean answers |\n|---|--:|--:|--:|--:|")
    for name, confidence, n_misses, answers in study(
        n_runs, [name for name in CASES if options.only in name]
    ):
        verdict = " FAILED" if too_many(n_misses, n_runs, confidence) else ""
        failed |= bool(verdict)
        cells = f"{n_misses / n_runs:.1%}{verdict} | {1 - confidence:.0%} | {answers:.0f}"
        print(f"| {name} | {confidence:.0%} | {cells} |", flush=True)
    print(f"\n{n_runs:,} runs a line, in {time.perf_counter() - started:.0f} s.")
    sys.exit(failed)


if __name__ == "__main__":
    main()
