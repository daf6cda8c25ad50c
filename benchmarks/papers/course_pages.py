"""Blum and Mitchell (1998): tell course pages from others with 12 labels, by page and link text.

python -m benchmarks.papers.course_pages --data DIR
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import MultinomialNB

from askless import CoTrainingClassifier
from benchmarks.papers import plots

VIEWS = [["page_text"], ["anchor_text"]]
LABELS = {"course": 3, "non-course": 9}
ROUNDS = 1, 5, 10, 20, 30
SEEDS = range(10)
PUBLISHED = 5.0  # Per cent wrong.


def split(truth, counts: dict, seed: int):
    """Hold a quarter out. Return the other rows, their few labels, and the rows held out."""
    train, test = train_test_split(np.arange(len(truth)), test_size=0.25, random_state=seed)
    rng, y = np.random.default_rng(seed), np.full(len(train), None)
    for label, count in counts.items():
        y[rng.choice(np.flatnonzero(truth[train] == label), count, replace=False)] = label
    return train, y, test


def word_counts(pages):
    """Return both views' counts side by side, and where each view is."""
    counter = CountVectorizer(min_df=5)  # With rarer words, smoothing drowns the smaller class.
    page, link = (counter.fit_transform(pages[name].fillna("")) for (name,) in VIEWS)
    views = [slice(page.shape[1]), slice(page.shape[1], None)]
    return sparse.hstack([page, link], format="csr"), views


def paper_errors(counts, views, truth, seed: int) -> list[float]:
    """Return the test errors of naive Bayes on the labels alone, and after each of `ROUNDS`."""
    train, y, test = split(truth, LABELS, seed)
    options = {"method": "blum-mitchell", "stop_early": False, "random_state": seed}
    model, known = CoTrainingClassifier(views, [MultinomialNB()] * 2, **options), pd.notna(y)
    scores = [model.fit(counts[train[known]], y[known]).score(counts[test], truth[test])]
    for n_rounds in ROUNDS:
        model.set_params(max_rounds=n_rounds).fit(counts[train], y)
        scores.append(model.score(counts[test], truth[test]))
    return [100 * (1 - score) for score in scores]


def default_error(pages, truth, seed: int) -> float:
    train, y, test = split(truth, LABELS, seed)
    model = CoTrainingClassifier(VIEWS).fit(pages.iloc[train], y)
    return 100 * (1 - model.score(pages.iloc[test], truth[test]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of NAME.csv.gz files")
    pages = pd.read_csv(parser.parse_args().data / "webkb_course.csv.gz")
    truth = pages.pop("label").to_numpy()
    counts, views = word_counts(pages)

    figure, (curve, dots) = plots.panels(1, 2, width=10, height=3.8)
    results = {}
    forms = ("word counts", counts, plots.ORANGE), ("word presence", counts.sign(), plots.GREEN)
    for name, X, colour in forms:
        errors = np.array([paper_errors(X, views, truth, seed) for seed in SEEDS])
        curve.plot([0, *ROUNDS], errors.mean(axis=0), "o-", color=colour, label=name)
        print(f"naive Bayes alone, {name}: {errors[:, 0].mean():.1f}%")
        results[f"the paper's,\n{name}"] = errors[:, -1], colour
    ours = np.array([default_error(pages, truth, seed) for seed in SEEDS])
    results["askless's\ndefaults"] = ours, plots.BLUE

    for place, (name, (errors, colour)) in enumerate(results.items()):
        dots.plot(place + np.linspace(-0.15, 0.15, len(errors)), errors, "o", color=colour)
        dots.hlines(errors.mean(), place - 0.25, place + 0.25, color=colour)
        extent = f"{errors.min():.1f} to {errors.max():.1f}"
        print(f"{' '.join(name.split())}: {errors.mean():.1f}% ({extent})")
    for panel in (curve, dots):
        panel.axhline(PUBLISHED, color="black", ls="--", lw=1, label="published")
        panel.set(ylabel="test error, %", ylim=(0, None))
    curve.set(title="The paper's procedure, mean of 10 splits", xlabel="round")
    dots.set(title="Each split, and the mean", xticks=range(3), xticklabels=results)
    curve.legend(frameon=False)
    plots.save(figure, "course-pages")


if __name__ == "__main__":
    main()
