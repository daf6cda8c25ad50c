"""Dasgupta's greedy rule: where it is near the best, and where nothing is good.

python -m benchmarks.papers.splitting
"""

import functools
import itertools

import numpy as np

from askless.exact.finite import GreedySplitter
from benchmarks import exact
from benchmarks.papers import plots


def optimal_questions(hypotheses: np.ndarray, prior: np.ndarray) -> float:
    """Try every tree of questions, and return the least mean depth."""
    yes_sets = [frozenset(np.flatnonzero(column)) for column in hypotheses.T]

    @functools.cache
    def cost(group: frozenset) -> float:
        splits = [
            cost(group & yes) + cost(group - yes) for yes in yes_sets if group & yes and group - yes
        ]
        return prior[list(group)].sum() + min(splits) if splits else 0

    return cost(frozenset(range(len(prior)))) / prior.sum()


def trap(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Half of the mass says no to everything. The rest is n pairs, each half as likely as the last.

    One question picks out each pair, and two more pick out all left and all right members. Those
    two would settle the likeliest hypothesis, but a pair always splits the mass a little better.
    """
    pairs = np.hstack([np.repeat(np.eye(n), 2, axis=0), np.tile(np.eye(2), (n, 1))])
    prior = np.append(0.5, np.repeat(0.5 ** np.arange(3, n + 3), 2))
    return np.vstack([np.zeros(n + 2), pairs]) > 0, prior


def arcs(m: int) -> np.ndarray:
    """Every way that a line can label m points on a circle."""
    rows = [np.roll(np.arange(m) < length, start) for length in range(m + 1) for start in range(m)]
    return np.unique(rows, axis=0)


def choices(m: int, d: int) -> np.ndarray:
    return np.array([np.isin(range(m), chosen) for chosen in itertools.combinations(range(m), d)])


def draw(panel, title: str, xlabel: str, xs, curves: dict, bounds: dict) -> None:
    for (name, ys), colour in zip(curves.items(), (plots.BLUE, plots.ORANGE), strict=False):
        panel.plot(xs, ys, color=colour, marker=".", label=name)
        print(f"{title}; {name}; at {list(map(int, xs))}: {np.round(ys, 2)}", flush=True)
    for name, ys in bounds.items():
        panel.plot(xs, ys, ":", color=plots.GREY, label=name)
    panel.set(xlabel=xlabel, ylabel="questions", ylim=(0, None))
    panel.set_title(title, fontsize=10)
    panel.legend(frameon=False, fontsize=9)


def on_a_line(m: int, seed: int) -> int:
    x = (rng := exact.pool_rng(seed)).random(m)
    return len(exact.solve(x[:, None], x - rng.random(), seed=seed, compare_cost=None).answers)


def draw_ratios(panel, n_cases: int = 300) -> None:
    rng = np.random.default_rng(0)
    ratios, bounds = [], []
    for _ in range(n_cases):
        hypotheses = np.unique(rng.random((rng.integers(5, 13), 8)) < rng.uniform(0.2, 0.5), axis=0)
        prior = rng.dirichlet(np.full(len(hypotheses), rng.choice([1, 20])))
        greedy = GreedySplitter(hypotheses, prior).expected_questions()
        ratios.append(greedy / optimal_questions(hypotheses, prior))
        bounds.append(4 * np.log(1 / prior.min()))
    panel.scatter(bounds, ratios, s=8, color=plots.BLUE)
    panel.set(xlabel="the bound, 4 ln(1 / min π)", ylabel="greedy / optimal")
    panel.set_title(f"{n_cases} random classes", fontsize=10)
    print(f"Greedy / optimal: mean {np.mean(ratios):.3f}, most {max(ratios):.3f}", end="; ")
    print(f"least bound {min(bounds):.1f}")


def main() -> None:
    figure, panels = plots.panels(2, 3)
    ms = 4 ** np.arange(1, 6)
    listed = [GreedySplitter(np.tri(m + 1, m, -1)).expected_questions() for m in ms]
    sampled = [np.mean([on_a_line(m, seed) for seed in range(20)]) for m in ms]
    curves = {"listed thresholds": listed, "sampled rules": sampled}
    draw(panels[0], "thresholds on a line", "points m", ms, curves, {"log₂ m": np.log2(ms)})
    panels[0].set(xscale="log")

    draw_ratios(panels[1])

    ns = np.arange(2, 13, 2)
    curves = {
        "greedy": [GreedySplitter(*trap(n)).expected_questions() for n in ns],
        "optimal": [optimal_questions(*trap(n)) for n in ns],
    }
    draw(panels[2], "2n + 1 hypotheses that defeat greedy", "n", ns, curves, {"n / 2": ns / 2})

    ms = 2 ** np.arange(2, 8)
    depths = [GreedySplitter(arcs(m)).depths() for m in ms]
    worst, average = {"worst": [*map(np.max, depths)]}, {"average": [*map(np.mean, depths)]}
    draw(panels[3], "lines through a circle", "points m", ms, worst, {"m": ms})
    draw(
        panels[4], "lines through a circle", "points m", ms, average, {"2 log₂ m": 2 * np.log2(ms)}
    )
    panels[4].set(xscale="log")

    ms = np.arange(6, 31, 6)
    curves = {
        f"d = {d}": [GreedySplitter(choices(m, d)).expected_questions() for m in ms] for d in (2, 3)
    }
    draw(panels[5], "exactly d positives", "points m", ms, curves, {"m / 8": ms / 8})
    plots.save(figure, "exact-splitting")


if __name__ == "__main__":
    main()
