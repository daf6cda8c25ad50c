"""Answers, what they went on, and true error, beside two recipes built from scikit-learn.

    python -m benchmarks.answers --data DIR

Counts of answers carry over between machines, so sets run side by side.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from askless.events import Kind
from benchmarks import rivals, sets

HEADER = (
    "set | target | answers | teaching | outright | draws | true error "
    "| usual recipe | fewer | best single recipe | fewer"
)
LINE = "| {} | {:.0%} |" + 4 * " {:,.0f} |" + " {:.1%} |" + 2 * " {:,.0f} | {:.2f} |"


def measure(folder: Path, n_seeds: int, name: str) -> list[tuple[float, ...]]:
    """Return the figures of one line for each target."""
    table, truth = sets.load(folder, name)
    featurizer = sets.featurize(table)
    features = rivals.usual_features(table)
    theirs = [
        [rivals.follow(recipe, features, truth, sets.TARGETS, seed) for seed in range(n_seeds)]
        for recipe in (rivals.USUAL, rivals.BEST_SINGLE)
    ]

    def run(target: float, seed: int) -> tuple[float, ...]:
        result = sets.simulate(table, truth, featurizer, target, seed)
        kinds = result.job.log.questions["kind"]
        split = (np.sum(kinds == kind) for kind in (Kind.TEACH, Kind.OUTRIGHT, Kind.DRAW))
        return result.n_answers, *split, np.mean(result.labels != truth)

    lines = []
    for target, (usual, single) in zip(sets.TARGETS, np.mean(theirs, axis=1).T, strict=True):
        ours = np.mean([run(target, seed) for seed in range(n_seeds)], axis=0)
        lines.append((target, *ours, usual, usual / ours[0], single, single / ours[0]))
    return lines


def main() -> None:
    options = sets.options(__doc__).parse_args()
    print(f"| {HEADER} |\n|---|{'--:|' * HEADER.count('|')}")
    ratios = {"tuned on": [], "not tuned on": [], "all": []}
    with ProcessPoolExecutor() as workers:
        measured = workers.map(partial(measure, options.data, options.seeds), options.sets)
        for name, lines in zip(options.sets, measured, strict=True):
            for line in lines:
                print(LINE.format(name, *line), flush=True)
                for group in ("tuned on" if name in sets.TUNED_ON else "not tuned on", "all"):
                    ratios[group].append((line[-3], line[-1]))
    for group in filter(ratios.get, ratios):
        usual, single = gmean(ratios[group])
        print(f"{group}: {usual:.2f} times fewer than the usual, {single:.2f} than the best single")


if __name__ == "__main__":
    main()
