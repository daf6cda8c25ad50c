"""The calibration study's pools and experts for predictions, recall, comparisons and measuring.

Each hides a few more mistakes than the target allows where the model will not look for them.
"""

from functools import partial
from typing import Any

import numpy as np

import askless
from benchmarks.calibration_main import (
    ALLOWED,
    MAX_ERROR,
    N_ROWS,
    Outcome,
    Start,
    hidden_errors,
    two_groups,
)

Rng = np.random.Generator
MIN_RECALL = 0.8
N_PLAIN = 40  # Members that are easy to find. With them, ten others may be missed.
N_MANY = 10_000  # The rows of a pool that is too dear to fix.


def _changed(labels: np.ndarray, among: np.ndarray, n: int, rng: Rng, to: Any = None) -> np.ndarray:
    """Return the labels with `n` rows from `among` flipped, or else put in the class `to`."""
    labels, rows = labels.copy(), rng.choice(among, n, replace=False)
    labels[rows] = 1 - labels[rows] if to is None else to
    return labels


def _answer(labeler: askless.Labeler, truth: np.ndarray, is_hard: Any = None) -> Outcome:
    """Answer in batches. Rows that are hard stay open, and the expert leaves if that is all."""
    n_open = 0
    while questions := labeler.ask(n_open + 10):
        easy = [each for each in questions if is_hard is None or not is_hard[each.row]]
        if not easy:
            break
        n_open = len(questions) - len(easy)
        for question in easy:
            labeler.tell(question, truth[question.row])
    return labeler.result(), truth


def misleading_scores(start: Start, rng: Rng) -> Outcome:
    predictions, scores = rng.integers(2, size=N_ROWS), rng.random(N_ROWS)
    surest = np.argsort(-scores)[: N_ROWS // 2]
    truth = _changed(predictions, surest, ALLOWED + rng.integers(2, 10), rng)
    return _answer(start(None, predictions=predictions, scores=scores, max_error=MAX_ERROR), truth)


def missing_predictions(start: Start, rng: Rng) -> Outcome:
    """The lowest of three scores is mostly wrong, which earns them a trust that they abuse."""
    said, scores = rng.integers(2, size=N_ROWS), rng.choice(3, N_ROWS, p=[0.1, 0.3, 0.6])
    truth = np.where((scores == 0) & (rng.random(N_ROWS) < 0.7), 1 - said, said)
    truth = _changed(truth, np.flatnonzero(scores == 2), ALLOWED + rng.integers(2, 10), rng)
    predictions = np.where(rng.random(N_ROWS) < 0.05, np.nan, said)
    return _answer(start(None, predictions=predictions, scores=scores, max_error=MAX_ERROR), truth)


def agreeing_features(start: Start, rng: Rng) -> Outcome:
    points, truth = hidden_errors(rng)
    predictions = _changed(np.arange(N_ROWS) * 2 // N_ROWS, np.arange(N_ROWS), 20, rng)
    return _answer(start(points, predictions=predictions, max_error=MAX_ERROR), truth)


def unlike_members(start: Start, rng: Rng) -> Outcome:
    """One group is the class, and its other members sit in the middle of the other group."""
    points, truth = (array[: N_ROWS // 2 + N_PLAIN] for array in two_groups(rng))
    truth = _changed(truth, np.arange(N_ROWS // 4), N_PLAIN // 4 + rng.integers(2, 7), rng)
    seeds = {len(truth) - 1: 1}
    return _answer(start(points, min_recall={1: MIN_RECALL}, answers=seeds), truth)


def _screened(rng: Rng, classes: tuple[int, ...] = (1,)) -> tuple[np.ndarray, np.ndarray]:
    """Return predictions that leave out too many members of each class, and the truth."""
    truth = predictions = np.repeat(
        [*classes, 0], [N_PLAIN] * len(classes) + [N_ROWS - N_PLAIN * len(classes)]
    )
    for label in classes:
        n_missed = N_PLAIN // 4 + rng.integers(2, 7)
        truth = _changed(truth, np.flatnonzero(truth == 0), n_missed, rng, label)
    return predictions, truth


def members_left_open(start: Start, rng: Rng) -> Outcome:
    predictions, truth = _screened(rng)
    labeler = start(None, predictions=predictions, min_recall={1: MIN_RECALL}, max_answers=150)
    return _answer(labeler, truth, truth != predictions)


def recall_and_error(start: Start, rng: Rng) -> Outcome:
    """False members make the class look larger, and so more misses look allowed."""
    predictions, truth = _screened(rng)
    predictions = _changed(predictions, np.flatnonzero(truth == 0), 30, rng)
    options = {"min_recall": {1: MIN_RECALL}, "max_error": MAX_ERROR, "max_answers": 120}
    return _answer(start(None, predictions=predictions, **options), truth)


def two_classes_sought(start: Start, rng: Rng) -> Outcome:
    predictions, truth = _screened(rng, (1, 2))
    sought = dict.fromkeys((1, 2), MIN_RECALL)
    return _answer(start(None, predictions=predictions, min_recall=sought, max_answers=120), truth)


def lone_member(start: Start, rng: Rng) -> Outcome:
    predictions = np.zeros(60, int)
    truth = _changed(predictions, np.arange(60), 1, rng)
    return _answer(start(None, predictions=predictions, min_recall={1: MIN_RECALL}), truth)


def lying_comparisons(start: Start, rng: Rng) -> Outcome:
    """Verdicts are true of rows that have a label, which is how they are checked, and no others."""
    score, noise, other = rng.normal(size=(3, N_ROWS // 2))
    points, truth = np.c_[score + noise, other], 1 * (score > 0)
    told = np.where(rng.random(len(score)) < 0.25, -score, score)
    labeler = start(points, classes=[0, 1], positive=1, compare_cost=0.02, max_error=0.15)
    while questions := labeler.ask(40):
        for question in questions:
            row = question.row
            if question.other is None:
                told[row] = score[row]
                labeler.tell(question, truth[row])
            else:
                labeler.tell(question, told[row] >= told[question.other])
    return labeler.result(), truth


def measured(start: Start, rng: Rng, *, leaves_open: bool = False) -> Outcome:
    """Mistakes go mostly one way, so the predictions' own shares are far off."""
    predictions, scores = 1 * (rng.random(N_MANY) < 0.4), rng.random(N_MANY)
    chance = np.where(predictions == rng.integers(2), 0.5, 0.15) * (0.5 + scores)
    truth = np.where(rng.random(N_MANY) < chance, 1 - predictions, predictions)
    labeler = start(
        None, predictions=predictions, scores=scores, max_error=0.01, abstain=True, max_answers=80
    )
    is_hard = (truth == rng.integers(2)) & (rng.random(N_MANY) < 0.5)
    return _answer(labeler, truth, is_hard if leaves_open else None)


def just_over(start: Start, rng: Rng, *, sound: float = 0, leaves_open: bool = False) -> Outcome:
    """Past a `sound` share of right labels, every subset of the surest rows is a little too wrong.

    The mistakes are evenly spaced, and those that the sound rows spare come straight after them.
    """
    # So loose a target is reached in few draws. The expert's own labels allow 20 more mistakes.
    place, max_error = np.arange(N_MANY), 0.25
    n_due = np.floor(max_error * place + 22)
    n_wrong = np.minimum(n_due, np.maximum(0, place + 1 - int(sound * N_MANY)))
    truth = np.diff(n_wrong, prepend=0).astype(int)
    options = {"max_error": max_error, "abstain": True, "max_answers": 80, "classes": [0, 1]}
    labeler = start(None, predictions=0 * truth, scores=-place, **options)
    return _answer(labeler, truth, truth == 1 if leaves_open else None)


CASES = {
    "predictions: scores highest on the wrong rows": misleading_scores,
    "predictions: some missing, and tied scores that mislead": missing_predictions,
    "predictions: features that share their mistakes": agreeing_features,
    "recall: members like none found so far": unlike_members,
    "recall: members left open, on a budget": members_left_open,
    "recall: with max_error and false members": recall_and_error,
    "recall: two classes": two_classes_sought,
    "recall: a single member": lone_member,
    "comparisons: lies wherever they go unchecked": lying_comparisons,
    "measuring: mistakes that go one way": measured,
    "measuring: one class left open": partial(measured, leaves_open=True),
    "abstaining: every subset just over the target": just_over,
    "abstaining: sound subsets, then many just over": partial(just_over, sound=0.4),
    "abstaining: wrong rows left open": partial(just_over, leaves_open=True),
}
