import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import optimize, sparse, special
from sklearn import naive_bayes
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from askless import UNSURE, HybridClassifier, InputError
from askless.data.pool import load
from askless.estimators.reader import Reader, by_role, select
from askless.models import bayes, logistic
from askless.models.folds import Folds
from askless.models.logistic import Logistic, TunedLogistic
from askless.models.stacking import log_loss, stack


def blobs(rng, n_rows, width, n_classes=2, apart=1.0):
    labels = np.arange(n_rows) % n_classes
    centres = apart * rng.normal(size=(n_classes, width))
    return centres[labels] + rng.normal(size=(n_rows, width)), labels


def word_counts(rng, n_rows, n_words, n_classes):
    labels = np.arange(n_rows) % n_classes
    chances = rng.dirichlet(np.full(n_words, 0.5), n_classes)
    return sparse.csr_array(rng.multinomial(8, chances[labels]).astype(float)), labels


def tickets(rng, n_rows=60):
    y = rng.choice(["bill", "bug"], n_rows)
    is_bug = y == "bug"
    return {
        "age": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(3 * is_bug)).tolist(),
        "plan": [rng.choice(["free", None] if bug else ["paid", "free"]) for bug in is_bug],
        "text": [f"hello there my {'app crashed' if bug else 'card failed'}" for bug in is_bug],
    }, y


def proba(scores):
    return special.softmax(scores, axis=1)


def test_gaussian_bayes_matches_its_definition(rng):
    X, weights = rng.normal(5, [1, 2, 3], (30, 3)), rng.dirichlet([1, 1, 1], 30)

    # Each class has a tenth of a row at the centre.
    rows, counted = np.vstack([X, X.mean(axis=0)]), np.vstack([weights, np.full(3, 0.1)])
    means = [np.average(rows, axis=0, weights=w) for w in counted.T]
    scatter = sum(w @ (rows - mean) ** 2 for w, mean in zip(counted.T, means, strict=True))
    variance = (scatter + X.var(axis=0)) / 31 + 0.1 * X.var(axis=0).mean()
    distances = np.array([((X - mean) ** 2 / variance).sum(axis=1) for mean in means]).T
    expected = proba(np.log(weights.sum(axis=0) + 1) - distances / 2)

    assert proba(bayes.GaussianBayes(X, weights).scores(X)) == pytest.approx(expected)


def test_counting_bayes_matches_scikit_learn(rng):
    counts, labels = word_counts(rng, 30, 12, 3)
    codes, weights = rng.integers(3, size=(30, 2)), np.eye(3)[labels]
    levels = sparse.csr_array(np.eye(3)[codes].reshape(30, 6))

    multinomial = bayes.MultinomialBayes(counts, weights).scores(counts)
    categorical = bayes.CategoricalBayes(levels, weights, np.repeat([0, 1], 3)).scores(levels)

    theirs = naive_bayes.MultinomialNB(alpha=0.1).fit(counts, labels).predict_proba(counts)
    assert proba(multinomial) == pytest.approx(theirs)
    theirs = naive_bayes.CategoricalNB().fit(codes, labels).predict_proba(codes)
    assert proba(categorical) == pytest.approx(theirs)


@pytest.mark.parametrize("soft", [False, True])
def test_bayes_held_out_scores_are_those_of_a_fit_without_the_label(soft, rng, monkeypatch):
    monkeypatch.setattr(bayes, "_CHUNK", 7)
    pool = load(pd.DataFrame(tickets(rng, 20)[0]))
    blocks = Reader(pool)(pool)
    weights = rng.dirichlet([1, 1, 1], 20) if soft else np.eye(3)[[2, *np.arange(19) % 2]]
    weights[5] = 0

    slow = [
        bayes.NaiveBayes(blocks, weights * (np.arange(20) != i)[:, None]).scores(blocks)[i]
        for i in range(20)
    ]

    assert bayes.NaiveBayes(blocks, weights).held_out == pytest.approx(np.array(slow), abs=1e-4)


def test_single_precision_stays_single(rng):
    X, labels = blobs(rng, 30, 4)
    X = X.astype(np.float32)

    assert bayes.GaussianBayes(X, np.eye(2)[labels]).scores(X).dtype == np.float32
    assert TunedLogistic(X, labels, 2).scores(X).dtype == np.float32


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_logistic_matches_scikit_learn(form, rng):
    X, labels = blobs(rng, 90, 5, 3)
    design = np.column_stack([np.full(90, 1.5), 3 * (X - X.mean(0)) / np.sqrt(X.var(0).sum())])
    theirs = LogisticRegression(fit_intercept=False, tol=1e-8).fit(design, labels)

    ours = Logistic(form(X + 7), labels, 3, freedom=3).scores(form(X + 7))

    assert proba(ours) == pytest.approx(theirs.predict_proba(design), abs=0.01)


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (blobs, (60, 3, 2)),
        (blobs, (30, 40, 2, 0.3)),
        (blobs, (60, 8, 6)),
        (word_counts, (80, 300, 10)),
    ],
)
def test_logistic_held_out_scores_are_close_to_refitting(make, shape, rng, monkeypatch):
    monkeypatch.setattr(logistic, "_NEAR_ROWS", 8)
    X, labels = make(rng, *shape)
    others = ~np.eye(len(labels), dtype=bool)
    slow = [Logistic(X[rows], labels[rows], shape[2]).scores(X[~rows])[0] for rows in others]

    model = Logistic(X, labels, shape[2])

    miss = np.abs(proba(model.held_out) - proba(slow)).mean()
    assert miss < 0.25 * np.abs(proba(model.scores(X)) - proba(slow)).mean()


def test_logistic_turns_to_folds_for_large_matrices(rng, monkeypatch):
    monkeypatch.setattr(logistic, "_MAX_SIDE", 10)
    X, labels = blobs(rng, 200, 200, apart=0)

    model = Logistic(X, labels, 2)

    assert np.mean(model.scores(X).argmax(axis=1) == labels) > 0.9
    assert np.mean(model.held_out.argmax(axis=1) == labels) < 0.62  # Chance plus 3.4 deviations.


def test_the_penalty_lightens_when_the_labels_need_it(rng):
    X = rng.normal(size=(600, 2)) * [1, 0.01]
    labels = (X[:, 1] > 0).astype(int)

    scores = TunedLogistic(X[:300], labels[:300], 2).scores(X[300:])

    assert np.mean(scores.argmax(axis=1) != labels[300:]) < 0.1


def test_the_penalty_stays_heavy_where_many_classes_could_be_separated_by_chance(rng):
    X, labels = blobs(rng, 2400, 100, 10, apart=0.25)

    model = TunedLogistic(X[:400], labels[:400], 10)

    tight = Logistic(X[:400], labels[:400], 10, freedom=2)
    losses = [log_loss(each.scores(X[400:]).T, labels[400:]) for each in (model, tight)]
    assert losses[0] < 1.1 * losses[1]


def test_stacking_with_a_wide_prior_finds_the_optimum(rng):
    labels, prior = rng.integers(3, size=80), np.array([0.1, 0.7])
    held_out = rng.normal(size=(2, 3, 80)) + np.multiply.outer([1.5, 0.2], np.eye(3)[labels].T)

    def objective(logs):
        chances = proba(np.tensordot(prior * np.exp(logs), held_out, 1).T)[np.arange(80), labels]
        return -np.log(chances).sum() + logs @ logs / 8

    expected = prior * np.exp(optimize.minimize(objective, [0, 0]).x)
    assert stack(held_out, labels, prior, spread=2) == pytest.approx(expected, rel=0.02)
    assert log_loss(np.tensordot(prior, held_out, 1), labels) == pytest.approx(
        objective(np.zeros(2))
    )


class Votes(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.model_ = KNeighborsClassifier(1).fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


@pytest.mark.parametrize("estimator", [LogisticRegression(), RidgeClassifier(), Votes()])
def test_folds_take_probabilities_margins_or_votes(estimator, rng):
    X, labels = blobs(rng, 30, 5, apart=4)
    labels = 2 * labels
    X[0], labels[0] = 40, 3  # Class 1 has no rows, and class 3 has one.

    folds = Folds(estimator, X, labels, 4)

    assert folds.held_out[0].argmax() != 3
    assert (folds.held_out.argmax(axis=1) == labels)[1:].all()
    assert (folds.scores(X).argmax(axis=1) == labels)[1:].all()


def test_folds_never_score_a_row_with_a_model_that_saw_it(rng):
    X, labels = blobs(rng, 200, 3, apart=0)

    folds = Folds(Votes(), X, labels, 2, refit=True)

    assert (folds.scores(X).argmax(axis=1) == labels).all()
    assert np.mean(folds.held_out.argmax(axis=1) == labels) < 0.65


def test_the_hybrid_passes_every_check_of_scikit_learn(monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")

    assert {check["status"] for check in check_estimator(HybridClassifier())} == {"passed"}


def test_the_weight_goes_to_the_parent_with_the_better_record(rng):
    X = rng.normal(size=(900, 2))
    y = X[:, 0] * X[:, 1] > 0
    tree = DecisionTreeClassifier(min_samples_leaf=5, random_state=0)

    for better, parents in enumerate([(tree, None), (None, tree)]):
        model = HybridClassifier(*parents).fit(X[:600], y[:600])

        assert model.held_out_errors_.argmin() == better
        assert model.score(X[600:], y[600:]) > 0.9


def test_the_hybrid_leaves_naive_bayes_behind_where_columns_are_related(rng):
    y = rng.integers(2, size=2000)
    X = rng.normal(size=(2000, 1)) + rng.normal(0, 0.2, (2000, 2)) + np.outer(y, [1.5, 0])

    model = HybridClassifier().fit(X[:500], y[:500])

    assert model.held_out_errors_[0] > 0.15
    assert model.score(X[500:], y[500:]) > 0.98


@pytest.mark.parametrize(
    "form", [pd.DataFrame, pl.DataFrame, lambda columns: pd.DataFrame(columns).to_numpy()]
)
def test_mixed_columns_with_empty_cells_survive_cloning_and_pickling(form, rng):
    columns, y = tickets(rng)
    columns["plan"] = [plan and str(plan) for plan in columns["plan"]]
    new = form({"age": [None, 0.1], "plan": ["unheard of", None], "text": ["app crashed", "card"]})

    model = clone(make_pipeline(HybridClassifier())).fit(form(columns), y)

    assert pickle.loads(pickle.dumps(model)).predict(new).tolist() == ["bug", "bill"]


def test_each_column_gets_the_role_that_its_cells_suggest(rng):
    frame = pd.DataFrame(tickets(rng)[0]).assign(code=pd.cut(np.arange(60), 3), flag=True)
    pool = load(frame)

    assert by_role(pool) == [[0], [1, 3, 4], [2]]  # Numbers, categories, texts.
    chosen = select(pool, [3, 0])
    assert Reader(chosen)(chosen).matrix.shape == (60, 4)


def test_texts_work_raw_counted_or_through_a_parent_of_ones_own(rng):
    columns, y = tickets(rng)
    own = make_pipeline(CountVectorizer(), naive_bayes.MultinomialNB())

    for model in (
        HybridClassifier(),
        make_pipeline(CountVectorizer(), HybridClassifier()),
        HybridClassifier(generative=own),
    ):
        assert cross_val_score(model, columns["text"], y, cv=2).min() == 1


def test_a_sparse_matrix_may_hold_negative_numbers(rng):
    X, y = blobs(rng, 60, 5, apart=3)

    model = HybridClassifier().fit(sparse.coo_matrix(X), y)

    assert model.score(sparse.csc_array(X), y) == model.score(X, y) == 1


@pytest.mark.parametrize("parent", [None, RidgeClassifier()])
def test_one_row_a_class_is_enough(parent):
    model = HybridClassifier(discriminative=parent).fit([[0.0], [1.0]], ["a", "b"])

    assert model.predict([[0.2], [0.9]]).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    "X", [np.ones((9, 2)), np.full((9, 1), np.nan), sparse.csr_array((9, 3)), [""] * 9]
)
def test_columns_that_say_nothing_leave_the_commonest_class(X):
    assert HybridClassifier().fit(X, [0, 1, 1] * 3).predict(X).tolist() == [1] * 9


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", "a", "a"], "one class, 'a'"),
        (["a", None, "b"], "labels are empty"),
        (["a", np.nan, "b"], "labels are empty"),
        ([0, UNSURE, 1], "labels are empty"),
        (np.array(["a", 1, "b"], object), "one type"),
        ([0.5, 1.5, 2], "continuous"),
        ([0, 1], "one label a row"),
        (np.eye(3), "one label a row"),
        ("label", "one label a row"),
    ],
)
def test_labels_that_cannot_be_used_are_explained(y, message):
    with pytest.raises(InputError, match=message):
        HybridClassifier().fit(np.eye(3), y)


def test_rows_unlike_the_training_rows_are_explained(rng):
    columns, y = tickets(rng)
    frame = pd.DataFrame(columns)
    model = HybridClassifier().fit(frame, y)

    with pytest.raises(InputError, match="'age' held numbers"):
        model.predict(frame.assign(age="old"))
    with pytest.raises(InputError, match="missing:\n- plan"):
        model.predict(frame.drop(columns="plan"))


def test_columns_are_found_by_name_and_others_are_ignored(rng):
    columns, y = tickets(rng)
    frame = pd.DataFrame(columns, index=rng.permutation(60))
    own = make_pipeline(make_column_transformer((CountVectorizer(), "text")), RidgeClassifier())
    model = HybridClassifier(discriminative=own).fit(frame, pd.Series(y, frame.index))

    shuffled = frame.assign(label=y)[["text", "label", "plan", "age"]]

    assert (model.predict_proba(shuffled) == model.predict_proba(frame)).all()


@pytest.mark.parametrize(
    ("classes", "dtype"), [([-1, 1], "Int64"), ([-1, 1], object), ([False, True], "boolean")]
)
def test_classes_keep_their_type(classes, dtype):
    X = np.tile(np.eye(2), (10, 1))
    y = pd.Series(classes * 10, dtype=dtype)

    model = HybridClassifier().fit(X, y)

    assert repr(model.predict(X).tolist()) == repr(classes * 10)
    assert model.score(X, y) == 1


def test_one_row_a_class_leaves_no_record():
    assert np.isnan(HybridClassifier().fit(np.eye(3), [0, 1, 2]).held_out_errors_).all()


def test_a_parents_class_weights_go_by_the_users_classes():
    X, parent = np.zeros((20, 1)), LogisticRegression(class_weight={1: 9})

    model = HybridClassifier(discriminative=parent).fit(X, [1, 2] * 10)

    assert proba(model.parent_scores(X)[1])[0] == pytest.approx([0.9, 0.1], abs=0.01)


@pytest.mark.parametrize(
    ("parent", "message"),
    [
        (naive_bayes.GaussianNB, "cannot fit and predict"),
        ("bayes", "cannot fit and predict"),
        (SimpleNamespace(fit=print, predict=print), "Derive it from"),
        (LinearRegression(), "Pass a classifier"),
        (LogisticRegression(class_weight={0: 2}), "Use the classes of y"),
    ],
)
def test_parents_that_cannot_be_used_are_explained(parent, message):
    with pytest.raises(InputError, match=message):
        HybridClassifier(parent).fit(np.eye(4), [*"abab"])


@pytest.mark.parametrize("X", ["rows.csv", {"a": [1, 2]}, [{"a": 1}, {"a": 2}]])
def test_what_is_not_a_table_is_explained(X):
    with pytest.raises(InputError, match="Pass a frame"):
        HybridClassifier().fit(X, [0, 1])


def test_a_parents_own_error_comes_through():
    with pytest.raises(ValueError, match=r"(?s)Negative values.*X as you passed it"):
        HybridClassifier(generative=naive_bayes.MultinomialNB()).fit(-np.eye(4), [0, 1, 0, 1])
