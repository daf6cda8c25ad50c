"""Answers, what they went on, and true error, beside two recipes built from scikit-learn.

    python -m benchmarks.answers --data DIR

Counts of answers carry over between machines, so sets run side by side.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from askless.log.events import Kind
from benchmarks import rivals, sets

HEADER = "set | target | answers | teaching | outright | draws | true error"
LINE = "| {} | {:.0%} |" + 4 * " {:,.0f} |" + " {:.1%} |"
RECIPES = {"usual recipe": rivals.USUAL, "best single recipe": rivals.BEST_SINGLE}


def measure(folder: Path, n_seeds: int, recipes: list[str], name: str) -> list[tuple]:
    """Return, for each target, askless's figures and each recipe's answers."""
    table, truth = sets.load(folder, name)
    featurizer, seeds = sets.featurize(table), range(n_seeds)
    theirs = np.empty((len(recipes), len(sets.TARGETS)))
    features = rivals.usual_features(table) if recipes else None
    for i, recipe in enumerate(map(RECIPES.get, recipes)):
        runs = [rivals.follow(recipe, features, truth, sets.TARGETS, seed) for seed in seeds]
        theirs[i] = np.mean(runs, axis=0)

    def run(target: float, seed: int) -> tuple[float, ...]:
        result = sets.simulate(table, truth, featurizer, target, seed)
        kinds = result.job.log.questions["kind"]
        split = (np.sum(kinds == kind) for kind in (Kind.TEACH, Kind.OUTRIGHT, Kind.DRAW))
        return result.n_answers, *split, np.mean(result.labels != truth)

    ours = [np.mean([run(target, seed) for seed in seeds], axis=0) for target in sets.TARGETS]
    return list(zip(sets.TARGETS, ours, theirs.T, strict=True))


def main() -> None:
    parser = sets.options(__doc__)
    parser.add_argument("--alone", action="store_true", help="leave the recipes out")
    options = parser.parse_args()
    recipes = [] if options.alone else list(RECIPES)
    header = HEADER + "".join(f" | {recipe} | fewer" for recipe in recipes)
    print(f"| {header} |\n|---|{'--:|' * header.count('|')}")
    ratios = {"tuned on": [], "not tuned on": [], "all": []}
    with ProcessPoolExecutor() as workers:
        measured = workers.map(partial(measure, options.data, options.seeds, recipes), options.sets)
        for name, lines in zip(options.sets, measured, strict=True):
            for target, ours, theirs in lines:
                beside = "".join(f" {n:,.0f} | {n / ours[0]:.2f} |" for n in theirs)
                print(LINE.format(name, target, *ours) + beside, flush=True)
                for group in ("tuned on" if name in sets.TUNED_ON else "not tuned on", "all"):
                    ratios[group].append(theirs / ours[0])
    for group in filter(ratios.get, ratios):
        for recipe, ratio in zip(recipes, gmean(ratios[group]), strict=True):
            print(f"{group}: {ratio:.2f} times fewer than the {recipe}")


if __name__ == "__main__":
    main()
