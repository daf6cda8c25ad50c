"""What 1,000 answers show of two million rows: the error, each class's share, and a subset.

    python -m benchmarks.measuring

The pools are made up. Four classes hold 40%, 30%, 20% and 10% of the rows, and the log-odds that a
prediction is wrong fall in a straight line with its score.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy import stats
from scipy.special import expit

import askless

N_ROWS, BUDGET = 2_000_000, 1_000
SHARES = (0.4, 0.3, 0.2, 0.1)
MODELS = {"good": -5.5, "fair": -3.5}  # The log-odds of an error at the mean score.
OUT_OF_REACH = "0.1%"  # As a target, so that the whole budget is spent.


def run(model: str, seed: int) -> tuple[float, ...]:
    rng = np.random.default_rng(seed)
    truth, scores = rng.choice(len(SHARES), N_ROWS, p=SHARES), rng.normal(size=N_ROWS)
    is_wrong = rng.random(N_ROWS) < expit(MODELS[model] - 1.8 * scores)
    predicted = (truth + is_wrong * rng.integers(1, len(SHARES), N_ROWS)) % len(SHARES)
    given = {"predictions": predicted, "scores": scores, "max_answers": BUDGET}
    job = partial(askless.label, None, truth.item, random_state=seed, **given)

    started = time.process_time()
    measured = job(max_error=OUT_OF_REACH)
    widths = [measured.shares[k].high - measured.shares[k].low for k in range(len(SHARES))]
    seconds = time.process_time() - started
    counts = np.bincount(truth[rng.choice(N_ROWS, BUDGET, replace=False)])
    uniform = [np.ptp(stats.binomtest(k, BUDGET).proportion_ci()) for k in counts]

    subset = job(max_error="5%", abstain=True)
    kept = subset.source != "unsure"
    error = np.mean(subset.labels[kept] != truth[kept])
    ratios = np.divide(widths, uniform)
    return is_wrong.mean(), *measured.error_interval, *ratios, kept.mean(), error, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    n_seeds = parser.parse_args().seeds
    print(
        "| model | wrong | interval | shares' widths over uniform | certified | wrong there | s |"
    )
    print("|---|" + 6 * "--:|")
    line = "| {} | {:.1%} | {:.1%} to {:.1%} | {:.2f}, {:.2f}, {:.2f}, {:.2f} | {:.0%} | {:.1%} | "
    with ProcessPoolExecutor() as workers:
        for model in MODELS:
            *means, seconds = np.mean([*workers.map(partial(run, model), range(n_seeds))], axis=0)
            print(f"{line.format(model, *means)}{seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
