"""Weighing models by their record on answers that they were not shown."""

import numpy as np

from askless.arrays import Floats, Ints

_PRIOR_SPREAD = 0.5


def softmax(scores: Floats) -> Floats:
    """Turn scores into probabilities along the first axis.

    Classes come first because NumPy reduces a short last axis many times more slowly.
    """
    proba = np.exp(scores - scores.max(axis=0))
    proba /= proba.sum(axis=0)
    return np.asarray(proba)


def stack(held_out: Floats, labels: Ints, prior: Floats) -> Floats:
    """Return the weights w under which softmax(Σ w_j held_out_j) best predicts `labels`.

    `held_out` has shape (n_models, n_classes, n_rows). Each log w_j has a normal prior around
    log `prior_j`. The weights' sum sets how sure the blend is, so this calibrates it as well.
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
        curvature += np.diag(np.maximum(slope, 0) + _PRIOR_SPREAD**-2)
        step = np.linalg.solve(curvature, slope + log_ratio / _PRIOR_SPREAD**2)
        size = np.abs(step).max()
        log_ratio -= step / max(1, 2 * size)
        if size < 0.01:
            break
    return np.asarray(prior * np.exp(log_ratio))
