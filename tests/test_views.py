"""The ways in which the learner sees rows: found by itself, or added by the user."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import askless
from askless import EstimatorError, InputError, Labeler
from askless.data import pictures
from askless.data.blocks import Whitening
from askless.data.featurizer import Featurizer
from tests.pools import answer, blobs


@pytest.fixture
def listings(rng):
    """Two texts and two numbers, each of which hints at the class."""
    truth = rng.integers(2, size=400)

    def texts(prefix):
        words = rng.integers(30, size=(400, 6)) + 20 * truth[:, None]
        return [" ".join(f"{prefix}{word}" for word in row) for row in words]

    numbers = rng.normal(size=(2, 400)) + truth
    frame = pd.DataFrame({"title": texts("t"), "body": texts("b")})
    return frame.assign(price=numbers[0], weight=numbers[1]), truth


def parts(labeler):
    """Say of each part's view whether it holds words, or how many numbers."""
    views = labeler.job().workshop.tools(labeler.job().log).learner.pool.parts
    return ["words" if sparse.issparse(view) else view.shape[1] for view in views]


def test_each_text_is_a_view_and_the_other_columns_are_one(listings):
    frame, _ = listings

    assert parts(Labeler(frame)) == ["words", "words", 2]
    assert parts(Labeler(frame[["body", "price"]])) == [1]
    assert parts(Labeler(frame[["price", "weight"]])) == []


def test_given_views_replace_those_and_a_column_in_none_still_counts(listings):
    frame, truth = listings
    frame["weight"] = truth
    labeler = Labeler(frame, views=[["title", "body"], "Price"], random_state=0)

    answer(labeler, truth, 40)

    assert parts(labeler) == ["words", 1]
    assert (labeler.result().labels == truth).all()
    assert (labeler.result().model.predict(frame[::-1]) == truth[::-1]).all()


def test_a_view_that_is_empty_for_some_rows_is_normal(listings):
    frame, truth = listings
    frame.loc[::2, "title"] = None
    frame.loc[::3, ["price", "weight"]] = np.nan

    result = askless.label(frame, truth.__getitem__, random_state=0)

    assert np.isfinite(result.confidence).all()
    assert result.n_answers < 150


def test_a_project_reopens_from_its_cache_unless_the_views_change(listings, tmp_path, monkeypatch):
    frame, truth = listings
    first = Labeler(frame, project=tmp_path / "p.askless", random_state=0)
    answer(first, truth, 20)
    expected = first.result().confidence
    monkeypatch.setattr(Featurizer, "__init__", None)

    assert (Labeler(frame, project=tmp_path / "p.askless").result().confidence == expected).all()
    assert not Labeler(frame, project=tmp_path / "p.askless", views=["title", "price"]).is_prepared


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, pd.DataFrame])
def test_the_users_features_teach_where_the_data_cannot(form):
    points, truth = blobs(apart=10)
    blank = ["see attachment"] * 600

    result = askless.label(blank, truth.__getitem__, features=form(points), random_state=0)

    assert result.n_answers < 150
    assert (result.model.predict(blank[:50], features=form(points[:50])) == truth[:50]).all()
    with pytest.raises(InputError, match="Pass features= for new rows"):
        result.model.predict(blank[:50])


def test_the_users_features_follow_their_rows_when_the_data_is_sorted_again(tmp_path):
    points, truth = blobs(apart=10)
    frame = pd.DataFrame({"code": [f"row {i}" for i in range(600)], "kind": "x"})
    options = {"project": tmp_path / "p.askless", "id_column": "code", "random_state": 0}
    answer(Labeler(frame, features=points, **options), truth, 20)

    result = Labeler(frame[::-1], features=points[::-1], **options).result()

    assert np.mean(result.labels != truth[::-1]) < 0.01


def test_the_users_estimator_is_trusted_as_far_as_its_record_goes(rng):
    class Parity(DecisionTreeClassifier):
        def fit(self, X, y):
            return super().fit(X.sum(axis=1, keepdims=True) % 2, y)

        def predict_proba(self, X):
            return super().predict_proba(X.sum(axis=1, keepdims=True) % 2)

    bits = rng.integers(2, size=(1000, 16))
    truth = bits.sum(axis=1) % 2

    result = askless.label(bits, truth.__getitem__, features=bits, estimator=Parity())

    assert result.n_answers < 200
    assert (result.labels == truth).all()


@pytest.mark.parametrize("estimator", [RidgeClassifier(), SVC()])
def test_an_estimator_needs_no_probabilities(estimator):
    points, truth = blobs(apart=4)

    result = askless.label(points, truth.__getitem__, estimator=estimator, random_state=0)

    assert result.certificate is not None
    assert np.mean(result.model.predict(points) != truth) < 0.05


def test_an_estimator_that_fails_raises_its_error_and_loses_no_answer():
    points, truth = blobs(apart=2)

    with pytest.raises(EstimatorError, match=r"MultinomialNB failed.*Negative values") as raised:
        askless.label(points, truth.__getitem__, estimator=MultinomialNB(), random_state=0)

    assert isinstance(raised.value.__cause__, ValueError)
    assert len(raised.value.answers) >= 20
    assert all(truth[row] == label for row, label in raised.value.answers.items())


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("max_answers", [1, None])
@pytest.mark.parametrize("fault", ["NaN in a row not asked", "NaN scores"])
def test_an_estimator_may_also_fail_to_score(fault, max_answers):
    points, truth = blobs(apart=2)
    own = np.zeros_like(points) if fault == "NaN scores" else np.r_[points[:-1], [[np.nan] * 4]]
    options = {"answers": dict(enumerate(truth[:40])), "max_answers": max_answers}

    with pytest.raises(EstimatorError, match=r"GaussianNB failed.*NaN") as raised:
        askless.label(points, truth.__getitem__, features=own, estimator=GaussianNB(), **options)

    assert len(raised.value.answers) > 40


def test_an_estimator_is_spared_rare_classes_and_gets_the_seed():
    points, truth = blobs(apart=3)
    known = {0: askless.UNSURE, 1: 7}  # One row each.
    forest = CalibratedClassifierCV(RandomForestClassifier(2))

    first, second = (
        askless.label(
            points,
            truth.__getitem__,
            answers=known,
            max_answers=45,
            estimator=forest,
            random_state=0,
        )
        for _ in range(2)
    )

    assert first.answers == second.answers
    assert np.array_equal(first.confidence, second.confidence, equal_nan=True)


def test_an_estimator_that_fails_in_the_background_stops_the_questions():
    points, truth = blobs(apart=2)
    known = dict(enumerate(truth[:30]))
    labeler = Labeler(points, answers=known, estimator=MultinomialNB(), background=True)
    answer(labeler, truth, 10, batch=10)
    labeler.wait()

    with pytest.raises(EstimatorError):
        labeler.ask()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"views": [["title"], ["bodi"]]}, "Did you mean 'body'"),
        ({"views": "title"}, "Pass a list of views"),
        ({"features": np.zeros((399, 2))}, "there are 400 rows"),
        ({"features": ["a"] * 400}, "matrix of numbers"),
        ({"estimator": SVC}, "cannot fit and predict. Pass an estimator"),
        ({"estimator": Ridge()}, "predicts numbers. Pass a classifier"),
        ({"estimator": "forest"}, "cannot fit and predict. Pass an estimator"),
    ],
)
def test_a_bad_addition_is_refused_before_any_question(listings, option, message):
    with pytest.raises(InputError, match=message):
        Labeler(listings[0], **option)


@pytest.mark.parametrize("shape", [(8, 8), (10, 21), (24, 9)])
def test_the_width_of_pictures_is_found_from_their_pixels(shape, rng):
    y, x = np.indices(shape).reshape(2, 1, -1)
    centres = rng.random((2, 300, 1)) * np.reshape(shape, (2, 1, 1))
    spots = np.exp(-((y - centres[0]) ** 2 + (x - centres[1]) ** 2) / 4)

    assert pictures.picture_width(spots) == shape[1]
    assert pictures.picture_width(rng.permutation(spots, axis=1)) is None


def test_tables_and_series_are_not_pictures(rng):
    noise = rng.normal(size=(300, 144))

    assert pictures.picture_width(noise) is None
    assert pictures.picture_width(noise.cumsum(axis=1)) is None
    assert pictures.picture_width(noise + 3 * noise[:, :1]) is None


def test_edges_say_which_way_a_picture_brightens():
    rightward = np.tile(np.linspace(0, 1, 12, dtype="f4"), (1, 9))

    found = pictures.edges(np.r_[rightward, 1 - rightward], 12).reshape(2, 8, -1)

    assert found.sum(axis=2).argmax(axis=1).tolist() == [0, 4]


def test_pictures_are_learned_from_few_answers_in_any_form():
    images, digits = load_digits(return_X_y=True)
    labeler = Labeler(pd.DataFrame(images).astype(str), random_state=0)

    answer(labeler, digits, 30)

    assert np.mean(labeler.result().labels != digits) < 0.03
    assert np.mean(labeler.result().model.predict(images.reshape(-1, 8, 8)) != digits) < 0.05


@pytest.mark.parametrize("code", [-9999, 1e8, np.nan])
def test_a_stray_pixel_changes_little(code):
    images, digits = load_digits(return_X_y=True)
    images[0, 20] = code
    labeler = Labeler(images, random_state=0)

    answer(labeler, digits, 30)

    assert np.mean(labeler.result().labels != digits) < 0.03


def test_hashed_words_may_be_negative(listings):
    frame, truth = listings
    labeler = Labeler(HashingVectorizer(n_features=2**10).transform(frame["body"]), random_state=0)

    answer(labeler, truth, 30)

    assert np.mean(labeler.result().labels != truth) < 0.05


def test_whitening_evens_out_the_steps_between_neighbours(rng):
    points = (rng.normal(size=(200, 3)) * [1, 1, 0.01]).astype("f4")

    matrix = Whitening(points)(np.eye(3, dtype="f4"))

    nearest = np.argsort(cdist(points, points), axis=1)[:, 1:5]
    steps = (points[nearest] - points[:, None]).reshape(-1, 3)
    scatter = steps.T @ steps / np.mean(np.sum(steps**2, axis=0))
    assert np.linalg.inv(matrix @ matrix) == pytest.approx(scatter + 0.1 * np.eye(3), abs=1e-3)
