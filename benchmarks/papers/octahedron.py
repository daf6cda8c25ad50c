"""Gonen, Sabato and Shalev-Shwartz's octahedron, and query by committee with and without a bias.

python -m benchmarks.papers.octahedron
"""

import itertools

import numpy as np
from scipy.optimize import nnls

from askless.exact.greedy import Committee
from askless.exact.inquiry import Inquiry
from askless.exact.sampling import VersionSpace
from benchmarks import exact
from benchmarks.papers import plots

WIDTHS = (10, 12, 15)
PUBLISHED = {"ALuMA": (29, 38, 55), "Tong and Koller": (156, 735, 959), "QBC": (50, 113, 150)}
MOST = 1000


def most_even(committee: Committee, normals, rows, rng) -> int:
    disputed = committee.disputed(rows)
    return committee.best(disputed, None, set()).row if len(disputed) else rng.choice(rows)


def nearest_the_widest_margin(committee: Committee, normals, rows, rng) -> int:
    """The separator points to where the normals' convex hull comes nearest to zero."""
    if not len(normals):
        return rng.choice(rows)
    system = np.vstack([normals.T, np.ones(len(normals))])
    separator = nnls(system, np.eye(len(system))[-1])[0] @ normals
    rows = rng.permutation(rows)
    return rows[np.abs(committee.points @ separator)[rows].round(12).argmin()]


def where_two_rules_differ(committee: Committee, normals, rows, rng) -> int:
    for _ in range(200):
        drawn = rng.choice(rows, 2000)
        pairs = committee.rules[rng.integers(len(committee.rules), size=(2, len(drawn)))]
        first, second = np.einsum("kij,ij->ki", pairs, committee.points[drawn]) >= 0
        if (first != second).any():
            break
    return drawn[np.argmax(first != second)]


RIVALS = dict(
    zip(PUBLISHED, (most_even, nearest_the_widest_margin, where_two_rules_differ), strict=True)
)


def labels_until(points, truth, choose, seed: int, max_error: float = 0) -> int:
    """Count labels until the vote of rules from the unit ball is good enough, as the paper does."""
    rng, asked = np.random.default_rng(seed), []
    while len(asked) < MOST:
        normals = points[asked] * np.where(truth[asked], 1, -1)[:, None]
        n_rules = 1000 if choose is most_even else 300
        committee = Committee(points, VersionSpace(normals, 1e-10).draw(n_rules, rng))
        if np.mean(committee.vote() != truth) <= max_error:
            break
        asked.append(choose(committee, normals, np.delete(np.arange(len(points)), asked), rng))
    return len(asked)


def on_octahedron(name: str, d: int, seed: int) -> int:
    """The rows are the vertices and the centres of the faces. One face is positive."""
    X = np.vstack([np.eye(d), -np.eye(d), np.array([*itertools.product([-1, 1], repeat=d)]) / d])
    scores = X @ exact.pool_rng(seed).choice([-1, 1], d) - 1 + 1 / d
    if name in RIVALS:
        return labels_until(with_bias(X), scores >= 0, RIVALS[name], seed)
    inquiry = Inquiry(X, compare_cost=None, seed=seed)
    while (inquiry.vote() != (scores >= 0)).any():
        query = inquiry.next()
        inquiry.tell(query, exact.answer(scores, query))
    return len(inquiry.answers)


def with_bias(X: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(X)), X])


def on_sphere(error: float, seed: int, *, is_biased: bool) -> int:
    """With a bias, the positives are a cap twice as large as the error allowed."""
    n = 5000
    n_positive = round(2 * error * n)
    X, scores = exact.cap_pool(n, 3, exact.pool_rng(seed), n_positive)
    points, truth = (with_bias(X), scores >= 0) if is_biased else (X, X[:, 0] >= 0)
    return labels_until(points, truth, where_two_rules_differ, seed, error)


def main() -> None:
    figure, (left, right) = plots.panels(1, 2, height=3.6)
    colours = (plots.BLUE, plots.GREEN, plots.RED, plots.ORANGE)
    for name, colour in zip(["askless", *RIVALS], colours, strict=True):
        counts = [[on_octahedron(name, d, seed) for seed in exact.SEEDS] for d in WIDTHS]
        print(f"| {name} | {' | '.join(map(exact.spread, counts))} |", flush=True)
        left.plot(WIDTHS, np.mean(counts, axis=1), color=colour, marker=".", label=name)
        if name in PUBLISHED:
            left.scatter(WIDTHS, PUBLISHED[name], color=colour, marker="x")
    left.set(xlabel="dimension d", ylabel="labels until the vote is right", yscale="log")
    left.set(xticks=WIDTHS, ylim=(20, 3000))
    left.set_title("octahedron; crosses are published", fontsize=10)

    errors = np.array([0.08, 0.04, 0.02, 0.01, 0.005, 0.0025])
    for is_biased, colour in ((False, plots.BLUE), (True, plots.ORANGE)):
        counts = [[on_sphere(e, s, is_biased=is_biased) for s in range(10)] for e in errors]
        name = "a small cap, with a bias" if is_biased else "a plane through the origin"
        right.plot(1 / errors, np.mean(counts, axis=1), color=colour, marker=".", label=name)
        print(f"QBC, {name}, to errors {errors}: {np.mean(counts, axis=1)}", flush=True)
    right.set(xlabel="1 / ε", ylabel="labels until the error is ε", xscale="log", ylim=(0, None))
    right.set_xticks(1 / errors, [f"{1 / error:g}" for error in errors])
    right.minorticks_off()
    right.set_title("query by committee on the sphere, d = 3", fontsize=10)
    left.legend(frameon=False, fontsize=9, ncols=4, loc="upper left", columnspacing=1)
    right.legend(frameon=False, fontsize=9)
    plots.save(figure, "exact-octahedron")


if __name__ == "__main__":
    main()
