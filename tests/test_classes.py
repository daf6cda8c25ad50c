import numpy as np
import pandas as pd
import pytest

import askless
from askless import InputError, Labeler
from askless.log.classes import MAX_CLASSES
from tests.pools import blobs


def test_a_number_is_one_class_however_it_is_spelled():
    known = pd.Series([1, 2, None] + [None] * 27)
    labeler = Labeler(blobs(30)[0], answers=known)

    for question, label in zip(labeler.ask(4), ["1", 1.0, np.int64(1), " 2 "], strict=True):
        labeler.tell(question, label)

    assert [repr(value) for value in labeler.classes] == ["1", "2"]


@pytest.mark.parametrize(
    "classes", [[-1, 4, 9], [True, False], [-2, 0], ["a", 3], [(1, 2), (3, 4)]]
)
def test_the_same_values_and_types_come_back(classes):
    points, truth = blobs(n_classes=len(classes), apart=12)

    result = askless.label(points, lambda row: classes[truth[row]], classes=classes, random_state=0)

    expected = [repr(classes[i]) for i in truth]
    assert list(map(repr, result.labels.tolist())) == expected
    assert list(map(repr, result.model.predict(points).tolist())) == expected


def test_names_that_look_empty_or_alike_stay_distinct():
    names = ["NA", "None", "nan", "01", "1", "TRUE", "True", "a", "A"]

    assert Labeler(blobs(30)[0], classes=[*names, "", " ", None, np.nan, pd.NA]).classes == names


def test_a_declared_class_that_is_never_answered_has_a_column_of_zeros():
    points, truth = blobs(n_classes=2)

    model = askless.label(points, lambda row: "ac"[truth[row]], classes=list("abc")).model

    assert model.classes_.tolist() == ["a", "b", "c"]
    assert not model.predict_proba(points)[:, 1].any()


def test_too_many_classes_are_refused():
    with pytest.raises(InputError, match="limit of 2,000"):
        Labeler(blobs(30)[0], classes=range(MAX_CLASSES + 1))
