"""Is the promise true? Many runs on pools built to break it.

    python -m benchmarks.calibration --runs 1000

A miss is a run that ends with a false claim. The promise misses if a certificate or a bound, on the
error or on recall, is better than the truth. Each side of an interval is allowed half as many.
"""

import argparse
import logging
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

import askless
from benchmarks import calibration_jobs, calibration_main

SIGNIFICANCE = 0.001
CASES = calibration_main.CASES | calibration_jobs.CASES
# Each claim's part of the chance of a miss. The share is that of class 1.
CLAIMS = {
    "promise": 1,
    "error, low": 0.5,
    "error, high": 0.5,
    "share, low": 0.5,
    "share, high": 0.5,
}


def breaks_promise(result: askless.Result, truth: np.ndarray) -> bool:
    has_label, certificate = result.source != "unsure", result.certificate
    for label, bound in result.recall.items():
        claim = max(bound, certificate.min_recall[label] if certificate else 0)
        if (truth == label).any() and np.mean(result.labels[truth == label] == label) < claim:
            return True
    if result.max_error is None or not has_label.any():
        return False
    claim = min(result.bound, result.max_error if certificate else 1)
    return bool(np.mean(result.labels[has_label] != truth[has_label]) > claim)


def misses(result: askless.Result, truth: np.ndarray) -> list[bool]:
    """Tell for each of the `CLAIMS` whether it is false."""
    log, labels = result.job.log, result.labels
    if result.n_abstained and log.frozen is not None:  # The interval counts withheld labels.
        labels = np.where(result.source == "unsure", log.classes.decode(log.frozen.labels), labels)
    error, share = np.mean(labels != truth), np.mean(truth == 1)
    (error_low, error_high), (low, high) = result.error_interval, result.shares.get(1, (0, 1))
    sides = [error < error_low, error > error_high, share < low, share > high]
    return [breaks_promise(result, truth), *sides]


def run(name: str, confidence: float, seed: int) -> list[int]:
    """Return one run's misses, followed by its answers."""
    rng = np.random.default_rng([seed, int(100 * confidence)])
    start = partial(askless.Labeler, confidence=confidence, random_state=rng)
    result, truth = CASES[name](start, rng)
    return [*misses(result, truth), result.n_answers]


def too_many(n_misses: int, n_runs: int, allowed: float) -> bool:
    """A one-sided binomial test of "the chance of a miss is at most `allowed`"."""
    return bool(stats.binomtest(n_misses, n_runs, allowed, "greater").pvalue < SIGNIFICANCE)


def failures(runs: np.ndarray, confidence: float) -> list[str]:
    """Name the claims that missed too often in these results of `run`."""
    return [
        claim
        for (claim, part), n_misses in zip(CLAIMS.items(), runs.sum(axis=0), strict=False)
        if too_many(int(n_misses), len(runs), part * (1 - confidence))
    ]


def _start_worker() -> None:
    threadpool_limits(1)
    logging.getLogger("askless").setLevel(logging.ERROR)  # Failed spot checks are expected.


def study(
    n_runs: int, names: list[str], levels: list[float], n_workers: int | None
) -> Iterator[tuple[str, float, np.ndarray]]:
    with ProcessPoolExecutor(n_workers, initializer=_start_worker) as workers:
        for name in names:
            for confidence in levels:
                runs = workers.map(partial(run, name, confidence), range(n_runs), chunksize=10)
                yield name, confidence, np.array(list(runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--only", default="", help="run the pools whose names hold this text")
    parser.add_argument("--confidence", type=float, nargs="+", default=[0.8, 0.95])
    parser.add_argument("--workers", type=int, help="by default, one for each core")
    options = parser.parse_args()
    names = [name for name in CASES if options.only in name]
    started, has_failed = time.perf_counter(), False
    print(f"| pool | confidence | {' | '.join(CLAIMS)} | mean answers |")
    print("|---|" + "--:|" * (len(CLAIMS) + 2))
    for name, confidence, runs in study(options.runs, names, options.confidence, options.workers):
        failed, (*rates, answers) = failures(runs, confidence), runs.mean(axis=0)
        has_failed |= bool(failed)
        cells = (f"{x:.1%}{' FAILED' * (c in failed)}" for c, x in zip(CLAIMS, rates, strict=True))
        print(f"| {name} | {confidence:.0%} | {' | '.join(cells)} | {answers:.0f} |", flush=True)
    print(f"\n{options.runs:,} runs a line, in {time.perf_counter() - started:.0f} s.")
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
