"""Time per answer and peak memory, beside scikit-activeml's margin loop.

    python -m benchmarks.pace --data DIR

Each set runs in a process of its own, whose peak memory includes reading and encoding.
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from scipy.stats import gmean

from benchmarks import rivals, sets

HEADER = "set | target | features, s | run, s | ms per answer | scikit-activeml | faster | peak GB"
LINE = "| {} | {:.0%} | {:.0f} | {:.1f} | {:.1f} | {:.1f} | {:.1f} | {:.2f} |"


def measure(folder: Path, name: str, n_seeds: int) -> list[tuple[float, ...]]:
    """Return the figures of one line for each target."""
    import sklearn.ensemble  # noqa: F401  Imports are start-up, and are timed for neither side.

    started = time.perf_counter()
    table, truth = sets.load(folder, name)
    featurizer = sets.featurize(table)
    preparing = time.perf_counter() - started

    runs = []
    for target in sets.TARGETS:
        started = time.perf_counter()
        results = (sets.simulate(table, truth, featurizer, target, s) for s in range(n_seeds))
        n_answers = sum(result.n_answers for result in results) / n_seeds
        runs.append((target, n_answers, (time.perf_counter() - started) / n_seeds))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)

    lines = []
    for target, n_answers, seconds in runs:
        ours = 1000 * seconds / n_answers
        peer = 1000 * rivals.margin_loop_seconds(featurizer.features.dense, truth, int(n_answers))
        lines.append((target, preparing, seconds, ours, peer, peer / ours, gigabytes))
    return lines


def main() -> None:
    options = sets.options(__doc__).parse_args()
    print(f"| {HEADER} |\n|---|{'--:|' * HEADER.count('|')}")
    ratios = []
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as worker:
        for name in options.sets:
            for line in worker.submit(measure, options.data, name, options.seeds).result():
                print(LINE.format(name, *line), flush=True)
                ratios.append(line[-2])
    print(f"\nGeometric mean: {gmean(ratios):.1f} times faster an answer.")


if __name__ == "__main__":
    main()
