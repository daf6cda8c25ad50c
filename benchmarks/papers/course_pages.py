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
PUBLISHED = 0.05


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of NAME.csv.gz files")
    pages = pd.read_csv(parser.parse_args().data / "webkb_course.csv.gz")
    truth = pages.pop("label").to_numpy()
    counts, views = word_counts(pages)
    bayes = [MultinomialNB(), MultinomialNB()]

    paper, ours = [], []
    for seed in range(10):
        train, y, test = split(truth, LABELS, seed)
        known = pd.notna(y)
        model = CoTrainingClassifier(views, bayes, method="blum-mitchell", stop_early=False)
        scores = [model.fit(counts[train[known]], y[known]).score(counts[test], truth[test])]
        for n_rounds in ROUNDS:
            model.set_params(max_rounds=n_rounds, random_state=seed).fit(counts[train], y)
            scores.append(model.score(counts[test], truth[test]))
        paper.append(scores)
        model = CoTrainingClassifier(VIEWS).fit(pages.iloc[train], y)
        ours.append(model.score(pages.iloc[test], truth[test]))
    paper, ours = 100 * (1 - np.array(paper)), 100 * (1 - np.array(ours))

    results = {"naive Bayes,\n12 labels": paper[:, 0], "the paper's\nprocedure": paper[:, -1]}
    results["askless,\ndefaults"] = ours
    figure, (curve, spread) = plots.panels(1, 2, width=10, height=3.8)
    curve.plot([0, *ROUNDS], paper.T, color=plots.ORANGE, alpha=0.25, lw=1)
    curve.plot(
        [0, *ROUNDS], paper.mean(axis=0), "o-", color=plots.ORANGE, label="mean of 10 splits"
    )
    curve.set(title="The paper's procedure", xlabel="round", ylabel="test error, %")
    spread.set(
        title="Each split, and the mean", xticks=range(3), xticklabels=results, xlim=(-0.5, 2.5)
    )
    colours = plots.GREY, plots.ORANGE, plots.BLUE
    for place, ((name, errors), colour) in enumerate(zip(results.items(), colours, strict=True)):
        spread.plot(place + np.linspace(-0.15, 0.15, len(errors)), errors, "o", color=colour)
        spread.hlines(errors.mean(), place - 0.25, place + 0.25, color=colour)
        print(
            f"{' '.join(name.split())}: {errors.mean():.1f}% ({errors.min():.1f} to {errors.max():.1f})"
        )
    for panel in (curve, spread):
        panel.axhline(100 * PUBLISHED, color="black", ls="--", lw=1, label="published")
        panel.set_ylim(0, 1.15 * paper.max())
    curve.legend(frameon=False, ncols=2, loc="upper center")
    plots.save(figure, "course-pages")


if __name__ == "__main__":
    main()
