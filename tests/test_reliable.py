import pickle

import numpy as np
import pandas as pd
import pytest

from askless import UNSURE
from askless.errors import InputError
from askless.exact.reliable import ReliableClassifier
from benchmarks.exact import gaussian_pool, pool_rng


def test_new_rows_get_the_right_class_or_none():
    X, scores = gaussian_pool(3000, 3, pool_rng(0))
    names = np.where(scores >= 0, "yes", "no")
    model = ReliableClassifier(positive="yes", random_state=0)

    model.fit(X[:200], lambda row: names[row], lambda i, j: scores[i] >= scores[j])
    predicted = pickle.loads(pickle.dumps(model)).predict(X)

    is_known = np.array([label is not UNSURE for label in predicted])
    assert (predicted == names)[is_known].all()
    assert is_known[:200].all()
    assert 0.9 < model.coverage(X) == is_known.mean() < 1
    assert model.n_answers_ < 40


def test_a_column_that_never_varied_is_not_assumed_to_be_idle():
    X = np.column_stack([np.arange(10), np.zeros(10)])
    model = ReliableClassifier().fit(X, lambda row: row >= 5)

    assert model.signs([[20, 0], [-3, 0]]).tolist() == [1, -1]
    assert model.signs([[20, 1e-30]]).tolist() == [0]


def test_online_it_asks_exactly_when_it_does_not_know():
    X, scores = gaussian_pool(120, 2, pool_rng(1))
    asked, unknown = [], []
    whole, single = ReliableClassifier(), ReliableClassifier()

    labels = whole.learn(X, lambda row: asked.append(row) or scores[row] >= 0)
    for row in range(len(X)):
        if single.predict(X[[row]])[0] is UNSURE:
            unknown.append(row)
        single.learn(X[[row]], lambda _, row=row: scores[row] >= 0)

    assert (labels == (scores >= 0)).all()
    assert asked == unknown
    assert whole.n_answers_ == single.n_answers_ == len(asked) < 30


def test_proving_in_bulk_changes_no_question(monkeypatch):
    X, scores = gaussian_pool(1500, 2, pool_rng(1))

    def questions():
        asked = []
        labels = ReliableClassifier().learn(X, lambda row: asked.append(row) or scores[row] >= 0)
        assert (labels == (scores >= 0)).all()
        return asked

    in_bulk = questions()
    monkeypatch.setattr("askless.exact.proof._WORTH_A_BOX", len(X))

    assert questions() == in_bulk


def test_answers_survive_an_expert_who_fails_and_unsure_rows_stay_unknown():
    model, replies = ReliableClassifier(), iter([0, UNSURE, 1])

    with pytest.raises(StopIteration):
        model.learn([[0], [5], [9], [4]], lambda row: next(replies))

    assert model.predict([[-1], [5], [10]]).tolist() == [0, UNSURE, 1]


def test_mistakes_in_use_are_explained():
    for method in (ReliableClassifier().fit, ReliableClassifier().learn):
        with pytest.raises(InputError, match="must be a function"):
            method([[0], [1]], [0, 1])
    with pytest.raises(InputError, match="positive="):
        ReliableClassifier().fit([[0], [1]], lambda row: "ab"[row])
    with pytest.raises(InputError, match="same 1 as before"):
        ReliableClassifier().fit([[0], [1]], lambda row: row).predict([[0, 1]])
    X = np.random.default_rng(0).standard_normal((200, 2))
    model = ReliableClassifier(method="rounds", random_state=0)
    with pytest.raises(InputError, match="No linear rule"):
        model.fit(X, lambda row: X[row, 0] > 0, lambda i, j: (i + j) % 2)
    with pytest.raises(InputError, match="No linear rule"):
        model.predict(X)


@pytest.mark.parametrize(
    ("compare", "message"), [(np.less, "positive class"), (np.subtract, "no answer to a comp")]
)
def test_a_compare_that_is_reversed_or_returns_a_number_is_refused(compare, message):
    X, scores = gaussian_pool(200, 3, pool_rng(0))
    model = ReliableClassifier(compare_cost=0.2, random_state=0)

    with pytest.raises(InputError, match=message):
        model.fit(X, lambda row: scores[row] >= 0, lambda i, j: compare(scores[i], scores[j]))


def test_a_frame_must_keep_its_columns_in_order():
    frame = pd.DataFrame({"a": [0, 1, 2], "b": [5, 3, 4]})
    model = ReliableClassifier().fit(frame, lambda row: row > 0)

    with pytest.raises(InputError, match="as before"):
        model.predict(frame[["b", "a"]])


def test_the_precision_of_the_answered_rows_is_remembered():
    X = np.float32([[0, 0], [2, 2], [2, 0], [0, 2]])
    near_the_edge = [[1 + 1e-8, 1]]

    for dtype, sign in [(float, 1), (np.float32, 0)]:
        model = ReliableClassifier()
        model.learn(X.astype(dtype), lambda row: row < 3)
        assert model.signs(near_the_edge).tolist() == [sign]
