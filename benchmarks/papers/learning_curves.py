"""The learners that the generative and discriminative experiments compare, and their curves."""

import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression

from askless import HybridClassifier
from benchmarks.papers import plots

BAYES, LOGISTIC, HYBRID, PAPER = range(4)
STYLES = (
    {"label": "naive Bayes", "color": plots.ORANGE},
    {"label": "logistic regression", "color": plots.BLUE},
    {"label": "hybrid", "color": plots.GREEN, "linewidth": 2.5, "alpha": 0.8},
    {"label": "logistic regression, unregularised", "color": plots.GREY, "linestyle": "--"},
)
MAX_BOUNCES = 600


def hybrid_errors(X, y, X_test, y_test, **parents) -> list[float]:
    """Return the test errors of the hybrid's own two parents, and then of the hybrid."""
    model = HybridClassifier(**parents).fit(X, y)
    scores = model.parent_scores(X_test)
    blend = np.tensordot(model.weights_, scores, 1)
    return [np.mean(each.argmax(axis=1) != y_test) for each in (*scores, blend)]


def paper_error(X, y, X_test, y_test, rng: np.random.Generator) -> float:
    """Ng and Jordan's logistic regression: no penalty, and a random plane if any separates."""
    with warnings.catch_warnings(action="ignore"):  # Without a penalty there may be no optimum.
        model = LogisticRegression(C=1e6, solver="newton-cholesky", max_iter=30).fit(X, y)
    plane = np.append(model.coef_, model.intercept_)
    walls = np.column_stack([X, np.ones(len(X))]) * (2 * y - 1)[:, None]
    if (walls @ plane > 0).all():
        plane = random_plane(walls, plane, rng)
    return np.mean((X_test @ plane[:-1] + plane[-1] > 0) != y_test)


def random_plane(walls: np.ndarray, start: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw a standard normal vector with `walls @ vector > 0`, by exact Hamiltonian Monte Carlo.

    The vector swings along ellipses and bounces off the walls. In a very narrow cone it ends early.
    """
    walls = walls / np.linalg.norm(walls, axis=1, keepdims=True)
    plane = start * np.sqrt(len(start)) / np.linalg.norm(start)
    for _ in range(3):
        velocity, left = rng.standard_normal(len(plane)), np.pi / 2
        for bounce in range(1, MAX_BOUNCES + 1):
            hits = np.arctan2(np.abs(walls @ plane), -(walls @ velocity))
            wall = hits.argmin()
            time = min(left, hits[wall] / (2 if bounce == MAX_BOUNCES else 1))
            cos, sin = np.cos(time), np.sin(time)
            plane, velocity = cos * plane + sin * velocity, cos * velocity - sin * plane
            if (left := left - time) <= 0:
                break
            velocity -= 2 * (walls[wall] @ velocity) * walls[wall]
    return plane


def synthetic_curves(draw, sizes, n_repeats: int, rng: np.random.Generator) -> np.ndarray:
    """Return mean errors with shape (4, n_sizes). `draw(y, rng)` makes rows for the labels `y`."""
    y_test = np.arange(1000) % 2
    errors = np.empty((n_repeats, len(sizes), 4))
    for repeat in range(n_repeats):
        X_test = draw(y_test, rng)
        for step, size in enumerate(sizes):
            y = np.append([0, 1], rng.integers(2, size=size - 2))
            split = draw(y, rng), y, X_test, y_test
            errors[repeat, step] = *hybrid_errors(*split), paper_error(*split, rng)
    return errors.mean(axis=0).T


def crossing(sizes, early: np.ndarray, late: np.ndarray) -> float:
    """Return the size from which the curve `late` stays below `early`, or NaN if there is none."""
    lead = early - late
    behind = np.flatnonzero(lead <= 0)
    if not len(behind):
        return sizes[0]
    if (last := behind[-1]) == len(sizes) - 1:
        return np.nan
    return np.interp(0, lead[last : last + 2], sizes[last : last + 2])


def draw_curves(panel, sizes, curves: np.ndarray, title: str) -> None:
    for curve, style in zip(curves, STYLES, strict=True):
        panel.plot(sizes, 100 * curve, **style)
    panel.set_title(title, fontsize=10)
