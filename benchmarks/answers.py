"""Answers, true error, time and peak memory, beside the usual recipe and scikit-activeml.

    python -m benchmarks.answers --data DIR

Each set runs in a process of its own, whose peak memory includes reading and encoding.
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
from scipy.stats import gmean

import askless
from benchmarks import rivals, sets

TARGETS = (0.05, 0.02)
HEADER = (
    "set | target | answers | true error | usual recipe | its error | fewer "
    "| features, s | run, s | ms per answer | scikit-activeml | faster | peak GB"
)


def measure(folder: Path, name: str, n_seeds: int) -> list[dict[str, float]]:
    import sklearn.ensemble  # noqa: F401  Imports are start-up, and are timed for neither side.

    started = time.perf_counter()
    table, truth = sets.load(folder, name)
    featurizer = sets.featurize(table)
    preparing = time.perf_counter() - started

    def run(target: float, seed: int) -> tuple[int, float, float]:
        started = time.perf_counter()
        # Features depend on neither seed nor target, so one set serves every run, and the peer.
        with mock.patch("askless.workshop.Featurizer", return_value=featurizer):
            result = askless.label(table, truth.__getitem__, max_error=target, random_state=seed)
        return result.n_answers, np.mean(result.labels != truth), time.perf_counter() - started

    ours = [np.mean([run(target, seed) for seed in range(n_seeds)], axis=0) for target in TARGETS]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    features, rows = rivals.usual_features(table), []
    for target, (answers, error, seconds) in zip(TARGETS, ours, strict=True):
        usual = [rivals.usual_recipe(features, truth, target, seed) for seed in range(n_seeds)]
        usual_answers, usual_error = np.mean(usual, axis=0)
        peer = rivals.margin_loop_seconds(featurizer.features.dense, truth, int(answers))
        rows.append(
            {
                "target": target,
                "answers": answers,
                "error": error,
                "usual": usual_answers,
                "usual_error": usual_error,
                "fewer": usual_answers / answers,
                "preparing": preparing,
                "seconds": seconds,
                "ms": 1000 * seconds / answers,
                "peer_ms": 1000 * peer,
                "faster": peer * answers / seconds,
                "gb": peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024),
            }
        )
    return rows


def main() -> None:
    options = sets.options(__doc__).parse_args()
    print(f"| {HEADER} |\n|---|{'--:|' * HEADER.count('|')}")
    line = (
        "{target:.0%} | {answers:,.0f} | {error:.1%} | {usual:,.0f} | {usual_error:.1%} | "
        "{fewer:.2f} | {preparing:.0f} | {seconds:.1f} | {ms:.1f} | {peer_ms:.1f} | "
        "{faster:.1f} | {gb:.2f}"
    )
    rows = []
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as worker:
        for name in options.sets:
            for row in worker.submit(measure, options.data, name, options.seeds).result():
                print(f"| {name} | {line.format_map(row)} |", flush=True)
                rows.append(row)
    fewer, faster = (gmean([row[key] for row in rows]) for key in ("fewer", "faster"))
    print(f"\nGeometric means: {fewer:.2f} times fewer answers, {faster:.1f} times faster each.")


if __name__ == "__main__":
    main()
