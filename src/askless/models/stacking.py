"""Weighing models by their record on answers that they were not shown."""

import numpy as np

from askless.arrays import Floats, Ints


def softmax(scores: Floats) -> Floats:
    """Turn scores into probabilities along the first axis.

    Classes come first because NumPy reduces a short last axis many times more slowly.
    """
    proba = np.exp(scores - scores.max(axis=0))
    proba /= proba.sum(axis=0)
    return np.asarray(proba)


def judged(labels: Ints) -> Ints:
    """Return the rows that make a record. No model can predict a class's only row without it."""
    return np.flatnonzero(np.bincount(labels)[labels] > 1)


def log_loss(scores: Floats, labels: Ints) -> float:
    """Return -Σ log softmax(scores)[label], for `scores` of shape (n_classes, n_rows)."""
    scores = scores - scores.max(axis=0)
    losses = np.log(np.exp(scores).sum(axis=0)) - scores[labels, np.arange(len(labels))]
    return float(losses.sum(dtype=np.float64))


def error_rates(held_out: Floats, labels: Ints) -> Floats:
    """Return the share of `labels` that each model misses, or NaN if there are none."""
    n_missed = (held_out.argmax(axis=1) != labels).sum(axis=1)
    return np.asarray(n_missed / (len(labels) or np.nan))


def stack(held_out: Floats, labels: Ints, prior: Floats, *, spread: float = 0.5) -> Floats:
    """Return the weights w under which softmax(Σ w_j held_out_j) best predicts `labels`.

    `held_out` has shape (n_models, n_classes, n_rows). Each log w_j has a normal prior around
    log `prior_j`, with standard deviation `spread`. The weights' sum sets how sure the blend is,
    so this calibrates it as well.
    """
    scores = held_out.astype(np.float64)
    earned = scores[:, labels, np.arange(len(labels))].sum(axis=1)
    log_ratio = np.zeros(len(prior))
    for _ in range(50):  # Gauss-Newton steps on the logs of the weights.
        weights = prior * np.exp(log_ratio)
        weighted = scores * softmax(np.tensordot(weights, scores, 1))
        expected = weighted.sum(axis=1)
        covariance = np.tensordot(weighted, scores, ([1, 2], [1, 2])) - expected @ expected.T
        slope = weights * (expected.sum(axis=1) - earned)
        curvature = covariance * np.outer(weights, weights)
        curvature += np.diag(np.maximum(slope, 0) + spread**-2)
        step = np.linalg.solve(curvature, slope + log_ratio / spread**2)
        size = np.abs(step).max()
        log_ratio -= step / max(1, 2 * size)
        if size < 0.01:
            break
    return np.asarray(prior * np.exp(log_ratio))
