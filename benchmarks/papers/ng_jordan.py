"""Ng and Jordan's 15 learning curves, with the hybrid beside its two parents.

python -m benchmarks.papers.ng_jordan --data DIR
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa

from askless.data import notation
from askless.data.pool import load
from askless.estimators.reader import Reader
from benchmarks import sets
from benchmarks.papers import learning_curves as curves
from benchmarks.papers import plots
from benchmarks.papers.learning_curves import BAYES, HYBRID, PAPER

# Read off the paper's Figure 1: the largest size, the errors there of naive Bayes and of logistic
# regression, and the size at which the curves cross.
CONTINUOUS = {
    "pima": (60, 28, 27, 42),
    "adult_continuous": (30, 28.5, 24.5, 13),
    "boston": (60, 23.7, 20.3, 26),
    "optdigits_0v1": (155, 0.4, 1.6, np.nan),
    "optdigits_2v3": (155, 2, 3.2, np.nan),
    "ionosphere": (97, 22.8, 20, 55),
    "liver_disorders": (60, 45.3, 35.5, 4),
    "sonar": (102, 30.3, 28.4, 35),
}
DISCRETE = {
    "adult_discrete": (380, 21, 21, 350),
    "promoters": (97, 9, 27, np.nan),
    "lymphography": (135, 14, 16.5, np.nan),
    "breast_cancer": (270, 25.6, 29, np.nan),
    "lenses": (23, 18, 15, 21),
    "sick": (116, 6.7, 8, np.nan),
    "voting_records": (70, 9.5, 8, 48),
}
PUBLISHED = CONTINUOUS | DISCRETE
N_SIZES = 8
MAX_TEST_ROWS = 500


def task(folder: Path, name: str) -> tuple[np.ndarray | pa.Table, np.ndarray]:
    """Return a task as in the paper: two classes, and columns all continuous or all discrete."""
    table, y = sets.load(folder / "ng-jordan", name)
    if name in CONTINUOUS:
        return np.column_stack([notation.numbers(column) for column in table.columns]), y
    if name == "lenses":  # No lenses, against hard or soft ones.
        y = (y == np.bincount(y).argmax()).astype(int)
    if name == "lymphography":  # Two classes hold 142 of the 148 rows.
        kept = np.flatnonzero(np.bincount(y)[y] > 10)
        table, y = table.take(kept), np.unique(y[kept], return_inverse=True)[1]
    names = [n for n in table.column_names if name != "sick" or notation.numbers(table[n]) is None]
    return pa.table({n: table[n].dictionary_encode() for n in names}), y


def split(y: np.ndarray, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return random training rows that include both classes, and test rows."""
    while True:
        rows = rng.choice(len(y), min(len(y), size + MAX_TEST_ROWS), replace=False)
        if np.ptp(y[rows[:size]]):
            return rows[:size], rows[size:]


def errors(X, y: np.ndarray, size: int, n_splits: int, rng: np.random.Generator) -> np.ndarray:
    """Return the four learners' test errors, with shape (4, n_splits)."""
    pool, found = load(X), np.empty((4, n_splits))
    matrix = Reader(pool)(pool).matrix  # For the paper's learner alone.
    for i in range(n_splits):
        train, test = split(y, size, rng)
        shown, hidden = pool.take(train).cells, pool.take(test).cells
        found[:PAPER, i] = curves.hybrid_errors(shown, y[train], hidden, y[test])
        found[PAPER, i] = curves.paper_error(matrix[train], y[train], matrix[test], y[test], rng)
    return found


def against_parents(found: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Return mean errors, the hybrid's excess over its better parent, and its standard error."""
    by_split = 100 * found[:PAPER].mean(axis=1)
    means = by_split.mean(axis=1)
    excess = by_split[HYBRID] - by_split[means[:HYBRID].argmin()]
    return means, excess.mean(), excess.std(ddof=1) / np.sqrt(len(excess))


def verdict(means: np.ndarray) -> str:
    """Sum up mean errors with shape (n_tasks, 3)."""
    n_close = np.sum(means[:, HYBRID] - means[:, :HYBRID].min(axis=1) <= 0.5)
    overall = " / ".join(f"{mean:.2f}" for mean in means.mean(axis=0))
    return f"within half a point of the better parent on {n_close} of {len(means)}; means {overall}"


def against_paper(name: str, sizes: np.ndarray, mean: np.ndarray) -> str:
    _, bayes, logistic, published = PUBLISHED[name]
    crossings = published, curves.crossing(sizes, mean[BAYES], mean[PAPER])
    return (
        f"| {name} | {sizes[-1]} | {bayes} / {100 * mean[BAYES, -1]:.1f} "
        f"| {logistic} / {100 * mean[PAPER, -1]:.1f} "
        f"| {' / '.join('never' if np.isnan(size) else f'{size:.0f}' for size in crossings)} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds ng-jordan/")
    parser.add_argument("--splits", type=int, default=100, help="for each point and seed")
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    options = parser.parse_args()

    figure, panels = plots.panels(5, 3, height=2.4)
    comparisons, all_means, by_seed = [], [], []
    print(
        "| task | naive Bayes | logistic | hybrid | hybrid less the better |\n|---|--:|--:|--:|--:|"
    )
    for number, (name, (largest, *published, _)) in enumerate(PUBLISHED.items()):
        X, y = task(options.data, name)
        sizes = np.linspace(0, largest, N_SIZES + 1)[1:].round().astype(int)
        # A task whose rows nearly run out has few to test on, and needs more splits.
        n_splits = options.splits * (5 if len(y) - largest < 5 else 1)
        runs = [
            np.stack([errors(X, y, size, n_splits, rng) for size in sizes], axis=1)
            for rng in (np.random.default_rng([seed, number]) for seed in options.seeds)
        ]
        by_seed.append([against_parents(run)[0] for run in runs])
        found = np.concatenate(runs, axis=2)

        means, excess, noise = against_parents(found)
        cells = " | ".join(f"{mean:.1f}" for mean in means)
        print(f"| {name} | {cells} | {excess:+.2f} ± {noise:.2f} |", flush=True)
        all_means.append(means)
        mean = found.mean(axis=2)
        comparisons.append(against_paper(name, sizes, mean))
        curves.draw_curves(panels[number], sizes, mean, name)
        for error, color in zip(published, (plots.ORANGE, plots.GREY), strict=True):
            panels[number].plot(largest, error, "x", color=color, label="published")

    print(f"| mean | {' | '.join(f'{mean:.2f}' for mean in np.mean(all_means, axis=0))} | |")
    print(f"\nAll seeds: {verdict(np.array(all_means))}")
    for seed, means in zip(options.seeds, np.swapaxes(by_seed, 0, 1), strict=True):
        print(f"Seed {seed}: {verdict(means)}")
    print(
        "\nPublished / ours:\n\n| task | labels | naive Bayes | unregularised | curves cross at |"
    )
    print("|---|--:|--:|--:|--:|", *comparisons, sep="\n")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    figure.supxlabel("labelled rows")
    figure.supylabel("test error, %")
    plots.save(figure, "ng-jordan")


if __name__ == "__main__":
    main()
