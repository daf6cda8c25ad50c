"""Whether exact mode ever proves a wrong label, on random and degenerate pools.

python -m benchmarks.soundness [N_POOLS [FIRST_SEED]]

The expert scores rows in fractions, with no rounding, and so does the check. A second study gives
the expert floating point and puts the plane through many rows of a grid.
"""

import sys
from collections import Counter, defaultdict
from fractions import Fraction

import numpy as np

from askless.exact.inquiry import Inquiry, Query
from askless.exact.proof import N_PROBES
from benchmarks.exact import answer


def gaussian(n, d, rng):
    return rng.standard_normal((n, d))


def heavy_tails(n, d, rng):
    return rng.standard_cauchy((n, d)) ** 3


def grid(n, d, rng):
    return rng.integers(0, rng.integers(2, 9), (n, d)).astype(float)


def decimals(n, d, rng):
    return grid(n, d, rng) / 10


def duplicates(n, d, rng):
    return gaussian(n // 4 + 1, d, rng)[rng.integers(n // 4 + 1, size=n)]


def collinear(n, d, rng):
    X = grid(n, d, rng)
    return np.column_stack([X, X @ rng.integers(-2, 3, d), np.full(n, 7)])


def rounded_totals(n, d, rng):
    X = gaussian(n, d, rng)
    return np.column_stack([X, X @ rng.standard_normal(d)])


def scales(n, d, rng):
    return gaussian(n, d, rng) * 1e9 ** rng.integers(-1, 2, d) + 1e9 * rng.integers(2, size=d)


def last_bits(n, d, rng):
    """Rows that differ from a grid point, or from each other, by a few units of rounding."""
    return (1 + grid(n, d, rng)) * (1 + rng.integers(-2, 3, (n, d)) * 2.0**-52)


def long_face(n, d, rng):
    """Half of the rows lie on one plane, where they can only be proved with no margin."""
    return np.column_stack([rng.integers(2, size=2 * n), gaussian(2 * n, 1, rng)])


KINDS = [gaussian, heavy_tails, grid, decimals, duplicates, collinear, rounded_totals, scales]
KINDS += [last_bits, long_face]


def exact_scores(kind, X, rng) -> list[Fraction]:
    """Score by a random rule whose plane passes through a row, or within 1e-30 of one."""
    rows = np.array([[Fraction(value) for value in row] for row in X.tolist()])
    weights = np.array([Fraction(int(w)) for w in rng.integers(-3, 4, X.shape[1])])
    if kind is long_face:
        weights = np.array([Fraction(1), Fraction(int(rng.integers(2)), 10**20)])
    elif kind is rounded_totals and rng.random() < 0.3:  # The rule reads the rounding itself.
        weights = np.array([*map(Fraction, np.linalg.lstsq(X[:, :-1], X[:, -1])[0]), -1])
    elif rng.random() < 0.5:
        weights = np.array([*map(Fraction, rng.standard_normal(X.shape[1]) / (X.std(0) + 1e-99))])
    scores = rows @ weights
    return list(scores - rng.choice(scores) + Fraction(int(rng.integers(-1, 2)), 10**30))


def trial(X, scores, rng, n_probes: int = N_PROBES) -> Counter:
    """Ask until done, checking the signs at a random moment and at the end."""
    method, cost = rng.choice(["greedy", "rounds"]), rng.choice([None, 1, 0.25])
    inquiry = Inquiry(X, method=method, compare_cost=cost, seed=0, n_probes=n_probes)
    truth = np.array([1 if score >= 0 else -1 for score in scores])
    for i, j in rng.integers(len(X), size=(rng.choice([0, 6]), 2)).tolist():
        for query in (Query(i, j), Query(j, i)):  # Unasked, and both ways, to show up any ties.
            inquiry.tell(query, answer(scores, query))
    moment, wrong = rng.integers(5, 20), 0
    while query := inquiry.next():
        inquiry.tell(query, answer(scores, query))
        if len(inquiry.answers) == moment:
            wrong += np.sum(inquiry.signs() == -truth)
    signs = inquiry.signs()
    return Counter(
        pools=1,
        rows=len(X),
        proved=np.count_nonzero(signs) - sum(query.other is None for query in inquiry.answers),
        wrong=int(wrong + np.sum(signs == -truth)),
        unsettled=int(np.sum(signs == 0)),
        contradictions=int(bool(inquiry.contradiction)),
    )


def exact_trial(seed: int) -> tuple[str, Counter]:
    rng = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)]
    X = kind(rng.integers(1, 80), rng.integers(1, 5), rng)
    n_probes = rng.choice([0, N_PROBES])  # With none, whole numbers get every row on a knife edge.
    return kind.__name__.replace("_", " "), trial(X, exact_scores(kind, X, rng), rng, n_probes)


def rounding_trial(seed: int) -> tuple[str, Counter]:
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 16, (4000, 3)) / rng.choice([1, 10])
    weights = rng.choice([-0.3, -0.1, 0.1, 0.2, 0.7], 3)
    scores = (X * weights).sum(axis=1) - round(X[0] @ weights, 2)
    return "expert rounds", trial(X, scores, rng)


def main(n_pools: int = 10_000, first: int = 0) -> None:
    totals = defaultdict(Counter)
    for study, n in ((exact_trial, n_pools), (rounding_trial, n_pools // 100)):
        for seed in range(first, first + n):
            kind, counts = study(seed)
            totals[kind].update(counts)
            if counts["wrong"] or counts["unsettled"] or counts["contradictions"]:
                print(f"{kind}, seed {seed}: {dict(counts)}", flush=True)
    columns = ["pools", "rows", "proved", "wrong", "unsettled", "contradictions"]
    print(f"| kind | {' | '.join(columns)} |\n|---|" + "--:|" * len(columns))
    for kind, counts in totals.items():
        print(f"| {kind} | {' | '.join(f'{counts[column]:,}' for column in columns)} |")
    sys.exit(any(counts["wrong"] for counts in totals.values()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
