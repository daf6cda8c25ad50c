"""Labels that a stream needs to come within a point of passive accuracy, beside its peers.

Passive accuracy is that of logistic regression on every label, with its best penalty. "Tuned" means
whichever setting gets there with the fewest labels, chosen in hindsight for each set. The peers and
the passive model read askless's own tokens, and standardised numbers. Needs vowpalwabbit and river.
As shipped, Vowpal Wabbit has its default learning rate but its best mellowness.
"""

import argparse
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from askless.stream import IWAL, Online
from askless.stream.iwal import RULES
from askless.stream.rows import Layout
from benchmarks.papers.iwal import digits
from benchmarks.sets import NOT_FEATURES

TUNED_ON = ("spambase", "mushroom", "sms_spam", "mnist:4:9", "mnist:3:5")
HELD_OUT = (
    "adult",
    "california_housing",
    "wine_quality",
    "webkb_course",
    "review_depression",
    "ag_news:Business:Sci/Tech",
    "sentence_polarity",
)
MOST_ROWS = 10_000
CHECKS = np.unique(np.geomspace(4, MOST_ROWS, 56).round().astype(int))
PENALTIES = (0.1, 1, 10)
EAGERNESS = (0.25, 0.35, 0.5, 0.7, 1, 1.5, 2, 3)
VW_RATES, VW_MELLOWNESS = (0.5, 2, 8), (1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1)
RIVER_OPTIMIZERS, RIVER_DISCOUNTS = (("SGD", 0.01), ("SGD", 0.2), ("AdaGrad", 0.3)), (1, 3, 10, 30)


@dataclass
class Task:
    frame: pd.DataFrame
    y: np.ndarray

    @classmethod
    def load(cls, folder: Path, name: str) -> "Task":
        name, *pair = name.split(":")
        if name == "mnist":
            X, y = digits(folder, *map(int, pair))
            return cls(pd.DataFrame(X), y)
        frame = pd.read_csv(folder / f"{name}.csv.gz")
        frame = (frame[frame.label.isin(pair)] if pair else frame)[: MOST_ROWS * 5 // 4]
        y = np.unique(frame.label, return_inverse=True)[1]
        frame = frame.drop(columns=list(NOT_FEATURES), errors="ignore")
        texts = frame.select_dtypes(exclude="number").columns
        return cls(frame.fillna(dict.fromkeys(texts, "")).fillna(frame.mean(numeric_only=True)), y)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        rows = Layout.of(self.frame).read(self.frame)
        numbers = (rows.numbers - rows.numbers.mean(axis=0)) / rows.numbers.std(axis=0)
        if not len(rows.keys):
            return sparse.csr_array(numbers)
        columns = np.unique(rows.keys, return_inverse=True)[1]
        tokens = sparse.csr_array((rows.values / rows.values.max(), columns, rows.starts))
        return sparse.hstack([sparse.csr_array(numbers), tokens], "csr")

    @cached_property
    def dicts(self) -> list[dict[int, float]]:
        X = self.matrix
        parts = (np.split(part, X.indptr[1:-1]) for part in (X.indices, X.data))
        return [dict(zip(j.tolist(), x.tolist(), strict=True)) for j, x in zip(*parts, strict=True)]

    @cached_property
    def lines(self) -> list[str]:
        cells = (" ".join(f"{j}:{x:.5g}" for j, x in row.items()) for row in self.dicts)
        return [f"{2 * label - 1} | {row}" for label, row in zip(self.y, cells, strict=True)]

    def split(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        order = np.random.default_rng(seed).permutation(len(self.y))
        return order[len(order) // 5 :], order[: len(order) // 5]


class Curve:
    """Test accuracy after each number of labels in CHECKS. It stays level once the stream ends."""

    def __init__(self, accuracy: Callable[[], float]) -> None:
        self._accuracy, self._n_labels, self._points = accuracy, 0, []

    def count_label(self) -> None:
        self._n_labels += 1
        if self._n_labels == CHECKS[len(self._points)]:
            self._points.append(self._accuracy())

    def end(self) -> np.ndarray:
        rest = [self._accuracy()] * (len(CHECKS) - len(self._points))
        return np.array([*self._points, *rest, self._n_labels])


def linear_accuracy(task: Task, train, test, weight: Callable, intercept: Callable) -> Callable:
    X = task.matrix[test]
    used = np.intersect1d(X.indices, task.matrix[train].indices).tolist()
    X = X[:, used]
    return lambda: np.mean((X @ np.array([*map(weight, used)]) + intercept() > 0) == task.y[test])


def askless_curve(task: Task, seed: int, rule) -> np.ndarray:
    (train, test), stream = task.split(seed), IWAL(rule, random_state=seed)
    rows, y = Layout.of(task.frame).read(task.frame.iloc[test]), task.y[train]
    curve = Curve(lambda: np.mean(stream.predict(rows) == task.y[test]))

    def expert(row: int) -> int:
        if stream.n_answers:  # The answer before this one has now been learnt.
            curve.count_label()
        return y[row]

    stream.run(task.frame.iloc[train], expert)
    curve.count_label()
    return curve.end()


def vw_curve(task: Task, seed: int, rate: float, mellowness: float) -> np.ndarray:
    import vowpalwabbit

    # Without --simulation or --direct, --active would listen on every network interface.
    active = f"--active --simulation --mellowness {mellowness}"
    bits = max(12, task.matrix.shape[1].bit_length() + 1)
    model = vowpalwabbit.Workspace(
        f"{active} --loss_function logistic -l {rate} -b {bits} --random_seed {seed} --quiet "
        "--noconstant"
    )
    (train, test), one = task.split(seed), task.matrix.shape[1]  # The intercept's place.
    accuracy = linear_accuracy(task, train, test, model.get_weight, lambda: model.get_weight(one))
    curve = Curve(accuracy)
    for i in train:
        model.learn(example := model.parse(f"{task.lines[i]} {one}:1"))
        if abs(example.get_simplelabel_label()) == 1:  # It erases the labels that it declines.
            curve.count_label()
        model.finish_example(example)
    points = curve.end()
    model.finish()
    return points


def river_curve(task: Task, seed: int, optimizer: tuple, discount: float) -> np.ndarray:
    from river import active, linear_model, optim

    model = linear_model.LogisticRegression(getattr(optim, optimizer[0])(optimizer[1]))
    sampler = active.EntropySampler(model, discount_factor=discount, seed=seed)
    train, test = task.split(seed)
    weight = lambda j: model._weights.get(j, 0.0)  # noqa: E731
    curve = Curve(linear_accuracy(task, train, test, weight, lambda: model.intercept))
    for i in train:
        if sampler.query_one(task.dicts[i])[1]:
            sampler.learn_one(task.dicts[i], bool(task.y[i]))
            curve.count_label()
    return curve.end()


def passive_accuracy(task: Task, seed: int, C: float) -> float:
    (train, test), X = task.split(seed), task.matrix
    model = LogisticRegression(C=C, max_iter=300, tol=1e-3).fit(X[train], task.y[train])
    return model.score(X[test], task.y[test])


def needed(curve: np.ndarray, target: float) -> float:
    reached = np.flatnonzero(curve[:-1] >= target)
    return min(CHECKS[reached[0]], round(curve[-1])) if len(reached) else math.inf


def best(curves: list[np.ndarray], target: float) -> str:
    curve = min(curves, key=lambda curve: (needed(curve, target), -curve[-2]))
    return f"{needed(curve, target):,} (ends at {curve[-2]:.1%} with {curve[-1]:,.0f})"


# Each tool's curve, all its settings, and those that count as shipped.
TOOLS = {
    "askless": (askless_curve, [(Online(x),) for x in EAGERNESS], [(Online(),)]),
    "Vowpal Wabbit": (
        vw_curve,
        [*product(VW_RATES, VW_MELLOWNESS)],
        [*product([0.5], VW_MELLOWNESS)],
    ),
    "river": (river_curve, [*product(RIVER_OPTIMIZERS, RIVER_DISCOUNTS)], [(("SGD", 0.01), 3)]),
    **{rule: (askless_curve, [(rule,)], [(rule,)]) for rule in RULES},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of NAME.csv.gz files")
    parser.add_argument("--sets", nargs="+", default=(*TUNED_ON, *HELD_OUT))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=[*TOOLS][:3])
    options = parser.parse_args()
    for name in options.sets:
        task, seeds = Task.load(options.data, name), range(options.seeds)
        passive = max(np.mean([passive_accuracy(task, i, C) for i in seeds]) for C in PENALTIES)
        role = "tuned on" if name in TUNED_ON else "held out"
        print(f"{name} ({role}): {len(task.split(0)[0]):,} rows, passive {passive:.1%}")
        for tool in options.tools:
            make, settings, shipped = TOOLS[tool]
            curves = {x: np.mean([make(task, i, *x) for i in seeds], axis=0) for x in settings}
            plain, tuned = (
                best([curves[x] for x in xs], passive - 0.01) for xs in (shipped, curves)
            )
            print(f"  {tool:15} as shipped {plain:38} tuned {tuned}", flush=True)


if __name__ == "__main__":
    main()
