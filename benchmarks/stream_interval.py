"""Is the weighted loss unbiased, and does the interval hold at every moment? By simulation."""

import argparse
from dataclasses import dataclass

import numpy as np

from askless.stream import IWAL

N_BLOCKS, BLOCK = 40, 100
FIXED = np.array([1.0, 0.0, 0.5])  # A rule that no stream learns from.


@dataclass(frozen=True)
class World:
    """Answers come up to `delay` blocks late. Those that would show an error may be `withheld`."""

    drifts: bool = False
    delay: int = 0
    withheld: float = 0
    budget: str | None = None
    floor: str | None = None


WORLDS = {
    "steady": World(),
    "floor of 20%": World(floor="20%"),
    "budget of 3%": World(budget="3%"),
    "drift": World(drifts=True),
    "drift, late answers": World(drifts=True, delay=8),
    "drift, late, half the errors withheld": World(drifts=True, delay=8, withheld=0.5),
}


def simulate(world: World, seed: int) -> tuple[bool, float, float, float]:
    """Return whether the interval ever missed, its last width, and two estimates less the truth.

    Those are of the stream's own error, and of the error of a fixed rule.
    """
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N_BLOCKS * BLOCK, 3))
    y = X @ [4, 2, 0] + rng.logistic(size=len(X)) > 0
    if world.drifts:  # Labels change far from the boundary, where few questions are asked.
        y ^= (np.arange(len(X)) > len(X) / 2) & (X[:, 0] > 1)
    stream = IWAL(budget=world.budget, floor=world.floor, random_state=seed)
    due, n_wrong, n_predicted, has_missed = np.full(len(X), -1), 0, 0, False
    for step in range(N_BLOCKS + world.delay):
        decisions = stream.decide_many(X[step * BLOCK : (step + 1) * BLOCK])
        is_wrong = (decisions.predictions != y[decisions.ids]) & (stream.n_answers > 0)
        n_predicted += len(decisions) * (stream.n_answers > 0)
        n_wrong += is_wrong.sum()
        comes = decisions.ask & ~(is_wrong & (rng.random(len(decisions)) < world.withheld))
        due[decisions.ids[comes]] = step + rng.integers(1 + world.delay, size=comes.sum())
        told = rng.permutation(np.flatnonzero(due == step))
        stream.tell_many(told, y[told])
        error = stream.error()
        has_missed |= not error.low <= n_wrong / max(n_predicted, 1) <= error.high
    sample = stream.sample()
    weighted = sample.weights @ ((sample.X @ FIXED > 0) != sample.y) / sample.n_rows
    own, fixed = error.estimate - n_wrong / n_predicted, weighted - np.mean((X @ FIXED > 0) != y)
    return has_missed, error.high - error.low, own, fixed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    n_runs = parser.parse_args().runs
    print(f"{n_runs:,} runs of {N_BLOCKS * BLOCK:,} rows. In points, ± one standard error.")
    for name, world in WORLDS.items():
        missed, width, *biases = 100 * np.array([simulate(world, i) for i in range(n_runs)]).T
        own, fixed = (f"{x.mean():+.2f} ± {x.std(ddof=1) / n_runs**0.5:.2f}" for x in biases)
        print(
            f"{name:38} ever missed {missed.mean():.1f}%, width {width.mean():4.1f}, "
            f"bias of own error {own}, of a fixed rule's {fixed}",
            flush=True,
        )


if __name__ == "__main__":
    main()
