"""Balcan, Blum and Yang (2004): confidence spreads along a noisy expander, and between intervals.

python -m benchmarks.papers.expansion
"""

import numpy as np
from scipy import sparse

from askless import CoTrainingClassifier
from benchmarks.papers import plots

N, DEGREE, N_SEEDS, N_RUNS, N_ROUNDS = 5_000, 3, 5, 10, 22
INTERVAL = 0.3, 0.7


def bipartite(noise: float, rng: np.random.Generator, n: int = N):
    """Return the graph's edges as rows, its two sides as views, and each edge's left class."""
    left = np.repeat(np.arange(2 * n), DEGREE)
    truth = left < n
    ends_positive = truth ^ (rng.random(len(left)) < noise)
    right = rng.integers(n, size=len(left)) + n * ~ends_positive
    nodes = sparse.eye_array(2 * n, format="csr")
    edges = sparse.hstack([nodes[left], nodes[right]], format="csr")
    return edges, [slice(2 * n), slice(2 * n, None)], truth


def intervals(drift: float, rng: np.random.Generator, n: int = 4_000):
    """Return two numbers a row, both inside the interval or both outside, and which it is.

    Within a class, the second lies at most `drift` of the class's width from the first.
    """
    truth = rng.random(n) < 0.5
    first = rng.random(n)
    second = 1 - np.abs(1 - np.abs(first + rng.uniform(-drift, drift, n)))  # Reflected at the ends.
    places, (low, high) = np.column_stack([first, second]), INTERVAL
    outside = places * (1 - high + low)
    outside += (high - low) * (outside > low)
    return np.where(truth[:, None], low + places * (high - low), outside), truth


def seeds(truth, n: int, rng: np.random.Generator, candidates=True):
    """Label `n` of the positives, and nothing else."""
    y = np.full(len(truth), None)
    y[rng.choice(np.flatnonzero(truth & candidates), n, replace=False)] = True
    return y


def coverage(X, views, y, truth):
    """Return the shares of positives and of negatives covered, from round 0 on."""
    model = CoTrainingClassifier(
        views, method="positives", stop_early=False, max_rounds=N_ROUNDS + 1
    )
    covered, shares = y.astype(bool), []
    for added in model.fit(X, y).added_:  # What one round covers, the next adds.
        covered[added] = True
        shares.append([covered[truth].mean(), covered[~truth].mean()])
    shares = shares or [[covered[truth].mean(), 0]]
    return np.array(shares + shares[-1:] * (N_ROUNDS + 1 - len(shares))).T


def draw_graph(panel, noise: float) -> None:
    runs = []
    for seed in range(N_RUNS):
        rng = np.random.default_rng(seed)
        X, views, truth = bipartite(noise, rng)
        y = seeds(truth, N_SEEDS, rng)
        positives, negatives = coverage(X, views, y, truth)
        accuracy = (positives + 1 - negatives) / 2
        model = CoTrainingClassifier(views, method="positives").fit(X, y)
        stop = model.n_rounds_
        runs.append([accuracy.argmax(), accuracy.max(), stop, model.score(X, truth), accuracy[-1]])
        if seed == 0:
            panel.plot(positives, color=plots.GREEN, label="positives covered")
            panel.plot(negatives, color=plots.RED, label="negatives covered")
            panel.plot(accuracy, color=plots.BLUE, lw=2.5, label="accuracy")
            panel.plot(stop, accuracy[stop], "ko", ms=9, mfc="none", label="askless stops")
    panel.set(title=f"Bipartite graph, noise {noise}", xlabel="round")
    report = (
        "noise {}: best round {:.1f}, accuracy {:.1%}; stops at {:.1f}, {:.1%}; unstopped {:.1%}"
    )
    print(report.format(noise, *np.mean(runs, axis=0)))


def draw_intervals(panel, name: str, drift: float, colour: str) -> None:
    runs = []
    for seed in range(N_RUNS):
        rng = np.random.default_rng(seed)
        X, truth = intervals(drift, rng)
        y = seeds(truth, N_SEEDS, rng, np.abs(X[:, 0] - 0.5) < 0.02)
        model = CoTrainingClassifier([0, 1], method="positives").fit(X, y)
        runs.append([model.expansion(X), model.predict(X)[truth].mean(), model.n_rounds_])
        if seed == 0:
            label = f"{name}: expansion {runs[0][0]:.2f}"
            panel.plot(coverage(X, [0, 1], y, truth)[0], color=colour, label=label)
    report = "intervals, {}: expansion {:.2f}; {:.1%} of positives found in {:.1f} rounds"
    print(report.format(name, *np.mean(runs, axis=0)))


def main() -> None:
    figure, (noisy, cleaner, last) = plots.panels(1, 3, width=12, height=3.8)
    draw_graph(noisy, 0.01)
    draw_graph(cleaner, 0.001)
    noisy.legend(frameon=False, loc="lower right")
    draw_intervals(last, "independent", 1, plots.BLUE)
    draw_intervals(last, "near", 0.1, plots.GREEN)
    draw_intervals(last, "equal", 0, plots.ORANGE)
    last.set(
        title="Two-view intervals", xlabel="round", ylabel="positives covered", ylim=(-0.05, 1.05)
    )
    last.legend(frameon=False, loc="center right")
    plots.save(figure, "expansion")


if __name__ == "__main__":
    main()
