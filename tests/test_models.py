"""The learner, and its parts against slow, obvious versions."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, special, stats
from scipy.spatial.distance import cdist
from sklearn.datasets import make_moons

import askless
from askless import Labeler
from askless.data.blocks import unit_rows
from askless.data.features import spread
from askless.models import graph, kernel, members, relevance
from askless.models.stacking import stack
from askless.select.batch import best_rows, herd
from askless.steering import deciding as steering
from tests.pools import answer, blobs


@pytest.mark.parametrize("likeness", [kernel.similarity, kernel.peaked])
@pytest.mark.parametrize("with_words", [False, True])
def test_leave_one_out_scores_match_refitting_without_each_row(with_words, likeness, rng):
    words = unit_rows(sparse.csr_array(rng.poisson(0.5, (25, 30)), dtype="f4"))
    views = [rng.random((25, 3), "f4"), words][: 1 + with_words]
    labels = rng.integers(3, size=25)

    fast = kernel.KernelRidge(views, labels, 3, kernel=likeness, ridge=0.1).held_out

    for i in range(25):
        others = np.delete(np.arange(25), i)
        shown = [view[others] for view in views]
        refitted = kernel.KernelRidge(shown, labels[others], 3, kernel=likeness, ridge=0.1)
        assert fast[i] == pytest.approx(refitted.scores([v[[i]] for v in views])[0], abs=1e-3)


def test_the_kernels_match_their_formulas(rng):
    left, right = rng.random((7, 3), "f4"), rng.random((5, 3), "f4")
    squares = cdist(left, right, "sqeuclidean")

    assert kernel.similarity(left, right) == pytest.approx(np.exp(-2 * squares), abs=1e-5)
    assert kernel.peaked(left, right) == pytest.approx(np.exp(-np.sqrt(squares + 1e-3)), abs=1e-4)


def test_slopes_match_finite_differences(rng):
    points, labels = rng.normal(size=(30, 4)), rng.integers(3, size=30)
    points = (points - points.mean(axis=0)) / (2**0.5 * spread(points))
    fit = kernel.KernelRidge([points], labels, 3, kernel=kernel.similarity, ridge=0.1)

    def own_scores(shift):
        return np.sum(kernel.similarity(points + shift, points) * fit.alpha.T[labels], axis=1)

    slow = [np.mean((own_scores(1e-4 * e) - own_scores(-1e-4 * e)) ** 2) for e in np.eye(4)]
    fast = relevance._squared_slopes(points, labels, 3)
    assert fast / fast.sum() == pytest.approx(slow / np.sum(slow), rel=1e-3)


def test_a_few_answers_find_the_columns_that_matter(rng):
    points = rng.random((2000, 30))
    truth = (points[:, 0] > 0.3) & (points[:, 1] < 0.7)
    labelers = [Labeler(points, random_state=seed) for seed in range(3)]

    for labeler in labelers:
        answer(labeler, truth, 100)

    # One run's error is 3%, with a standard deviation of 0.7%.
    assert np.mean([labeler.result().labels != truth for labeler in labelers]) < 0.04


def test_stacking_finds_the_optimum_and_trusts_the_better_model(rng):
    labels = rng.integers(3, size=300)
    held_out = rng.normal(size=(2, 3, 300))
    held_out[0, labels, np.arange(300)] += 2
    prior = np.ones(2)

    def loss(log_weights):
        log_proba = special.log_softmax(np.tensordot(np.exp(log_weights), held_out, 1), axis=0)
        return -log_proba[labels, np.arange(300)].sum() + 2 * log_weights @ log_weights

    weights = stack(held_out, labels, prior)

    assert weights == pytest.approx(np.exp(optimize.minimize(loss, [0, 0]).x), rel=0.02)
    assert weights[0] > 5 * weights[1]


def test_approximate_neighbours_are_mostly_the_exact_ones(rng):
    points = rng.normal(size=(3000, 6)).astype("f4")

    found = graph.neighbours(points, 8, rng)

    exact = np.argsort(cdist(points[:200], points), axis=1)[:, 1:9]
    assert np.mean([len({*a} & {*b}) for a, b in zip(found, exact, strict=False)]) > 7.5


def test_herding_matches_a_direct_greedy_search(rng):
    candidates, asked, worth = rng.random((40, 2)), rng.random((3, 2)), rng.random(40)

    def covered(picks):
        points = np.r_[asked, candidates[picks]]
        return worth @ np.exp(-2 * cdist(candidates, points, "sqeuclidean")).max(axis=1)

    slow = []
    for _ in range(6):
        slow.append(max(range(40), key=lambda i: covered([*slow, i])))
    assert herd(candidates, worth, asked, 6).tolist() == slow


def test_tied_rows_are_equally_likely_to_be_picked(rng):
    picks = [best_rows(np.array([0.9, 0.1, 0.9, 0.9]), 1, rng)[0] for _ in range(3000)]

    counts = np.bincount(picks, minlength=4)
    assert counts[1] == 0
    assert stats.chisquare(counts[[0, 2, 3]]).pvalue > 1e-4


def test_a_few_answers_label_two_moons_and_new_rows_on_them():
    points, truth = make_moons(1500, noise=0.06, random_state=0)
    labeler = Labeler(points[:1000], random_state=0)

    answer(labeler, truth, 16)

    assert np.mean(labeler.result().labels != truth[:1000]) < 0.01
    assert np.mean(labeler.result().model.predict(points[1000:]) != truth[1000:]) < 0.01


def test_trees_find_thresholds_among_columns_of_noise(rng):
    points = rng.random((3000, 40))
    truth = (points[:, 0] > 0.3) & (points[:, 1] < 0.7)

    result = Labeler(points, answers=dict(enumerate(truth[:450]))).result()

    assert np.mean(result.labels != truth) < 0.02
    assert np.mean(result.model.predict(points) != truth) < 0.02


def test_units_and_constant_columns_change_nothing():
    points, truth = blobs(apart=4)
    altered = np.c_[points * [1024, 1, 1 / 1024, 1], np.full(600, 7)]

    plain, other = (askless.label(x, truth.__getitem__, random_state=0) for x in (points, altered))
    scaled = askless.label(points * 1000, truth.__getitem__, random_state=0)

    assert plain.answers == other.answers == scaled.answers
    assert (plain.labels == other.labels).all()


def test_empty_and_infinite_cells_are_normal(rng):
    points, truth = blobs(apart=10)
    points[rng.random(points.shape) < 0.05] = np.nan
    points[0, 0] = np.inf
    frame = pd.DataFrame(points).assign(nothing=None, kind=rng.choice(["a", "b", None], 600))

    result = askless.label(frame, truth.__getitem__, random_state=0)

    assert result.n_answers < 300
    assert np.mean(result.labels != truth) <= 0.05


def test_a_thinly_spread_class_around_a_crowded_one_is_found(rng):
    truth = rng.integers(2, size=3000)
    points = rng.normal(size=(3000, 20)) * np.where(truth, 2.5, 1)[:, None]

    for seed in range(3):
        assert askless.label(points, truth.__getitem__, random_state=seed).n_answers < 500


def test_labels_frozen_far_too_soon_are_taught_again(monkeypatch):
    points, truth = blobs(3000, apart=10, n_classes=2)
    truth = np.where(points[:, 0] > np.median(points[truth == 0, 0]), truth, 1 - truth)
    should_teach = steering._should_teach
    monkeypatch.setattr(
        steering, "_should_teach", lambda log, *rest: log.n_audits and should_teach(log, *rest)
    )

    result = askless.label(points, truth.__getitem__, max_error=0.01, random_state=0)

    assert result.job.log.n_audits == 2
    assert result.n_answers < 900


def test_a_large_pool_with_an_unlabelled_island_needs_no_square_matrix():
    points, truth = blobs(200_000)
    points[-500:] += 1e4
    tracemalloc.start()
    result = Labeler(points, answers=dict(enumerate(truth[:100]))).result()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert np.isfinite(result.confidence).all()
    assert result.answers == dict(enumerate(truth[:100]))
    assert np.mean(result.labels != truth) < 0.02
    assert peak < 600e6


def test_known_labels_sorted_by_class_all_teach(monkeypatch):
    monkeypatch.setattr(members, "_MAX_KERNEL_ROWS", 60)
    points, truth = blobs(apart=10)
    by_class = np.argsort(truth, kind="stable")
    points, truth = points[by_class], truth[by_class]

    result = Labeler(points, answers={row: truth[row] for row in range(0, 600, 4)}).result()

    assert np.mean(result.labels != truth) < 0.01


def test_a_class_with_one_answer_is_kept():
    points, truth = blobs(apart=10)
    rows = np.concatenate([np.flatnonzero(truth == c)[:n] for c, n in enumerate((6, 6, 1))])

    result = Labeler(points, answers={row: "abc"[truth[row]] for row in rows}).result()

    assert (result.labels[truth == 2] == "c").mean() > 0.9
