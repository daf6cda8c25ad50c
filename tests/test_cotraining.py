import pickle
from itertools import islice

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from askless import CoTrainingClassifier, InputError
from askless.estimators.cotraining.expansion import ratio
from askless.estimators.cotraining.positives import Box
from askless.estimators.cotraining.shortcuts import shortcut_for
from askless.models.centroids import CentroidView
from askless.models.cotraining import CoTrained, co_em

METHODS = ["co-em", "blum-mitchell"]
PAPER = {"method": "blum-mitchell", "stop_early": False}


def clouds(rng, n=600, n_classes=2, n_views=2, signal=2.5):
    """Views of 10 columns each that are independent given the class. Classes take turns."""
    truth = np.arange(n) % n_classes
    noise = rng.normal(size=(n, 10 * n_views))
    return noise + signal * np.tile(np.eye(n_classes, 10), n_views)[truth], truth


def articles(rng, n=300):
    """A title and a body whose words lean to the row's topic, and two columns that do too."""
    truth = np.array(["sport", "trade"])[np.arange(n) % 2]

    def text(topic, kind):
        own, common = rng.integers(60, size=(2, 4))
        return " ".join([*(f"{kind}{topic}{i}" for i in own), *(f"{kind}{i}" for i in common)])

    texts = {kind: [text(topic, kind) for topic in truth] for kind in ("title", "body")}
    desk = np.where(rng.random(n) < 0.8, truth, "other")
    return pd.DataFrame({**texts, "desk": desk, "size": rng.normal(truth == "sport")}), truth


def edges(rng, n=2000):
    """A row is an edge and a view is one end. One edge in 500 ends in the wrong class."""
    left = np.repeat(np.arange(2 * n), 3)
    truth = left < n
    right = rng.integers(n, size=6 * n) + n * (truth == (rng.random(6 * n) < 0.002))
    nodes = sparse.eye_array(2 * n, format="csr")
    return sparse.hstack([nodes[left], nodes[right]]), truth


def first(truth, n):
    return [*truth[:n].tolist(), *[None] * (len(truth) - n)]


def error(model, X, truth):
    return np.mean(model.predict(X) != truth)


# The maths, against slow and obvious versions


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_held_out_centroid_scores_match_refitting_without_the_row(kind, rng):
    X = rng.random((30, 6)) * (rng.random((30, 6)) < 0.7)
    weights = rng.dirichlet(np.ones(3), 30).T.astype(np.float32)
    view, centre = CentroidView.of(kind(X)), X.mean(axis=0)

    model, held_out = view.fit_softly(weights)

    for row in range(30):
        without, _ = view.fit_softly(weights * (np.arange(30) != row))
        expected = without.slopes @ (X[row] - centre) + model.offsets + model.slopes @ centre
        assert held_out[:, row] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("bayes", "kind"),
    [
        (GaussianNB(), lambda X: X + 1e6),
        (MultinomialNB(alpha=0.5), np.asarray),
        (MultinomialNB(), sparse.csr_array),
    ],
)
def test_running_totals_match_scikit_learn(bayes, kind, rng):
    X, labels = kind(rng.poisson(2, (60, 5)).astype(float)), rng.integers(3, size=60)

    quick = shortcut_for(bayes, X, 3).plus(X[:25], labels[:25]).plus(X[25:], labels[25:])

    assert quick.predict_proba(X) == pytest.approx(bayes.fit(X, labels).predict_proba(X), abs=1e-6)


@pytest.mark.parametrize(("C", "unit"), [(1, 1), (0.01, 1), (100, 1), (1, 1000)])
def test_newtons_updates_match_scikit_learn(C, unit, rng):
    X, labels = clouds(rng, 120, n_views=1, signal=1)
    X = unit * X + 50
    exact = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-10).fit(X, labels)

    quick = shortcut_for(LogisticRegression(C=C), X, 2)
    for rows in np.split(np.arange(120), [2, 6, 116]):
        quick = quick.plus(X[rows], labels[rows])

    assert quick.predict_proba(X) == pytest.approx(exact.predict_proba(X), abs=1e-3)


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(class_weight="balanced"),
        LogisticRegression(C=np.inf),
        GaussianNB(priors=np.array([0.1, 0.9])),
        MultinomialNB(alpha=np.ones(2)),
    ],
)
def test_other_settings_get_no_shortcut(estimator):
    assert shortcut_for(estimator, np.eye(2), 2) is None


def test_the_shortcut_for_naive_bayes_changes_nothing(rng):
    X, truth = clouds(rng, signal=1.5)
    y = first(truth, 20)

    quick = CoTrainingClassifier(estimator=[GaussianNB()] * 2, **PAPER).fit(X, y)
    slow = CoTrainingClassifier(estimator=[make_pipeline(GaussianNB())] * 2, **PAPER).fit(X, y)

    assert quick.predict_proba(X) == pytest.approx(slow.predict_proba(X), abs=1e-4)


def test_a_sparse_box_matches_a_dense_one(rng):
    for _ in range(20):
        X = rng.integers(-1, 3, (200, 3)).astype(float)
        X = X[X.any(axis=1)]

        covered = Box(sparse.csr_array(X[:3])).covers(sparse.csr_array(X))

        assert covered.tolist() == [all(X[:3].min(0) <= x) and all(x <= X[:3].max(0)) for x in X]


def test_the_ratio_follows_its_definition(rng):
    one, two = rng.random((2, 500)) < [[0.3], [0.6]]

    expected = np.mean(one ^ two) / min(np.mean(one & two), np.mean(~one & ~two))

    assert ratio(np.array([one, two])) == pytest.approx(expected)


def test_the_labels_proportions_are_not_forced_on_the_pool(rng):
    truth = np.r_[np.arange(20) % 2, rng.random(980) < 0.2].astype(int)
    Xs = [rng.normal(2 * truth[:, None], size=(1000, 3)) for _ in range(2)]
    views = [CentroidView.of(X) for X in Xs]

    *_, last = islice(co_em(views, np.arange(20), truth[:20], 2), 5)

    odds = np.exp(np.diff(last.panel.scores(Xs), axis=0))[0]
    # The fit counts one made-up row beside the 20 labelled ones.
    assert np.mean((odds / (1 + odds))[:20]) == pytest.approx(0.5, abs=1 / 20)
    assert np.mean(odds > 1) <= 0.35  # Halfway from the pool's share to the labels'.


def test_the_learners_member_cannot_predict_random_labels(rng):
    Xs = [rng.normal(size=(500, 100)), sparse.random_array((500, 300), density=0.05, rng=rng)]
    rows, labels = rng.permutation(500)[:120], rng.integers(2, size=120)

    member = CoTrained([CentroidView.of(X) for X in Xs], rows, labels, 2, rng)

    assert member.scores(Xs).shape == (500, 2)
    assert np.mean(member.held_out.argmax(axis=1) == labels) < 0.64  # Three standard errors.


# What it learns


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("n_classes", "n_views"), [(2, 2), (4, 3)])
def test_unlabelled_rows_help_where_views_are_independent(method, n_classes, n_views, rng):
    views, n = [slice(10 * i, 10 * i + 10) for i in range(n_views)], 3 * n_classes
    ours, alone = [], []
    for _ in range(5):
        X, truth = clouds(rng, 1000, n_classes, n_views, signal=2)
        model = CoTrainingClassifier(views, method=method, stop_early=False).fit(X, first(truth, n))
        ours.append(error(model, X, truth))
        alone.append(error(LogisticRegression().fit(X[:n], truth[:n]), X, truth))

    assert np.mean(ours) < (0.6 if method == "co-em" else 0.9) * np.mean(alone)
    assert model.agreement_ > 0.3


@pytest.mark.parametrize("kind", ["noise", "copy", "groups", "sum", "nothing"])
def test_useless_views_cost_at_most_a_point(kind, rng):
    losses = []
    for _ in range(8):
        X, truth = clouds(rng, signal=1.5)
        if kind == "noise":
            X[:, 10:] = rng.normal(size=(600, 10))
        elif kind == "copy":
            X[:, 10:] = X[:, :10]
        elif kind == "groups":
            X[:, [7, 8, 9, 17, 18, 19]] += rng.choice([-2, 2], (600, 1))
        else:
            X = rng.normal(size=X.shape)
            truth = X.sum(axis=1) > 0 if kind == "sum" else np.arange(600) % 4 == 0
        model = CoTrainingClassifier().fit(X, first(truth, 40))
        alone = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[:40], truth[:40])
        losses.append(error(model, X[40:], truth[40:]) - error(alone, X[40:], truth[40:]))

    assert np.mean(losses) < 0.01


def test_it_stops_before_drifting_to_groups_that_are_not_the_classes(rng):
    X, truth = clouds(rng, 2000, signal=1.2)
    X[:, [7, 8, 9, 17, 18, 19]] += rng.choice([-1.5, 1.5], (2000, 1))
    y = first(truth, 60)

    wary, heedless = (CoTrainingClassifier(stop_early=stop).fit(X, y) for stop in (True, False))

    assert wary.stop_reason_ == "turned down"
    assert error(wary, X, truth) < 0.2 < 0.3 < error(heedless, X, truth)


def test_views_that_disagree_leave_the_users_estimator_as_it_was(rng):
    X, truth = clouds(rng)
    X[:, 10:] = rng.normal(size=(600, 10))

    model = CoTrainingClassifier(estimator=LogisticRegression()).fit(X, first(truth, 30))

    assert (model.stop_reason_, model.n_rounds_, model.cotrained_share_) == ("views disagree", 0, 0)
    assert (model.predict(X) == LogisticRegression().fit(X[:30], truth[:30]).predict(X)).all()


def test_each_row_of_a_small_working_pool_is_labelled_once_and_reported(rng):
    X, truth = clouds(rng, 200)
    y = np.where(np.arange(200) % 25 == 7, truth, np.nan)

    model = CoTrainingClassifier(pool_size=10, max_rounds=100, **PAPER).fit(X, y)

    assert sorted(np.concatenate(model.added_)) == np.flatnonzero(np.isnan(y)).tolist()
    assert [len(rows) for rows in model.added_] == [4] * 48
    assert (model.n_rounds_, model.stop_reason_) == (48, "settled")


def test_a_working_pool_keeps_every_labelled_row(rng):
    X, truth = clouds(rng, 600, n_classes=3)
    y = first(truth, 6)[::-1]

    model = CoTrainingClassifier(pool_size=100).fit(X[::-1], y)

    assert len(model.added_[0]) == 100
    assert error(model, X, truth) < 0.1


def test_a_few_labels_spread_through_a_sparse_graph(rng):
    for _ in range(3):
        X, truth = edges(rng)
        y = [*first(truth, 6)[:-6], *truth[-6:].tolist()]

        assert error(CoTrainingClassifier().fit(X, y), X, truth) < 0.05


def test_positives_stop_at_the_edge_of_a_noisy_graph(rng):
    X, truth = edges(rng)
    y = first(truth, 12)

    wary = CoTrainingClassifier(method="positives").fit(X, y)
    heedless = CoTrainingClassifier(method="positives", stop_early=False).fit(X, y)

    assert wary.stop_reason_ == "turned down"
    assert error(wary, X, truth) < 0.1 < 0.45 < error(heedless, X, truth)


@pytest.mark.parametrize("expands", [True, False])
def test_intervals_fill_only_if_they_expand_and_the_measure_says_so(expands, rng):
    inside = np.arange(1000) < 500
    X = rng.random((1000, 2 if expands else 1)) * [1, 1] + 2 * ~inside[:, None]
    X[:2] = [[0.4], [0.6]]

    model = CoTrainingClassifier(method="positives").fit(X, ["zip"] * 2 + [None] * 998)

    found = model.predict(X) == "zip"
    assert model.classes_.tolist() == ["not zip", "zip"]
    assert not found[~inside].any()
    assert found[inside].mean() == pytest.approx(1 if expands else 0.2, abs=0.05)
    assert model.expansion(X) == pytest.approx(float(expands), abs=0.3)


def test_positives_take_a_novelty_detector_and_either_class(rng):
    truth = np.array(["a", "b"])[np.arange(300) % 2]
    X = rng.random((300, 4)) + 5 * (truth == "b")[:, None]
    detector = LocalOutlierFactor(n_neighbors=3, novelty=True)

    model = CoTrainingClassifier(None, detector, method="positives", positive="a")

    assert error(model.fit(X, first(truth, 12)), X, truth) < 0.05


def test_expansion_finds_groups_within_a_class(rng):
    X, truth = clouds(rng, 2000, signal=4)
    model = CoTrainingClassifier().fit(X, first(truth, 20))
    grouped = X + np.tile(np.arange(10) == 9, 2) * rng.choice([-4, 4], (2000, 1), p=[0.3, 0.7])

    assert model.expansion(grouped) < 0.1 < 0.7 < model.expansion(X)


# What it takes


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("views", [None, [["title"], ["body"]], ["title", slice("body", "size")]])
def test_frames_of_texts_categories_and_numbers(library, views, rng):
    frame, truth = articles(rng)
    X, y = library.DataFrame(frame.to_dict("list")), library.Series(first(truth, 8))

    model = CoTrainingClassifier(views).fit(X, y)

    assert error(pickle.loads(pickle.dumps(model)), X, truth) < 0.05


@pytest.mark.parametrize("kind", [np.asarray, sparse.csc_matrix, pd.DataFrame])
def test_every_way_to_name_columns(kind, rng):
    X, truth = clouds(rng, 60)
    views = [0, [1, -1], range(2, 4), slice(4, 9, 2), np.array([9]), np.arange(20) == 10]

    model = CoTrainingClassifier(views, stop_early=False).fit(kind(X), first(truth, 6))

    assert model.views_ == [[0], [1, 19], [2, 3], [4, 6, 8], [9], [10]]


def test_without_views_texts_stand_alone_and_tables_are_halved(rng):
    frame, truth = articles(rng, 60)
    fit = CoTrainingClassifier(stop_early=False).fit

    assert fit(frame, first(truth, 6)).views_ == [[0], [1], [2, 3]]
    assert fit(rng.random((60, 5)), first(truth, 6)).views_ == [[0, 1], [2, 3, 4]]
    assert fit(frame["body"].tolist(), first(truth, 6)).views_ == [[0]]


@pytest.mark.parametrize(
    "y",
    [
        [-1, 1, -1, 1] + [None] * 56,
        [-1, 1, -1, 1] + [np.nan] * 56,
        pd.Series([-1, 1, -1, 1] + [None] * 56, dtype="Int64"),
        pd.Series([-1, 1, -1, 1] + [None] * 56, dtype="category"),
        pl.Series([-1, 1, -1, 1] + [None] * 56),
        np.ma.masked_array([-1, 1, -1, 1] + [0] * 56, np.arange(60) > 3),
    ],
)
def test_minus_one_is_a_class_and_whole_numbers_stay_whole(y, rng):
    X, _ = clouds(rng, 60, signal=6)

    model = CoTrainingClassifier().fit(X, y)

    assert model.predict(X).tolist() == [-1, 1] * 30
    assert model.classes_.dtype.kind == "i"
    assert model.score(X, y) == 1


@pytest.mark.parametrize("y", [[0, 1] + [-1] * 58, np.array(["a", "b"] + [np.nan] * 58)])
def test_a_class_that_was_meant_as_no_label_is_pointed_out(y, rng):
    with pytest.warns(UserWarning, match="pass None"):
        CoTrainingClassifier().fit(clouds(rng, 60)[0], y)


class Voter(ClassifierMixin, BaseEstimator):
    """Has neither probabilities nor margins."""

    def fit(self, X, y):
        self.inner_ = RidgeClassifier().fit(X, y)
        return self

    def predict(self, X):
        return self.inner_.predict(X)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "estimator", [RidgeClassifier(), Voter(), [None, DecisionTreeClassifier(max_depth=2)]]
)
def test_estimators_without_probabilities_and_one_a_view(method, estimator, rng):
    X, truth = clouds(rng, 300, n_classes=3, signal=4)

    model = CoTrainingClassifier(None, estimator, method=method, max_rounds=2)
    model.fit(X, first(truth, 45))

    assert error(model, X, truth) < 0.1
    assert (clone(model).fit(X, first(truth, 45)).predict_proba(X) == model.predict_proba(X)).all()


@pytest.mark.parametrize("method", METHODS)
def test_pipelines_get_the_columns_that_they_read_themselves(method, rng):
    frame, truth = articles(rng)
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["desk"]))
    estimators = [
        make_pipeline(CountVectorizer(), MultinomialNB()),
        GaussianNB(),  # Takes no sparse input.
        make_pipeline(encoder, MultinomialNB()),
    ]
    views = ["title", "body", ["desk", "size"]]

    model = CoTrainingClassifier(views, estimators, method=method, max_rounds=2, stop_early=False)

    assert error(model.fit(frame, first(truth, 40)), frame, truth) < 0.1


def test_a_grid_search_scores_the_labelled_rows_of_a_shuffled_frame(rng):
    frame, truth = articles(rng, 120)
    frame = frame.assign(label=first(truth, 40)).sample(frac=1, random_state=0)
    search = GridSearchCV(CoTrainingClassifier(), {"max_rounds": [1, 2]}, cv=KFold(2))

    search.fit(frame.drop(columns="label"), frame["label"])

    assert error(search, frame.sort_index().iloc[:, ::-1], truth) < 0.05


def test_an_estimator_that_takes_no_negative_numbers_is_given_none(rng):
    frame, truth = articles(rng)
    model = CoTrainingClassifier(estimator=MultinomialNB()).fit(frame, first(truth, 20))

    assert error(model, frame.assign(size=frame["size"] - 1), truth) < 0.05


def test_it_ends_a_pipeline(rng):
    X, truth = clouds(rng)

    model = make_pipeline(StandardScaler(), CoTrainingClassifier()).fit(X, first(truth, 8))

    assert error(model, X, truth) < 0.03


@parametrize_with_checks([CoTrainingClassifier()])
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")

    check(estimator)


# Awkward data


def test_units_constant_columns_and_columns_in_no_view_change_nothing(rng):
    X, truth = clouds(rng)
    X[rng.random(X.shape) < 0.05] = np.nan
    other = np.column_stack([X * np.r_[1000, np.ones(19)], np.ones(600), truth])
    views = [slice(10), slice(10, 21)]

    plain, odd = CoTrainingClassifier(), CoTrainingClassifier(views)

    expected = plain.fit(X, first(truth, 8)).predict_proba(X)
    assert odd.fit(other, first(truth, 8)).predict_proba(other) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("estimator", [None, MultinomialNB()])
@pytest.mark.parametrize("share", [0.3, 1])
def test_a_view_that_is_empty_for_some_rows_or_all(method, estimator, share, rng):
    frame, truth = articles(rng, 200)
    frame.loc[rng.random(200) < share, "body"] = None
    model = CoTrainingClassifier(["title", "body"], estimator, method=method, max_rounds=5)

    model.fit(frame, first(truth, 60))

    assert error(model, frame, truth) < 0.1
    assert np.isfinite(model.predict_proba(frame.assign(title=None))).all()


@pytest.mark.parametrize("method", METHODS)
def test_a_text_that_is_empty_in_every_labelled_row(method, rng):
    frame, truth = articles(rng, 200)
    frame.loc[:39, "body"] = None
    counter = make_pipeline(CountVectorizer(), MultinomialNB())
    model = CoTrainingClassifier(["title", "body"], counter, method=method, max_rounds=3)

    assert error(model.fit(frame, first(truth, 40)), frame, truth) < 0.1


def test_a_hundred_classes(rng):
    truth = np.arange(1000) % 100
    X = 2 * rng.normal(size=(100, 40))[truth] + rng.normal(size=(1000, 40))

    assert error(CoTrainingClassifier().fit(X, first(truth, 100)), X, truth) < 0.01


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("labels", ["a", "aaa", "ab", "aab", "abababababab" + "c"])
def test_one_class_or_one_label_of_a_class(method, labels, rng):
    X, _ = clouds(rng, 60)

    model = CoTrainingClassifier(method=method).fit(X, [*labels] + [None] * (60 - len(labels)))

    assert model.classes_.tolist() == sorted(set(labels))
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("method", [*METHODS, "positives"])
def test_the_error_of_an_estimator_that_fails_reaches_the_user(method, rng):
    class Broken(BaseEstimator):
        def fit(self, X, y):
            raise RuntimeError("Out of licences.")

        predict = fit

    X, truth = clouds(rng, 60)

    with pytest.raises(RuntimeError, match=r"Out of licences.\nYour estimator .* 6 labels"):
        CoTrainingClassifier(None, Broken(), method=method).fit(X, first(truth, 6))


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"views": [["titel"], ["body"]]}, "ab", "Did you mean 'title'"),
        ({"views": [[0], [9]]}, "ab", "no column 9. Choose from 0 to 3"),
        ({"views": [["title"], []]}, "ab", "View 1 has no columns"),
        ({"views": "title"}, "ab", "Pass a list of views"),
        ({"views": [[0.5]]}, "ab", "not a view"),
        ({"views": [slice(0, 4 / 2)]}, "ab", "whole numbers"),
        ({"views": {"a": ["title"]}}, "ab", "Pass a list of views"),
        ({"method": "coem"}, "ab", "Did you mean 'co-em'"),
        ({"max_rounds": 0}, "ab", "1 or more"),
        ({"estimator": [GaussianNB()]}, "ab", "3 views and 1 estimators"),
        ({"estimator": GaussianNB}, "ab", "cannot fit and predict"),
        ({"estimator": LinearRegression()}, "ab", "Pass a classifier"),
        ({"estimator": GaussianNB(), "method": "positives"}, "a", "novelty detector"),
        ({"method": "positives"}, "ab", "which class to grow"),
        ({"method": "positives"}, "abc", "Merge all but one"),
        ({"method": "positives", "positive": "c"}, "ab", "No row is labelled 'c'"),
        ({"positive": "a"}, "ab", "only for method='positives'"),
        ({}, "", "No row has a label"),
        ({}, ["a", "b", -1], "None for an unlabelled row"),
        ({}, [0.5, 1.5], "continuous"),
        ({}, "ab" * 11, "one label a row"),
    ],
)
def test_errors_name_the_cause_and_the_cure(options, y, message, rng):
    frame, _ = articles(rng, 20)

    with pytest.raises(InputError, match=message):
        CoTrainingClassifier(**options).fit(frame, [*y] + [None] * (20 - len(y)))
