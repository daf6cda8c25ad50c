"""What comparisons save, after Kane, Lovett, Moran and Zhang, and Hopkins, Kane and Lovett.

python -m benchmarks.papers.comparisons
"""

import numpy as np
from scipy.optimize import nnls

from askless.exact.reliable import ReliableClassifier
from benchmarks import exact
from benchmarks.papers import plots

SEEDS = range(3)
LEARNERS = {
    "rounds, labels only": ("rounds", None, plots.ORANGE, "--"),
    "rounds, with comparisons": ("rounds", 1, plots.ORANGE, "-"),
    "greedy, labels only": ("greedy", None, plots.BLUE, "--"),
    "greedy, with comparisons": ("greedy", 1, plots.BLUE, "-"),
}


def in_ball(n: int, d: int, rng: np.random.Generator) -> np.ndarray:
    return exact.on_sphere(n, d, rng) * rng.random((n, 1)) ** (1 / d)


def ball_pool(n: int, d: int, rng: np.random.Generator):
    """The worst case: the plane only touches the ball, so every row is positive."""
    X = in_ball(n, d, rng)
    return X, X @ exact.on_sphere(1, d, rng)[0] + 1


def circle_pool(n: int, d: int, rng: np.random.Generator):
    X = exact.on_sphere(n, d, rng)
    return X, X @ exact.on_sphere(1, d, rng)[0] + 1


def draw_questions(panel, title: str, pool, shapes: list[tuple[int, int]]) -> None:
    sizes, widths = zip(*shapes, strict=True)
    for name, (method, cost, colour, line) in LEARNERS.items():
        means = []
        for shape in shapes:
            runs = [
                exact.solve(
                    *pool(*shape, exact.pool_rng(s)), seed=s, compare_cost=cost, method=method
                )
                for s in SEEDS
            ]
            means.append(np.mean(exact.counts(runs)))
        along = sizes if sizes[0] != sizes[1] else widths
        panel.plot(along, means, line, color=colour, marker=".", label=name)
        print(f"{title}; {name}; at {along}: {np.round(means).astype(int)}", flush=True)
    if along is sizes:
        panel.set(xlabel="rows n", xscale="log")
    else:
        panel.set(xlabel="dimension d")
    panel.set_xticks(along, map(str, along))
    panel.minorticks_off()
    panel.set(ylabel="questions", ylim=(0, None))
    panel.set_title(title, fontsize=10)


def has_inferable_row(X: np.ndarray, scores: np.ndarray) -> bool:
    """Say whether labelling and sorting all rows but some one would force that one's label."""
    order = np.argsort(scores)
    Z, signs = np.column_stack([X, np.ones(len(X))])[order], np.sign(scores[order])[:, None]
    for i in range(len(Z)):
        others, their_signs = np.delete(Z, i, axis=0), np.delete(signs, i, axis=0)
        normals = np.vstack([their_signs * others, np.diff(others, axis=0)])
        if nnls(normals.T, signs[i] * Z[i])[1] < 1e-10:
            return True
    return False


def draw_inference_dimension(panel, n_samples: int = 3000) -> None:
    rng = np.random.default_rng(0)
    pools = (exact.gaussian_pool, exact.cauchy_pool, circle_pool)
    for d, colour in ((2, plots.BLUE), (3, plots.GREEN), (5, plots.RED)):
        shares = {}
        while not shares or shares[max(shares)]:
            k = len(shares) + 2
            samples = (pools[i % len(pools)](k, d, rng) for i in range(n_samples))
            shares[k] = np.mean([not has_inferable_row(*sample) for sample in samples])
        panel.plot(shares.keys(), shares.values(), color=colour, marker=".", label=f"d = {d}")
        print(f"d = {d}: all {n_samples} samples of {k} rows had an inferable row", flush=True)
    panel.set(xlabel="rows in the sample", ylabel="share with no inferable row")
    panel.set_title("inference dimension", fontsize=10)
    panel.legend(frameon=False)


def reliable_run(n: int, seed: int, how: str) -> tuple[int, float]:
    X, scores = ball_pool(n + 4000, 3, exact.pool_rng(seed))
    model = ReliableClassifier(random_state=seed)
    if how == "online, labels only":
        model.learn(X[:n], lambda row: scores[row] >= 0)
    else:
        compare = (lambda i, j: scores[i] >= scores[j]) if "comparisons" in how else None
        model.fit(X[:n], lambda row: scores[row] >= 0, compare)
    signs = model.signs(X[n:])
    assert (signs >= 0).all()
    return model.n_answers_, np.mean(signs == 0)


def draw_reliable(panel) -> None:
    for how, colour, line in (
        ("online, labels only", plots.GREEN, "--"),
        ("labels only", plots.BLUE, "--"),
        ("with comparisons", plots.BLUE, "-"),
    ):
        runs = [[reliable_run(n, seed, how) for seed in SEEDS] for n in (16, 64, 256, 1024, 4096)]
        questions, unknown = np.mean(runs, axis=1).T
        panel.plot(unknown, questions, line, color=colour, marker=".", label=how)
        print(f"Reliable, {how}: {questions.round()} leave {unknown.round(4)} unknown", flush=True)
    panel.set(xlabel='ε, the share of "I don\'t know"', ylabel="questions")
    panel.set(xscale="log", yscale="log")
    panel.invert_xaxis()
    panel.set_title("ReliableClassifier on the ball, d = 3", fontsize=10)
    panel.legend(frameon=False, fontsize=9)


def main() -> None:
    figure, panels = plots.panels(3, 3, height=3)
    by_size = [(n, 3) for n in (16, 64, 256, 1024, 4096, 16384)]
    by_width = [(256, d) for d in (1, 2, 4, 6, 8)]
    few = (16, 32, 64, 128, 256)
    for panel, study in zip(
        panels,
        [
            ("Gaussian, d = 3", exact.gaussian_pool, by_size),
            ("Cauchy, d = 3", exact.cauchy_pool, by_size),
            ("circle, all positive", circle_pool, [(n, 2) for n in few]),
            ("Gaussian, n = 256", exact.gaussian_pool, by_width),
            ("Cauchy, n = 256", exact.cauchy_pool, by_width),
            ("ball, all positive, d = 8", ball_pool, [(n, 8) for n in few]),
        ],
        strict=False,
    ):
        draw_questions(panel, *study)
    draw_inference_dimension(panels[6])
    draw_reliable(panels[7])
    panels[8].axis("off")
    handles = panels[0].get_legend_handles_labels()
    panels[8].legend(*handles, title="in the first two rows", loc="center", frameon=False)
    plots.save(figure, "exact-comparisons")


if __name__ == "__main__":
    main()
