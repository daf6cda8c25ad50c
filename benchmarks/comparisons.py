"""The cost of certifying 5% when a comparison costs a quarter of a label.

    python -m benchmarks.comparisons --data DIR

The column `score` answers comparisons. People compared only some pairs, so they are stood in for by
a judge who prefers a row with chance expit(s · difference), with scores in standard deviations. The
sharpness s is set so that two such judges agree as often as two of the people did, on their pairs.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

import askless
from benchmarks import sets

TARGET, COST = 0.05, 0.25
NAMES = ("california_housing", "wine_quality", "humour", "convincing")
CROWDS = ("convincing", "humour")


def standard_scores(folder: Path, name: str) -> np.ndarray:
    scores = sets.numbers(sets.read(folder, name), "score")
    return scores / scores.std()


def sharpness(folder: Path, name: str) -> float:
    ids, pairs = sets.read(folder, name)["id"].to_pylist(), sets.read(folder, f"{name}_pairs")
    score = dict(zip(ids, standard_scores(folder, name), strict=True))
    first, second = (np.array([score[i] for i in pairs[side].to_pylist()]) for side in "ab")
    a, b = sets.numbers(pairs, "votes_a"), sets.numbers(pairs, "votes_b")
    agreement = np.sum(a * (a - 1) + b * (b - 1)) / np.sum((a + b) * (a + b - 1))

    def excess(s: float) -> float:
        chance = expit(s * (first - second))
        return np.mean(chance**2 + (1 - chance) ** 2) - agreement

    return brentq(excess, 0, 50)


def measure(folder: Path, n_seeds: int, name: str) -> np.ndarray:
    """Return the cost with labels alone, then with exact, noisy and worthless comparisons."""
    (table, truth), scores = sets.load(folder, name), standard_scores(folder, name)
    featurizer, positive = sets.featurize(table), truth[scores.argmax()]

    def cost(sharp: float | None, seed: int) -> float:
        rng = np.random.default_rng(seed)

        def compare(i: int, j: int) -> bool:
            if sharp == np.inf:
                return scores[i] >= scores[j]
            return rng.random() < expit(sharp * (scores[i] - scores[j]))

        offer = {} if sharp is None else {"compare_cost": COST, "positive": positive}
        labeler = sets.start(table, featurizer, TARGET, seed, **offer)
        return askless.finish(labeler, truth.item, compare=compare if offer else None).cost

    judges = None, np.inf, *(sharpness(folder, crowd) for crowd in CROWDS), 0
    return np.array([[cost(judge, seed) for judge in judges] for seed in range(n_seeds)])


def main() -> None:
    options = sets.options(__doc__, NAMES).parse_args()
    crowds = "".join(f" as on {crowd} |" for crowd in CROWDS)
    print(f"| set | labels alone | exact |{crowds} coin flips | worst run |\n|---|" + 6 * "--:|")
    with ProcessPoolExecutor() as workers:
        measured = workers.map(partial(measure, options.data, options.seeds), options.sets)
        for name, costs in zip(options.sets, measured, strict=True):
            alone, *others = costs.mean(axis=0)
            cells = "".join(f" {cost:,.0f} ({cost / alone:.2f}) |" for cost in others)
            worst = (costs[:, 1:] / costs[:, :1]).max()
            print(f"| {name} | {alone:,.0f} |{cells} {worst:.2f} |", flush=True)


if __name__ == "__main__":
    main()
