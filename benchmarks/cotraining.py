"""CoTrainingClassifier on real views, on useless ones, beside its peers, and on 200,000 rows.

python -m benchmarks.cotraining --data DIR [--parts real single useless peers scale]

The peers need `pip install sslearn seaborn` and `pip install --no-deps mvlearn`.
"""

import argparse
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from askless import CoTrainingClassifier
from benchmarks.papers.course_pages import LABELS, split, word_counts

N_SPLITS = 10
MAX_ROWS = 4_000
DIGIT_VIEWS = "fou", "fac", "kar", "pix", "zer", "mor"
# With no views named, each text is one, and the columns of a table are halved.
REAL = {
    "webkb_course": 12,
    "multiple_features": 30,
    "ag_news": 12,
    "review_depression": 20,
    "spambase": 12,
    "mushroom": 12,
    "adult": 20,
    "pendigits": 30,
    "mnist": 30,
}


def load(folder: Path, name: str):
    """Return a set's columns, its classes and its views."""
    frame = pd.read_csv(folder / f"{name}.csv.gz", nrows=MAX_ROWS)
    truth = frame.pop("label").to_numpy()
    views = [list(frame.filter(regex=f"^{prefix}_")) for prefix in DIGIT_VIEWS]
    return frame, truth, views if all(views) else None


def splits(frame, truth, n_labels: int, n_splits: int = N_SPLITS):
    """Yield training rows, their few labels in the classes' proportions, test rows and truth."""
    shares = pd.Series(truth).value_counts(normalize=True).sort_index()
    counts = (n_labels * shares).round().astype(int).to_dict()
    for seed in range(n_splits):
        train, y, test = split(truth, counts, seed)
        yield frame.iloc[train], y, frame.iloc[test], truth[test]


def error(model, X, y, test, truth) -> float:
    return 100 * (1 - model.fit(X, y).score(test, truth))


def supervised(views, X, y, test, truth) -> float:
    """Given no unlabelled rows, the classifier is a logistic regression on all the views."""
    return error(CoTrainingClassifier(views), X[pd.notna(y)], y[pd.notna(y)], test, truth)


def logistic(X, y, test, truth) -> float:
    model, known = make_pipeline(StandardScaler(), LogisticRegression()), pd.notna(y)
    return error(model, X[known], y[known].tolist(), test, truth)


def real(folder: Path) -> None:
    print("| Set | Labels | Labels alone | Co-trained | Agreement | Expansion |")
    for name, n_labels in REAL.items():
        frame, truth, views = load(folder, name)
        model, runs = CoTrainingClassifier(views), []
        for task in splits(frame, truth, n_labels):
            runs.append([supervised(views, *task), error(model, *task), model.agreement_])
        alone, ours, agreement = np.mean(runs, axis=0)
        measures = f"{agreement:.2f} | {model.expansion(frame):.2f}"
        print(f"| `{name}` | {n_labels} | {alone:.1f}% | {ours:.1f}% | {measures} |")


def single(folder: Path) -> None:
    frame, truth, views = load(folder, "multiple_features")
    print("| View | Logistic regression | Self-trained |")
    for name, columns in zip(DIGIT_VIEWS, views, strict=True):
        tasks = splits(frame[columns], truth, 30)
        runs = [[logistic(*t), error(CoTrainingClassifier([columns]), *t)] for t in tasks]
        print("| `{}` | {:.1f}% | {:.1f}% |".format(name, *np.mean(runs, axis=0)))


def useless_views(rng: np.random.Generator, n: int = 2_000):
    """Yield pairs of views that break an assumption of co-training, each with its classes."""
    sign, group = rng.choice([-1, 1], size=(2, n, 1))
    noise, more = rng.normal(size=(2, n, 20))
    telling, grouping = np.repeat([[0.5, 0, 0, 0], [0, 1, 0, 0]], 5, axis=1)
    first, second = noise + sign * telling, more + sign * telling
    yield "one is noise", first, more, sign
    yield "both are noise, and one class is rarer", noise, more, np.arange(n) % 4 == 0
    yield "one copies the other", first, first, sign
    yield (
        "both show stronger, unrelated groups",
        first + group * grouping,
        second + group * grouping,
        sign,
    )
    total = noise[:, :5].sum(axis=1) + more[:, :5].sum(axis=1)
    yield "only their sum tells the class", noise[:, :5], more[:, :5], np.sign(total)
    yield "only their product does", noise + group * grouping, more + sign * group * grouping, sign


def useless(folder: Path) -> None:
    print("| Views | Labels | scikit-learn | Labels alone | Co-trained | Agreement | Expansion |")
    for name, first, second, truth in useless_views(np.random.default_rng(1)):
        frame, model = pd.DataFrame(np.hstack([first, second])), CoTrainingClassifier()
        for n_labels in (12, 60):
            runs = [
                [logistic(*task), supervised(None, *task), error(model, *task), model.agreement_]
                for task in splits(frame, truth.ravel(), n_labels, 3 * N_SPLITS)
            ]
            cells = "{:.1f}% | {:.1f}% | {:.1f}% | {:.2f}".format(*np.mean(runs, axis=0))
            print(f"| {name} | {n_labels} | {cells} | {model.expansion(frame):.2f} |")


def peers(folder: Path) -> None:
    """Blum and Mitchell's procedure: 30 rounds and a pool of 75, on dense arrays."""
    pages, truth, _ = load(folder, "webkb_course")
    counts, views = word_counts(pages)
    race("course pages", counts.toarray().astype(float), views, truth, LABELS, MultinomialNB)
    digits, truth, _ = load(folder, "multiple_features")
    is_used = np.isin(truth, [0, 1, 2, 3])
    numbers = digits.filter(regex="^(fou|kar)_").to_numpy()[is_used]
    views, counts = [slice(76), slice(76, None)], {False: 18, True: 6}
    race("digits", numbers, views, truth[is_used] == 3, counts, GaussianNB)
    race("digits", numbers, views, truth[is_used] == 3, counts, LogisticRegression)


def race(name: str, X, views, truth, counts: dict, learner) -> None:
    from mvlearn.semi_supervised import CTClassifier
    from sslearn.wrapper import CoTraining

    classes, codes = np.unique(truth, return_inverse=True)
    quotas = {code: counts[label] // min(counts.values()) for code, label in enumerate(classes)}
    paper = {"method": "blum-mitchell", "pool_size": 75}
    runs = {}
    for seed in range(5):
        train, y, test = split(truth, counts, seed)
        y = np.where(pd.notna(y), codes[train], np.nan)
        rows, new = X[train], X[test]
        parts, new_parts = ([each[:, view] for view in views] for each in (rows, new))
        mv = CTClassifier(learner(), learner(), quotas[1], quotas[0], 75, 30, seed)
        ss = CoTraining(learner(), max_iterations=30, poolsize=75, random_state=seed)
        marked = np.nan_to_num(y, nan=-1).astype(int)
        entries = {
            "mvlearn": (mv, (parts, y.copy()), [new_parts]),
            "sslearn": (ss, (parts[0], marked, parts[1], None, quotas), new_parts),
        }
        for variant, options in {
            "the same": {"estimator": learner(), "stop_early": False, **paper},
            "with the stopping rule": {"estimator": learner(), **paper},
            "defaults": {},
        }.items():
            entries[f"askless, {variant}"] = (
                CoTrainingClassifier(views, **options),
                (rows, y),
                [new],
            )
        for entry, (model, given, unseen) in entries.items():
            start = time.process_time()
            model.fit(*given)
            took = time.process_time() - start
            runs.setdefault(entry, []).append(
                [took, np.mean(model.predict(*unseen) != codes[test])]
            )
    for entry, results in runs.items():
        times, errors = np.transpose(results)
        cells = f"{1000 * np.median(times):.0f} ms | {errors.mean():.1%}"
        print(f"| {name}, {learner.__name__} | {entry} | {cells} |")


def scale(folder: Path, n: int = 200_000) -> None:
    rng = np.random.default_rng(0)
    news, topics, _ = load(folder, "ag_news")
    picks, classes = rng.integers(len(news), size=n), rng.integers(10, size=n)
    numbers = rng.normal(size=(n, 100)) + rng.normal(scale=0.4, size=(10, 100))[classes]
    pools = {"100 numbers": (numbers, classes), "two texts": (news.iloc[picks], topics[picks])}
    for name, (X, truth) in pools.items():
        y = np.where(np.arange(n) < 100, truth, None)
        model, start = CoTrainingClassifier(), time.process_time()
        model.fit(X, y)
        fitted = time.process_time()
        model.predict(X)
        times = f"fit {fitted - start:.1f} s, predict {time.process_time() - fitted:.1f} s"
        tracemalloc.start()  # Apart from the timing, which it would slow.
        model.fit(X, y)
        print(f"{name}: {times}, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB to fit")
        tracemalloc.stop()


def main() -> None:
    parts = {part.__name__: part for part in (real, single, useless, peers, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of NAME.csv.gz files")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    warnings.simplefilter("ignore", FutureWarning)  # The peers use names that are on their way out.
    with threadpool_limits(1):
        for name in args.parts:
            parts[name](args.data)


if __name__ == "__main__":
    main()
