"""How good is the forecast of the answers left, from half-way through a job?

    python -m benchmarks.forecast --data DIR

It is compared with the answers really left at 50%, 60%, ... 90% of each run.
"""

import numpy as np

import askless
from benchmarks import sets

FACTOR = 1.5


def ratios(labeler: askless.Labeler, truth: np.ndarray) -> np.ndarray:
    """Return forecast / real at the five points of one run."""
    forecasts = []
    while questions := labeler.ask():
        forecasts.append(labeler.progress.n_left)
        labeler.tell(questions[0], truth[questions[0].row])
    points = (len(forecasts) * np.arange(5, 10)) // 10
    return np.array([forecasts[i] / (len(forecasts) - i) for i in points])


def main() -> None:
    options = sets.options(__doc__).parse_args()
    print(
        "| set | runs | close at half-way | at most points | at all five |\n|---|--:|--:|--:|--:|"
    )

    def report(name: str, close: np.ndarray) -> None:
        counts = len(close), close[:, 0].sum(), (close.mean(axis=1) > 0.5).sum(), close.all(1).sum()
        print(f"| {name} | {' | '.join(map(str, counts))} |", flush=True)

    closes = []
    for name in options.sets:
        table, truth = sets.load(options.data, name)
        featurizer, seeds = sets.featurize(table), range(options.seeds)
        runs = [ratios(sets.start(table, featurizer, 0.05, seed), truth) for seed in seeds]
        closes.append(np.abs(np.log(runs)) <= np.log(FACTOR))
        report(name, closes[-1])
    report("all", np.vstack(closes))


if __name__ == "__main__":
    main()
