"""Beygelzimer, Dasgupta and Langford's experiments, and the bias that their weights remove."""

import argparse
import functools
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.tree import DecisionTreeClassifier

from askless.stream import IWAL, Bootstrap
from benchmarks.papers.plots import BLUE, GREEN, GREY, ORANGE, RED, panels, save

ALWAYS = "99.99%"  # With this floor, a stream is its own passive learner.


@functools.cache
def read(folder: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    frame = pd.read_csv(folder / f"{name}.csv.gz")
    return frame.drop(columns="label"), frame.label.to_numpy()


def digits(folder: Path, first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
    """Return two digits' first 25 principal components, and 1 for the second digit."""
    pixels, y = read(folder, "mnist")
    rows = np.isin(y, [first, second])
    return PCA(25, random_state=0).fit_transform(pixels[rows] / 255), (y[rows] == second) * 1


def trace(stream: IWAL, X, y, stops, test) -> np.ndarray:
    """Return the labels used, and the percentage wrong in `test`, after so many rows."""
    points = []
    for start, stop in zip([0, *stops], stops, strict=False):
        stream.run(X[start:stop], y[start:stop].__getitem__)
        points.append((stream.n_asked, 100 * np.mean(stream.predict(test[0]) != test[1])))
    return np.array(points)


def three_against_five(folder: Path, n_splits: int = 20) -> None:
    (X, y), stops = digits(folder, 3, 5), [25, 50, 75, *range(100, 1001, 100)]
    streams = {
        "loss-weighting": (BLUE, "-", {"rule": "loss-weighting"}),
        "its passive learner": (BLUE, ":", {"rule": "loss-weighting", "floor": ALWAYS}),
        "online, the default": (ORANGE, "-", {}),
        "the online passive learner": (ORANGE, ":", {"floor": ALWAYS}),
    }
    curves, reference = {name: [] for name in streams}, []
    for seed in range(n_splits):
        train, test = np.random.default_rng(seed).permutation(len(y))[:2000].reshape(2, -1)
        for name, (*_, options) in streams.items():
            stream = IWAL(**options, random_state=seed)
            curves[name].append(trace(stream, X[train], y[train], stops, (X[test], y[test])))
        tuned = LogisticRegressionCV(
            Cs=np.geomspace(0.01, 10, 7),
            l1_ratios=[0],
            scoring="neg_log_loss",
            use_legacy_attributes=False,
        )
        reference.append(100 * np.mean(tuned.fit(X[train], y[train]).predict(X[test]) != y[test]))
    print(f"MNIST 3 against 5. Cross-validated logistic regression: {np.mean(reference):.2f}%")
    figure, (by_rows, spent, by_labels) = panels(1, 3)
    for name, (colour, style, _) in streams.items():
        labels, errors = np.mean(curves[name], axis=0).T
        gaps = np.array(curves[name])[:, -1, 1] - reference
        print(
            f"  {name}: {errors[-1]:.2f}% with {labels[-1]:.0f} labels; "
            f"{gaps.mean():+.2f} ± {gaps.std(ddof=1) / n_splits**0.5:.2f} against that"
        )
        for panel, points in (
            (by_rows, (stops, errors)),
            (spent, (stops, labels)),
            (by_labels, (labels, errors)),
        ):
            panel.plot(*points, style, color=colour, label=name)
    spent.axhline(1000 / 3, color=GREY, linewidth=0.7)
    spent.annotate("a third of the rows", (1000, 345), color=GREY, ha="right")
    by_rows.set(xlabel="rows seen", ylabel="test error, %", ylim=(5, 14))
    spent.set(xlabel="rows seen", ylabel="labels")
    by_labels.set(xlabel="labels", ylabel="test error, %", ylim=(5, 14))
    by_labels.legend(frameon=False)
    figure.suptitle(f"MNIST 3 against 5, mean of {n_splits} splits")
    save(figure, "iwal-mnist")


def bootstrap(folder: Path, n_splits: int = 5) -> None:
    pixels, digit = read(folder, "mnist")
    adult, income = read(folder, "adult")
    spam, kind = read(folder, "spambase")
    tasks = {
        "MNIST 3 against 5": (*digits(folder, 3, 5), 2000),
        "MNIST, ten classes": (PCA(25, random_state=0).fit_transform(pixels), digit, 10_000),
        "adult": (pd.get_dummies(adult).to_numpy(float), income, 4000),
        "spambase": (spam.to_numpy(float), kind, 3220),
    }
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=5, random_state=0)
    figure, axes = panels(1, 4)
    for panel, (name, (X, y, n_rows)) in zip(axes, tasks.items(), strict=True):
        stops, active, passive = [n_rows * k // 10 for k in (1, 2, 4, 6, 8, 10)], [], []
        for seed in range(n_splits):
            train, test = np.split(
                np.random.default_rng(seed).permutation(len(y))[: n_rows + 4000], [n_rows]
            )
            stream = IWAL(Bootstrap(tree, n_initial=n_rows // 10, renew=False), random_state=seed)
            active.append(trace(stream, X[train], y[train], stops, (X[test], y[test])))
            scores = [tree.fit(X[train[:n]], y[train[:n]]).score(X[test], y[test]) for n in stops]
            passive.append(100 - 100 * np.array(scores))
        (labels, errors), passive = np.mean(active, axis=0).T, np.mean(passive, axis=0)
        print(
            f"{name}: {errors[-1]:.1f}% with {labels[-1] / n_rows:.0%} of {n_rows:,} labels; "
            f"passive {passive[-1]:.1f}%"
        )
        panel.plot(labels, errors, "o-", color=BLUE, label="bootstrap")
        panel.plot(stops, passive, "o:", color=GREY, label="passive")
        panel.set(title=name, xlabel="labels")
    axes[0].set(ylabel="test error, %")
    axes[0].legend(frameon=False)
    save(figure, "iwal-bootstrap")


def trap(rng: np.random.Generator, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Two classes side by side, and 8% of the rows in a group that lies behind the wrong one."""
    group = rng.choice(3, n_rows, p=[0.5, 0.42, 0.08])
    centres, spreads = (
        np.array([[-1.5, 0], [1.5, 0], [-5, 4]]),
        np.array([[1, 0.3], [1, 0.3], [0.4, 0.3]]),
    )
    return rng.normal(centres[group], spreads[group]), (group > 0) * 1


def uncertainty_sampling(X, y, stops, test):
    """Start from five rows, then ask whenever the chance is between 25% and 75%."""
    asked = list(range(max(5, 1 + int(np.argmax(y != y[0])))))
    model, points = LogisticRegression().fit(X[asked], y[asked]), []
    for rows in np.split(np.arange(len(y)), [len(asked), *stops[:-1]])[1:]:
        asked += rows[np.abs(model.decision_function(X[rows])) < np.log(3)].tolist()
        points.append((len(asked), 100 - 100 * model.fit(X[asked], y[asked]).score(*test)))
    return model, np.array(points)


def sampling_bias(n_runs: int = 40, n_rows: int = 50_000) -> None:
    stops, rng = np.geomspace(30, n_rows, 25).round().astype(int), np.random.default_rng(0)
    test, runs = trap(rng, 5000), []
    for seed in range(n_runs):
        (X, y), stream = trap(rng, n_rows), IWAL(random_state=seed)
        model, theirs = uncertainty_sampling(X, y, stops, test)
        ours, sample = trace(stream, X, y, stops, test), stream.sample()
        refits = [LogisticRegression().fit(sample.X, sample.y, w) for w in (sample.weights, None)]
        refits.append(LogisticRegression().fit(X, y))
        runs.append((theirs, ours, [100 - 100 * x.score(*test) for x in refits], model, stream))
    theirs, ours, refits = (np.array([run[i] for run in runs]) for i in range(3))
    print("Refits with weights, without, and on every row:", refits.mean(axis=0).round(1))
    figure, (rules, errors) = panels(1, 2, height=3.8)
    rules.scatter(*test[0][:1500].T, s=3, c=np.where(test[1][:1500], GREEN, GREY), alpha=0.5)
    grid = np.stack(np.meshgrid(np.linspace(-7, 5, 200), np.linspace(-1.5, 5.5, 200)), axis=-1)
    typical = runs[np.argsort(theirs[:, -1, 1])[n_runs // 2]]
    for name, curves, model, colour in (
        ("uncertainty sampling", theirs, typical[3], RED),
        ("IWAL", ours, typical[4], BLUE),
    ):
        labels, error = curves[:, -1].T
        n_stuck = np.sum(error > refits[:, 2] + 3)
        print(
            f"  {name}: {error.mean():.1f}% with {labels.mean():,.0f} labels; "
            f"3 points or more above passive in {n_stuck} of {n_runs} runs"
        )
        chances = model.predict_proba(grid.reshape(-1, 2))[:, 1].reshape(200, 200)
        rules.contour(grid[..., 0], grid[..., 1], chances, [0.5], colors=colour)
        errors.plot(stops, curves[:, :, 1].T, color=colour, alpha=0.12, linewidth=1)
        errors.plot(
            stops, np.median(curves[:, :, 1], axis=0), color=colour, linewidth=2.5, label=name
        )
    rules.set(title="The rules in the median run", xticks=[], yticks=[])
    errors.set(title=f"{n_runs} runs, and their median", xscale="log", ylim=(0, 25))
    errors.set(xlabel="rows seen", ylabel="test error, %")
    errors.legend(frameon=False)
    save(figure, "iwal-bias")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of NAME.csv.gz files")
    folder = parser.parse_args().data
    three_against_five(folder)
    bootstrap(folder)
    sampling_bias()


if __name__ == "__main__":
    main()
