"""What a well-read user would assemble instead of askless."""

import math
import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import stats
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

from askless.data import columns, notation
from askless.data.columns import Role
from askless.data.encoder import OPENING_WIDTH, SentenceEncoder


@dataclass(frozen=True)
class Recipe:
    """Teach `model` by smallest margin on a share of the rows, then certify with `n_draws`."""

    model: Any
    taught_share: float
    n_draws: int


USUAL = Recipe(LogisticRegression(C=10, max_iter=300), 0.1, 500)
BEST_SINGLE = Recipe(SVC(C=10, decision_function_shape="ovo"), 0.04, 250)


def usual_features(table: pa.Table) -> np.ndarray:
    """MiniLM for text, 50 principal components for pixels, and scaled or one-hot columns."""
    roles = columns.assign_roles(table, (), ())
    texts, levels = (
        [table.column(i).to_pylist() for i in roles.having(role)]
        for role in (Role.TEXT, Role.CATEGORY)
    )
    numbers = [notation.numbers(table.column(i)) for i in roles.having(Role.NUMBER)]
    parts = []
    if texts:
        joined = [" ".join(cell or "" for cell in row) for row in zip(*texts, strict=True)]
        parts.append(SentenceEncoder().encode(joined)[:, :-OPENING_WIDTH])
    if len(numbers) > 200:
        components = PCA(50, random_state=0).fit_transform(np.transpose(numbers))
        parts.append(components / components.std())
    elif numbers:
        parts.append(np.nan_to_num(StandardScaler().fit_transform(np.transpose(numbers))))
    if levels:
        parts.append(OneHotEncoder(sparse_output=False).fit_transform(np.transpose(levels)))
    return np.hstack(parts)


def follow(
    recipe: Recipe, features: np.ndarray, truth: np.ndarray, targets: tuple[float, ...], seed: int
) -> list[int]:
    """Return the answers that a recipe takes for each target."""
    rng = np.random.default_rng(seed)
    asked = np.zeros(len(truth), bool)
    asked[rng.choice(len(truth), 10, replace=False)] = True
    while True:
        labels, margin = _fit(recipe.model, features, truth, asked, rng)
        n_left = int(recipe.taught_share * len(truth)) - asked.sum()
        if n_left <= 0:
            break
        n_more = min(max(1, asked.sum() // 10), n_left)
        asked[np.argsort(np.where(asked, np.inf, margin))[:n_more]] = True

    rest = np.flatnonzero(~asked)
    wrong = (labels != truth)[rest[np.argsort(-margin[rest])]]
    checks = (pac_labels(wrong, target * len(truth), recipe.n_draws, rng) for target in targets)
    return [int(asked.sum() + checked.sum()) for checked in checks]


def _fit(
    model: Any, features: np.ndarray, truth: np.ndarray, asked: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    if len(set(truth[asked])) == 1:
        return np.full(len(truth), truth[asked][0]), rng.random(len(truth))
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        model = clone(model).fit(features[asked], truth[asked])
        scores = (
            _duels(model, features) if isinstance(model, SVC) else model.predict_proba(features)
        )
    second, first = np.sort(scores, axis=1)[:, -2:].T
    return model.classes_[scores.argmax(axis=1)], first - second


def _duels(model: SVC, features: np.ndarray) -> np.ndarray:
    """Score each class by its worst margin against another. The usual votes rank doubt badly."""
    margins, n_classes = model.decision_function(features), len(model.classes_)
    if n_classes == 2:
        return np.outer(margins, [-1, 1])
    first, second = np.triu_indices(n_classes, 1)
    duels = (
        np.hstack([margins[:, first == c], -margins[:, second == c]]) for c in range(n_classes)
    )
    return np.transpose([each.min(axis=1) for each in duels])


def pac_labels(
    wrong: np.ndarray, allowed: float, n_draws: int, rng: np.random.Generator
) -> np.ndarray:
    """Mark the rows to ask, of rows sorted surest first (Candès, Ilyas and Zrnic, 2025).

    Uniform draws bound the errors above each cut. All rows below the last good cut are asked.
    """
    draws = np.sort(rng.integers(len(wrong), size=n_draws))
    mistakes = draws[wrong[draws]]
    counts = np.arange(n_draws)
    n_passing = np.sum(stats.beta.ppf(0.95, counts + 1, n_draws - counts) * len(wrong) <= allowed)
    cut = 0 if n_passing == 0 else np.append(mistakes, [len(wrong)] * n_draws)[n_passing - 1]
    ask = np.arange(len(wrong)) >= max(cut, math.floor(allowed))
    ask[draws] = True
    return ask


def screen(
    texts: list[str], is_member: np.ndarray, known: np.ndarray, recall: float, seed: int
) -> np.ndarray:
    """Return the rows that screening by relevance asks, from the `known` ones until it stops."""
    words = TfidfVectorizer(sublinear_tf=True).fit_transform(texts)
    model = LinearSVC(class_weight="balanced", random_state=seed)
    order = known

    def stops(n: int) -> bool:
        return _recall_is_shown(is_member[order[:n]], len(texts), recall)

    while len(order) < len(texts):
        with warnings.catch_warnings(action="ignore"):
            scores = model.fit(words[order], is_member[order]).decision_function(words)
        scores[order] = -np.inf
        n_before, n_more = len(order), min(1 + len(order) // 50, len(texts) - len(order))
        order = np.append(order, np.argsort(-scores)[:n_more])

        # Between two members the evidence only grows, so it is first looked at just before each.
        found = n_before + np.flatnonzero(is_member[order[n_before:]])
        for end in filter(stops, [*found[~is_member[order[found - 1]]], len(order)]):
            return order[: next(filter(stops, range(n_before, end + 1)))]
    return order


def _recall_is_shown(hits: np.ndarray, n_rows: int, recall: float) -> bool:
    """Take each tail of the screening as a random sample of the rows that were then left.

    This is the stopping test of Callaghan and Müller-Hansen (2020), at the level 5%.
    """
    starts = np.append(0, np.flatnonzero(hits) + 1)[-200:]
    n_hits = np.arange(len(starts))[::-1]
    too_many = np.floor(hits.sum() / recall + 1e-9) + 1 - (hits.sum() - n_hits)
    left = n_rows - starts
    p = stats.hypergeom.cdf(n_hits, left, np.minimum(too_many, left), len(hits) - starts)
    return bool(p.min() < 0.05)


def margin_loop_seconds(features: np.ndarray, truth: np.ndarray, n_answers: int) -> float:
    """Return the mean time per answer of a scikit-activeml margin loop of `n_answers`.

    The loop is timed at five evenly spaced sizes, and filled in between by its own rule in one
    batch, since a whole loop takes hours on the larger sets. At each size it answers five rows on
    one thread and five on all, and the faster counts.
    """
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import UncertaintySampling

    known = np.full(len(truth), np.nan)
    start = np.random.default_rng(0).choice(len(truth), 10, replace=False)
    known[start] = truth[start]
    model = SklearnClassifier(LogisticRegression(), classes=np.unique(truth), random_state=0)
    strategy = UncertaintySampling(method="margin_sampling", random_state=0)

    def time_answers(n_threads: int | None) -> float:
        with threadpool_limits(n_threads):
            started = time.perf_counter()
            for _ in range(5):
                rows = strategy.query(features, known, model)
                known[rows] = truth[rows]
            return (time.perf_counter() - started) / 5

    seconds = []
    with warnings.catch_warnings(action="ignore"):
        for share in (0.1, 0.3, 0.5, 0.7, 0.9):
            if (n_missing := int(share * n_answers) - np.isfinite(known).sum()) > 0:
                worth = strategy.query(features, known, model, return_utilities=True)[1][0]
                rows = np.argsort(-worth)[:n_missing]
                known[rows] = truth[rows]
            seconds.append(min(time_answers(n_threads) for n_threads in (None, 1)))
    return float(np.mean(seconds))
