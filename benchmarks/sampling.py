"""What teaching on a working set costs in answers, beside learning on every row.

    python -m benchmarks.sampling --data DIR

No labelled set at hand is large enough. So each is regrown: rows are drawn from a mixture of
Gaussians that is fitted to each class's features.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

import askless
from askless.models import learner
from askless.steering import working
from benchmarks import sets

TARGETS = {"pendigits": 0.02, "mnist": 0.05, "sms_spam": 0.05, "spambase": 0.1}
WIDTH, ROWS_A_COMPONENT = 24, 250


def regrown(folder: Path, name: str, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    table, truth = sets.load(folder, name)
    points = sets.featurize(table).features.dense
    points = PCA(min(WIDTH, points.shape[1]), random_state=0).fit_transform(points).astype(float)
    parts = []
    for label, count in enumerate(np.bincount(truth)):
        mixture = GaussianMixture(1 + count // ROWS_A_COMPONENT, random_state=0)
        parts.append(mixture.fit(points[truth == label]).sample(n_rows * count // len(truth))[0])
    return np.vstack(parts, dtype="f"), np.repeat(np.arange(len(parts)), list(map(len, parts)))


def run(points: np.ndarray, truth: np.ndarray, target: float, seed: int) -> list[float]:
    """Return the answers and the true error with a working set, and then with none."""
    figures = []
    for large in (working.LARGE, len(points)):
        with mock.patch.object(working, "LARGE", large), mock.patch.object(learner, "_MANY", large):
            result = askless.label(points, truth.__getitem__, max_error=target, random_state=seed)
        figures += [result.n_answers, np.mean(result.labels != truth)]
    return figures


def main() -> None:
    parser = sets.options(__doc__, TARGETS, n_seeds=20)
    parser.add_argument("--rows", type=int, default=300_000)
    options = parser.parse_args()
    print("| set | target | answers | true error | on every row | true error | ratio |")
    print(f"|---|{'--:|' * 6}")
    logs, variances = [], []
    for name in options.sets:
        job = partial(run, *regrown(options.data, name, options.rows), TARGETS[name])
        with ProcessPoolExecutor() as workers:
            runs = np.array(list(workers.map(job, range(options.seeds))))
        ours, error, whole, their_error = means = runs.mean(axis=0)
        logs.append(np.log(ours / whole))
        variances.append((runs / means)[:, ::2].var(axis=0, ddof=1).sum() / options.seeds)
        cells = f"{ours:,.0f} | {error:.1%} | {whole:,.0f} | {their_error:.1%} | {ours / whole:.2f}"
        print(f"| {name} | {TARGETS[name]:.0%} | {cells} |", flush=True)
    error = np.sum(variances) ** 0.5 / len(logs)
    print(f"\nGeometric mean: {np.exp(np.mean(logs)):.3f}, with a standard error of {error:.3f}.")


if __name__ == "__main__":
    main()
