"""Exact mode's questions, time and memory. Every run is checked against the truth.

python -m benchmarks.exact [gaussian] [cap] [grids] [million] [noise]
"""

import itertools
import math
import resource
import sys
import time
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog

from askless.exact.inquiry import Inquiry, Query

SEEDS = range(5)


def on_sphere(n: int, d: int, rng: np.random.Generator) -> np.ndarray:
    X = rng.standard_normal((n, d))
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def random_scores(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return X @ on_sphere(1, X.shape[1], rng)[0] + rng.uniform(-1, 1)


def gaussian_pool(n: int, d: int, rng: np.random.Generator):
    X = rng.standard_normal((n, d))
    return X, random_scores(X, rng)


def cauchy_pool(n: int, d: int, rng: np.random.Generator):
    X = rng.standard_normal((n, d)) / np.abs(rng.standard_normal((n, 1)))
    return X, random_scores(X, rng)


def cap_pool(n: int, d: int, rng: np.random.Generator, n_positive: int = 5):
    X = on_sphere(n, d, rng)
    scores = X @ rng.standard_normal(d)
    return X, scores - np.sort(scores)[-n_positive - 1 :][:2].mean()


def pool_rng(seed: int) -> np.random.Generator:
    """Pools must not share their random numbers with the inquiry that has the same seed."""
    return np.random.default_rng([seed, 7])


def answer(scores, query: Query) -> bool:
    return bool(scores[query.row] >= (0 if query.other is None else scores[query.other]))


@dataclass
class Run:
    answers: dict[Query, bool]
    seconds: float
    waits: list[float]


def solve(X, scores, *, seed: int, compare_cost: float | None = 1, method: str = "greedy") -> Run:
    start, waits = time.process_time(), []
    inquiry = Inquiry(X, method=method, compare_cost=compare_cost, seed=seed)
    while True:
        asked = time.process_time()
        query = inquiry.next()
        waits.append(time.process_time() - asked)
        if query is None:
            break
        inquiry.tell(query, answer(scores, query))
    signs = inquiry.signs()
    seconds = time.process_time() - start
    assert (signs == np.where(scores >= 0, 1, -1)).all()
    return Run(inquiry.answers, seconds, waits)


def bits(n: int, d: int) -> float:
    """Cover's count of the ways that a plane can label n rows in general position."""
    return math.log2(2 * sum(math.comb(n - 1, k) for k in range(d + 1)))


def spread(values) -> str:
    return f"{np.mean(values):.1f} ({min(values)} to {max(values)})"


def counts(runs) -> list[int]:
    return [len(run.answers) for run in runs]


def gaussian() -> None:
    print(
        "| d | bits | greedy | greedy / bits | rounds | rounds / greedy | wait, greedy | rounds |"
    )
    for d in (2, 5, 10, 20):
        pools = [gaussian_pool(10_000, d, pool_rng(seed)) for seed in SEEDS]
        greedy, rounds = (
            [solve(*pools[seed], seed=seed, method=method) for seed in SEEDS]
            for method in ("greedy", "rounds")
        )
        mean, least = np.mean(counts(greedy)), bits(10_000, d)
        longest = [max(max(run.waits) for run in runs) for runs in (greedy, rounds)]
        print(
            f"| {d} | {least:.0f} | {spread(counts(greedy))} | {mean / least:.2f} "
            f"| {spread(counts(rounds))} | {np.mean(counts(rounds)) / mean:.2f} "
            f"| {longest[0]:.2f} s | {longest[1]:.2f} s |",
            flush=True,
        )


def cap() -> None:
    for d, method in itertools.product((2, 5), ("greedy", "rounds")):
        runs = [solve(*cap_pool(10_000, d, pool_rng(s)), seed=s, method=method) for s in SEEDS]
        print(f"Five positives in a cap, d = {d}, {method}: {spread(counts(runs))}", flush=True)


def grids() -> None:
    digits = np.array([*itertools.product(range(10), repeat=4)])
    runs = [solve(digits, digits.sum(axis=1) - 18, seed=seed) for seed in SEEDS]
    print(f"Four digits that sum to at least 18: {spread(counts(runs))}")


def seconds_for_one_lp(X, scores, answers: dict[Query, bool]) -> float:
    """Time SciPy as it looks for a rule that fits the answers and gives a row the other label."""
    Z = np.column_stack([X, np.ones(len(X))])
    normals = [
        (1 if yes else -1) * (Z[q.row] - (0 if q.other is None else Z[q.other]))
        for q, yes in answers.items()
    ]
    normals, start = np.array(normals), time.process_time()
    for row in range(n := 300):
        linprog(np.sign(scores[row]) * Z[row], -normals, np.zeros(len(normals)), bounds=(-1, 1))
    return (time.process_time() - start) / n


def million() -> None:
    print("| seed | questions | one LP | proof | faster | whole job | faster | longest wait |")
    for seed in SEEDS:
        X, scores = gaussian_pool(n := 1_000_000, 10, pool_rng(seed))
        run = solve(X, scores, seed=seed)
        start = time.process_time()
        fresh = Inquiry(X, compare_cost=1, seed=seed)
        for query, yes in run.answers.items():
            fresh.tell(query, yes)
        signs = fresh.signs()
        proof = time.process_time() - start
        assert (signs == np.where(scores >= 0, 1, -1)).all()
        del fresh
        lp = seconds_for_one_lp(X, scores, run.answers)
        print(
            f"| {seed} | {len(run.answers)} | {1000 * lp:.2f} ms | {proof:.1f} s "
            f"| {lp * n / proof:.0f}x | {run.seconds:.1f} s | {lp * n / run.seconds:.0f}x "
            f"| {max(run.waits):.2f} s |",
            flush=True,
        )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def noisy_run(pool, seed: int, cost: float | None, true: float, stated: float) -> tuple[int, float]:
    """Return the questions and the share wrong. None is asked twice, so each error persists."""
    X, scores = pool(10_000, 5, rng := pool_rng(seed))
    inquiry = Inquiry(X, compare_cost=cost, noise=stated, seed=seed)
    while query := inquiry.next():
        inquiry.tell(query, answer(scores, query) != (rng.random() < true))
    return len(inquiry.answers), float(np.mean(inquiry.vote() != (scores >= 0)))


def noise() -> None:
    print("| pool | asks | noise, stated | runs | questions | wrong | most | over 0.1% | over 1% |")
    for pool, cost, true, stated, n in (
        (gaussian_pool, 1, 0.1, 0.1, 30),
        (gaussian_pool, None, 0.1, 0.1, 30),
        (cauchy_pool, 1, 0.1, 0.1, 10),
        (gaussian_pool, 1, 0.2, 0.2, 10),
        (gaussian_pool, 1, 0.2, 0.1, 10),
    ):
        runs = [noisy_run(pool, seed, cost, true, stated) for seed in range(n)]
        questions, wrong = zip(*runs, strict=True)
        print(
            f"| {pool.__name__[:-5]} | {'both' if cost else 'labels'} | {true:.0%}, {stated:.0%} "
            f"| {n} | {spread(questions)} | {np.mean(wrong):.2%} | {max(wrong):.2%} "
            f"| {np.sum(np.array(wrong) > 0.001)} | {np.sum(np.array(wrong) > 0.01)} |",
            flush=True,
        )


if __name__ == "__main__":
    solve(*gaussian_pool(100, 2, pool_rng(0)), seed=0)  # Loads the compiled sampler.
    for study in (gaussian, cap, grids, million, noise):
        if study.__name__ in sys.argv[1:] or not sys.argv[1:]:
            study()
